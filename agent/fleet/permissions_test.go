package fleet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"agentd/agent/fleet/natstest"
)

var guardedNodes = []string{"web1.example.com", "web1"}

// guardedFleet has an operator, and an account for each of guardedNodes.
type guardedFleet struct {
	server      *natstest.Server
	operator    *Client
	credentials map[string][]byte
	t           *testing.T
}

func (f *guardedFleet) as(user string) Settings {
	file := filepath.Join(f.t.TempDir(), "credentials")
	check(f.t, os.WriteFile(file, f.credentials[user], 0o600))
	return Settings{URL: f.server.URL(), Credentials: file}
}

func (f *guardedFleet) init() *guardedFleet {
	f.operator = connect(f.t, f.as("ops"), "")
	_, err := f.operator.Init(f.t.Context(), Layout{})
	check(f.t, err)
	return f
}

// accountsConfig gives each node its printed permissions.
func accountsConfig(nodes ...string) string {
	config := `accounts: {
AGENTD: {
  jetstream: enabled
  users: [{user: ops, password: pw}]
  exports: [{service: "agentd.node.>"}, {service: "$JS.API.>"}, {stream: "agentd.trigger.>"}]
}
`
	for _, node := range nodes {
		config += fmt.Sprintf("%q: {\nusers: [{user: %[1]q, password: pw}]\n%s\n}\n", node, NodePermissions(node))
	}
	return config + "}"
}

func configuredFleet(t *testing.T) *guardedFleet {
	f := &guardedFleet{t: t, server: newServer(t), credentials: map[string][]byte{"ops": []byte("ops:pw\n")}}
	for _, node := range guardedNodes {
		f.credentials[node] = []byte(node + ":pw\n")
	}
	check(t, f.server.Start(accountsConfig(guardedNodes...)))
	return f.init()
}

// inBothWays runs a test with accounts in the server's configuration, and with enrolled ones.
func inBothWays(t *testing.T, test func(t *testing.T, as func(user string) Settings, operator *Client)) {
	t.Parallel()
	t.Run("configured", func(t *testing.T) {
		f := configuredFleet(t)
		test(t, f.as, f.operator)
	})
	t.Run("enrolled", func(t *testing.T) {
		f, _ := enrolledFleet(t)
		test(t, f.as, f.operator)
	})
}

func TestANodeCanReportAndBeTriggered(t *testing.T) { inBothWays(t, aNodeCanReportAndBeTriggered) }

func aNodeCanReportAndBeTriggered(t *testing.T, as func(string) Settings, operator *Client) {
	h := &host{name: "web1.example.com", dir: t.TempDir()}
	h.run(t, 10)
	check(t, h.deliver(t.Context(), as(h.name), Patience))
	daemon := connect(t, as(h.name), h.name)
	check(t, daemon.OnTrigger(func(Order) error { return nil }))
	check(t, daemon.conn.Flush())
	nodes, err := operator.Nodes(t.Context())
	check(t, err)
	if got := operator.Trigger(t.Context(), nodes, "ops", 0); len(got) != 1 || !got[0].Triggered {
		t.Errorf("%+v", got)
	}

	if got := operator.Trigger(t.Context(), []*Node{{Name: "web1"}}, "ops", 0); !strings.Contains(got[0].Reason, "no daemon") {
		t.Errorf("%+v", got)
	}

	// Another node's credentials are of no use, and the error says why.
	client := connect(t, as("web1"), h.name)
	check(t, client.conn.Publish(nodeSubject(h.name, statusLeaf), nil))
	for client.refusal.Load() == nil && t.Context().Err() == nil {
		time.Sleep(time.Millisecond)
	}
	if _, err := client.sendStatus(context.Background(), 50*time.Millisecond, Status{}); err == nil || !strings.Contains(err.Error(), "refuses these credentials") {
		t.Errorf("got %v", err)
	}
}

func TestANodeCanDoNoMore(t *testing.T) { inBothWays(t, aNodeCanDoNoMore) }

