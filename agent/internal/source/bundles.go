package source

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentd/agent/bundle"
	"agentd/converger/event"
	"agentd/converger/resource"
)

// Bundles is a Source whose versions are the digests of signed archives. Beside each archive it
// keeps a release that names it, so that it can be verified again at each use.
type Bundles struct {
	// Connect reaches the origin, until release is called.
	Connect func(context.Context) (origin bundle.Origin, release func(), err error)
	Channel bundle.Channel
	Signers []bundle.PublicKey
	Node    string
	// StateDir is only read if Scratch, a dry run's folder, is set.
	StateDir, Scratch string
	Stop              context.Context
	Timeout           time.Duration
	// Placed, if set, is told who published each bundle that is placed, or nil if its release does not say.
	Placed func(publisher *event.Operator)

	// wanted is the digest that the newest release gives this node.
	wanted string
}

const (
	archiveSuffix = ".tar.gz"
	proofSuffix   = ".json"
)

// Folder is where the repo is placed.
func (b *Bundles) Folder() string {
	if b.Scratch != "" {
		return filepath.Join(b.Scratch, "repo")
	}
	return Repo(b.StateDir)
}

func (b *Bundles) written(name string) string { return filepath.Join(filepath.Dir(b.Folder()), name) }

// find prefers what a dry run has fetched to what the host has.
func (b *Bundles) find(name string) string {
	if _, err := os.Stat(b.written(name)); err == nil {
		return b.written(name)
	}
	return filepath.Join(filepath.Dir(Repo(b.StateDir)), name)
}

func (b *Bundles) save(name string, data []byte) error {
	name = b.written(name)
	if old, err := os.ReadFile(name); err == nil && slices.Equal(old, data) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	return resource.LocalSystem().ReplaceFile(name, data, 0o600)
}

// Fetch implements Source.
func (b *Bundles) Fetch() (string, error) {
	ctx, cancel := context.WithTimeout(b.Stop, b.Timeout)
	defer cancel()
	err := b.fetch(ctx)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("it took longer than %s; raise source_timeout if it needs to", b.Timeout)
	}
	return b.wanted, err
}

func (b *Bundles) fetch(ctx context.Context) error {
	origin, disconnect, err := b.Connect(ctx)
	if err != nil {
		return err
	}
	defer disconnect()
	document, err := origin.Release(ctx)
	if err != nil {
		return err
	}
	release, err := b.Channel.Verify(document, b.Signers)
	if err != nil {
		return err
	}
	if err := b.advance(release); err != nil {
		return err
	}
	wanted := release.For(b.Node)
	b.wanted = wanted.Digest
	// The newest release vouches for the good bundles too, so that they outlast a change of keys.
	good := readGood(b.StateDir, func(string) {}).versions()
	for _, digest := range append(good, wanted.Digest) {
		if _, named := release.Find(digest); named {
			if err := b.save("bundles/"+digest+proofSuffix, document); err != nil {
				return err
			}
		}
	}
	if _, err := b.read(wanted); err == nil {
		return nil
	}
	archive, err := bundle.Download(ctx, origin, wanted)
	if err != nil {
		return err
	}
	_ = b.Keep(good) // bundles that never compile must not pile up; one that stays does no harm
	return b.save("bundles/"+wanted.Digest+archiveSuffix, archive)
}

// seen is the newest release of a channel that this host has verified.
type seen struct {
	Serial uint64 `json:"serial"`
	Stable string `json:"stable"`
	Canary string `json:"canary,omitempty"`
}

// advance refuses a release that is older than one seen before, and else remembers it.
func (b *Bundles) advance(release *bundle.Release) error {
	const name = "serials.json"
	channels := map[bundle.Channel]seen{}
	data, err := os.ReadFile(b.find(name))
	if err == nil {
		err = json.Unmarshal(data, &channels)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) || channels == nil {
		return fmt.Errorf("cannot read which releases this host has seen; delete %s to accept any serial once", b.find(name))
	}
	last, now := channels[b.Channel], seen{Serial: release.Serial, Stable: release.Stable.Digest}
	if release.Canary != nil {
		now.Canary = release.Canary.Digest
	}
	if now.Serial <= last.Serial && now != last {
		return fmt.Errorf("release %d is refused, as this host has seen %s; if the store lost releases, publish with --serial %d",
			now.Serial, describeSeen(now, last), last.Serial+1)
	}
	channels[b.Channel] = now
	if data, err = json.Marshal(channels); err != nil {
		return err
	}
	return b.save(name, data)
}

func describeSeen(now, last seen) string {
	if now.Serial == last.Serial {
		return "another with that serial"
	}
	return fmt.Sprintf("release %d", last.Serial)
}

func (b *Bundles) read(wanted bundle.Bundle) (bundle.Archive, error) {
	file, err := os.Open(b.find("bundles/" + wanted.Digest + archiveSuffix))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return wanted.Read(file)
}

// Place implements Source.
func (b *Bundles) Place(digest string) error {
	if err := b.place(digest); err != nil {
		return fmt.Errorf("cannot use bundle %.12s: %w", digest, err)
	}
	return nil
}

func (b *Bundles) place(digest string) (err error) {
	document, err := os.ReadFile(b.find("bundles/" + digest + proofSuffix))
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("this host does not have it")
	} else if err != nil {
		return err
	}
	// Any channel will do: the last good bundle outlasts a change of source_ref.
	release, err := bundle.Verify(document, b.Signers)
	if err != nil {
		return err
	}
	wanted, named := release.Find(digest)
	if !named {
		return errors.New("the release that is kept with it does not name it")
	}
	defer func() {
		if err == nil && b.Placed != nil {
			b.Placed(release.Publishers[digest])
		}
	}()
	archive, err := b.read(wanted)
	// Comparing also finds what a crash left half done, so unpacking need not sync.
	if err != nil || archive.IsIn(b.Folder()) {
		return err
	}
	fresh := b.written("unpacking")
	if err := os.RemoveAll(fresh); err != nil {
		return err
	}
	defer os.RemoveAll(fresh)
	if err := archive.Unpack(fresh); err != nil {
		return err
	}
	if err := os.RemoveAll(b.Folder()); err != nil {
		return err
	}
	return os.Rename(fresh, b.Folder())
}

// Keep implements Source. The newest stays too, or else each run would download one that does not compile.
func (b *Bundles) Keep(digests []string) error {
	entries, err := os.ReadDir(b.written("bundles"))
	for _, entry := range entries {
		if digest, _, _ := strings.Cut(entry.Name(), "."); digest == "" || digest != b.wanted && !slices.Contains(digests, digest) {
			err = errors.Join(err, os.Remove(b.written("bundles/"+entry.Name())))
		}
	}
	return err
}

// Noun implements Source.
func (*Bundles) Noun() string { return "bundle" }
