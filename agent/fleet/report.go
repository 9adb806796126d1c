package fleet

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"agentd/converger/event"
)

const (
	// partHeader is "DIGEST OFFSET SIZE": which report a message belongs to, and where.
	partHeader = "Agentd-Part"
	// largestPart is small, so that on a slow link each part is still acknowledged in time.
	largestPart = 128 << 10
	headerRoom  = 256
)

// Report is one run as history has it, and so redacted.
type Report struct {
	*event.RunFinished
	Results []*event.Result `json:"results"`
}

// progress is how much of which report the server has.
type progress struct {
	Digest string `json:"digest"`
	Offset int    `json:"offset"`
}

// sendReport resumes at the place that sent records, and updates it after each part.
func (c *Client) sendReport(ctx context.Context, timeout time.Duration, r Report, sent *progress) error {
	body, err := json.Marshal(r)
	if err != nil {
		return err
	}
	subject := nodeSubject(c.node, quietLeaf)
	if len(r.Results) > 0 {
		subject = nodeSubject(c.node, eventfulLeaf)
	}
	return c.sendParts(ctx, timeout, subject, body, sent)
}

func (c *Client) sendParts(ctx context.Context, timeout time.Duration, subject string, body []byte, sent *progress) error {
	// It covers a time to the nanosecond, so no other node can use up its message ids first.
	digest := fmt.Sprintf("%.16x", sha256.Sum256(append([]byte(subject), body...)))
	if sent.Digest != digest || sent.Offset < 0 {
		*sent = progress{Digest: digest}
	}
	for room := min(c.room(), largestPart); sent.Offset < len(body); {
		end := min(sent.Offset+room, len(body))
		part := &nats.Msg{Subject: subject, Data: body[sent.Offset:end], Header: nats.Header{
			partHeader:            {fmt.Sprintf("%s %d %d", digest, sent.Offset, len(body))},
			jetstream.MsgIDHeader: {fmt.Sprintf("%s-%d-%d", digest, sent.Offset, end)},
		}}
		if _, err := c.publish(ctx, timeout, part); err != nil {
			return err
		}
		sent.Offset = end
	}
	return nil
}

func (c *Client) room() int { return max(int(c.conn.MaxPayload())-headerRoom, headerRoom) }

func (c *Client) publish(ctx context.Context, timeout time.Duration, m *nats.Msg) (sequence uint64, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	stored, err := c.JetStream.PublishMsg(ctx, m)
	if err == nil {
		return stored.Sequence, nil
	}
	// Across accounts, the server does not say that no stream takes the subject.
	if errors.Is(err, context.DeadlineExceeded) && c.refusal.Load() == nil {
		return 0, fmt.Errorf("%w; if it is new, run `agent fleet init`", c.Explain(err))
	}
	return 0, c.Explain(err)
}

// sendStatus cuts texts short, since a status is one message and an operator reads everyone's.
func (c *Client) sendStatus(ctx context.Context, timeout time.Duration, s Status) (sequence uint64, err error) {
	for longest := 512; ; longest /= 4 {
		body, err := json.Marshal(s.shortened(longest))
		if err != nil {
			return 0, err
		}
		if len(body) <= c.room() || longest <= 32 {
			return c.publish(ctx, timeout, &nats.Msg{Subject: nodeSubject(c.node, statusLeaf), Data: body})
		}
	}
}

func (s Status) shortened(longest int) Status {
	cut := func(text string) string {
		if short := fmt.Sprintf("%.*s", longest, text); len(short) < len(text) {
			return short + "..."
		}
		return text
	}
	few := func(list []string) (short []string) {
		for _, text := range list[:min(len(list), longest/16)] {
			short = append(short, cut(text))
		}
		return short
	}
	s.Reason = cut(s.Reason)
	if s.Pause != nil {
		s.Pause = new(*s.Pause)
		s.Pause.Reason = cut(s.Pause.Reason)
	}
	if s.LastRun != nil {
		run := *s.LastRun
		run.Error, run.Stale, run.Slowest = cut(run.Error), cut(run.Stale), nil
		run.RunList, run.Flapping = append([]string{}, few(run.RunList)...), few(run.Flapping)
		s.LastRun = &run
	}
	return s
}
