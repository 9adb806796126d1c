// Package download makes the HTTP requests of resources, and fetches files of any size in constant memory.
//
// A download goes to a temporary file that has no name, and is hashed on the way. The caller can so
// compare it with what the host has before anything is replaced.
package download

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"

	"agentd/converger/internal/system"
	"agentd/converger/internal/web"
	"agentd/converger/redact"
)

// Client holds what every request of one resource shares.
type Client struct {
	System  system.System
	Headers map[string]string
	// Timeout is the longest wait for a connection, for an answer, and for each next piece of it.
	Timeout time.Duration
	// Unverified accepts any certificate.
	Unverified bool
}

// statusError is an answer that is no success.
type statusError struct {
	code int
	text string
}

func (e *statusError) Error() string { return "the server answered " + e.text }

// failure is an error with its address.
type failure struct {
	address *url.URL
	err     error
}

func (f *failure) Error() string { return redact.URL(f.address) + ": " + f.err.Error() }
func (f *failure) Unwrap() error { return f.err }

// Is lets a dry run allow for a server that an earlier resource would have started or filled.
func (f *failure) Is(target error) bool {
	status, answered := errors.AsType[*statusError](f.err)
	return target == fs.ErrNotExist && (answered && status.code == http.StatusNotFound || errors.Is(f.err, syscall.ECONNREFUSED))
}

// Send makes one request, which must succeed, and discards the answer.
func (c Client) Send(ctx context.Context, method string, address *url.URL, body string) error {
	return c.exchange(ctx, method, address, body, nil, check)
}

func check(response *http.Response) error {
	if response.StatusCode/100 != 2 {
		return &statusError{response.StatusCode, response.Status}
	}
	return nil
}

func (c Client) exchange(ctx context.Context, method string, address *url.URL, body string, extra http.Header, read func(*http.Response) error) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(c.Timeout, func() {
		cancel(fmt.Errorf("nothing came for %s; if the server is that slow, raise timeout", c.Timeout))
	})
	defer watchdog.Stop()
	defer func() {
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		if err != nil {
			err = &failure{address, err}
		}
	}()
	request, err := http.NewRequestWithContext(ctx, method, address.String(), strings.NewReader(body))
	if err != nil {
		return err
	}
	if extra != nil {
		request.Header = extra.Clone()
	}
	request.Header.Set("User-Agent", "agentd")
	for name, text := range c.Headers {
		request.Header.Set(name, text)
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	response, err := c.System.HTTP(web.Options{Unverified: c.Unverified, Verbatim: true}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	response.Body = watchedBody{response.Body, func() { watchdog.Reset(c.Timeout) }}
	return read(response)
}

type watchedBody struct {
	io.ReadCloser
	alive func()
}

func (b watchedBody) Read(buffer []byte) (int, error) {
	b.alive()
	return b.ReadCloser.Read(buffer)
}

// MayPass reports whether asking again later could help.
func MayPass(err error) bool {
	if status, ok := errors.AsType[*statusError](err); ok {
		return status.code >= 500 || status.code == http.StatusRequestTimeout || status.code == http.StatusTooManyRequests
	}
	_, remote := errors.AsType[*failure](err)
	_, refused := errors.AsType[web.RefusedRedirect](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, local := errors.AsType[*fs.PathError](err)
	return remote && !refused && !untrusted && !local
}
