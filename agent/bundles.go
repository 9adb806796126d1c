package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"agentd/agent/bundle"
	"agentd/agent/fleet"
	"agentd/agent/internal/source"
	"agentd/compiler"
	"agentd/converger/event"
)

const bundleScheme = "bundle+"

// IsBundles reports whether the source offers bundles, not commits.
func (s Source) IsBundles() bool { return strings.HasPrefix(s.URL, bundleScheme) }

func (r *run) bundles(stop context.Context) (source.Source, string, error) {
	s := r.settings
	from := &source.Bundles{Node: s.NodeName, StateDir: s.StateDir, Scratch: r.scratch, Stop: stop, Timeout: s.fetchTimeout()}
	from.Placed = func(publisher *event.Operator) { r.record.PublishedBy = publisher }
	var err error
	if from.Channel, err = bundle.ParseChannel(s.Source.Ref); err != nil {
		return nil, "", fmt.Errorf("for bundles, source_ref %w", err)
	}
	if s.Source.Signers == "" {
		return nil, "", errors.New("bundles need source_signers: a file of the public keys that `agent bundle keygen` printed")
	}
	if from.Signers, err = bundle.ReadSigners(s.Source.Signers); err != nil {
		return nil, "", fmt.Errorf("cannot use source_signers: %w", err)
	}
	switch address := strings.TrimPrefix(s.Source.URL, bundleScheme); {
	case strings.HasPrefix(address, "https://"):
		from.Connect = func(context.Context) (bundle.Origin, func(), error) {
			web, err := bundle.NewWeb(address, from.Channel)
			return web, web.Close, err
		}
	case address == "nats" && s.Fleet.URL == "":
		return nil, "", errors.New("the source bundle+nats needs nats_url")
	case address == "nats":
		from.Connect = func(ctx context.Context) (bundle.Origin, func(), error) {
			ctx, cancel := context.WithTimeout(ctx, s.Fleet.Timeout)
			defer cancel()
			client, err := fleet.Connect(ctx, s.Fleet, s.NodeName)
			r.fleetFailed = err != nil
			deadline, _ := ctx.Deadline()
			return promptOrigin{bundle.NATS(client, from.Channel), r, deadline}, client.Close, err
		}
	default:
		return nil, "", errors.New("a source of bundles must be bundle+https://HOST/PATH or bundle+nats")
	}
	return from, from.Folder(), nil
}

// promptOrigin holds the first answer to nats_timeout too: a cluster without a leader takes
// connections, and then says nothing.
type promptOrigin struct {
	bundle.Origin
	run      *run
	deadline time.Time
}

func (o promptOrigin) Release(ctx context.Context) ([]byte, error) {
	ctx, cancel := context.WithDeadline(ctx, o.deadline)
	defer cancel()
	document, err := o.Origin.Release(ctx)
	o.run.fleetFailed = err != nil && ctx.Err() != nil
	return document, err
}

// CheckBundle finds the mistakes in an archive as nodes would unpack it, so also those that come
// of a file that was left out.
func CheckBundle(ctx context.Context, host Settings, archive bundle.Archive, sink event.Sink) ([]compiler.Finding, error) {
	scratch, err := os.MkdirTemp("", "agentd-bundle-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	repo := filepath.Join(scratch, "bundle")
	if err := archive.Unpack(repo); err != nil {
		return nil, fmt.Errorf("cannot unpack the bundle: %w", err)
	}
	s := Settings{Repo: repo, Named: []string{repo}, StateDir: host.StateDir, NodeName: host.NodeName, Identity: host.Identity, LookupPath: host.LookupPath}
	s, err = withPulledSettings(s, func(text string) { sink(&event.Message{Level: event.Warn, Text: "on nodes, " + text}) })
	if err != nil {
		return nil, err
	}
	findings, err := Inspect(ctx, s, sink).Check(nil)
	if err != nil {
		return nil, errors.New(strings.ReplaceAll(err.Error(), repo, "the bundle"))
	}
	return findings, nil
}
