package lookup

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/sys/unix"

	"agentd/compiler/internal/hostfs"
	"agentd/converger/resource"
)

// placeholder stands for a password that a real run would make.
const placeholder = "(password to be made)"

type passwordOptions struct {
	Length  number `prop:"length" default:"20"`
	Chars   any    `prop:"chars"`
	Encrypt any    `prop:"encrypt"`
	Ident   any    `prop:"ident"`
	Seed    any    `prop:"seed"`
}

func password(c *Call) ([]any, error) { return eachInlineTerm(c, keptPassword) }

func keptPassword(c *Call, name string, o passwordOptions) ([]any, error) {
	alphabet, err := o.alphabet()
	if err = cmp.Or(err, o.check()); err != nil {
		return nil, err
	}
	file, err := c.passwordFile(name)
	if err != nil {
		return nil, err
	}
	text, err := readPassword(file)
	if errors.Is(err, fs.ErrNotExist) {
		if c.DryRun {
			// Else a dry run would show the diff, and the old password in it, that a real run withholds.
			c.Secrets.Derive(placeholder)
			return []any{placeholder}, nil
		}
		text, err = makePassword(file, alphabet, int(o.Length))
	}
	c.Secrets.Add(text)
	return []any{text}, err
}

func (o passwordOptions) check() error {
	const longest = 4096
	switch {
	case o.Encrypt != nil || o.Ident != nil || o.Seed != nil:
		return misuse("the options encrypt, ident and seed are not supported; keep a hash or a fixed password in a secret")
	case o.Length < 1 || o.Length > longest:
		return misuse("the option length must be from 1 to %d, not %d", longest, o.Length)
	}
	return nil
}

// alphabet reads chars: names of sets and literal characters, in a list or between commas.
func (o passwordOptions) alphabet() ([]rune, error) {
	const lower, upper, digits = "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789"
	sets := map[string]string{
		"ascii_letters": lower + upper, "ascii_lowercase": lower, "ascii_uppercase": upper, "digits": digits,
		"hexdigits": digits + "abcdefABCDEF", "octdigits": digits[:8], "punctuation": "!#$%&()*+,-./:;<=>?@[\\]^_`{|}~",
	}
	if o.Chars == nil {
		return []rune(lower + upper + digits + ".,:-_"), nil
	}
	parts, err := texts([]any{o.Chars})
	if _, isList := o.Chars.([]any); err != nil {
		return nil, misuse("the option chars must be a string or a list of strings")
	} else if joined := parts; !isList {
		if parts = strings.Split(joined[0], ","); strings.Contains(joined[0], ",,") {
			parts = append(parts, ",")
		}
	}
	var alphabet []rune
	for _, part := range parts {
		// Taken as literal characters, a misspelled name would quietly give a weak password.
		misspelled := sets[part] == "" && (strings.HasPrefix(part, "ascii") || slices.Contains([]string{"digit", "letters"}, part))
		if misspelled || part == "printable" || part == "whitespace" || strings.ContainsFunc(part, unicode.IsSpace) {
			return nil, misuse("chars cannot have %q; use ascii_letters, ascii_lowercase, ascii_uppercase, digits, "+
				"hexdigits, octdigits, punctuation, or characters other than spaces", part)
		}
		alphabet = append(alphabet, []rune(cmp.Or(sets[part], part))...)
	}
	slices.Sort(alphabet)
	if alphabet = slices.Compact(alphabet); len(alphabet) == 0 {
		return nil, misuse("the option chars is empty; name a set such as ascii_letters")
	}
	return alphabet, nil
}

// passwordFile never depends on the working folder, where a run started elsewhere would make a second password.
func (c *Call) passwordFile(name string) (place, error) {
	if filepath.IsAbs(name) {
		return fileOn(c.System, name), nil
	}
	if !filepath.IsLocal(name) {
		return place{}, misuse("%q leaves the folder of passwords; give a name without .., or an absolute path", name)
	}
	kept := fileOn(c.System, filepath.Join(hostfs.Chosen(c.System, c.StateDir), "passwords", name))
	brought := fileOn(hostfs.Source, filepath.Join(hostfs.Chosen(hostfs.Source, c.Repo), name))
	for _, p := range []place{kept, brought} {
		if found, err := p.isFile(); found || err != nil {
			return p, err
		}
	}
	return kept, nil
}

func readPassword(file place) (string, error) {
	if file.name == os.DevNull {
		return "", fs.ErrNotExist
	}
	text, err := file.text("")
	if err != nil {
		return "", err
	}
	// Ansible keeps a hash's salt after the password.
	if end := strings.LastIndex(text, " salt="); end >= 0 {
		text = text[:end]
	}
	if text = strings.TrimRightFunc(text, unicode.IsSpace); text == "" {
		return "", fmt.Errorf("%s is empty; put the password in it, or remove it to have one made", file.name)
	}
	return text, nil
}

func makePassword(file place, alphabet []rune, length int) (string, error) {
	chosen := make([]rune, length)
	for i := range chosen {
		n, err := rand.Int(rand.Reader, big.NewInt(int64(len(alphabet))))
		if err != nil {
			return "", err
		}
		chosen[i] = alphabet[n.Int64()]
	}
	if file.name == os.DevNull {
		return string(chosen), nil
	}
	if err := createOnce(file.System, file.name, string(chosen)+"\n"); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("cannot keep the password: %w", err)
	}
	// Another process may have been first.
	return readPassword(file)
}

// createOnce makes a file of mode 0600 that appears whole, replaces nothing and survives a power cut.
func createOnce(system resource.System, path, text string) error {
	if err := system.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// The file is made through the open folder, so that a link swapped in meanwhile redirects nothing.
	folder, err := resource.OpenOnHost(system, filepath.Dir(path), unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer folder.Close()
	name := ".password-" + rand.Text()
	draft, err := folder.OpenAt(name, path, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, 0o600)
	if err != nil {
		return &fs.PathError{Op: "create", Path: path, Err: err}
	}
	defer folder.UnlinkAt(name) //nolint:errcheck // a draft that stays is as private as the password
	_, err = draft.Write([]byte(text))
	if err = cmp.Or(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := folder.LinkAt(name, folder, filepath.Base(path)); err != nil {
		return &fs.PathError{Op: "create", Path: path, Err: err}
	}
	return folder.Sync()
}
