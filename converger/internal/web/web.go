// Package web holds the rules that every HTTP request of the agent follows: which authorities and
// proxies it uses, which redirects it accepts, and what it tells the next server.
package web

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"
)

// Options are what differs between the agent's uses of HTTP.
type Options struct {
	// Timeout bounds a whole request, with its redirects and its body. Zero leaves that to the request's context.
	Timeout time.Duration
	// Proxy replaces the proxy that the environment names, and NoProxy uses none.
	Proxy   string
	NoProxy bool
	// Authorities replaces the host's certificate authorities, and Unverified accepts any certificate.
	Authorities *x509.CertPool
	Unverified  bool
	// NoRedirects returns a redirect as the answer.
	NoRedirects bool
	// Verbatim neither asks for compression nor undoes it, so that a .tar.gz that is served as
	// "Content-Encoding: gzip" arrives as it is.
	Verbatim bool
}

// Client sends requests. Its errors quote no URL's password or query. They do not name the
// request's URL at all, so the caller adds as much of it as is safe, usually with redact.URL.
type Client interface {
	Do(*http.Request) (*http.Response, error)
}

// NewClient returns a Client that keeps no connection open, and so needs no closing. getenv reads the
// variables that name proxies and certificate authorities.
func NewClient(options Options, getenv func(string) string) Client {
	return NewClientOver(transport{options, getenv}, options)
}

// NewClientOver is NewClient for another network than this machine's. Proxies and authorities are then up to that.
func NewClientOver(network http.RoundTripper, options Options) Client {
	c := &client{http.Client{Timeout: options.Timeout, Transport: network, CheckRedirect: checkRedirect}}
	if options.NoRedirects {
		c.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	return c
}

type client struct{ http.Client }

func (c *client) Do(request *http.Request) (*http.Response, error) {
	response, err := c.Client.Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return nil, withURL.Err
	}
	return response, err
}

// transport sets up each request anew, because the run may have installed an authority since the last one.
type transport struct {
	Options
	getenv func(string) string
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	proxy, err := t.proxyFor(request)
	if err != nil {
		return nil, err
	}
	security := &tls.Config{RootCAs: t.Authorities, InsecureSkipVerify: t.Unverified}
	usesTLS := request.URL.Scheme == "https" || proxy != nil && proxy.Scheme == "https"
	if usesTLS && t.Authorities == nil && !t.Unverified {
		security.RootCAs = hostAuthorities(t.getenv)
	}
	once := &http.Transport{Proxy: http.ProxyURL(proxy), TLSClientConfig: security, DisableKeepAlives: true, DisableCompression: t.Verbatim}
	response, err := once.RoundTrip(request)
	if err != nil || response.StatusCode/100 != 3 {
		return response, err
	}
	// The standard client would quote the whole address, with any token in it.
	if _, err := request.URL.Parse(response.Header.Get("Location")); err != nil {
		response.Body.Close()
		return nil, RefusedRedirect("the server redirects to an address that is not a valid URL")
	}
	return response, nil
}

func (t transport) proxyFor(request *http.Request) (*url.URL, error) {
	switch {
	case t.NoProxy:
		return nil, nil
	case t.Proxy == "":
		either := func(name string) string { return cmp.Or(t.getenv(name), t.getenv(strings.ToLower(name))) }
		settings := httpproxy.Config{
			HTTPProxy: either("HTTP_PROXY"), HTTPSProxy: either("HTTPS_PROXY"), NoProxy: either("NO_PROXY"), CGI: t.getenv("REQUEST_METHOD") != "",
		}
		return settings.ProxyFunc()(request.URL)
	}
	address := t.Proxy
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	proxy, err := url.Parse(address)
	if err != nil || proxy.Host == "" {
		// It is not quoted: where a password ends in a broken URL is anyone's guess.
		return nil, errors.New("the proxy is not a valid URL; write it as http://host:port, with any special characters percent-encoded")
	}
	return proxy, nil
}
