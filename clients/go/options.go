package dlos

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
)

const (
	maxRetries      = 4
	maxRequestBytes = 32 << 20
)

// An Option configures a [Client].
type Option func(*settings)

type settings struct {
	apiKey    string
	transport credentials.TransportCredentials
	timeout   time.Duration
	retries   int
	more      []grpc.DialOption
}

// WithAPIKey sends the key with every call. Beyond loopback, use it with [WithTLS].
func WithAPIKey(key string) Option {
	return func(s *settings) { s.apiKey = strings.TrimSpace(key) }
}

// WithTLS connects with TLS. With nil, the system's roots count.
func WithTLS(config *tls.Config) Option {
	return func(s *settings) { s.transport = credentials.NewTLS(config) }
}

// WithTimeout limits each Validate, Run and Feedback, with all its retries. A context can end one sooner.
func WithTimeout(timeout time.Duration) Option {
	return func(s *settings) { s.timeout = timeout }
}

// WithRetries says how often a call is repeated after a passing fault, from 0 to the default of 4.
func WithRetries(retries int) Option {
	return func(s *settings) { s.retries = retries }
}

// WithDialOptions adds your own, such as interceptors.
func WithDialOptions(options ...grpc.DialOption) Option {
	return func(s *settings) { s.more = append(s.more, options...) }
}

func dialOptionsOf(options []Option) ([]grpc.DialOption, error) {
	s := settings{transport: insecure.NewCredentials(), retries: maxRetries}
	for _, option := range options {
		option(&s)
	}
	if s.retries < 0 || s.retries > maxRetries {
		return nil, fmt.Errorf("dlos: retries must be from 0 to %d", maxRetries)
	}
	if strings.ContainsFunc(s.apiKey, func(r rune) bool { return r < '!' || r > '~' }) {
		return nil, errors.New("dlos: the API key may hold only printable ASCII, with no spaces")
	}
	config, err := json.Marshal(s.serviceConfig())
	if err != nil {
		return nil, err
	}
	// By default, a client may take two minutes to notice that its server is back.
	reconnect := backoff.DefaultConfig
	reconnect.MaxDelay = 2 * time.Second
	dialOptions := []grpc.DialOption{
		grpc.WithTransportCredentials(s.transport),
		grpc.WithDefaultServiceConfig(string(config)),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32), grpc.MaxRetryRPCBufferSize(maxRequestBytes)),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: 20 * time.Second}),
	}
	if s.apiKey != "" {
		dialOptions = append(dialOptions, grpc.WithPerRPCCredentials(bearer(s.apiKey)))
	}
	return append(dialOptions, s.more...), nil
}

func (s settings) serviceConfig() map[string]any {
	repeatable := map[string]any{"name": []map[string]string{
		{"service": "dlos.v1.ValidateService", "method": "Validate"},
		{"service": "dlos.v1.ValidateService", "method": "Run"},
		{"service": "dlos.v1.EvolveService", "method": "Feedback"},
	}}
	if s.timeout > 0 {
		repeatable["timeout"] = fmt.Sprintf("%.9fs", s.timeout.Seconds())
	}
	if s.retries > 0 {
		// A stopping server cancels the calls that it has not yet taken up.
		repeatable["retryPolicy"] = map[string]any{
			"maxAttempts":          s.retries + 1,
			"initialBackoff":       "0.2s",
			"maxBackoff":           "2s",
			"backoffMultiplier":    2,
			"retryableStatusCodes": []string{"UNAVAILABLE", "RESOURCE_EXHAUSTED", "ABORTED", "CANCELLED"},
		}
	}
	return map[string]any{"methodConfig": []any{repeatable}}
}

type bearer string

func (key bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + string(key)}, nil
}

// On loopback, or beside a service mesh's proxy, there is no TLS.
func (bearer) RequireTransportSecurity() bool { return false }
