package agent

import (
	"context"
	"encoding/json"
	"errors"

	"agentd/agent/internal/handler"
	"agentd/agent/internal/metrics"
	"agentd/converger/event"
	"agentd/converger/redact"
	"agentd/converger/resource"
	"agentd/state"
)

// announce tells the metrics file, the fleet and the handlers of a run that has ended. Nothing here fails it.
func (r *run) announce() {
	r.noteFacts()
	r.announceStatus()
	if r.record.Changed > 0 {
		r.callHandler("on_change", r.settings.OnChange)
	}
}

func (r *run) announceStatus() {
	if path := r.settings.MetricsFile; path != "" && r.record.Converges() {
		if err := metrics.WriteFile(path, r.store, &r.record); err != nil {
			r.warn("cannot write metrics_file: " + err.Error())
		}
	}
	r.tellFleet()
	// Whoever mistyped a task has been told already.
	mistyped := len(r.record.Tasks) > 0 && !r.converged
	if r.record.Status != event.Success && !mistyped || r.record.Stale != "" {
		r.callHandler("on_failure", r.settings.OnFailure)
	}
}

// Announce reports a run that could not report itself, because it never began or its process died.
// A busy lock or a pause is no such failure.
func Announce(settings Settings, failure error, sink event.Sink) {
	_, busy := errors.AsType[*state.BusyError](failure)
	if _, paused := errors.AsType[*Pause](failure); busy || paused || settings.DryRun {
		return
	}
	r := &run{sys: resource.LocalSystem(), settings: settings, sink: sink, secrets: redact.New(nil), store: state.Open(settings.StateDir, nil)}
	r.record = event.RunFinished{
		Status: event.Failure, Time: r.sys.Now().UTC(), Node: settings.NodeName, RunList: []string{}, By: settings.By, Error: describe(failure, r.secrets),
	}
	r.announceStatus()
}

func (r *run) callHandler(setting, target string) {
	if target == "" {
		return
	}
	news := struct {
		Event string `json:"event"`
		*event.RunFinished
		Results []*event.Result `json:"results"`
	}{r.record.Name(), &r.record, []*event.Result{}}
	if r.record.Changed+r.record.Failed > 0 {
		_, results, err := r.store.Run(r.record.Run)
		if err != nil {
			r.warn("the " + setting + " handler gets no results: " + err.Error())
		}
		for _, result := range results {
			news.Results = append(news.Results, result.Result)
		}
	}
	body, err := json.Marshal(news)
	if err == nil {
		// A run that was stopped, or ran out of time, is reported too.
		err = handler.Caller{System: r.sys, Timeout: r.settings.HandlerTimeout, Run: r.shell(context.Background())}.Call(target, append(body, '\n'))
	}
	if err != nil {
		r.warn("the " + setting + " handler failed: " + describe(err, r.secrets))
	}
}
