// Command driver runs the shared cases. See tests/clients/README.md.
package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"log"
	"os"
	"strings"
	"time"

	dlos "dlos.example/client"
	"dlos.example/client/dlosv1"
	"google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

type order struct {
	Address, Call, Words string
	APIKey               string `json:"api_key"`
	Retries              *int
	TLS                  *struct{ CA, Cert, Key string }
	TimeoutMs            int `json:"timeout_ms"`
	Request              json.RawMessage
	Chunks               []json.RawMessage
	SourceFails          bool `json:"source_fails"`
}

type result = map[string]any

var errSource = errors.New("the source failed")

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func parsed[M proto.Message](text []byte, message M) M {
	return must(message, protojson.Unmarshal(text, message))
}

func quotes(text string, findings []*dlosv1.Finding) []string {
	cut := []string{}
	for _, finding := range findings {
		cut = append(cut, text[finding.Start:finding.End])
	}
	return cut
}

func (o order) validate(ctx context.Context, client *dlos.Client) (result, error) {
	request := parsed(o.Request, &dlosv1.ValidateRequest{})
	answer, err := client.Validate(ctx, request)
	if err != nil {
		return nil, err
	}
	if o.Call == "reject" {
		start := strings.Index(request.Output, o.Words)
		span := dlos.SpanIn(request.Output, start, start+len(o.Words))
		stored, err := client.Feedback(ctx, &dlosv1.FeedbackRequest{RequestId: answer.RequestId, Accepted: new(false), Span: span})
		return result{"rejected": stored.GetRejected()}, err
	}
	cited := []string{}
	for _, finding := range answer.Findings {
		for _, citation := range finding.Evidence {
			for _, evidence := range request.Evidence {
				if evidence.Id == citation.Id {
					cited = append(cited, evidence.Text[citation.Start:citation.End])
				}
			}
		}
	}
	return result{"decision": answer.Decision.String(), "quotes": quotes(request.Output, answer.Findings), "cited": cited}, nil
}

func (o order) run(ctx context.Context, client *dlos.Client) (result, error) {
	run, err := client.Run(ctx, parsed(o.Request, &dlosv1.RunRequest{}))
	if err != nil {
		return nil, err
	}
	cut := quotes(run.Attempts[0].Output, run.Attempts[0].Validation.Findings)
	return result{"decision": run.Decision.String(), "quotes": cut, "text": run.FinalOutput}, nil
}

func (o order) stream(ctx context.Context, client *dlos.Client) (result, error) {
	var chunks []dlos.Chunk
	var sent, released, decision string
	for _, raw := range o.Chunks {
		var text string
		if json.Unmarshal(raw, &text) != nil {
			chunks = append(chunks, dlos.Chunk{ToolCalls: []*dlosv1.ToolCallChunk{parsed(raw, &dlosv1.ToolCallChunk{})}})
		}
		for index := range len(text) {
			chunks = append(chunks, dlos.Chunk{Text: text[index : index+1]})
		}
		sent += text
	}
	source := func(yield func(dlos.Chunk, error) bool) {
		for _, chunk := range chunks {
			if !yield(chunk, nil) {
				return
			}
		}
		if o.SourceFails {
			yield(dlos.Chunk{}, errSource)
		}
	}
	cut, calls := []string{}, []string{}
	for release, err := range client.ValidateStream(ctx, parsed(o.Request, &dlosv1.ValidateRequest{}), source) {
		if err != nil {
			return nil, err
		}
		decision, released = release.Decision.String(), released+release.Text
		cut = append(cut, quotes(sent, release.Findings)...)
		for _, call := range release.ToolCalls {
			calls = append(calls, call.Arguments)
		}
	}
	return result{"decision": decision, "quotes": cut, "text": released, "tool_calls": calls}, nil
}

func (o order) obey() (result, error) {
	timeout := time.Duration(o.TimeoutMs) * time.Millisecond
	options := []dlos.Option{dlos.WithAPIKey(o.APIKey), dlos.WithTimeout(timeout)}
	if o.Retries != nil {
		options = append(options, dlos.WithRetries(*o.Retries))
	}
	if o.TLS != nil {
		config := &tls.Config{RootCAs: x509.NewCertPool()}
		config.RootCAs.AppendCertsFromPEM([]byte(o.TLS.CA))
		if o.TLS.Cert != "" {
			config.Certificates = []tls.Certificate{must(tls.X509KeyPair([]byte(o.TLS.Cert), []byte(o.TLS.Key)))}
		}
		options = append(options, dlos.WithTLS(config))
	}
	client := must(dlos.New(o.Address, options...))
	defer client.Close()
	ctx := context.Background()
	switch o.Call {
	case "run":
		return o.run(ctx, client)
	case "stream":
		if timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, timeout)
			defer cancel()
		}
		return o.stream(ctx, client)
	}
	return o.validate(ctx, client)
}

func main() {
	for orders := json.NewDecoder(os.Stdin); orders.More(); {
		var next order
		answer, err := must(&next, orders.Decode(&next)).obey()
		if errors.Is(err, errSource) {
			answer = result{"error": "SOURCE"}
		} else if err != nil {
			answer = result{"error": code.Code(status.Code(err)).String(), "message": status.Convert(err).Message()}
		}
		must(answer, json.NewEncoder(os.Stdout).Encode(answer))
	}
}
