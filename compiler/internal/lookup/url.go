package lookup

import (
	"context"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"time"

	"agentd/compiler/internal/charset"
	"agentd/converger/redact"
	"agentd/converger/resource"
)

const maxBody = 16 << 20

type urlOptions struct {
	SplitLines      toggle                   `prop:"split_lines" default:"true"`
	ValidateCerts   toggle                   `prop:"validate_certs" default:"true"`
	UseProxy        toggle                   `prop:"use_proxy" default:"true"`
	NoCache         toggle                   `prop:"force"`
	Username        resource.Text            `prop:"username"`
	Password        resource.Text            `prop:"password"`
	Headers         map[string]resource.Text `prop:"headers"`
	Agent           string                   `prop:"http_agent" default:"agentd"`
	FollowRedirects resource.Text            `prop:"follow_redirects" default:"safe"`
	CAPath          string                   `prop:"ca_path"`
	Timeout         time.Duration            `prop:"timeout" default:"10"`
	// ForceBasicAuth changes nothing: credentials always go with the first request.
	ForceBasicAuth toggle `prop:"force_basic_auth"`
}

func fetchURL(c *Call) ([]any, error) {
	return eachTerm(c, func(address string, o urlOptions) ([]any, error) {
		if o.Timeout == 0 {
			return nil, misuse("the option timeout must be more than 0")
		}
		ctx, cancel := context.WithTimeoutCause(c.Context, o.Timeout, fmt.Errorf("no whole answer came in %s; raise the option timeout", o.Timeout))
		defer cancel()
		request, err := o.request(ctx, address, c.Secrets)
		if err != nil {
			return nil, err
		}
		options, err := o.clientOptions(c)
		if err != nil {
			return nil, err
		}
		body, err := download(c.System, options, request)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", redact.URL(request.URL), err)
		}
		if o.SplitLines {
			return splitLines(charset.TrimMark(body))
		}
		return []any{body}, nil
	})
}

// request also makes the credentials secret, since a cause spells out the whole call.
func (o urlOptions) request(ctx context.Context, address string, secrets *redact.Redactor) (*http.Request, error) {
	secrets.Learn(address)
	if o.Password != "" {
		secrets.Add(string(o.Password))
	}
	for name, text := range o.Headers {
		if redact.IsCredentialHeader(name) {
			secrets.Add(string(text))
		}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || request.URL.Host == "" || request.URL.Scheme != "http" && request.URL.Scheme != "https" {
		// The address is not quoted: where a password ends in a broken one is anyone's guess.
		return nil, misuse("a term is not a valid http:// or https:// URL; percent-encode any special characters in it")
	}
	request.Header.Set("User-Agent", o.Agent)
	if o.NoCache {
		request.Header.Set("Cache-Control", "no-cache")
	}
	if o.Username != "" || o.Password != "" {
		request.SetBasicAuth(string(o.Username), string(o.Password))
	}
	for name, text := range o.Headers {
		request.Header.Set(name, string(text))
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	return request, nil
}

func (o urlOptions) clientOptions(c *Call) (resource.HTTPOptions, error) {
	options := resource.HTTPOptions{Unverified: !bool(o.ValidateCerts), NoProxy: !bool(o.UseProxy)}
	if o.CAPath != "" {
		file, bundle, err := c.readText(o.CAPath, "")
		if err != nil {
			return options, err
		}
		options.Authorities = x509.NewCertPool()
		if !options.Authorities.AppendCertsFromPEM([]byte(bundle)) {
			return options, fmt.Errorf("%s holds no certificate; ca_path must name a PEM file", file)
		}
	}
	switch o.FollowRedirects {
	case "all", "safe", "urllib2", "yes", "true":
	case "none", "no", "false":
		options.NoRedirects = true
	default:
		return options, misuse("the option follow_redirects must be all, safe or none, not %q", o.FollowRedirects)
	}
	return options, nil
}

func download(system resource.System, options resource.HTTPOptions, request *http.Request) (string, error) {
	response, err := system.HTTP(options).Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return "", fmt.Errorf("the server answered %s", response.Status)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBody+1))
	if len(body) > maxBody {
		return "", fmt.Errorf("the answer is larger than %d MB, the most that this lookup reads", maxBody>>20)
	}
	return string(body), err
}
