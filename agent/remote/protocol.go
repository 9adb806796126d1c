package remote

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"agentd/compiler"
	"agentd/converger/event"
)

// Command is the first argument with which the agent is started on a host. The second is a greeting.
const Command = "push-session"

// protocol goes up whenever a binary could misread the messages of another build.
const protocol = 1

// messagePrefix precedes each message, which tells it from what login scripts print.
const messagePrefix = "@agentd-push@"

// greeting is an argument of the agent on the host. It shows in ps, so it holds nothing private.
type greeting struct {
	Protocol int
	// Repo is the digest of the repo, or empty if the session needs none.
	Repo                 string
	DryRun               bool
	LockTimeout, Timeout time.Duration
}

// choices is what the controller decides of a run's settings. The rest are the host's own.
type choices struct {
	Override, RunList     []string
	Environment, NodeName string
	Pushed                compiler.Pushed
	// LookupPath is relative to the repo.
	LookupPath []string
	Prune      bool
	RunTimeout time.Duration
	By         *event.Operator `json:",omitempty"`
}

// toHost is a line to the host. At most one field is set; a line with none is a heartbeat.
type toHost struct {
	// Repo lists what the host is to have. The content of what it lacks follows, a File each.
	Repo   manifest `json:",omitzero"`
	File   *[]byte  `json:",omitempty"`
	Order  *request `json:",omitempty"`
	Answer *reply   `json:",omitempty"`
	Stop   bool     `json:",omitempty"`
}

type request struct {
	Kind    string
	Args    json.RawMessage
	Choices choices
}

type reply struct {
	Value json.RawMessage `json:",omitempty"`
	Error *Error          `json:",omitempty"`
}

// Error came from the other end, so the session is still good.
type Error struct {
	Text string
	// Busy says that another run or push holds the host's lock.
	Busy bool
}

func (e *Error) Error() string { return e.Text }

// fromHost is a line from the host. At most one field is set; a line with none is a heartbeat.
type fromHost struct {
	// Shell is a step of the script that starts the agent.
	Shell string `json:",omitempty"`
	// Has asks for the repo, and lists what need not be sent.
	Has      manifest        `json:",omitzero"`
	Secret   *string         `json:",omitempty"`
	Question json.RawMessage `json:",omitempty"`
	// Done ends the opening, and each order.
	Done *reply `json:",omitempty"`

	Started  *event.RunStarted  `json:",omitempty"`
	Working  *event.Working     `json:",omitempty"`
	Result   *event.Result      `json:",omitempty"`
	Message  *event.Message     `json:",omitempty"`
	Finished *event.RunFinished `json:",omitempty"`
}

func eventMessage(e event.Event) (u fromHost) {
	u.Started, _ = e.(*event.RunStarted)
	u.Working, _ = e.(*event.Working)
	u.Result, _ = e.(*event.Result)
	u.Message, _ = e.(*event.Message)
	u.Finished, _ = e.(*event.RunFinished)
	return u
}

func (u fromHost) event() event.Event {
	switch {
	case u.Started != nil:
		return u.Started
	case u.Working != nil:
		return u.Working
	case u.Result != nil:
		return u.Result
	case u.Message != nil:
		return u.Message
	case u.Finished != nil:
		return u.Finished
	}
	return nil
}

func (r *reply) decode(into any) error {
	if into != nil && r.Value != nil {
		if err := event.Unmarshal(r.Value, into); err != nil {
			return err
		}
	}
	if r.Error != nil {
		return r.Error
	}
	return nil
}

func encode[T fromHost | toHost](message T) []byte {
	text, _ := event.Marshal(message) // both hold only plain data
	return fmt.Appendf(nil, "%s%s\n", messagePrefix, text)
}

// receive returns the next message, and passes over all else.
func receive[T fromHost | toHost](in *bufio.Reader) (message T, err error) {
	for {
		line, err := in.ReadBytes('\n')
		if err != nil {
			return message, err
		}
		if _, text, marked := bytes.Cut(line, []byte(messagePrefix)); marked {
			return message, event.Unmarshal(text, &message)
		}
	}
}

// sendHeartbeats calls send often enough that the other end does not time out, until done is closed.
func sendHeartbeats(timeout time.Duration, done <-chan struct{}, send func()) {
	ticks := time.Tick(timeout / 4)
	for {
		select {
		case <-ticks:
			send()
		case <-done:
			return
		}
	}
}
