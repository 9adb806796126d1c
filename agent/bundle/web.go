package bundle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"agentd/converger/resource"
)

// Web is the Origin at an HTTPS URL that serves what Folder wrote.
type Web struct {
	base *url.URL
}

// NewWeb makes no request.
func NewWeb(address string, channel Channel) (*Web, error) {
	base, err := url.Parse(address)
	if err != nil || base.Scheme != "https" || base.Host == "" {
		return nil, errors.New("bundles need an https:// URL with a host")
	}
	return &Web{base.JoinPath(string(channel))}, nil
}

// Close has nothing to do, since no connection outlasts its request.
func (w *Web) Close() {}

func (w *Web) get(ctx context.Context, name string) (io.ReadCloser, error) {
	address := w.base.JoinPath(name)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	if name == releaseFile {
		request.Header.Set("Cache-Control", "no-cache")
	}
	address.User, address.RawQuery = nil, ""
	response, err := resource.LocalSystem().HTTP(resource.HTTPOptions{Verbatim: true}).Do(request)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", address, err)
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	response.Body.Close()
	if response.StatusCode == http.StatusNotFound && name == releaseFile {
		return nil, fmt.Errorf("%w at %s; publish, or check source and source_ref", ErrNoRelease, address)
	}
	return nil, fmt.Errorf("%s: the server answered %s", address, response.Status)
}

// Release implements Origin.
func (w *Web) Release(ctx context.Context) ([]byte, error) {
	body, err := w.get(ctx, releaseFile)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(io.LimitReader(body, largestRelease+1))
}

// Open implements Origin.
func (w *Web) Open(ctx context.Context, digest string) (io.ReadCloser, error) {
	return w.get(ctx, digest+archiveSuffix)
}
