package fleet

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// ordersAtOnce go out together. A node that is slow to answer holds its place among them only for longestTurn.
	ordersAtOnce   = 500
	longestTurn    = 250 * time.Millisecond
	answerPatience = 5 * time.Second
)

var errNoAnswer = errors.New("it did not answer")

// message is all that may come on a node's trigger subject, which is the only one that its permissions let it hear.
// Older daemons pass over a message without a "by" at its top, so a pause must never have one there.
type message struct {
	*Order
	Pause *PauseOrder `json:"pause,omitempty"`
}

type answer struct {
	Taken bool `json:"taken"`
	// Reason says why the order is refused, and Note what else the operator should know of one that is taken.
	Reason string `json:"reason,omitempty"`
	Note   string `json:"note,omitempty"`
}

// OnOrders hands this node's triggers and pauses to these functions, one at a time. An error refuses the order.
// Without a function for pauses, they get no answer.
func (c *Client) OnOrders(trigger func(Order) error, pause func(PauseOrder) (note string, err error)) error {
	_, err := c.conn.Subscribe(triggerSubject(c.node), func(m *nats.Msg) {
		var got message
		var note string
		err := json.Unmarshal(m.Data, &got)
		switch {
		case err != nil || m.Reply == "":
			return
		case got.Pause != nil && pause != nil && got.Pause.By != "" && got.Pause.For >= 0:
			note, err = pause(*got.Pause)
		case got.Pause == nil && got.Order != nil && got.By != "" && got.Delay <= LongestSpread:
			err = trigger(*got.Order)
		default:
			return
		}
		a := answer{Taken: true, Note: fmt.Sprintf("%.300s", note)}
		if err != nil {
			a = answer{Reason: fmt.Sprintf("%.200s", err)}
		}
		if body, err := json.Marshal(a); err == nil {
			_ = m.Respond(body) // the operator is told that there was no answer
		}
	})
	return err
}

// askEach calls ask with each number below nodes, many at a time.
func askEach(nodes int, ask func(i int)) {
	slots := make(chan struct{}, ordersAtOnce)
	var asking sync.WaitGroup
	for i := range nodes {
		slots <- struct{}{}
		asking.Go(func() {
			free := sync.OnceFunc(func() { <-slots })
			defer free()
			defer time.AfterFunc(longestTurn, free).Stop()
			ask(i)
		})
	}
	asking.Wait()
}

// order returns the node's note if it takes the order.
func (c *Client) order(ctx context.Context, node string, m message) (note string, err error) {
	body, err := json.Marshal(m)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, answerPatience)
	defer cancel()
	reply, err := c.ask(ctx, node, body)
	var a answer
	switch {
	case errors.Is(err, context.DeadlineExceeded) && c.refusal.Load() == nil:
		return "", errNoAnswer
	case err != nil:
		return "", c.Explain(err)
	case len(reply.Data) == 0 && reply.Header.Get("Status") == "503": // the server's word for no subscriber
		return "", errors.New("no daemon of its is connected")
	case json.Unmarshal(reply.Data, &a) != nil:
		return "", errors.New("its answer cannot be read")
	case !a.Taken:
		return "", errors.New(a.Reason)
	}
	return a.Note, nil
}

// ask takes the answer on one of the node's own subjects, since no other leads out of its account.
func (c *Client) ask(ctx context.Context, node string, order []byte) (*nats.Msg, error) {
	// The library's own queue would take half a megabyte for each node that is waited for.
	replies := make(chan *nats.Msg, 1)
	answers, err := c.conn.ChanSubscribe(nodeSubject(node, "answer."+rand.Text()), replies)
	if err != nil {
		return nil, err
	}
	defer func() { _ = answers.Unsubscribe() }() // it also ends with the connection
	if err := c.conn.PublishRequest(triggerSubject(node), answers.Subject, order); err != nil {
		return nil, err
	}
	select {
	case reply := <-replies:
		return reply, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
