package chef

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"agentd/cmd/internal/importer/syntax"
)

var platformFolder = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(host-.+|(debian|ubuntu|raspbian|linuxmint|redhat|centos|rocky|almalinux|oracle|scientific|fedora|amazon|` +
		`suse|opensuse|opensuseleap|arch|gentoo|alpine)(-\d[\d.]*)?)$`)
})

// variants maps each name in a cookbook's files/ or templates/ to the folders for a host or platform that have it.
func (r *repo) variants(cookbook, folder string) map[string][]string {
	found := map[string][]string{}
	for _, name := range r.sources[path.Join(cookbook, folder)] {
		if first, rest, nested := strings.Cut(name, "/"); nested && platformFolder().MatchString(first) {
			found[rest] = append(found[rest], first)
		}
	}
	return found
}

// platformSources spells out Chef's search through the folders for a host and a platform, as a list of sources.
func (f *file) platformSources(declared *syntax.Call) {
	folder := map[string]string{"template": "templates", "cookbook_file": "files", "remote_directory": "files"}[declared.Name]
	cookbook := f.cookbook
	for _, set := range setters(declared, "cookbook") {
		if name, literal := syntax.Literal(set.Args[0]); literal {
			cookbook = name
		}
	}
	variants := f.variants(cookbook, folder)
	if len(variants) == 0 {
		return
	}
	given := setters(declared, "source")
	for _, set := range given {
		set.Args[0] = sourceList(declared.Name, set.Args[0], variants)
	}
	if given != nil {
		return
	}
	at, name := endOf(declared), declared.Args[0]
	if s, ok := name.(*syntax.String); ok && len(s.Parts) > 0 {
		if end, ok := s.Parts[len(s.Parts)-1].(*syntax.Text); ok && (len(s.Parts) == 1 || strings.Contains(end.Value, "/")) {
			name = quote(at, path.Base(end.Value)+map[string]string{"template": ".erb"}[declared.Name])
		} else {
			name = &syntax.Word{Span: at}
		}
	}
	if list := sourceList(declared.Name, name, variants); list != name {
		if declared.Block == nil {
			declared.Block = &syntax.Block{Span: at}
		}
		declared.Block.Body = append(declared.Block.Body, bare(at, "source", list))
	}
}

func sourceList(typeName string, source syntax.Node, variants map[string][]string) syntax.Node {
	at := source.At()
	if _, isList := source.(*syntax.Array); isList {
		return source // Chef takes these names as they are.
	}
	name, literal := syntax.Literal(source)
	for other := range variants {
		if !literal || typeName == "remote_directory" && strings.HasPrefix(other, name+"/") {
			return &syntax.Unsupported{Span: at, What: "a folder or a computed name as the source, in a cookbook with folders for platforms,"}
		}
	}
	if variants[name] == nil {
		return source
	}
	fact := func(key string) syntax.Node {
		return &syntax.Call{Span: at, Receiver: bare(at, "node"), Name: "[]", Args: []syntax.Node{quote(at, key)}}
	}
	list := &syntax.Array{Span: at}
	add := func(pattern string, parts ...any) {
		if slices.ContainsFunc(variants[name], regexp.MustCompile(pattern).MatchString) {
			list.Items = append(list.Items, quote(at, append(parts, "/"+name)...))
		}
	}
	add(`^host-`, "host-", fact("fqdn"))
	add(`^\w+-\d+\.[\d.]+$`, fact("platform"), "-", fact("platform_version"))
	add(`^\w+-\d+$`, fact("platform"), "-", &syntax.Call{Span: at, Receiver: fact("platform_version"), Name: "to_i"})
	add(`^\w+$`, fact("platform"))
	list.Items = append(list.Items, source)
	return list
}
