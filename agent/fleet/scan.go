package fleet

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// lull is how long a scan waits for a message before it asks whether any is left.
const lull = 200 * time.Millisecond

// scan visits a stream's messages on a subject, oldest first, from the time since if that is set.
func (c *Client) scan(ctx context.Context, stream, subject string, since time.Time, visit func(node string, stored time.Time, m jetstream.Msg)) error {
	config := jetstream.OrderedConsumerConfig{FilterSubjects: []string{subject}, InactiveThreshold: time.Minute, MaxResetAttempts: 3}
	if !since.IsZero() {
		config.DeliverPolicy, config.OptStartTime = jetstream.DeliverByStartTimePolicy, &since
	}
	consumer, err := c.JetStream.OrderedConsumer(ctx, stream, config)
	if err != nil {
		return c.Explain(err)
	}
	defer func() {
		if info := consumer.CachedInfo(); info != nil {
			_ = c.JetStream.DeleteConsumer(ctx, stream, info.Name) // it also expires
		}
	}()
	// A new consumer stands just before its first message.
	start := consumer.CachedInfo()
	at := position{client: c, name: stream, filter: subject, sequence: start.Delivered.Stream, subjects: map[string]bool{}}
	if start.NumPending == 0 {
		if done, err := at.isEnd(ctx); done || err != nil {
			return c.Explain(err)
		}
	}
	// Bounded in bytes, since a server drops a reader for whom too much is waiting.
	messages, err := consumer.Messages(jetstream.PullMaxBytes(int(max(8<<20, 2*c.conn.MaxPayload()))))
	if err != nil {
		return c.Explain(err)
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()
	for heard := time.Now(); ; {
		m, err := messages.Next(jetstream.NextMaxWait(lull))
		if err == nil {
			about, err := m.Metadata()
			if err != nil {
				return err
			}
			if node, ok := sender(m.Subject()); ok {
				visit(node, about.Timestamp, m)
			}
			at.sequence, at.subjects[m.Subject()], heard = about.Sequence.Stream, true, time.Now()
			if about.NumPending > 0 {
				continue
			}
		} else if !errors.Is(err, nats.ErrTimeout) || time.Since(heard) > Patience {
			return c.Explain(err)
		}
		if done, err := at.isEnd(ctx); done || err != nil {
			return c.Explain(err)
		}
	}
}

// position is how far a scan has read. The server's count of pending messages cannot tell when to stop: if messages are
// removed meanwhile, as a status is by the next, it is too high in 2.9.10 and too low in 2.14.5.
type position struct {
	client       *Client
	name, filter string
	sequence     uint64
	subjects     map[string]bool
	// stream is as it was at the first call of isEnd, so that a busy fleet cannot keep a scan going.
	stream jetstream.Stream
}

func (p *position) isEnd(ctx context.Context) (done bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	if p.stream == nil {
		if p.stream, err = p.client.JetStream.Stream(ctx, p.name); err != nil {
			return false, err
		}
	}
	state := p.stream.CachedInfo().State
	// A replaced status moves to the end of its stream, so there only the number of nodes shows that none is missing.
	if done = p.sequence >= state.LastSeq; p.name == NodesStream {
		done = uint64(len(p.subjects)) >= state.NumSubjects
	}
	if done {
		return true, nil
	}
	if _, err = p.stream.GetMsg(ctx, p.sequence+1, jetstream.WithGetMsgSubject(p.filter)); errors.Is(err, jetstream.ErrMsgNotFound) {
		return true, nil
	}
	return false, err
}
