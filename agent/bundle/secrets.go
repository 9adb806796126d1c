package bundle

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
)

// secrets returns the digest of each encrypted secret in the archive, by the secret's name.
func (a Archive) secrets() (map[string]string, error) {
	digests := map[string]string{}
	return digests, a.each(func(name string, _ fs.FileMode, content io.Reader) error {
		name, inFolder := strings.CutPrefix(name, "secrets/")
		name, encrypted := strings.CutSuffix(name, ".age")
		if !inFolder || !encrypted {
			return nil
		}
		digest := sha256.New()
		_, err := io.Copy(digest, content)
		digests[name] = string(digest.Sum(nil))
		return err
	})
}

// withdrawn lists the bundles whose nodes the draft sends back to an earlier one.
func (d *Draft) withdrawn() (bundles []Bundle) {
	now := d.Current
	if now == nil {
		return nil
	}
	// offered is the bundle that the release puts forward, as the stable one or on trial.
	offered := d.next.Stable
	if d.next.Canary != nil {
		offered = d.next.Canary.Bundle
	}
	if slices.Contains(now.Previous, offered) && (now.Canary == nil || now.Canary.Bundle != offered) {
		bundles = append(bundles, now.Stable)
	}
	if now.Canary != nil && d.next.Canary == nil && now.Canary.Bundle != d.next.Stable {
		bundles = append(bundles, now.Canary.Bundle)
	}
	return bundles
}

// warnOfOldSecrets names the secrets that going back to the archive restores. A secret may have been
// rotated because it leaked. This only warns, since a revert is often the way out of an outage.
func (d *Draft) warnOfOldSecrets(ctx context.Context, archive Archive, warn func(string)) {
	for _, newer := range d.withdrawn() {
		names, err := d.secretsRestored(ctx, archive, newer)
		if err != nil {
			warn(fmt.Sprintf("cannot tell whether this brings back old secrets: %v", err))
		} else if len(names) > 0 {
			warn(fmt.Sprintf("bundle %s brings back the earlier form of secrets that bundle %s had changed, rekeyed or removed: %s. "+
				"Nodes use the old values from their next run. To keep the new ones, publish the old recipes with the present secrets/ folder",
				archive.Bundle(), newer, strings.Join(names, ", ")))
		}
	}
}

func (d *Draft) secretsRestored(ctx context.Context, older Archive, newer Bundle) (names []string, err error) {
	restored, _ := older.secrets() // no node takes anything from an archive that cannot be read
	if len(restored) == 0 {
		return nil, nil
	}
	archive, err := Download(ctx, d.store, newer)
	if err != nil {
		return nil, err
	}
	replaced, err := archive.secrets()
	for name, digest := range restored {
		if replaced[name] != digest {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, err
}
