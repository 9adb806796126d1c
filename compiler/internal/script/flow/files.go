package flow

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/d5/tengo/v2/parser"

	"agentd/converger/resource"
)

// creation is a resource that makes a file.
type creation struct {
	moment
	typeName string
}

// fileRead is a place in the code that reads a file.
type fileRead struct {
	pos  parser.Pos
	file string
	path text
}

func clean(name text) text { return text(path.Clean(string(name))) }

func (w *walker) noteCreation(typeName string, name abstract, properties *object, declared moment) {
	t, _ := w.world.Type(typeName, w.tree.File)
	if t == nil {
		return
	}
	actions := []abstract{text(t.Actions[0].Name)}
	if given := properties.get("action"); given != nil {
		actions = items(given)
	}
	var made abstract
	switch last := w.spell(append([]abstract{nil}, actions...)[len(actions)]); last {
	case "run":
		made = properties.get("creates")
	case "create", "create_if_missing", "touch", "sync", "checkout":
		if i := slices.IndexFunc(t.Properties(), func(p *resource.Property) bool { return p.IsPath }); i >= 0 {
			p := t.Properties()[i]
			if made = properties.get(p.Name); made == nil && p.IsName {
				made = name
			}
		}
		if last == "create" && setsOnlyAccess(typeName, properties) {
			return
		}
	}
	if file, ok := made.(text); ok {
		w.made[clean(file)] = append(w.made[clean(file)], creation{declared, typeName})
	}
}

// setsOnlyAccess reports whether a file resource sets only the mode or owner, which suggests that the file exists already.
func setsOnlyAccess(typeName string, properties *object) bool {
	given := func(key string) bool { return properties.get(key) != nil }
	return typeName == "file" && !given("content") && slices.ContainsFunc([]string{"mode", "owner", "group"}, given)
}

// findEarlyFileReads finds compile-time reads of a file that an earlier resource creates.
func (w *walker) findEarlyFileReads(function string, args []abstract, p parser.Pos) {
	if w.phase != compiling {
		return
	}
	for _, file := range w.filesRead(function, args) {
		// Only the first visit counts: in a loop's second turn, a test above the resource would seem to follow it.
		here := fileRead{p, w.tree.File.Name, clean(file)}
		if w.seenReads[here] {
			continue
		}
		w.seenReads[here] = true
		read, makers := w.now(p), w.made[here.path]
		if i := slices.IndexFunc(makers, func(c creation) bool { return c.leadsTo(read) }); i >= 0 {
			what := "this file"
			if file.known() {
				what = fmt.Sprintf("%q", file)
			}
			w.Confusions = append(w.Confusions, Confusion{
				Rule: EarlyFile, At: read.at(), Other: makers[i].at(), Fix: lateFix(w.property),
				Message: fmt.Sprintf("%s looks at %s at compile time, before the %s resource on %s creates it at converge",
					function, what, makers[i].typeName, read.where(makers[i].moment)),
			})
		}
	}
}

func (w *walker) filesRead(function string, args []abstract) (files []text) {
	switch function {
	case "read_file", "exists", "glob":
		return []text{w.spell(args[0])}
	case "lookup", "query":
		return w.filesOfLookup(w.spell(args[0]), args[1:])
	case "shell":
		return filesOfCommand(w.words(args[0]))
	}
	return nil
}

func (w *walker) filesOfLookup(name text, terms []abstract) (files []text) {
	for _, term := range terms {
		options, isOptions := term.(*object)
		switch {
		case isOptions && (name == "ini" || name == "csvfile") && options.get("file") != nil:
			term = options.get("file")
		case isOptions:
			continue
		case name == "pipe" || name == "lines":
			files = append(files, filesOfCommand(w.words(term))...)
			continue
		case name != "file" && name != "template" && name != "fileglob":
			continue
		}
		// A relative name is looked for in the cookbook.
		if file := w.spell(term); !file.known() || path.IsAbs(string(file)) {
			files = append(files, file)
		}
	}
	return files
}

func (w *walker) words(command abstract) (words []text) {
	for _, item := range items(command) {
		for word := range strings.FieldsSeq(string(w.spell(item))) {
			words = append(words, text(word))
		}
	}
	return words
}

// filesOfCommand returns the files that a command is sure to read: the program, if it is given by its
// path, or the arguments of a few programs that only read.
func filesOfCommand(words []text) []text {
	if len(words) == 0 {
		return nil
	}
	switch path.Base(string(words[0])) {
	case "cat", "head", "tail", "wc", "stat", "test", "md5sum", "sha1sum", "sha256sum":
		if end := slices.IndexFunc(words, func(word text) bool { return strings.ContainsAny(string(word), "|;&>") }); end > 0 {
			return words[1:end]
		}
		return words[1:]
	}
	if strings.Contains(string(words[0]), "/") {
		return words[:1]
	}
	return nil
}