func aNodeCanDoNoMore(t *testing.T, as func(string) Settings, _ *Client) {
	const other = "web1.example.com"
	refused := func(what string, try func(*nats.Conn) error) {
		conn := connect(t, as("web1"), "web1").conn
		check(t, errors.Join(try(conn), conn.Flush()))
		if !errors.Is(conn.LastError(), nats.ErrPermissionViolation) {
			t.Errorf("a node may %s", what)
		}
	}
	for _, subject := range []string{
		nodeSubject(other, statusLeaf), nodeSubject(other, quietLeaf), nodeSubject(other, eventfulLeaf), nodeSubject(other, factsLeaf),
		triggerSubject(other), inboxPrefix(other) + ".x",
		"$O." + BundleStore + ".C.x", "$O." + BundleStore + ".M.x", "$KV." + ReleaseBucket + ".x",
		"$JS.API.STREAM.MSG.DELETE.KV_" + ReleaseBucket, "$JS.API.STREAM.PURGE.OBJ_" + BundleStore, "$JS.API.CONSUMER.CREATE.OBJ_" + BundleStore,
		"$JS.API.STREAM.PURGE." + NodesStream, "$JS.API.STREAM.DELETE." + RunsStream, "$JS.API.STREAM.CREATE.MINE",
		"$SYS.REQ.CLAIMS.UPDATE", "$SYS.REQ.CLAIMS.LIST",
		"$JS.API.STREAM.MSG.GET." + RunsStream, "$JS.API.DIRECT.GET." + NodesStream,
		"$JS.API.CONSUMER.CREATE." + RunsStream, "$JS.API.CONSUMER.CREATE." + NodesStream + ".x",
		"$JS.API.CONSUMER.DURABLE.CREATE." + RunsStream + ".x", "$JS.API.CONSUMER.MSG.NEXT." + RunsStream + ".x",
	} {
		refused("publish to "+subject, func(conn *nats.Conn) error { return conn.Publish(subject, nil) })
	}
	for _, subject := range []string{
		">", everyNode(">"), nodeSubject(other, statusLeaf), inboxPrefix(other) + ".>", triggerSubject(other), "_INBOX.>",
	} {
		refused("subscribe to "+subject, func(conn *nats.Conn) error {
			_, err := conn.SubscribeSync(subject)
			return err
		})
	}
}

// The server does not hold a reply subject to the sender's permissions.
func TestANodeCannotAimTheServersAnswers(t *testing.T) {
	inBothWays(t, aNodeCannotAimTheServersAnswers)
}

func aNodeCannotAimTheServersAnswers(t *testing.T, as func(string) Settings, operator *Client) {
	other := &host{name: "web1.example.com", dir: t.TempDir()}
	other.run(t, 10)
	check(t, other.deliver(t.Context(), as(other.name), Patience))
	const release, chunk = "$KV." + ReleaseBucket + ".shop.production", "$O." + BundleStore + ".C.x"
	for _, subject := range []string{release, chunk} {
		_, err := operator.JetStream.Publish(t.Context(), subject, []byte("real"))
		check(t, err)
	}

	node := connect(t, as("web1"), "web1")
	requests := map[string]string{
		nodeSubject("web1", statusLeaf): "{}",
		ReadReleases:                    `{"seq": 1}`,
		ReadBundles:                     `{"seq": 1}`,
	}
	for subject, body := range requests {
		for _, reply := range []string{
			nodeSubject(other.name, statusLeaf), nodeSubject(other.name, eventfulLeaf), release, chunk,
			"$JS.API.STREAM.PURGE." + RunsStream, "$JS.API.STREAM.PURGE.KV_" + ReleaseBucket,
		} {
			check(t, node.conn.PublishRequest(subject, reply, []byte(body)))
		}
		// Proper requests work, and give the others time to take effect.
		for range 20 {
			answer, err := node.conn.Request(subject, []byte(body), Patience)
			if err != nil || strings.Contains(string(answer.Data), "error") {
				t.Fatalf("%s: %v, %+v", subject, err, answer)
			}
		}
	}

	for _, name := range []string{RunsStream, "KV_" + ReleaseBucket, "OBJ_" + BundleStore} {
		stream, err := operator.JetStream.Stream(t.Context(), name)
		check(t, err)
		if state := stream.CachedInfo().State; state.Msgs != 1 || state.LastSeq != 1 {
			t.Errorf("%s has %d messages, of %d", name, state.Msgs, state.LastSeq)
		}
	}
	nodes, err := operator.Nodes(t.Context())
	check(t, err)
	if len(nodes) != 2 || nodes[1].Health != Healthy {
		t.Errorf("%+v", nodes[len(nodes)-1])
	}
}
