package dlos

import (
	"context"
	"errors"
	"io"
	"iter"
	"sync"
	"unicode/utf8"

	"dlos.example/client/dlosv1"
)

// A Chunk is more of an output. Its Text may end inside a character.
type Chunk struct {
	Text      string
	ToolCalls []*dlosv1.ToolCallChunk
}

// ValidateStream judges an output as it is written. Deliver the Text of each response; its spans lie in all
// the text that was sent. It reads chunks on another goroutine, and no further after a BLOCK. An error from
// chunks ends the stream with that error, so that half an output never counts as a whole one.
func (c *Client) ValidateStream(
	ctx context.Context, request *dlosv1.ValidateRequest, chunks iter.Seq2[Chunk, error],
) iter.Seq2[*dlosv1.ValidateStreamResponse, error] {
	return func(yield func(*dlosv1.ValidateStreamResponse, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		call, err := c.validation.ValidateStream(ctx)
		if err != nil {
			yield(nil, err)
			return
		}
		s := &stream{call: call, sources: sourcesOf(request.GetOutput(), request)}
		failed := make(chan error, 1)
		go func() {
			if err := s.send(request, chunks); err != nil && err != errEnded {
				failed <- err
				cancel()
			}
		}()
		for {
			response, err := s.receive()
			if err == io.EOF {
				return
			}
			if err != nil && len(failed) > 0 {
				err = <-failed
			}
			if !yield(response, err) || err != nil {
				return
			}
		}
	}
}

var errEnded = errors.New("the server has ended the stream")

type stream struct {
	call    dlosv1.ValidateService_ValidateStreamClient
	mutex   sync.Mutex
	sources *sources
}

func (s *stream) send(request *dlosv1.ValidateRequest, chunks iter.Seq2[Chunk, error]) error {
	if err := s.write(&dlosv1.ValidateStreamRequest{Request: request}); err != nil {
		return err
	}
	held := ""
	for chunk, err := range chunks {
		if err != nil {
			return err
		}
		var whole string
		whole, held = splitUnfinished(held + chunk.Text)
		if err := s.write(&dlosv1.ValidateStreamRequest{Text: whole, ToolCalls: chunk.ToolCalls}); err != nil {
			return err
		}
	}
	if held != "" {
		return errors.New("dlos: the output ends inside a character")
	}
	return s.call.CloseSend()
}

func (s *stream) write(message *dlosv1.ValidateStreamRequest) error {
	s.mutex.Lock()
	s.sources.extendOutput(message.Text)
	s.mutex.Unlock()
	if err := s.call.Send(message); err != io.EOF {
		return err
	}
	return errEnded
}

func (s *stream) receive() (*dlosv1.ValidateStreamResponse, error) {
	response, err := s.call.Recv()
	if err != nil {
		return nil, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.sources.convertFindings(response.Findings)
	s.sources.convert(response.Result)
	return response, nil
}

func splitUnfinished(text string) (whole, rest string) {
	for start := max(0, len(text)-utf8.UTFMax+1); start < len(text); start++ {
		if !utf8.FullRuneInString(text[start:]) {
			return text[:start], text[start:]
		}
	}
	return text, ""
}
