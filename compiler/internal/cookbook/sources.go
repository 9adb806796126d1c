package cookbook

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentd/compiler/internal/hint"
	"agentd/compiler/internal/repo"
	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/resource"
)

// Sources finds the templates and files of a declaration in some cookbooks, which it tries in order.
type Sources struct {
	Cookbooks []*Cookbook
	set       *Set
	// found keeps where each template was, since most are rendered many times.
	found   map[string]template
	globals map[string]any
}

// Sources returns the Sources that looks in these cookbooks.
func (s *Set) Sources(cookbooks ...*Cookbook) *Sources { return &Sources{set: s, Cookbooks: cookbooks} }

type template struct {
	display string
	text    []byte
}

// Of returns the Sources of the named cookbook alone, or s if the name is empty.
func (s *Sources) Of(cookbookName string) (*Sources, error) {
	if cookbookName == "" {
		return s, nil
	}
	b, err := s.set.Get(cookbookName)
	if err != nil {
		return nil, err
	}
	return b.Alone, nil
}

// Search tries each place where name may be: in folder, and in Chef's folder/default.
func (s *Sources) Search(folder, name string, try func(b *Cookbook, name string) error) error {
	if !filepath.IsLocal(path.Clean(name)) {
		return s.outside(folder, name, try)
	}
	for _, b := range s.Cookbooks {
		for _, inner := range []string{"", "default"} {
			if err := try(b, path.Join(folder, inner, name)); !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	own := s.Cookbooks[0]
	var known []string
	_ = fs.WalkDir(own.FS, folder, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			known = append(known, strings.TrimPrefix(name, folder+"/"))
		}
		return err
	})
	advice := diag.SuggestOrList(name, known)
	if erb := strings.TrimSuffix(name, ".j2") + ".erb"; folder == "templates" && (slices.Contains(known, erb) || slices.Contains(known, "default/"+erb)) {
		advice += "; " + hint.Import + " with its ERB"
	}
	return repo.Missing("there is no %s%s", own.Path(folder+"/"+name), advice)
}

// outside tries a name that leaves its folder. Only a recipe that is given as a file may, since a cookbook travels alone.
func (s *Sources) outside(folder, name string, try func(b *Cookbook, name string) error) error {
	own := s.Cookbooks[0]
	if own.Name != "" || own.Display == "" {
		return fmt.Errorf("the source %q leaves the %s folder; give a name relative to it", name, folder)
	}
	if name = path.Clean(name); !path.IsAbs(name) {
		name = own.Path(path.Join(folder, name))
	}
	b, err := s.set.folderOf(name, "")
	if err != nil {
		return err
	}
	if err = try(b, path.Base(name)); errors.Is(err, fs.ErrNotExist) {
		return repo.Missing("there is no %s", name)
	}
	return err
}

// Load is a jinja.Loader. An included name is looked for beside the template that names it, too.
func (s *Sources) Load(name, from string) (display string, text []byte, err error) {
	if _, inner, nested := strings.Cut("/"+from, "/templates/"); nested && strings.Contains(inner, "/") {
		if display, text, err = s.Load(path.Join(path.Dir(inner), name), ""); err == nil {
			return display, text, nil
		}
	}
	t, known := s.found[name]
	if known {
		return t.display, t.text, nil
	}
	err = s.Search("templates", name, func(b *Cookbook, name string) error {
		text, err := s.set.ReadText(event.CauseSource, b, name)
		t = template{b.Path(name), []byte(text)}
		return err
	})
	if err != nil {
		return "", nil, err
	}
	if s.found == nil {
		s.found = map[string]template{}
	}
	s.found[name] = t
	return t.display, t.text, nil
}

// File implements resource.Sources. The input log keeps a file's digest, not its content.
func (s *Sources) File(cookbookName, name string) (file resource.SourceFile, err error) {
	if s, err = s.Of(cookbookName); err != nil {
		return file, err
	}
	err = s.Search("files", name, func(b *Cookbook, name string) error {
		file.Open = func() (io.ReadCloser, error) { return b.FS.Open(name) }
		summary, err := s.set.World.File(event.CauseSource, b.Path(name), func() (any, error) { return summarize(b, name) })
		if fields, ok := summary.(map[string]any); ok {
			file.Digest, _ = fields["digest"].(string)
			file.Size, _ = fields["size"].(int64)
		}
		return err
	})
	return file, err
}

// Folder implements resource.Sources. The input log keeps the names.
func (s *Sources) Folder(cookbookName, name string) (names []string, err error) {
	if s, err = s.Of(cookbookName); err != nil {
		return nil, err
	}
	err = s.Search("files", name, func(b *Cookbook, name string) error {
		listing, err := s.set.World.File(event.CauseSource, b.Path(name)+"/", func() (any, error) { return listFolder(b, name, s.set.MostFolderNames) })
		items, _ := listing.([]any)
		for _, item := range items {
			text, _ := item.(string)
			names = append(names, text)
		}
		return err
	})
	return names, err
}

func summarize(b *Cookbook, name string) (any, error) {
	info, err := fs.Stat(b.FS, name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", b.Path(name))
	}
	content, err := b.FS.Open(name)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	digest := sha256.New()
	size, err := io.Copy(digest, content)
	return map[string]any{"digest": "sha256:" + hex.EncodeToString(digest.Sum(nil)), "size": size}, err
}
