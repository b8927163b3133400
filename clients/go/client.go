// Package dlos calls a DLOS server.
//
// The spans in its answers count bytes, so that output[finding.Start:finding.End] is the finding's quote.
// An error means that there is no decision. Read its code with [google.golang.org/grpc/status.Code].
package dlos

import (
	"context"
	"crypto/rand"

	"dlos.example/client/dlosv1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
)

// A Client is safe to share between goroutines. Keep one for the life of your program.
type Client struct {
	conn       *grpc.ClientConn
	validation dlosv1.ValidateServiceClient
	evolve     dlosv1.EvolveServiceClient
}

// New makes a client for an address such as "127.0.0.1:50051". It connects at its first call.
func New(address string, options ...Option) (*Client, error) {
	dialOptions, err := dialOptionsOf(options)
	if err != nil {
		return nil, err
	}
	conn, err := grpc.NewClient(address, dialOptions...)
	if err != nil {
		return nil, err
	}
	return &Client{conn, dlosv1.NewValidateServiceClient(conn), dlosv1.NewEvolveServiceClient(conn)}, nil
}

// Validate judges one output.
func (c *Client) Validate(ctx context.Context, request *dlosv1.ValidateRequest) (*dlosv1.ValidateResponse, error) {
	if request.GetSessionId() != "" && request.GetIdempotencyKey() == "" {
		// With a key, a retry cannot advance its conversation twice.
		request = proto.CloneOf(request)
		request.IdempotencyKey = rand.Text()
	}
	response, err := c.validation.Validate(ctx, request)
	if err != nil {
		return nil, err
	}
	sourcesOf(request.GetOutput(), request).convert(response)
	return response, nil
}

// Run gives text that is safe to deliver, as FinalOutput. Each attempt's spans lie in its own Output.
func (c *Client) Run(ctx context.Context, request *dlosv1.RunRequest) (*dlosv1.RunResponse, error) {
	if request.GetSessionId() != "" && request.GetIdempotencyKey() == "" {
		request = proto.CloneOf(request)
		request.IdempotencyKey = rand.Text()
	}
	response, err := c.validation.Run(ctx, request)
	if err != nil {
		return nil, err
	}
	for _, attempt := range response.Attempts {
		sourcesOf(attempt.Output, request).convert(attempt.Validation)
	}
	return response, nil
}

// Feedback says whether an output was acceptable. Make its Span with [SpanIn].
func (c *Client) Feedback(ctx context.Context, request *dlosv1.FeedbackRequest) (*dlosv1.FeedbackResponse, error) {
	return c.evolve.Feedback(ctx, request)
}

// Conn serves the other clients of package dlosv1, whose offsets count code points.
func (c *Client) Conn() grpc.ClientConnInterface { return c.conn }

// Close ends the connection, and the calls on it.
func (c *Client) Close() error { return c.conn.Close() }
