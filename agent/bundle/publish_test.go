package bundle

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"agentd/agent/fleet"
	"agentd/agent/fleet/natstest"
)

const live Channel = "shop/live"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eachStore(t *testing.T, test func(*testing.T, Store, *Key)) {
	key := must(NewKey(t.TempDir() + "/key"))
	t.Run("folder", func(t *testing.T) { test(t, Folder(t.TempDir(), live), key) })
	t.Run("nats", func(t *testing.T) {
		if !natstest.Installed() {
			t.Skip("needs nats-server")
		}
		server := must(natstest.New(t.TempDir()))
		check(t, server.Start(""))
		defer server.Stop()
		client := must(fleet.Connect(t.Context(), fleet.Settings{URL: server.URL()}, ""))
		defer client.Close()
		must(client.Init(t.Context(), fleet.Layout{}))
		test(t, NATS(client, live), key)
	})
}

func draft(t *testing.T, store Store, key *Key, archive Archive, percent int) *Draft {
	d := must(Begin(t.Context(), store, live, []PublicKey{key.Public()}))
	check(t, d.Publish(archive, percent))
	return d
}

func TestOfOperatorsAtOnceOneWinsAndTheOthersAreTold(t *testing.T) {
	eachStore(t, func(t *testing.T, store Store, key *Key) {
		for serial := range uint64(3) {
			var drafts []*Draft
			for i := range 6 {
				drafts = append(drafts, draft(t, store, key, fmt.Append(nil, serial, i), 100))
			}
			var all sync.WaitGroup
			won := make(chan *Release, len(drafts))
			for _, d := range drafts {
				all.Go(func() {
					if release, err := d.Commit(t.Context(), key, func(text string) { t.Error(text) }); err == nil {
						won <- release
					} else if !errors.Is(err, errConflict) {
						t.Error(err)
					}
				})
			}
			all.Wait()
			now := must(live.Verify(must(store.Release(t.Context())), []PublicKey{key.Public()}))
			if len(won) != 1 || (<-won).Stable != now.Stable || now.Serial != serial+1 {
				t.Fatalf("round %d ended with %+v", serial, now)
			}
			must(Download(t.Context(), store, now.Stable))
		}
	})
}

// aged is a store whose archives were all put long ago.
type aged struct{ Store }

func (a aged) list(ctx context.Context) (map[string]time.Time, error) {
	archives, err := a.Store.list(ctx)
	for digest := range archives {
		archives[digest] = archives[digest].Add(-2 * uploadGrace)
	}
	return archives, err
}

func TestSweepKeepsWhatGoingBackNeeds(t *testing.T) {
	eachStore(t, func(t *testing.T, store Store, key *Key) {
		commit := func(d *Draft) *Release { return must(d.Commit(t.Context(), key, func(text string) { t.Error(text) })) }
		for i := range 15 {
			commit(draft(t, store, key, fmt.Append(nil, i), 100))
		}
		if n := len(must(store.list(t.Context()))); n != 15 {
			t.Fatalf("%d of 15 recent uploads are left", n)
		}
		store = aged{store}
		commit(draft(t, store, key, Archive("canary"), 5))
		if n := len(must(store.list(t.Context()))); n != mostPrevious+2 {
			t.Fatalf("%d archives are left", n)
		}
		for i := 14; i >= 14-mostPrevious; i-- {
			d := must(Begin(t.Context(), store, live, []PublicKey{key.Public()}))
			check(t, d.Revert(""))
			if r := commit(d); r.Canary != nil || string(must(Download(t.Context(), store, r.Stable))) != fmt.Sprint(i) {
				t.Fatalf("going back to %d gave %+v", i, r)
			}
		}
	})
}

func TestAnArchiveLargerThanAMessageArrives(t *testing.T) {
	eachStore(t, func(t *testing.T, store Store, key *Key) {
		archive := make(Archive, 2<<20+1)
		must(rand.NewChaCha8([32]byte{}).Read(archive))
		for range 2 {
			release := must(draft(t, store, key, archive, 100).Commit(t.Context(), key, func(text string) { t.Error(text) }))
			if !slices.Equal(must(Download(t.Context(), store, release.Stable)), archive) || len(release.Previous) > 0 {
				t.Fatalf("got another archive, or %+v", release)
			}
		}
	})
}

func TestTheCanarySetOnlyGrows(t *testing.T) {
	chosen := map[int]bool{}
	for _, percent := range []int{1, 5, 50, 99} {
		r := Release{Channel: live, Serial: uint64(percent), Canary: &Canary{Archive(fmt.Sprint(percent)).Bundle(), percent}}
		for node := range 10_000 {
			if r.IsCanary(fmt.Sprint("web", node)) {
				chosen[node] = true
			} else if chosen[node] {
				t.Fatalf("web%d left the set at %d%%", node, percent)
			}
		}
		if off := len(chosen) - 100*percent; off < -100 || off > 100 {
			t.Errorf("%d%% chose %d of 10,000", percent, len(chosen))
		}
	}
}
