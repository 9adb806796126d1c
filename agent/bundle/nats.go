package bundle

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"agentd/agent/fleet"
)

type natsStore struct {
	client  *fleet.Client
	channel Channel
}

// NATS returns the store on a fleet's server.
func NATS(client *fleet.Client, channel Channel) Store { return natsStore{client, channel} }

func (n natsStore) key() string { return strings.ReplaceAll(string(n.channel), "/", ".") }
func (n natsStore) name(digest string) string {
	return string(n.channel) + "/" + digest + archiveSuffix
}

type messageQuery struct {
	LastOn string `json:"last_by_subj,omitempty"`
	NextOn string `json:"next_by_subj,omitempty"`
	From   uint64 `json:"seq,omitempty"`
}

type message struct {
	Sequence uint64 `json:"seq"`
	Data     []byte `json:"data"`
}

// get asks a stream's leader for one message, which is empty if there is none. The library's readers
// would not do: a replica may lag, and a node that may make a consumer chooses where it delivers.
func (n natsStore) get(ctx context.Context, subject string, query messageQuery) (message, error) {
	ctx, cancel := context.WithTimeout(ctx, fleet.Patience)
	defer cancel()
	request, err := json.Marshal(query)
	if err != nil {
		return message{}, err
	}
	reply, err := n.client.JetStream.Conn().RequestWithContext(ctx, subject, request)
	if err != nil {
		return message{}, n.client.Explain(err)
	}
	var answer struct {
		Message message             `json:"message"`
		Error   *jetstream.APIError `json:"error"`
	}
	if err = json.Unmarshal(reply.Data, &answer); answer.Error != nil && answer.Error.ErrorCode != jetstream.JSErrCodeMessageNotFound {
		err = n.client.Explain(answer.Error)
	}
	return answer.Message, err
}

func (n natsStore) release(ctx context.Context) (message, error) {
	return n.get(ctx, fleet.ReadReleases, messageQuery{LastOn: "$KV." + fleet.ReleaseBucket + "." + n.key()})
}

func (n natsStore) Release(ctx context.Context) ([]byte, error) {
	m, err := n.release(ctx)
	if err == nil && len(m.Data) == 0 {
		return nil, noRelease(n.channel)
	}
	return m.Data, err
}

func (n natsStore) Open(ctx context.Context, digest string) (io.ReadCloser, error) {
	const prefix = "$O." + fleet.BundleStore
	m, err := n.get(ctx, fleet.ReadBundles, messageQuery{LastOn: prefix + ".M." + base64.URLEncoding.EncodeToString([]byte(n.name(digest)))})
	if err != nil {
		return nil, err
	}
	var object jetstream.ObjectInfo
	if json.Unmarshal(m.Data, &object) != nil || object.Deleted {
		return nil, errors.New("the object store does not have it")
	}
	query := messageQuery{NextOn: prefix + ".C." + object.NUID, From: 1}
	return io.NopCloser(&chunks{next: func() ([]byte, error) {
		m, err := n.get(ctx, fleet.ReadBundles, query)
		query.From = m.Sequence + 1
		return m.Data, err
	}}), nil
}

// chunks reads until next returns nothing.
type chunks struct {
	next func() ([]byte, error)
	left []byte
}

func (c *chunks) Read(p []byte) (n int, err error) {
	if len(c.left) == 0 {
		if c.left, err = c.next(); err == nil && len(c.left) == 0 {
			err = io.EOF
		}
	}
	n = copy(p, c.left)
	c.left = c.left[n:]
	return n, err
}

func (n natsStore) swap(ctx context.Context, old, next []byte) error {
	current, err := n.release(ctx)
	if err != nil {
		return err
	} else if !bytes.Equal(current.Data, old) {
		return errConflict
	}
	releases, err := n.client.JetStream.KeyValue(ctx, fleet.ReleaseBucket)
	if err != nil {
		return n.client.Explain(err)
	}
	if _, err = releases.Update(ctx, n.key(), next, current.Sequence); errors.Is(err, jetstream.ErrKeyExists) {
		return errConflict
	} else if err != nil {
		return errors.Join(n.client.Explain(err), errors.New("`agent bundle status` shows whether the release was made"))
	}
	return nil
}

func (n natsStore) withObjects(ctx context.Context, work func(jetstream.ObjectStore) error) error {
	objects, err := n.client.JetStream.ObjectStore(ctx, fleet.BundleStore)
	if err == nil {
		err = work(objects)
	}
	return n.client.Explain(err)
}

func (n natsStore) put(ctx context.Context, digest string, archive Archive) error {
	return n.withObjects(ctx, func(objects jetstream.ObjectStore) error {
		meta := jetstream.ObjectMeta{Name: n.name(digest)}
		// Putting it again would take the chunks away from nodes that are reading them.
		if _, err := Download(ctx, n, archive.Bundle()); err == nil {
			return objects.UpdateMeta(ctx, meta.Name, meta)
		}
		_, err := objects.Put(ctx, meta, bytes.NewReader(archive))
		return err
	})
}

func (n natsStore) list(ctx context.Context) (map[string]time.Time, error) {
	archives := map[string]time.Time{}
	return archives, n.withObjects(ctx, func(objects jetstream.ObjectStore) error {
		all, err := objects.List(ctx)
		for _, object := range all {
			digest := strings.TrimSuffix(strings.TrimPrefix(object.Name, string(n.channel)+"/"), archiveSuffix)
			if isDigest(digest) && object.Name == n.name(digest) {
				archives[digest] = object.ModTime
			}
		}
		return err
	})
}

func (n natsStore) remove(ctx context.Context, digest string) error {
	return n.withObjects(ctx, func(objects jetstream.ObjectStore) error { return objects.Delete(ctx, n.name(digest)) })
}
