package secrets

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentd/compiler/internal/charset"
)

// PublicKey returns the public key of the store's identity.
func (s *Store) PublicKey() (string, error) {
	identities, err := s.identities()
	if err != nil {
		return "", err
	}
	return publicKeys(identities)[0], nil
}

// NodeKey says which key a node is to have among the recipients.
type NodeKey struct {
	Node string
	// Key takes the place of Old in every list. Either may be empty.
	Key, Old string
	// Folders are those under secrets/ whose lists get Key too. Without any, a node that is on no list joins the top one.
	Folders []string
}

// Edit is a change to the recipients that is ready to be written.
type Edit struct {
	// Lists are the files that change, and Rekeyed the secrets that they govern.
	Lists, Rekeyed []string
	// Exposed are the secrets that a key which is taken out could open.
	Exposed []string
	// Listed says that the node's key is then on some list.
	Listed bool
	// OtherKeys are the lists that keep a key under the node's name which is neither Key nor Old.
	OtherKeys []string
	// Unopened says why some secrets cannot be encrypted again here. They are left out of Rekeyed.
	Unopened error

	lists, sealed map[string][]byte
}

// Write stores the secrets before the lists, so that after a kill the same edit is still found to be due.
func (e *Edit) Write() error {
	for _, files := range []map[string][]byte{e.sealed, e.lists} {
		for name, content := range files {
			if err := write(name, content); err != nil {
				return err
			}
		}
	}
	return nil
}

// keyList is a recipients.txt. A node's key stands under a comment with its name.
type keyList struct {
	file, text, before string
	lostKey, otherKey  bool
}

const nodeComment = "# node "

func keysIn(text string) (keys []string) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			keys = append(keys, line)
		}
	}
	return keys
}

func (l *keyList) has(key string) bool { return slices.Contains(keysIn(l.text), key) }

func (l *keyList) add(n NodeKey) {
	if n.Key == "" || l.has(n.Key) {
		return
	}
	end := "\n"
	if strings.Contains(l.text, "\r\n") {
		end = "\r\n"
	}
	if l.text != "" && !strings.HasSuffix(l.text, "\n") {
		l.text += end
	}
	l.text += nodeComment + n.Node + end + n.Key + end
}

// replace puts the node's present key, if any, in place of its old one. It goes by the key, since a comment may have come to stand above another's.
func (l *keyList) replace(n NodeKey) error {
	var kept []string
	owner := ""
	for line := range strings.Lines(l.text) {
		switch key := strings.TrimSpace(line); {
		case key == "" || key[0] == '#':
			kept = append(kept, line)
		case key == n.Key && owner != "" && owner != n.Node:
			return fmt.Errorf("%s has this host's key under the name %s, and retiring either would shut out both; retire that node, or delete this host's identity so that it gets its own", l.file, owner)
		case key == n.Key || key != n.Old:
			l.otherKey = l.otherKey || key != n.Key && owner == n.Node
			kept = append(kept, line)
		default:
			if l.lostKey = true; owner == n.Node {
				kept = kept[:len(kept)-1]
			}
		}
		var named bool
		if owner, named = strings.CutPrefix(strings.TrimSpace(line), nodeComment); !named {
			owner = ""
		}
	}
	if l.text = strings.Join(kept, ""); l.lostKey {
		l.add(n)
	}
	return nil
}

// keyLists has each list by its folder. Folders whose lists are links to one file share it.
type keyLists map[string]*keyList

func (lists keyLists) nearest(folder string) *keyList {
	for lists[folder] == nil && folder != "." {
		folder = path.Dir(folder)
	}
	return lists[folder]
}

func (s *Store) readLists() (keyLists, error) {
	lists, byFile := keyLists{}, map[string]*keyList{}
	return lists, fs.WalkDir(os.DirFS(s.folder), ".", func(name string, _ fs.DirEntry, err error) error {
		if name == "." && errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil || path.Base(name) != recipientsName {
			return err
		}
		file, err := filepath.EvalSymlinks(filepath.Join(s.folder, name))
		if err != nil {
			return err
		}
		data, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		if data, err = charset.Decode(data, charset.UTF8); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		if byFile[file] == nil {
			byFile[file] = &keyList{file: file, text: string(data), before: string(data)}
		}
		lists[path.Dir(name)] = byFile[file]
		return nil
	})
}

// PlanNodeKey works out an Edit, and writes nothing. In a repo that has no list of recipients, it is empty.
func (s *Store) PlanNodeKey(n NodeKey) (*Edit, error) {
	lists, err := s.readLists()
	if err != nil {
		return nil, err
	}
	listed := false
	for _, list := range lists {
		if err := list.replace(n); err != nil {
			return nil, err
		}
		listed = listed || list.has(n.Key)
	}
	if n.Key != "" && len(n.Folders) == 0 && !listed && len(lists) > 0 {
		n.Folders = []string{"."}
	}
	for _, folder := range n.Folders {
		if err := s.join(lists, path.Clean(folder), n); err != nil {
			return nil, err
		}
	}
	e, err := s.seal(lists)
	e.Listed = listed || n.Key != "" && len(n.Folders) > 0
	return e, err
}

// join starts a folder's own list, if need be, as a copy of the one that governed it.
func (s *Store) join(lists keyLists, folder string, n NodeKey) error {
	if info, err := os.Stat(filepath.Join(s.folder, folder)); !fs.ValidPath(folder) || err != nil || !info.IsDir() {
		return fmt.Errorf("there is no folder %q in %s; name one with --secrets, or . for the top", folder, s.folder)
	}
	file := filepath.Join(s.folder, folder, recipientsName)
	switch above := lists.nearest(folder); {
	case above == nil:
		return fmt.Errorf("%w: %s; start it with the operators' keys, or name other folders with --secrets", errNoRecipients, file)
	case lists[folder] == nil && !above.has(n.Key):
		lists[folder] = &keyList{file: file, text: above.text, lostKey: above.lostKey}
	}
	lists.nearest(folder).add(n)
	return nil
}

func (s *Store) seal(lists keyLists) (*Edit, error) {
	e := &Edit{lists: map[string][]byte{}, sealed: map[string][]byte{}}
	for _, list := range lists {
		if list.text != list.before {
			e.lists[list.file] = []byte(list.text)
		}
		if list.otherKey && !slices.Contains(e.OtherKeys, list.file) {
			e.OtherKeys = append(e.OtherKeys, list.file)
		}
	}
	slices.Sort(e.OtherKeys)
	e.Lists = slices.Sorted(maps.Keys(e.lists))
	names, err := s.List()
	for _, name := range names {
		list := lists.nearest(path.Dir(name))
		if list == nil || list.text == list.before {
			continue
		}
		if list.lostKey {
			e.Exposed = append(e.Exposed, name)
		}
		content, err := s.Get(name)
		if keys := keysIn(list.text); err == nil && !s.IsAmong(keys) {
			err = fmt.Errorf("%s could no longer open %s; add its public key to %s", s.identityFile, File(name), list.file)
		} else if err == nil {
			if content, err = Encrypt(content, keys...); err != nil {
				err = fmt.Errorf("%s: %w", list.file, err)
			}
		}
		if err == nil {
			e.Rekeyed, e.sealed[s.path(name)] = append(e.Rekeyed, name), content
		} else if e.Unopened == nil {
			e.Unopened = err
		}
	}
	return e, err
}
