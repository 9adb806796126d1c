package compiler

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"agentd/compiler/internal/jinja"
	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/resource"
)

// sources reaches the templates and files of some cookbooks, the first first.
type sources struct {
	c         *Compilation
	cookbooks []*cookbook
	// found keeps where each template was, since most are rendered many times.
	found   map[string]template
	globals map[string]any
}

type template struct {
	display string
	text    []byte
}

func (s *sources) of(cookbookName string) (*sources, error) {
	if cookbookName == "" {
		return s, nil
	}
	b, err := s.c.cookbook(cookbookName)
	if err != nil {
		return nil, err
	}
	return b.alone, nil
}

// search tries each place where name may be: in folder, and in Chef's folder/default.
func (s *sources) search(folder, name string, try func(b *cookbook, name string) error) error {
	if !filepath.IsLocal(path.Clean(name)) {
		return fmt.Errorf("the source %q leaves the %s folder; give a name relative to it", name, folder)
	}
	for _, b := range s.cookbooks {
		for _, inner := range []string{"", "default"} {
			if err := try(b, path.Join(folder, inner, name)); !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	own := s.cookbooks[0]
	var known []string
	_ = fs.WalkDir(own.FS, folder, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			known = append(known, strings.TrimPrefix(name, folder+"/"))
		}
		return err
	})
	return notFound(fmt.Sprintf("there is no %s%s", own.display(folder+"/"+name), diag.SuggestOrList(name, known)))
}

// notFound is an fs.ErrNotExist with a better message.
type notFound string

func (n notFound) Error() string      { return string(n) }
func (notFound) Is(target error) bool { return target == fs.ErrNotExist }

// load is a jinja.Loader. An included name is looked for beside the template that names it, too.
func (s *sources) load(name, from string) (display string, text []byte, err error) {
	if _, inner, nested := strings.Cut("/"+from, "/templates/"); nested && strings.Contains(inner, "/") {
		if display, text, err = s.load(path.Join(path.Dir(inner), name), ""); err == nil {
			return display, text, nil
		}
	}
	t, known := s.found[name]
	if known {
		return t.display, t.text, nil
	}
	err = s.search("templates", name, func(b *cookbook, name string) error {
		text, err := s.c.readText(event.CauseSource, b, name)
		t = template{b.display(name), []byte(text)}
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

// Render implements resource.Sources.
func (s *sources) Render(cookbookName, name string, variables map[string]any) (string, error) {
	s, err := s.of(cookbookName)
	if err != nil {
		return "", err
	}
	return s.c.templates.Render(s.load, name, variables, s.templateGlobals())
}

func (s *sources) templateGlobals() map[string]any {
	if s.globals == nil {
		query := s.templateLookup(true)
		s.globals = map[string]any{
			"node": templateNode{c: s.c}, "secret": jinja.Function(s.c.secretInTemplate), "lookup": s.templateLookup(false), "query": query, "q": query,
		}
	}
	return s.globals
}

// File implements resource.Sources. The journal keeps a file's digest, not its content.
func (s *sources) File(cookbookName, name string) (file resource.SourceFile, err error) {
	if s, err = s.of(cookbookName); err != nil {
		return file, err
	}
	err = s.search("files", name, func(b *cookbook, name string) error {
		file.Open = func() (io.ReadCloser, error) { return b.FS.Open(name) }
		summary, err := s.c.journal.file(event.CauseSource, b.display(name), func() (any, error) { return summarize(b, name) })
		if fields, ok := summary.(map[string]any); ok {
			file.Digest, _ = fields["digest"].(string)
			file.Size, _ = fields["size"].(int64)
		}
		return err
	})
	return file, err
}

// Folder implements resource.Sources. The journal keeps the names.
func (s *sources) Folder(cookbookName, name string) (names []string, err error) {
	if s, err = s.of(cookbookName); err != nil {
		return nil, err
	}
	err = s.search("files", name, func(b *cookbook, name string) error {
		listing, err := s.c.journal.file(event.CauseSource, b.display(name)+"/", func() (any, error) { return listFolder(b, name) })
		items, _ := listing.([]any)
		for _, item := range items {
			text, _ := item.(string)
			names = append(names, text)
		}
		return err
	})
	return names, err
}

func summarize(b *cookbook, name string) (any, error) {
	info, err := fs.Stat(b.FS, name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", b.display(name))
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
