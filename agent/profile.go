package agent

import (
	"cmp"
	"encoding/json"
	"os"
	"slices"
	"time"

	"agentd/converger/event"
)

// profile says where a run's time went. A nil one records nothing.
type profile struct {
	Seconds   float64  `json:"seconds"`
	Phases    []timing `json:"phases"`
	Resources []timing `json:"resources"`
	Commands  []timing `json:"commands"`

	path        string
	file        *os.File
	start, last time.Time
}

type timing struct {
	Seconds    float64       `json:"seconds"`
	Phase      string        `json:"phase,omitempty"`
	Command    string        `json:"command,omitempty"`
	Resource   string        `json:"resource,omitempty"`
	Within     []string      `json:"within,omitempty"`
	Action     string        `json:"action,omitempty"`
	Status     event.Outcome `json:"status,omitempty"`
	DeclaredAt string        `json:"declared_at,omitempty"`
}

func startProfile(path string) *profile {
	if path == "" {
		return nil
	}
	now := time.Now()
	return &profile{Resources: []timing{}, Commands: []timing{}, path: path, start: now, last: now}
}

// create empties the file. It comes once the run is sure to take place, so that one which is held off
// keeps the last profile, and before the run acts, so that a bad path stops it.
func (p *profile) create() (err error) {
	if p != nil {
		p.file, err = os.OpenFile(p.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	}
	return err
}

// ended adds the time since its last call to a phase.
func (p *profile) ended(phase string) {
	if p == nil {
		return
	}
	i := slices.IndexFunc(p.Phases, func(t timing) bool { return t.Phase == phase })
	if i < 0 {
		i, p.Phases = len(p.Phases), append(p.Phases, timing{Phase: phase})
	}
	now := time.Now()
	p.Phases[i].Seconds, p.last = p.Phases[i].Seconds+now.Sub(p.last).Seconds(), now
}

func (p *profile) watch(sink event.Sink) event.Sink {
	if p == nil {
		return sink
	}
	return func(e event.Event) {
		if r, ok := e.(*event.Result); ok {
			p.Resources = append(p.Resources, timing{
				Seconds: r.Seconds, Resource: r.Resource, Within: r.Within, Action: r.Action, Status: r.Outcome, DeclaredAt: r.DeclaredAt,
			})
		}
		sink(e)
	}
}

// commandTimer is for converger.Options.Ran.
func (p *profile) commandTimer() func(resource, command string, took time.Duration) {
	if p == nil {
		return nil
	}
	return func(resource, command string, took time.Duration) {
		p.Commands = append(p.Commands, timing{Seconds: took.Seconds(), Command: command, Resource: resource})
	}
}

// save masks commands only now, when all of the run's secrets are known.
func (p *profile) save(mask func(string) string) error {
	if p == nil {
		return nil
	}
	p.Seconds = time.Since(p.start).Seconds()
	for i := range p.Commands {
		p.Commands[i].Command = mask(p.Commands[i].Command)
	}
	for _, list := range [][]timing{p.Resources, p.Commands} {
		slices.SortStableFunc(list, func(a, b timing) int { return cmp.Compare(b.Seconds, a.Seconds) })
	}
	encoder := json.NewEncoder(p.file)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	return cmp.Or(encoder.Encode(p), p.file.Close())
}
