package bundle

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"agentd/agent/internal/private"
)

const (
	secretPrefix = private.SigningKeyPrefix
	publicPrefix = "ed25519:"
)

// PublicKey is an ed25519 key in the form that a file of signers has.
type PublicKey string

// Key signs releases.
type Key struct{ secret ed25519.PrivateKey }

func encodeKey(prefix string, key []byte) string {
	return prefix + base64.RawURLEncoding.EncodeToString(key)
}

// decodeKey returns nil for anything but a seed or a public key, which are of one size.
func decodeKey(prefix, text string) []byte {
	text, found := strings.CutPrefix(text, prefix)
	key, err := base64.RawURLEncoding.Strict().DecodeString(text)
	if !found || err != nil || len(key) != ed25519.SeedSize {
		return nil
	}
	return key
}

// Public returns the key that nodes must trust.
func (k *Key) Public() PublicKey {
	return PublicKey(encodeKey(publicPrefix, k.secret.Public().(ed25519.PublicKey)))
}

// NewKey writes a new key to a file, which must not exist.
func NewKey(name string) (*Key, error) {
	_, secret, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s exists, and is never replaced; a key file's first line has its public key, and --key names another file", name)
	} else if err != nil {
		return nil, err
	}
	key := &Key{secret}
	_, err = fmt.Fprintf(file, "# public key: %s\n%s\n", key.Public(), encodeKey(secretPrefix, secret.Seed()))
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return nil, errors.Join(err, os.Remove(name))
	}
	return key, nil
}

// ReadKey reads what NewKey wrote.
func ReadKey(name string) (*Key, error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, fmt.Errorf("cannot read the signing key: %w; name it with --key, or make one with `agent bundle keygen`", err)
	}
	for line := range strings.Lines(string(data)) {
		if seed := decodeKey(secretPrefix, strings.TrimSpace(line)); seed != nil {
			return &Key{ed25519.NewKeyFromSeed(seed)}, nil
		}
	}
	return nil, fmt.Errorf("%s holds no signing key; give --key a file that `agent bundle keygen` made", name)
}

// ReadSigners reads a file of public keys, one a line, each perhaps followed by a remark.
func ReadSigners(name string) (keys []PublicKey, err error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	for i, line := range strings.Split(string(data), "\n") {
		words := strings.Fields(line)
		if len(words) == 0 || words[0][0] == '#' {
			continue
		}
		// The line is not quoted, as it may be a secret key.
		if decodeKey(publicPrefix, words[0]) == nil {
			return nil, fmt.Errorf("%s:%d: this is not a public key; give what `agent bundle keygen` printed, one key a line", name, i+1)
		}
		keys = append(keys, PublicKey(words[0]))
	}
	if len(keys) == 0 {
		return nil, fmt.Errorf("%s has no keys; add what `agent bundle keygen` printed", name)
	}
	return keys, nil
}
