package fleet

import (
	"context"
	"strings"
	"testing"
	"time"

	"agentd/agent/fleet/natstest"
	"agentd/converger/event"
	"agentd/state"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newServer(t testing.TB) *natstest.Server {
	if !natstest.Installed() {
		t.Skip("needs nats-server")
	}
	server, err := natstest.New(t.TempDir())
	check(t, err)
	t.Cleanup(server.Stop)
	return server
}

func connect(t testing.TB, s Settings, node string) *Client {
	t.Helper()
	client, err := Connect(t.Context(), s, node)
	check(t, err)
	t.Cleanup(client.Close)
	return client
}

// newFleet starts a server without accounts, and returns its operator.
func newFleet(t testing.TB, config string) (Settings, *Client) {
	server := newServer(t)
	check(t, server.Start(config))
	s := Settings{URL: server.URL()}
	operator := connect(t, s, "")
	_, err := operator.Init(t.Context(), Layout{})
	check(t, err)
	return s, operator
}

// host is a node with a real history.
type host struct {
	name, dir string
	last      *event.RunFinished
}

// run records a run that changes one file, with a diff of that size.
func (h *host) run(t testing.TB, diffSize int) {
	lock, err := state.Lock(t.Context(), h.dir, 0)
	check(t, err)
	defer lock.Release()
	check(t, OpenOutbox(h.dir))
	store := state.Open(h.dir, nil)
	h.last = &event.RunFinished{Node: h.name, Time: time.Now().UTC(), RunList: []string{"role[web]"}, Total: 300, Changed: 1, Commit: strings.Repeat("5e", 20)}
	_, err = store.Begin(h.last)
	check(t, err)
	h.last.Status = event.Success
	check(t, store.Commit(h.last.Run, state.Batch{Run: h.last, Results: []state.Record{{Result: &event.Result{
		Run: h.last.Run, Time: h.last.Time, Resource: "template[/etc/nginx/nginx.conf]", Path: "/etc/nginx/nginx.conf", Action: "create", Outcome: event.Changed,
		Changes: []event.Change{{Property: "content", Diff: strings.Repeat("+", diffSize)}},
		Causes:  []event.Cause{{Kind: event.CauseAttribute, Name: "nginx.port", From: []byte("80"), To: []byte("8080"), At: "roles/web.json:9"}},
	}}}}))
}

// deliver connects afresh, as `agent run --once` does.
func (h *host) deliver(ctx context.Context, s Settings, timeout time.Duration) error {
	var client *Client
	defer func() {
		if client != nil {
			client.Close()
		}
	}()
	return Courier{
		StateDir: h.dir, Patience: timeout, Warn: func(string) {},
		Status: func() Status {
			return Status{Health: Healthy, LastRun: h.last, Roles: []string{"web"}, Schedule: "@every 30m", DueSeconds: 3600}
		},
		Connect: func(ctx context.Context) (_ *Client, err error) {
			client, err = Connect(ctx, s, h.name)
			return client, err
		},
	}.Deliver(ctx)
}

func storedMessages(t testing.TB, operator *Client) int {
	stream, err := operator.JetStream.Stream(context.Background(), RunsStream)
	check(t, err)
	return int(stream.CachedInfo().State.Msgs)
}
