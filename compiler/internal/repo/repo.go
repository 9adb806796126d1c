// Package repo reads everything in a repo that is not a script: cookbooks' metadata, roles,
// environments, nodes and data bags.
package repo

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"agentd/compiler/document"
	"agentd/compiler/internal/hint"
	"agentd/compiler/trust"
	"agentd/converger/diag"
	"agentd/converger/value"
)

// Repo reads each file when it is first needed and keeps it, so open one for each run.
// It is not safe for concurrent use.
type Repo struct {
	dir      string
	files    fs.FS
	embedded fs.FS
	trust    *trust.Checker

	cookbooks    map[string]*Cookbook
	folders      map[string]listing
	roles        map[string]*role
	environments map[string]*environment
	items        map[string]*document.Node
	indexes      map[string]*index
	facts        map[string]map[string]any
	locatedFacts *document.Node
}

// Open returns the repo in dir, which need not exist. Embedded, which may be nil, holds a folder for
// each cookbook that is used when the repo has none of that name.
func Open(dir string, embedded fs.FS) *Repo {
	if dir == "" {
		dir = "."
	}
	return &Repo{
		dir: dir, files: os.DirFS(dir), embedded: embedded,
		cookbooks:    map[string]*Cookbook{},
		folders:      map[string]listing{},
		roles:        map[string]*role{},
		environments: map[string]*environment{},
		items:        map[string]*document.Node{},
		indexes:      map[string]*index{},
		facts:        map[string]map[string]any{},
	}
}

// Checked makes the repo refuse the files that checker does.
func (r *Repo) Checked(checker *trust.Checker) *Repo {
	r.trust, r.files = checker, checker.FS(r.dir)
	return r
}

// cached loads a value once. Failures are not kept.
func cached[T any](cache map[string]T, key string, load func() (T, error)) (T, error) {
	if v, ok := cache[key]; ok {
		return v, nil
	}
	v, err := load()
	if err == nil {
		cache[key] = v
	}
	return v, err
}

// missingError is fs.ErrNotExist with a message of its own.
type missingError string

func (e missingError) Error() string { return string(e) }
func (missingError) Unwrap() error   { return fs.ErrNotExist }

// Missing returns an error with this message that wraps fs.ErrNotExist.
func Missing(format string, args ...any) error { return missingError(fmt.Sprintf(format, args...)) }

// checkName keeps a name inside its folder.
func checkName(kind, name string) error {
	if name == "" || name[0] == '.' || strings.ContainsAny(name, "/\\\x00") {
		return fmt.Errorf("%q is not a valid %s name; give a plain name, with no slash and no leading dot", name, kind)
	}
	return nil
}

func isDropping(name string) bool {
	return name[0] == '.' || name[0] == '#' || strings.HasSuffix(name, "~")
}

// readFolder lists a folder without editors' droppings. A missing folder is empty.
func readFolder(files fs.FS, folder string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(files, folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return isDropping(e.Name()) }), err
}

// subfolders returns the sorted names of the folders, and links to folders, in folder.
func subfolders(files fs.FS, folder string) ([]string, error) {
	entries, err := readFolder(files, folder)
	if err != nil {
		return nil, unreadable(folder, err)
	}
	var names []string
	for _, entry := range entries {
		isDir := entry.IsDir()
		if entry.Type() == fs.ModeSymlink {
			// A broken link is listed, so that using it fails instead of being skipped.
			info, err := fs.Stat(files, path.Join(folder, entry.Name()))
			isDir = err != nil || info.IsDir()
		}
		if isDir {
			names = append(names, entry.Name())
		}
	}
	return names, nil
}

func unreadable(name string, err error) error {
	if _, refused := errors.AsType[*trust.Error](err); refused {
		return err
	}
	if errors.Is(err, trust.ErrOutside) {
		return diag.Errorf(diag.Pos{File: name}, "%w", trust.ErrOutside)
	}
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return diag.Errorf(diag.Pos{File: name}, "cannot be read: %w; check the path and its permissions", err)
}

// listing maps each name in a folder to the data files that bear it, and to any Ruby file.
type listing struct {
	data map[string][]string
	ruby map[string]string
}

func newListing() listing { return listing{data: map[string][]string{}, ruby: map[string]string{}} }

func (l listing) add(file string) {
	extension := path.Ext(file)
	name := strings.TrimSuffix(path.Base(file), extension)
	switch strings.ToLower(extension) {
	case ".json", ".yaml", ".yml":
		l.data[name] = append(l.data[name], file)
	case ".rb":
		l.ruby[name] = file
	}
}

func (l listing) addFolder(files fs.FS, folder string, nested bool) error {
	entries, err := readFolder(files, folder)
	if err != nil {
		return unreadable(folder, err)
	}
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		if !entry.IsDir() {
			l.add(name)
		} else if nested {
			if err := l.addFolder(files, name, nested); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Repo) list(folder string) (listing, error) {
	return cached(r.folders, folder, func() (listing, error) {
		l := newListing()
		if folder == factsFolder {
			// A repo may have a file of that name for its own purposes.
			if info, err := fs.Stat(r.files, folder); err == nil && !info.IsDir() {
				return l, nil
			}
		}
		// Chef finds roles in subfolders too.
		return l, l.addFolder(r.files, folder, folder == rolesFolder)
	})
}

func (r *Repo) names(folder string) ([]string, error) {
	l, err := r.list(folder)
	return value.Keys(l.data), err
}

// find reads the data file for name in folder. If there is none, the error is a missingError.
func (r *Repo) find(kind, folder, name string) (*file, error) {
	if err := checkName(kind, name); err != nil {
		return nil, err
	}
	l, err := r.list(folder)
	if err != nil {
		return nil, err
	}
	switch paths := l.data[name]; {
	case len(paths) == 1:
		return readFile(r.files.Open, paths[0], paths[0])
	case len(paths) > 1:
		return nil, twoFiles(paths[0], paths[1])
	case l.ruby[name] != "":
		return nil, diag.Errorf(diag.Pos{File: l.ruby[name]}, "Ruby files are not read; write the %s as %s/%s.json or .yaml; %s", kind, folder, name, hint.Import)
	}
	advice := diag.SuggestOrList(name, value.Keys(l.data))
	if advice == "" {
		advice = fmt.Sprintf("; create %s/%s.json or .yaml", folder, name)
	}
	return nil, Missing("there is no %s %q in %s%s", kind, name, path.Join(r.dir, folder), advice)
}

func isMissing(err error) bool {
	_, ok := errors.AsType[missingError](err)
	return ok
}

func twoFiles(first, second string) error {
	return diag.Errorf(diag.Pos{File: second}, "%s has the same name; keep one of the two", first)
}

func readText(open func(string) (fs.File, error), name, shown string) ([]byte, error) {
	source, err := open(name)
	if err != nil {
		return nil, unreadable(shown, err)
	}
	defer source.Close()
	data, err := io.ReadAll(io.LimitReader(source, value.MaxText+1))
	if err != nil {
		return nil, unreadable(shown, err)
	}
	return document.Text(shown, data)
}

// readFile parses a file that must hold a map. Positions use the name shown.
func readFile(open func(string) (fs.File, error), name, shown string) (f *file, err error) {
	f = &file{}
	if f.text, err = readText(open, name, shown); err != nil {
		return nil, err
	}
	if f.root, err = document.Parse(shown, f.text); err != nil {
		return nil, err
	}
	if f.root.Fields == nil {
		return nil, diag.Errorf(f.root.At, `the file must hold a map, not %s; write "key": value pairs`, value.Kind(f.root.Plain()))
	}
	return f, nil
}
