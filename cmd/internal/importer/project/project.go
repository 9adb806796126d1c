// Package project holds one import's files: those of the source, which it only reads, and those of the result.
package project

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
	"agentd/cmd/internal/importer/tengo"
	"agentd/cmd/internal/importer/translate"
)

// Kind says what a file of the source is for.
type Kind string

// The kinds. Other is Ruby that is no part of a run.
const (
	Role        Kind = "role"
	Environment Kind = "environment"
	Metadata    Kind = "metadata"
	Attributes  Kind = "attributes"
	Recipe      Kind = "recipe"
	Resource    Kind = "resource"
	Library     Kind = "library"
	Template    Kind = "template"
	DataBag     Kind = "data_bag"
	Other       Kind = "other"
)

// Status says how much of a file was translated.
type Status string

// The statuses.
const (
	Translated Status = "translated"
	Partial    Status = "partial"
	Skipped    Status = "skipped"
)

// Result says what became of one file of the source.
type Result struct {
	File     string               `json:"file"`
	Kind     Kind                 `json:"kind"`
	Status   Status               `json:"status"`
	Unported []translate.Unported `json:"unported"`
	Notes    []Note               `json:"notes,omitempty"`
}

// Project is one import. Paths have slashes, and start at the source's folder or at the result's.
type Project struct {
	// Source is the absolute path of the source's folder.
	Source string
	// Files lists the source's files and links in order, without those of version control.
	Files []string

	// Spellings covers the Ruby files that have been parsed.
	Spellings translate.Spellings

	results []Result
	notes   map[string][]Note
	outputs map[string]output
	clashes []error
	// folders lists the source's, and keptFolders those that the result has even if they are empty.
	folders, keptFolders []string
}

// output is a file of the result: the text, or else a copy of the source's file from, whose mode it has in either case.
type output struct{ from, text string }

// Open lists the files of a source.
func Open(source string) (*Project, error) {
	folder, err := filepath.Abs(source)
	if info, missing := os.Stat(folder); err != nil || missing != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder; give the folder of the repo", source)
	}
	p := &Project{Source: folder, Spellings: translate.Spellings{}, results: []Result{}, outputs: map[string]output{}}
	return p, fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", ".hg", ".svn"}, entry.Name()):
			return fs.SkipDir
		case entry.IsDir():
			p.folders = append(p.folders, name)
		case entry.Type().IsRegular() || entry.Type() == fs.ModeSymlink:
			p.Files = append(p.Files, name)
		}
		return nil
	})
}

// Read gives a file of the source, of which it reads little more than syntax.MaxSize.
func (p *Project) Read(name string) ([]byte, error) {
	// A link may lead to a pipe, which would never open.
	if info, err := os.Stat(filepath.Join(p.Source, name)); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s does not lead to a regular file", name)
	}
	file, err := os.Open(filepath.Join(p.Source, name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, syntax.MaxSize+1))
}

// IsPlain reports whether a file of the source is no link, and is readable by all and executable by none.
func (p *Project) IsPlain(name string) bool {
	info, err := os.Lstat(filepath.Join(p.Source, name))
	return err == nil && info.Mode()&^0o020 == 0o644
}

// Parse parses Ruby files of the source, all in one process.
func (p *Project) Parse(ctx context.Context, names []string) (map[string]*syntax.File, error) {
	sources, unreadable := make([][]byte, len(names)), make([]error, len(names))
	for i, name := range names {
		sources[i], unreadable[i] = p.Read(name)
	}
	files, err := syntax.Parse(ctx, sources)
	byName := map[string]*syntax.File{}
	for i, file := range files {
		if byName[names[i]] = file; unreadable[i] != nil {
			file.Error = &syntax.Error{Line: 1, Message: fmt.Sprintf("the file cannot be read: %v; mend that, and import again", unreadable[i])}
		}
		if folders := "/" + names[i]; !strings.Contains(folders, "/spec/") && !strings.Contains(folders, "/test/") {
			p.Spellings.Learn(file, strings.HasPrefix(folders, "/roles/") || strings.HasPrefix(folders, "/environments/"))
		}
	}
	return byName, err
}

// Report records what became of a file of the source.
func (p *Project) Report(name string, kind Kind, unported []translate.Unported) {
	result := Result{File: name, Kind: kind, Status: Translated, Unported: append([]translate.Unported{}, unported...)}
	if kind == Other {
		result.Status = Skipped
	} else if len(unported) > 0 {
		result.Status = Partial
	}
	p.results = append(p.results, result)
}

// Results are in the order of the files' names.
func (p *Project) Results() []Result {
	p.attachNotes()
	slices.SortStableFunc(p.results, func(a, b Result) int { return strings.Compare(a.File, b.File) })
	return p.results
}

// Script translates a parsed file into a script of the result. One that did not parse becomes a script that fails.
func (p *Project) Script(to string, file *syntax.File, options translate.Options) (unported []translate.Unported) {
	var body []target.Stmt
	if file.Error != nil {
		body, unported = translate.Failed(translate.Unported{Line: file.Error.Line, Reason: file.Error.Message})
	} else {
		options.Spellings = p.Spellings
		body, unported = translate.File(file, options)
	}
	p.Write(to, tengo.Print(body))
	return unported
}

// Write adds a file to the result.
func (p *Project) Write(to, text string) { p.add(to, output{text: text}) }

// Copy adds a file or link of the source to the result, as it is.
func (p *Project) Copy(from, to string) { p.add(to, output{from: from}) }

// Rewrite adds a file of the source to the result with a new text. It keeps its mode, since it may hold secrets.
func (p *Project) Rewrite(name, text string) { p.add(name, output{from: name, text: text}) }

// KeepFolders adds a folder of the source, and those below it, to the result. It reports whether there is such a folder.
func (p *Project) KeepFolders(top string) bool {
	for _, name := range p.folders {
		if strings.HasPrefix(name+"/", top+"/") {
			p.keptFolders = append(p.keptFolders, name)
		}
	}
	return slices.Contains(p.folders, top)
}

func (p *Project) add(to string, o output) {
	if before, taken := p.outputs[to]; taken && before != o {
		p.clashes = append(p.clashes, fmt.Errorf("two files of the source would both become %s; rename one", to))
	}
	p.outputs[to] = o
}
