package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// DefaultRetention is how long a new server keeps reports.
const DefaultRetention = 30 * 24 * time.Hour

// Layout is how the server keeps its data.
type Layout struct {
	Replicas int
	// Retention and MaxBytes bound the reports. A MaxBytes of -1 is no bound.
	Retention time.Duration
	MaxBytes  int64
}

// Init creates or updates all that the fleet needs, and returns the layout that then holds.
// A zero field keeps what the server has.
func (c *Client) Init(ctx context.Context, want Layout) (Layout, error) {
	has, sizes := Layout{Replicas: 1, Retention: DefaultRetention}, map[string]int64{}
	var missing []string
	for _, store := range stores {
		stream, err := c.JetStream.Stream(ctx, store.stream)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			if store.stream != RunsStream || want.MaxBytes == 0 {
				missing = append(missing, store.stream)
			}
			continue
		} else if err != nil {
			return has, c.Explain(err)
		}
		config := stream.CachedInfo().Config
		// A stream that has no limit gets one if the account has come to demand it.
		sizes[store.stream] = max(config.MaxBytes, 0)
		if store.stream == RunsStream {
			has = Layout{config.Replicas, config.MaxAge, sizes[RunsStream]}
		}
	}
	l := Layout{cmp.Or(want.Replicas, has.Replicas), cmp.Or(want.Retention, has.Retention), cmp.Or(want.MaxBytes, has.MaxBytes)}
	// A lone server accepts an update to more replicas, and then claims to have them.
	if want.Replicas > 1 && c.conn.ConnectedClusterName() == "" {
		return has, fmt.Errorf("%d replicas need a cluster, and this server is in none; give the URL of one that is, or leave out --replicas", want.Replicas)
	}
	sizes[RunsStream] = l.MaxBytes
	if err := c.fillSizes(ctx, sizes, l.Replicas, max(l.MaxBytes, 0)-has.MaxBytes); err != nil {
		return has, err
	}
	err := c.setUp(ctx, l, sizes)
	// An account does not show the room on its server, so only a refusal tells that there is less.
	for isOutOfRoom(err) && halve(sizes, missing) {
		err = c.setUp(ctx, l, sizes)
	}
	l.MaxBytes = sizes[RunsStream]
	return l, err
}

func (c *Client) setUp(ctx context.Context, l Layout, sizes map[string]int64) error {
	nodes := jetstream.StreamConfig{Name: NodesStream, Subjects: []string{everyNode(statusLeaf)}, Replicas: l.Replicas, MaxMsgsPerSubject: 1, MaxBytes: sizes[NodesStream]}
	if nodes.MaxBytes > 0 {
		// Dropping the oldest status would take a silent node off the list.
		nodes.Discard = jetstream.DiscardNew
	}
	for _, config := range []jetstream.StreamConfig{
		{Name: RunsStream, Subjects: []string{everyNode("run.*")}, Replicas: l.Replicas, MaxAge: l.Retention, MaxBytes: sizes[RunsStream]},
		nodes,
	} {
		if _, err := c.JetStream.CreateOrUpdateStream(ctx, config); err != nil {
			return fmt.Errorf("cannot set up the stream %s: %w", config.Name, c.Explain(err))
		}
	}
	if _, err := c.JetStream.CreateOrUpdateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: BundleStore, Replicas: l.Replicas, MaxBytes: sizes[bundleStream]}); err != nil {
		return fmt.Errorf("cannot set up the object store %s: %w", BundleStore, c.Explain(err))
	}
	releases := jetstream.KeyValueConfig{Bucket: ReleaseBucket, Replicas: l.Replicas, History: jetstream.KeyValueMaxHistory, MaxBytes: sizes[releaseStream]}
	if _, err := c.JetStream.CreateOrUpdateKeyValue(ctx, releases); err != nil {
		return fmt.Errorf("cannot set up the bucket %s: %w", ReleaseBucket, c.Explain(err))
	}
	return nil
}
