package fleet

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

// stores lists the streams that Init makes, each with the size that it gets in an account that demands one.
var stores = [...]struct {
	stream string
	size   int64
}{{RunsStream, 1 << 30}, {NodesStream, 64 << 20}, {bundleStream, 1 << 30}, {releaseStream, 16 << 20}}

// fillSizes gives a size limit to each stream that has none in sizes. It is -1, for no limit, unless
// the account demands limits. Then they are the usual ones, scaled down to the room that is left
// once the reports have taken newlyReserved bytes more than they had.
func (c *Client) fillSizes(ctx context.Context, sizes map[string]int64, replicas int, newlyReserved int64) error {
	account, err := c.JetStream.AccountInfo(ctx)
	if err != nil {
		return c.Explain(err)
	}
	// An account's limit counts every replica, unless it has a limit for each number of replicas.
	tier, copies := account.Tier, int64(replicas)
	if own, tiered := account.Tiers[fmt.Sprintf("R%d", replicas)]; tiered {
		tier, copies = own, 1
	}
	if tier.Limits.MaxBytesRequired && sizes[RunsStream] < 0 {
		return errors.New("this account demands a size limit for each stream; give --max-size a size, or leave it out")
	}
	var wanted int64
	for _, store := range stores {
		if sizes[store.stream] == 0 {
			wanted += store.size
		}
	}
	room := wanted
	if tier.Limits.MaxStore > 0 {
		room = min(wanted, (tier.Limits.MaxStore-int64(tier.ReservedStore))/copies-newlyReserved)
	}
	for _, store := range stores {
		switch {
		case sizes[store.stream] != 0:
		case !tier.Limits.MaxBytesRequired:
			sizes[store.stream] = -1
		case room < leastRoom:
			return fmt.Errorf("this account demands a size limit for each stream, and has no room left for %s; give a smaller --max-size, or raise the account's limit", store.stream)
		default:
			sizes[store.stream] = min(store.size*room/wanted, largestStream(tier.Limits))
		}
	}
	return nil
}

const leastRoom = 1 << 20

func isOutOfRoom(err error) bool {
	const insufficientStorage = 10047
	refusal, is := errors.AsType[*jetstream.APIError](err)
	return is && refusal.ErrorCode == insufficientStorage
}

// halve makes the limits of some streams smaller, and reports whether any got smaller.
func halve(sizes map[string]int64, streams []string) (could bool) {
	for _, stream := range streams {
		if sizes[stream] > leastRoom {
			sizes[stream], could = sizes[stream]/2, true
		}
	}
	return could
}

func largestStream(limits jetstream.AccountLimits) int64 {
	if limits.StoreMaxStreamBytes > 0 {
		return limits.StoreMaxStreamBytes
	}
	return 1 << 62
}
