package daemon

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/hashicorp/go-hclog"

	"agentd/agent"
	"agentd/agent/internal/metrics"
	"agentd/converger/event"
	"agentd/state"
)

const scrapeLimit = 10 * time.Second

// moveMetrics serves metrics at c's address or, if that fails, at the old one.
func (l *loop) moveMetrics(c Config) error {
	// The two addresses may overlap, so the old one is given up first.
	l.stopMetrics()
	stop, err := l.serveMetrics(c)
	if err != nil && c.MetricsAddr != l.MetricsAddr {
		var lost error
		stop, lost = l.serveMetrics(l.Config)
		err = errors.Join(err, lost)
	}
	l.stopMetrics = stop
	return err
}

// serveMetrics serves /metrics and /healthz, if there is an address. Anyone may ask, so neither gives a
// run's error, which could quote the repo or a command's output.
func (d *Daemon) serveMetrics(c Config) (stop func(), err error) {
	if c.MetricsAddr == "" {
		return func() {}, nil
	}
	listener, err := net.Listen("tcp", c.MetricsAddr)
	if err != nil {
		return func() {}, fmt.Errorf("cannot serve metrics: %w; name a free address with --metrics-addr", err)
	}
	// Requests take turns, so that many of them cannot keep history locked while a run needs it.
	turn := make(chan struct{}, 1)
	withStatus := func(answer func(http.ResponseWriter, *agent.Status)) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			select {
			case turn <- struct{}{}:
				defer func() { <-turn }()
				answer(w, d.Status())
			case <-r.Context().Done():
			}
		}
	}
	mux := http.NewServeMux()
	mux.Handle("GET /healthz", withStatus(answerHealth))
	mux.Handle("GET /metrics", withStatus(c.answerMetrics))
	server := &http.Server{
		Handler: mux, ReadTimeout: scrapeLimit, WriteTimeout: scrapeLimit, MaxHeaderBytes: 16 << 10,
		ErrorLog: c.Log.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Warn}),
	}
	go func() { _ = server.Serve(listener) }() // it logs and retries what can pass
	c.Log.Info("serving metrics", "address", listener.Addr().String())
	return func() {
		server.Close()
		listener.Close() // the server may not have taken it up yet
	}, nil
}

func answerHealth(w http.ResponseWriter, status *agent.Status) {
	if status.Health.NeedsAttention() {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	fmt.Fprintln(w, status.Health)
}

func (c Config) answerMetrics(w http.ResponseWriter, status *agent.Status) {
	var page metrics.Page
	page.Flag("healthy", "Whether agent status would exit 0.", !status.Health.NeedsAttention())
	page.Flag("paused", "Whether unattended runs are held off.", status.Pause != nil)
	page.Time("next_run", "When the next run is due.", status.Daemon.NextRun)
	page.Runs(state.Open(c.Settings.StateDir, nil), status.LastRun)
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = page.WriteTo(w) // the scraper may have gone
}

// announceDeath reports a run as failed, since its own process died before it could.
func (c Config) announceDeath(reason string) {
	agent.Announce(c.Settings, errors.New(reason), func(e event.Event) {
		if message, is := e.(*event.Message); is {
			c.logMessage(message)
		}
	})
}
