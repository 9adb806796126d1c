package builtin

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"agentd/converger/internal/download"
	"agentd/converger/redact"
	"agentd/converger/resource"
)

// webClient is embedded by the types that speak HTTP.
type webClient struct {
	Headers       map[string]resource.Text `prop:"headers" doc:"Headers to send. Those named like a credential, such as Authorization, are secrets."`
	SSLVerifyMode string                   `prop:"ssl_verify_mode" default:"verify_peer" oneof:"verify_peer|verify_none" doc:"Whether the server's certificate is checked."`
	Timeout       time.Duration            `prop:"timeout" default:"300" doc:"The longest time that the server may stay silent. A transfer that keeps moving may take longer."`
}

func (w *webClient) Validate() error {
	if w.Timeout == 0 {
		return errors.New(`timeout is zero; give the longest wait, such as "5m"`)
	}
	for name, text := range w.Headers {
		if name == "" || strings.ContainsAny(name, ": \t\r\n") || strings.ContainsAny(string(text), "\r\n\x00") {
			return fmt.Errorf("the header %q must be one word, and its value one line; trim any final newline", name)
		}
	}
	return nil
}

func (w *webClient) client(ctx *resource.Context) download.Client {
	client := download.Client{System: ctx.Host.System, Headers: map[string]string{}, Timeout: w.Timeout, Unverified: w.SSLVerifyMode == "verify_none"}
	for name, text := range w.Headers {
		client.Headers[name] = string(text)
		if redact.IsCredentialHeader(name) {
			ctx.Conceal(string(text))
		}
	}
	return client
}

// webAddress is an http, https or file URL.
type webAddress struct{ *url.URL }

func (*webAddress) Kind() string { return "URL" }

func (a *webAddress) Set(v any) (err error) {
	var text nonEmpty
	if err := text.Set(v); err != nil {
		return err
	}
	if a.URL, err = url.Parse(string(text)); err == nil {
		isWeb := (a.Scheme == "http" || a.Scheme == "https") && a.Host != ""
		if isWeb || a.isFile() && a.Host == "" && a.Path != "" {
			return nil
		}
	}
	// It is not quoted: where a password ends in a broken URL is anyone's guess.
	return errors.New("must be an http://, https:// or file:/// URL with any special characters percent-encoded; for a cookbook's own file, use cookbook_file")
}

func (a *webAddress) isFile() bool { return a.Scheme == "file" }
