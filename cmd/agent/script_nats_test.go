package main

import (
	"os"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"

	"agentd/agent/fleet/natstest"
)

// natsServers has each script's server.
var natsServers sync.Map

// natsServer is `nats start [CONFIG]`, `nats reload`, `nats stop` or `nats mute`: a loopback server at
// $AGENTD_NATS_URL that keeps its address and data. $VARIABLES in the file CONFIG are expanded.
func natsServer(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 1 || len(args) > 2 {
		ts.Fatalf("usage: nats start [CONFIG] | reload | stop | mute")
	}
	if _, made := natsServers.Load(ts); !made {
		server, err := natstest.New(ts.MkAbs(".nats"))
		ts.Check(err)
		natsServers.Store(ts, server)
		ts.Defer(server.Stop)
		ts.Setenv("AGENTD_NATS_URL", server.URL())
	}
	stored, _ := natsServers.Load(ts)
	switch server := stored.(*natstest.Server); args[0] {
	case "start":
		config := ""
		if len(args) == 2 {
			config = os.Expand(ts.ReadFile(args[1]), ts.Getenv)
		}
		ts.Check(server.Start(config))
	case "reload":
		ts.Check(server.Reload())
	case "stop":
		server.Stop()
	case "mute":
		ts.Check(server.Mute())
	default:
		ts.Fatalf("nats cannot %s", args[0])
	}
}
