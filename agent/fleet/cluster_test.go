package fleet

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"agentd/agent/fleet/natstest"
)

func eventually(t *testing.T, try func(context.Context) error) {
	for giveUp := time.Now().Add(90 * time.Second); ; time.Sleep(100 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		err := try(ctx)
		if cancel(); err == nil {
			return
		} else if time.Now().After(giveUp) {
			t.Error(err)
			return
		}
	}
}

func startCluster(t *testing.T) (map[string]*natstest.Server, Settings) {
	servers := map[string]*natstest.Server{}
	var routes, urls []string
	for range 3 {
		address, err := natstest.FreeAddress()
		check(t, err)
		routes = append(routes, address)
	}
	for i, route := range routes {
		name, server := fmt.Sprint("n", i), newServer(t)
		check(t, server.Start(fmt.Sprintf(`server_name: %s, cluster: {name: fleet, listen: %q, routes: ["nats://%s"]}`,
			name, route, strings.Join(routes, `", "nats://`))))
		servers[name], urls = server, append(urls, server.URL())
	}
	return servers, Settings{URL: strings.Join(urls, ",")}
}

func TestKillingTheLeaderLosesAndDoublesNothing(t *testing.T) {
	t.Parallel()
	const nodes, runs = 20, 15
	servers, s := startCluster(t)
	hosts := make([]*host, nodes)
	for i := range hosts {
		hosts[i] = &host{name: fmt.Sprint("web", i), dir: t.TempDir()}
		for run := range runs {
			// Each node's last report takes three messages.
			hosts[i].run(t, 100+(run+1)/runs*2*largestPart)
		}
	}
	const messages = nodes * (runs + 2)
	operator := connect(t, s, "")
	eventually(t, func(ctx context.Context) error {
		_, err := operator.Init(ctx, Layout{Replicas: 3})
		return err
	})
	stream, err := operator.JetStream.Stream(t.Context(), RunsStream)
	check(t, err)
	leader := servers[stream.CachedInfo().Cluster.Leader]

	// The kill comes while all nodes are sending.
	watcher, err := connect(t, Settings{URL: leader.URL()}, "").conn.SubscribeSync(everyNode(eventfulLeaf))
	check(t, err)
	var sending sync.WaitGroup
	for _, h := range hosts {
		sending.Go(func() { eventually(t, func(ctx context.Context) error { return h.deliver(ctx, s, time.Second) }) })
	}
	for i := 0; i < messages/4 && err == nil; i++ {
		_, err = watcher.NextMsg(time.Minute)
	}
	leader.Stop()
	killed := time.Now()
	sending.Wait()
	check(t, err)
	t.Logf("all had arrived %s after the kill", time.Since(killed))

	operator = connect(t, s, "")
	var changes []Change
	var unreadable []string
	eventually(t, func(ctx context.Context) (err error) {
		changes, unreadable, err = operator.Changes(ctx, Query{})
		return err
	})
	distinct := map[string]bool{}
	for _, c := range changes {
		distinct[fmt.Sprint(c.Node, " ", c.Run)] = true
	}
	if len(changes) != nodes*runs || len(distinct) != nodes*runs || len(unreadable) > 0 {
		t.Errorf("%d changes of %d runs, want %d; garbled: %v", len(changes), len(distinct), nodes*runs, unreadable)
	}
	t.Logf("%d messages are stored for the %d that were due", storedMessages(t, operator), messages)
}
