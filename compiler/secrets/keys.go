package secrets

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"filippo.io/age"

	"agentd/compiler/internal/charset"
	"agentd/converger/diag"
)

const recipientsName = "recipients.txt"

// Keygen makes the identity file, which must not exist, and returns its public key.
func (s *Store) Keygen() (string, error) {
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(s.identityFile), 0o700); err != nil {
		return "", err
	}
	file, err := os.OpenFile(s.identityFile, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		identities, err := readIdentities(s.identityFile)
		if err != nil {
			return "", err
		}
		return "", fmt.Errorf("%s exists already, with the public key %s; name another file with --identity", s.identityFile, publicKeys(identities)[0])
	}
	if err != nil {
		return "", err
	}
	_, err = fmt.Fprintf(file, "# public key: %s\n%s\n", identity.Recipient(), identity)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(s.identityFile))
	}
	return identity.Recipient().String(), nil
}

// readKeys calls take with each line that is neither blank nor a comment, and places its error.
func readKeys(path string, take func(key string) error) error {
	data, err := os.ReadFile(path)
	if err == nil {
		data, err = charset.Decode(data, charset.UTF8)
	}
	if err != nil {
		return err
	}
	found := false
	for i, line := range strings.Split(string(data), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if err := take(line); err != nil {
			return diag.At(diag.Pos{File: path, Line: i + 1}, err)
		}
		found = true
	}
	if !found {
		return fmt.Errorf("%s holds no key; write one on each line", path)
	}
	return nil
}

func readIdentities(path string) (identities []age.Identity, err error) {
	err = readKeys(path, func(key string) error {
		parsed, err := age.ParseIdentities(strings.NewReader(key))
		if err != nil {
			return errors.New("expected a private key that starts with AGE-SECRET-KEY-; SSH keys, plugins and passphrases are not supported")
		}
		identities = append(identities, parsed...)
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("there is no identity at %s; make one with `agent secret keygen`, or name one with --identity", path)
	}
	return identities, err
}

func publicKeys(identities []age.Identity) []string {
	keys := make([]string, len(identities))
	for i, identity := range identities {
		switch identity := identity.(type) {
		case *age.X25519Identity:
			keys[i] = identity.Recipient().String()
		case *age.HybridIdentity:
			keys[i] = identity.Recipient().String()
		}
	}
	return keys
}

func parseRecipient(key string) (age.Recipient, error) {
	parsed, err := age.ParseRecipients(strings.NewReader(key))
	if err != nil || len(parsed) != 1 {
		return nil, errors.New("expected one public key that starts with age1, as `agent secret keygen` prints; comments go on lines of their own")
	}
	return parsed[0], nil
}

// Recipients returns the public keys in the recipients.txt that is nearest above a secret.
func (s *Store) Recipients(name string) (keys []string, err error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	for folder := path.Dir(name); ; folder = path.Dir(folder) {
		// A dangling link must not hand the secret to the wider list above.
		file := filepath.Join(s.folder, folder, recipientsName)
		if _, err := os.Lstat(file); !errors.Is(err, fs.ErrNotExist) {
			err = readKeys(file, func(key string) error {
				keys = append(keys, key)
				_, err := parseRecipient(key)
				return err
			})
			if err != nil {
				return nil, err
			}
			return keys, nil
		}
		if folder == "." {
			return nil, fmt.Errorf("%w: %s; list in it the public key of everyone who may open the secrets", errNoRecipients, file)
		}
	}
}

var errNoRecipients = errors.New("the list of recipients is missing")

// Prepare is Recipients for a secret that is about to be set. In a store that has no secret yet, it
// starts recipients.txt with this identity. Where there are some, that would drop their readers.
func (s *Store) Prepare(name string) ([]string, error) {
	keys, err := s.Recipients(name)
	if !errors.Is(err, errNoRecipients) {
		return keys, err
	}
	if names, listErr := s.List(); len(names) > 0 || listErr != nil {
		return nil, errors.Join(err, listErr)
	}
	if _, err := os.Stat(filepath.Dir(s.folder)); err != nil {
		return nil, fmt.Errorf("cannot use the repo: %w; name one with --repo", err)
	}
	identities, err := s.identities()
	if err != nil {
		return nil, err
	}
	keys = publicKeys(identities)
	return keys, write(filepath.Join(s.folder, recipientsName), []byte(strings.Join(keys, "\n")+"\n"))
}

// IsAmong reports whether the store's identity can open what is encrypted to recipients.
func (s *Store) IsAmong(recipients []string) bool {
	identities, err := s.identities()
	return err == nil && slices.ContainsFunc(publicKeys(identities), func(key string) bool { return slices.Contains(recipients, key) })
}
