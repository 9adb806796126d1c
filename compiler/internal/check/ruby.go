package check

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"agentd/compiler/internal/cookbook"
	"agentd/compiler/internal/hint"
	"agentd/compiler/internal/script/flow"
	"agentd/converger/diag"
	"agentd/converger/value"
)

// This file has the rules for a repo that comes from Chef or itamae.

const rubyExtension = ".rb"

func (s *scan) reportSlip(slip flow.Slip) {
	s.report(ruleInterpolation, slip.At, fmt.Errorf("%s stays as it is in a plain string; to fill it in, write f(…) around the string", slip.Hole))
}

func (s *scan) reportUnported(call callSite) {
	texts := [2]string{"…", "…"}
	for i, arg := range call.Args[:min(len(texts), len(call.Args))] {
		if text, literal := arg.Value.(string); literal {
			texts[i] = text
		}
	}
	s.report(ruleUnported, call.At, &value.UnportedError{Reason: texts[0], Text: texts[1]})
}

// checkRubyFiles reports the originals that have no rewrite beside them. It comes last, and passes over
// a file that another rule has found.
func (k *checker) checkRubyFiles() {
	found := map[string]bool{}
	for _, f := range k.findings {
		found[f.File] = true
	}
	look := func(files fs.FS, display, root, extension string, rewrites ...string) {
		for _, name := range originals(files, root, extension, rewrites) {
			if name = path.Join(display, name); !found[name] {
				k.reportRuby(name)
			}
		}
	}
	data := []string{".json", ".yaml", ".yml"}
	for _, folder := range []string{"roles", "environments"} {
		look(os.DirFS(k.Folder), "", folder, rubyExtension, data...)
	}
	names, _ := k.Repo.CookbookNames() // Run has reported any error.
	for _, name := range names {
		// A cookbook with Ruby metadata may not load, so its folder is read directly.
		display := path.Join("cookbooks", name)
		files := os.DirFS(path.Join(k.Folder, display))
		look(files, display, "metadata.rb", rubyExtension, data...)
		look(files, display, "templates", erbExtension, templateExtension)
		for _, folder := range []string{"attributes", "recipes", "resources", "libraries", "providers", "definitions"} {
			look(files, display, folder, rubyExtension, cookbook.ScriptExtension)
		}
	}
}

// originals lists the files at or below root that have an extension, and no namesake with one of rewrites.
func originals(files fs.FS, root, extension string, rewrites []string) (names []string) {
	// The root need not exist, and what cannot be read is for the other rules.
	_ = fs.WalkDir(files, root, func(name string, entry fs.DirEntry, err error) error {
		stem, matches := strings.CutSuffix(name, extension)
		isRewritten := func(rewrite string) bool {
			_, err := fs.Stat(files, stem+rewrite)
			return err == nil
		}
		if err == nil && matches && !entry.IsDir() && entry.Name()[0] != '.' && !slices.ContainsFunc(rewrites, isRewritten) &&
			(extension != erbExtension || hasERBTag(files, name)) {
			names = append(names, name)
		}
		return nil
	})
	return names
}

// hasERBTag is false for a template that works as it is, whatever its name.
func hasERBTag(files fs.FS, name string) bool {
	text, _ := cookbook.ReadLimited(files, name)
	return bytes.Contains(text, []byte("<%")) && !bytes.Contains(text, []byte("{% raw"))
}

func (k *checker) reportRuby(name string) {
	what := "Ruby files are not read"
	if path.Ext(name) == erbExtension {
		what = "ERB templates are not rendered"
	}
	if !k.silenced(ruleRuby, diag.Pos{File: name, Line: 1}) {
		// The line is not quoted, since it is the whole file that is meant.
		k.findings = append(k.findings, Finding{
			Rule: ruleRuby, Place: Place{File: name}, Message: fmt.Sprintf("%s; %s, or rewrite or remove this file", what, hint.Import),
		})
	}
}
