package dlos

import (
	"cmp"
	"strconv"
	"unicode/utf8"

	"dlos.example/client/dlosv1"
)

// SpanIn makes the span of output[start:end], for feedback.
func SpanIn(output string, start, end int) *dlosv1.Span {
	before := uint32(utf8.RuneCountInString(output[:start]))
	return &dlosv1.Span{Start: before, End: before + uint32(utf8.RuneCountInString(output[start:end]))}
}

// offsets holds the byte at which each code point of a text ends.
type offsets []uint32

func (o offsets) extended(text string) offsets {
	end := o.at(uint32(len(o)))
	for _, r := range text {
		end += uint32(utf8.RuneLen(r))
		o = append(o, end)
	}
	return o
}

func (o offsets) at(codePoints uint32) uint32 {
	if count := min(int(codePoints), len(o)); count > 0 {
		return o[count-1]
	}
	return 0
}

// sources are the texts that spans can lie in, by their id in a citation. Each is indexed when first needed.
type sources struct {
	texts   map[string]string
	indexed map[string]offsets
}

type cited interface {
	GetPrompt() string
	GetEvidence() []*dlosv1.Evidence
}

func sourcesOf(output string, request cited) *sources {
	texts := map[string]string{"prompt": request.GetPrompt()}
	for index, evidence := range request.GetEvidence() {
		texts[cmp.Or(evidence.GetId(), strconv.Itoa(index+1))] = evidence.GetText()
	}
	texts["output"] = output
	return &sources{texts, map[string]offsets{}}
}

func (s *sources) offsetsOf(id string) offsets {
	if _, ok := s.indexed[id]; !ok {
		s.indexed[id] = offsets{}.extended(s.texts[id])
	}
	return s.indexed[id]
}

func (s *sources) extendOutput(text string) {
	s.indexed["output"] = s.offsetsOf("output").extended(text)
}

func (s *sources) convert(response *dlosv1.ValidateResponse) {
	s.convertFindings(response.GetFindings())
	for _, claim := range response.GetClaims() {
		s.convertSpan("output", &claim.Start, &claim.End, claim.Evidence)
	}
}

func (s *sources) convertFindings(findings []*dlosv1.Finding) {
	for _, finding := range findings {
		s.convertSpan("output", &finding.Start, &finding.End, finding.Evidence)
	}
}

func (s *sources) convertSpan(id string, start, end *uint32, citations []*dlosv1.Citation) {
	if _, known := s.texts[id]; known {
		*start, *end = s.offsetsOf(id).at(*start), s.offsetsOf(id).at(*end)
	}
	for _, citation := range citations {
		s.convertSpan(citation.Id, &citation.Start, &citation.End, nil)
	}
}
