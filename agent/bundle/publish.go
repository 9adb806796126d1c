package bundle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"agentd/converger/event"
)

const (
	mostPrevious = 10
	// uploadGrace spares an archive that another operator has uploaded and is about to release.
	uploadGrace = time.Hour
)

// Draft is the next release of a channel. It can be committed only while the release that it
// started from still stands.
type Draft struct {
	// Current is nil if nothing is released.
	Current *Release
	// By, if set, is recorded as the person who makes the release.
	By *event.Operator

	store    Store
	document []byte
	next     Release
	upload   Archive
}

// Begin reads the current release. That must be a signer's, or else whoever can write to the
// store could get their bundle signed by the next command.
func Begin(ctx context.Context, store Store, channel Channel, signers []PublicKey) (*Draft, error) {
	d := &Draft{store: store, next: Release{Channel: channel}}
	var err error
	if d.document, err = store.Release(ctx); errors.Is(err, ErrNoRelease) {
		d.next.Serial = 1
		return d, nil
	} else if err != nil {
		return nil, err
	}
	if d.Current, err = channel.Verify(d.document, signers); errors.Is(err, errUntrusted) {
		return nil, fmt.Errorf("%w; if you trust it, list it in a file and give --signers", err)
	} else if err != nil {
		return nil, fmt.Errorf("%w; delete it from the store, and publish with a --serial above the last", err)
	}
	d.next = *d.Current
	d.next.Serial++
	return d, nil
}

// Released returns the current release, or an error if there is none.
func (d *Draft) Released() (*Release, error) {
	if d.Current == nil {
		return nil, noRelease(d.next.Channel)
	}
	return d.Current, nil
}

// SkipTo sets the serial, for a store that has lost releases which nodes have seen.
func (d *Draft) SkipTo(serial uint64) error {
	if serial < d.next.Serial || serial > highestSerial {
		return fmt.Errorf("--serial must be from %d to %d", d.next.Serial, uint64(highestSerial))
	}
	d.next.Serial = serial
	return nil
}

// Publish gives an archive to a percentage of the nodes.
func (d *Draft) Publish(archive Archive, percent int) error {
	b, now := archive.Bundle(), d.Current
	switch {
	case percent == 100 && now != nil && now.Canary != nil:
		return fmt.Errorf("bundle %s is on trial at %d%%; promote or revert it first, or replace it with --percent", now.Canary, now.Canary.Percent)
	case percent == 100:
		d.makeStable(b)
	case now == nil:
		return errors.New("the other nodes would have no bundle; publish the first release without --percent")
	case b == now.Stable:
		return fmt.Errorf("bundle %s is the stable one already, so there is nothing to try", b)
	default:
		d.next.Canary = &Canary{b, percent}
	}
	d.upload = archive
	return nil
}

func (d *Draft) makeStable(b Bundle) {
	if d.Current != nil {
		previous := slices.DeleteFunc(append([]Bundle{d.next.Stable}, d.next.Previous...), func(p Bundle) bool { return p == b })
		d.next.Previous = previous[:min(len(previous), mostPrevious)]
	}
	d.next.Stable, d.next.Canary = b, nil
}

// Promote gives the canary bundle to more nodes or, at 100 percent, makes it the stable one.
func (d *Draft) Promote(percent int) error {
	now, err := d.Released()
	switch {
	case err != nil:
		return err
	case now.Canary == nil:
		return errors.New("no bundle is on trial; start with `agent bundle publish --percent N`")
	case percent <= now.Canary.Percent:
		return fmt.Errorf("bundle %s is at %d%% already; give a higher --percent", now.Canary, now.Canary.Percent)
	case percent == 100:
		d.makeStable(now.Canary.Bundle)
	default:
		d.next.Canary = &Canary{now.Canary.Bundle, percent}
	}
	return nil
}

// Revert goes back to the previous bundle whose digest starts with prefix. With no prefix it
// goes one step: it withdraws the canary bundle, or else the stable one.
func (d *Draft) Revert(prefix string) error {
	now, err := d.Released()
	if err != nil {
		return err
	}
	d.next.Canary = nil
	if now.Canary != nil && strings.HasPrefix(now.Stable.Digest, prefix) {
		return nil
	}
	matches := func(b Bundle) bool { return strings.HasPrefix(b.Digest, prefix) }
	i := slices.IndexFunc(now.Previous, matches)
	switch {
	case len(now.Previous) == 0:
		return errors.New("there is no earlier bundle to go back to; publish the repo as it was")
	case i < 0 || prefix != "" && slices.ContainsFunc(now.Previous[i+1:], matches):
		return fmt.Errorf("%q does not name one earlier bundle; they are %v", prefix, now.Previous)
	}
	d.next.Stable, d.next.Previous = now.Previous[i], now.Previous[i+1:]
	return nil
}

// Commit signs and stores the release, and then removes the archives that are no longer needed.
func (d *Draft) Commit(ctx context.Context, key *Key, warn func(string)) (*Release, error) {
	next := &d.next
	archive := d.upload
	var err error
	switch {
	case d.upload != nil:
		err = d.store.put(ctx, d.upload.Bundle().Digest, d.upload)
	case next.Canary != nil:
		archive, err = Download(ctx, d.store, next.Canary.Bundle)
	default:
		archive, err = Download(ctx, d.store, next.Stable)
	}
	if err != nil {
		return nil, fmt.Errorf("nothing was released, as nodes could not get the archive: %w", err)
	}
	next.Time = time.Now().UTC().Truncate(time.Second)
	next.By, next.Publishers = d.By, d.publishers()
	document, err := key.sign(next)
	if err == nil {
		err = d.store.swap(ctx, d.document, document)
	}
	if err != nil {
		return nil, err
	}
	d.warnOfOldSecrets(ctx, archive, warn)
	if err := d.removeUnused(ctx); err != nil {
		warn("old bundles stay until the next release: " + err.Error())
	}
	return next, nil
}

// publishers keeps those of the bundles that the next release names, and adds that of a new bundle.
func (d *Draft) publishers() map[string]*event.Operator {
	publishers := map[string]*event.Operator{}
	for _, b := range d.next.bundles() {
		if by := d.next.Publishers[b.Digest]; by != nil {
			publishers[b.Digest] = by
		}
	}
	if d.upload != nil && d.By != nil {
		digest := d.upload.Bundle().Digest
		publishers[digest] = cmp.Or(publishers[digest], d.By)
	}
	return publishers
}

// removeUnused also spares the bundles of the release just replaced, which a node may have read a moment ago.
func (d *Draft) removeUnused(ctx context.Context) error {
	archives, err := d.store.list(ctx)
	if err != nil {
		return err
	}
	for digest, stored := range archives {
		_, needed := d.next.Find(digest)
		_, recent := cmp.Or(d.Current, &d.next).Find(digest)
		if !needed && !recent && time.Since(stored) > uploadGrace {
			err = errors.Join(err, d.store.remove(ctx, digest))
		}
	}
	return err
}
