package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"agentd/converger/event"
	"agentd/state"
)

// Session is one agent process on a host. It takes one order at a time, any number of times.
type Session struct {
	Host       Host
	dialer     *Dialer
	connection *connection
}

// Order is work for the Handler of its Kind.
type Order struct {
	Kind string
	// Args reaches the handler as JSON.
	Args any
	// Sink, if set, gets the handler's events.
	Sink event.Sink
	// Answer serves Call.Ask. It may block for long, as when it waits for other hosts.
	Answer func(question json.RawMessage) (any, error)
	// Silent, if set, is called when the host has been silent for half of the timeout. It must not block.
	Silent func()
}

// Do carries out an order, and decodes what its handler returned into result, also beside an error.
// Cancelling stop cancels the handler's context, and Do still waits for it. An *Error is the handler's; after
// any other error the session is lost.
func (s *Session) Do(stop context.Context, o Order, result any) error {
	args, err := event.Marshal(o.Args)
	if err != nil {
		return err
	}
	// When a write fails so does the next read, which says why.
	_ = s.connection.send(toHost{Order: &request{Kind: o.Kind, Args: args, Choices: s.dialer.choicesFor(s.Host)}})
	stopped := make(chan struct{})
	withdraw := context.AfterFunc(stop, func() {
		_ = s.connection.send(toHost{Stop: true})
		close(stopped)
	})
	defer func() {
		if !withdraw() {
			<-stopped // or it could hit the next order
		}
	}()
	for {
		switch u, err := s.receive(o.Silent); {
		case err != nil:
			return fmt.Errorf("the connection was lost: %s; the host stops after its current resource, and its history has the rest", s.connection.explainFailure(err))
		case u.Done != nil:
			return u.Done.decode(result)
		case u.Secret != nil:
			_ = s.connection.send(toHost{Answer: newReply(s.dialer.secret(s.Host, *u.Secret))})
		case u.Question != nil && o.Answer != nil:
			_ = s.connection.send(toHost{Answer: newReply(o.Answer(u.Question))})
		case u.Question != nil:
			_ = s.connection.send(toHost{Answer: newReply(nil, errors.New("this order takes no questions"))})
		case u.event() != nil && o.Sink != nil:
			o.Sink(u.event())
		}
	}
}

func (s *Session) receive(silent func()) (fromHost, error) {
	if silent != nil {
		defer time.AfterFunc(s.connection.timeout/2, silent).Stop()
	}
	return receive[fromHost](s.connection.lines)
}

func newReply(value any, failure error) *reply {
	text, err := event.Marshal(value)
	r := &reply{Value: text}
	if err = errors.Join(failure, err); err != nil {
		r.Error = &Error{Text: err.Error()}
		_, r.Error.Busy = errors.AsType[*state.BusyError](err)
	}
	return r
}

func (s *Session) sendHeartbeats() {
	sendHeartbeats(s.connection.timeout, s.connection.exited, func() { _ = s.connection.send(toHost{}) })
}

// Close ends the agent on the host. It may be called more than once.
func (s *Session) Close() { s.connection.close(2 * time.Second) }
