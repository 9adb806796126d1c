package bundle

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"agentd/converger/event"
)

const (
	format = 1
	// signedPrefix is signed with each release, so that the signature is not valid for any other kind of document.
	signedPrefix   = "agentd release\n"
	largestRelease = 64 << 10
	// highestSerial is exact in every reader of JSON.
	highestSerial = 1 << 53
)

// Channel is "FLEET/CHANNEL": a line of releases, and the nodes that follow it.
type Channel string

// ParseChannel allows only what is safe in a path, a URL and a NATS subject.
func ParseChannel(text string) (Channel, error) {
	fleet, name, _ := strings.Cut(text, "/")
	if fleet == "" || name == "" || strings.Trim(fleet+name, "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" || len(text) > 128 {
		return "", fmt.Errorf(`must be FLEET/CHANNEL in lower-case letters, digits, - and _, such as "shop/production", not %q`, text)
	}
	return Channel(text), nil
}

// Release says which bundle each node of a channel runs.
type Release struct {
	Format  int       `json:"format"`
	Channel Channel   `json:"channel"`
	Serial  uint64    `json:"serial"`
	Time    time.Time `json:"time"`
	Stable  Bundle    `json:"stable"`
	Canary  *Canary   `json:"canary,omitempty"`
	// Previous lists the stable bundles to go back to, the latest first.
	Previous []Bundle `json:"previous,omitempty"`
	// By made the release. Publishers says, by digest, who first published each bundle. An older agent leaves both out.
	By         *event.Operator            `json:"by,omitempty"`
	Publishers map[string]*event.Operator `json:"publishers,omitempty"`
	// Key signed the release.
	Key PublicKey `json:"key"`
}

// Canary is a bundle on trial.
type Canary struct {
	Bundle
	Percent int `json:"percent"`
}

// IsCanary reports whether a node gets the canary bundle. Each node has a fixed percentile, which
// depends only on names, so a higher percentage only adds nodes.
func (r *Release) IsCanary(node string) bool {
	sum := sha256.Sum256([]byte(string(r.Channel) + "\n" + node))
	return r.Canary != nil && int(binary.BigEndian.Uint64(sum[:])%100) < r.Canary.Percent
}

// For returns the bundle that a node should run.
func (r *Release) For(node string) Bundle {
	if r.IsCanary(node) {
		return r.Canary.Bundle
	}
	return r.Stable
}

func (r *Release) bundles() []Bundle {
	all := append([]Bundle{r.Stable}, r.Previous...)
	if r.Canary != nil {
		all = append(all, r.Canary.Bundle)
	}
	return all
}

// Find returns the bundle with that digest, if the release names it.
func (r *Release) Find(digest string) (Bundle, bool) {
	for _, b := range r.bundles() {
		if b.Digest == digest {
			return b, true
		}
	}
	return Bundle{}, false
}

type envelope struct {
	Release   json.RawMessage `json:"release"`
	Signature []byte          `json:"signature"`
}

func (k *Key) sign(r *Release) ([]byte, error) {
	r.Format, r.Key = format, k.Public()
	body, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	signed, err := json.Marshal(envelope{body, ed25519.Sign(k.secret, append([]byte(signedPrefix), body...))})
	return append(signed, '\n'), err
}

// errUntrusted is a release whose signer may only be missing from a list.
var errUntrusted = errors.New("which is not a trusted key")

// Verify returns the release in a signed document, if one of the signers made it.
func Verify(document []byte, signers []PublicKey) (*Release, error) {
	var e envelope
	var r Release
	if len(document) > largestRelease || json.Unmarshal(document, &e) != nil || json.Unmarshal(e.Release, &r) != nil || e.Signature == nil {
		return nil, errors.New("the release is damaged, or is not one that `agent bundle` wrote")
	}
	key := decodeKey(publicPrefix, string(r.Key))
	switch {
	case key == nil || !ed25519.Verify(key, append([]byte(signedPrefix), e.Release...), e.Signature):
		return nil, errors.New("the release does not match its signature")
	case !slices.Contains(signers, r.Key):
		return nil, fmt.Errorf("the release is signed by %s, %w", r.Key, errUntrusted)
	case r.Format != format:
		return nil, fmt.Errorf("the release has format %d, and this agent reads %d; upgrade it", r.Format, format)
	case slices.ContainsFunc(r.bundles(), func(b Bundle) bool { return !isDigest(b.Digest) || b.Size < 1 || b.Size > largestArchive }):
		return nil, fmt.Errorf("release %d names a bundle with an impossible digest or size", r.Serial)
	}
	return &r, nil
}

// Verify also demands that the release was signed for this channel.
func (c Channel) Verify(document []byte, signers []PublicKey) (*Release, error) {
	r, err := Verify(document, signers)
	if err == nil && r.Channel != c {
		return nil, fmt.Errorf("the release was signed for %s, not for %s", r.Channel, c)
	}
	return r, err
}
