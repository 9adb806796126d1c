package builtin

import (
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"agentd/converger/internal/host"
	"agentd/converger/redact"
	"agentd/converger/resource"
)

var remoteFileType = resource.Define[remoteFile](resource.Type{
	Name:        "remote_file",
	Description: "A download. Only a whole one replaces the file.",
	Example:     `remote_file("app.tar.gz", {source: "https://example.com/app-1.2.tar.gz", mode: "0644"})`,
	Actions:     fileActions,
})

type remoteFile struct {
	managedFile
	Source   []webAddress `prop:"source" doc:"An http, https or file URL, or a list of mirrors that are tried in order."`
	Checksum sha256Digest `prop:"checksum" doc:"The content's SHA-256. A file that has it needs no request, and a download that lacks it is refused."`
	webClient
	UseConditionalGet bool           `prop:"use_conditional_get" default:"true" doc:"Ask the server to send the file only if it has changed."`
	UseETag           bool           `prop:"use_etag,alias=use_etags" default:"true" doc:"Do so by its ETag."`
	UseLastModified   bool           `prop:"use_last_modified" default:"true" doc:"Do so by its Last-Modified date."`
	ShowProgress      bool           `prop:"show_progress" doc:"Accepted for recipes that come from Chef. Progress is reported either way."`
	HTTPOptions       map[string]any `prop:"http_options" doc:"http_retry_count and http_retry_delay, both 5 by default: how often, and after how many seconds, to try again when the network or the server fails."`
}

type downloadRetries struct {
	Count resource.Count `prop:"http_retry_count" default:"5"`
	Delay time.Duration  `prop:"http_retry_delay" default:"5"`
}

func (r *remoteFile) retries() (downloadRetries, error) {
	return resource.DecodeOptions[downloadRetries]("http_options", r.HTTPOptions)
}

// sha256Digest is spelled as host.Content's Digest is.
type sha256Digest string

func (*sha256Digest) Kind() string { return "string" }

func (d *sha256Digest) Set(v any) error {
	var text nonEmpty
	if err := text.Set(v); err != nil {
		return err
	}
	sum, err := hex.DecodeString(strings.TrimPrefix(string(text), "sha256:"))
	if err != nil || len(sum) != 32 {
		return fmt.Errorf("must be the 64 hex digits that sha256sum prints, not %q", text)
	}
	*d = sha256Digest("sha256:" + hex.EncodeToString(sum))
	return nil
}

func (r *remoteFile) Validate() error {
	if _, err := r.retries(); err != nil {
		return err
	}
	return r.webClient.Validate()
}

func (r *remoteFile) Wants(ctx *resource.Context, action string) ([]resource.Want, error) {
	if action == actionDelete || action == actionCreateIfMissing {
		return r.wants(ctx, action, nil)
	}
	content := resource.Want{Property: "content", Value: string(r.Checksum)}
	if r.Checksum == "" {
		content = resource.Want{Property: "=source", Value: r.sourceName((*url.URL).Redacted)}
	}
	return r.appendWants(ctx.Host, append(wantKind(host.File), content)), nil
}

func (r *remoteFile) sourceName(spell func(*url.URL) string) string {
	names := make([]string, len(r.Source))
	for i, source := range r.Source {
		names[i] = spell(source.URL)
	}
	return strings.Join(names, " ")
}

// Plan downloads, because only the content tells whether there is anything to do.
func (r *remoteFile) Plan(ctx *resource.Context, action string) ([]resource.Step, error) {
	client := r.client(ctx)
	switch {
	case action == actionDelete:
		return r.planDelete(ctx.Host)
	case len(r.Source) == 0:
		return nil, errors.New(`a download needs the property "source"`)
	case action == actionCreateIfMissing:
		if exists, err := ctx.Host.Exists(string(r.Path)); exists || err != nil {
			return nil, err
		}
	}
	entry, _, err := r.inspect(ctx)
	if err != nil {
		return nil, err
	}
	// An unknown owner should fail before a long download, not after it.
	if _, err := r.access(ctx.Host); err != nil {
		return nil, err
	}
	fetch := &remoteFetch{remoteFile: r, ctx: ctx, web: client, target: entry}
	if err := fetch.run(); err != nil {
		return nil, err
	}
	if r.Checksum == "" {
		ctx.Follows(resource.Upstream{Name: r.sourceName(redact.URL), Property: "content", Value: fetch.got.Digest})
	}
	r.content = &fetch.got
	steps, err := r.planCreate(ctx, action, entry, fetch.got.Digest == fetch.current.Digest)
	if err != nil {
		fetch.spool.Discard()
		return nil, err
	}
	if action == actionTouch && entry.Kind == host.File {
		steps = append(steps, touchStep(ctx.Host, entry))
	}
	return slices.Concat(steps, fetch.lastSteps()), nil
}
