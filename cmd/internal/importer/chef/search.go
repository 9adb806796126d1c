package chef

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"agentd/cmd/internal/importer/project"
	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
	"agentd/cmd/internal/importer/translate"
)

const (
	unseen       = "a search here does not see what attribute files and recipes set"
	unseenAdvice = "; set it in a role or in the node's file"
)

var searchTerm = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([\w.-]+):((?:\\.|[^\s()])*)`) })

func (f *file) search(t *translate.Translator, call *syntax.Call) translate.Value {
	if len(call.Args) > 2 {
		t.Refuse(call, "search has options; leave them out, or give search its list of attributes")
	}
	translated := target.Builtin("search", t.Read(call.Args[0]).Expr, target.Text("*:*"))
	if len(call.Args) == 2 {
		query := t.Read(call.Args[1])
		if !query.Type.May(translate.String) {
			t.Refuse(call, "search has options; leave them out, or give search its list of attributes")
		}
		translated.Args[1] = query.Expr
	}
	if searchesNodes(call) {
		target.WalkExpr(translated.Args[1], func(part target.Expr) {
			text, _ := target.TextOf(part)
			for _, term := range searchTerm().FindAllStringSubmatch(text, -1) {
				f.checkTerm(t, call, term[1], strings.ReplaceAll(term[2], `\`, ""))
			}
		})
		f.Note(f.name, call.Line, "search reads nodes/ and facts/, so each node needs a file there; "+unseen+", or the recipes that they include")
	}
	return translate.Value{Expr: translated, Type: translate.Of(translate.List)}
}

// checkTerm refuses a term that can match only what a run adds to a node.
func (f *file) checkTerm(t *translate.Translator, n syntax.Node, field, wanted string) {
	s := f.surveyed()
	if name := qualified(wanted, ""); field == "recipes" && s.included[name] && !s.listed[name] {
		t.Refuse(n, "a search here does not find a recipe that is only included; search for a role, or add the recipe to a run list")
	}
	var scripts, data bool
	for _, all := range s.settings {
		for _, made := range all {
			joined := strings.Join(made.path, "_") + "_"
			if strings.HasPrefix(joined, field+"_"+wanted+"_") || joined == field+"_" && made.kind != translate.Map {
				scripts, data = scripts || made.script != nil, data || made.script == nil
			}
		}
	}
	if scripts && !data {
		t.Refuse(n, unseen+unseenAdvice)
	}
}

func (f *file) checkPeerRead(t *translate.Translator, n syntax.Node, names []string, isFact bool) {
	if scripts, data := f.surveyed().setters(names); scripts && !data && !isFact {
		t.Refuse(n, unseen+unseenAdvice)
	}
}

func searchesNodes(n syntax.Node) bool {
	call := syntax.Bare(n)
	if call == nil || call.Name != "search" || len(call.Args) == 0 {
		return false
	}
	index, _ := syntax.Literal(call.Args[0])
	return index == "node"
}

// peers follows the results of a file's searches for nodes, by the names of its variables.
type peers struct {
	lists map[string]bool
	// nodes holds, for each name, the spans in which it is a result.
	nodes map[string][]syntax.Span
}

func (p peers) isList(n syntax.Node) bool {
	switch n := n.(type) {
	case *syntax.Variable:
		return p.lists[n.Name]
	case *syntax.Call:
		return searchesNodes(n) || slices.Contains(strings.Fields("sort sort_by select find_all filter reject uniq compact reverse to_a take + |"), n.Name) && p.isList(n.Receiver)
	}
	return false
}

func (p peers) isNode(n syntax.Node) bool {
	switch n := n.(type) {
	case *syntax.Variable:
		return n.Name == givenNode || slices.ContainsFunc(p.nodes[n.Name], func(s syntax.Span) bool { return s.Start <= n.Start && n.Start <= s.End })
	case *syntax.Call:
		return slices.Contains(strings.Fields("first last find detect min_by max_by []"), n.Name) && p.isList(n.Receiver)
	}
	return false
}

func (f *file) peersIn(ruby *syntax.File) peers {
	p, known := f.peers[ruby]
	if known {
		return p
	}
	p = peers{map[string]bool{}, map[string][]syntax.Span{}}
	f.peers[ruby] = p
	syntax.Walk(&syntax.Sequence{Body: ruby.Body}, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Assign:
			if v, ok := n.Target.(*syntax.Variable); ok && p.isList(n.Value) {
				p.lists[v.Name] = true
			} else if ok && p.isNode(n.Value) {
				p.nodes[v.Name] = append(p.nodes[v.Name], syntax.Span{Start: n.Start, End: len(ruby.Text)})
			}
		case *syntax.Call:
			switch {
			case !p.isList(n.Receiver):
			case n.Pass != nil:
				// The translator writes &:name as a block with this parameter.
				p.nodes["item"] = append(p.nodes["item"], n.Pass.At())
			case n.Block != nil && n.Name != "reduce" && n.Name != "inject":
				for i, param := range n.Block.Params {
					if i == 0 || n.Name == "sort" {
						p.nodes[param.Name] = append(p.nodes[param.Name], n.Block.Span)
					}
				}
			}
		}
		return true
	})
	return p
}

// readResult translates a read of a node that a search found. A template may have been given one in any variable.
func (f *file) readResult(t *translate.Translator, call *syntax.Call) (translate.Value, bool) {
	p := f.peersIn(t.File)
	if root, keys := indexes(call); keys != nil && p.isNode(root) {
		return f.readAttribute(t, call, root, keys, false)
	}
	_, isVariable := call.Receiver.(*syntax.Variable)
	if !p.isNode(call.Receiver) && (f.kind != project.Template || !isVariable || call.Name != "name") || call.Safe {
		return translate.Value{}, false
	}
	switch name, count := call.Name, len(call.Args); {
	case (name == "name" || name == "chef_environment") && count == 0:
		return translate.Value{Expr: target.Ruby("fetch", t.Read(call.Receiver).Expr, target.Text(name)), Type: translate.Of(translate.String)}, true
	case name == "role?" && count == 1:
		return translate.Boolean(target.Builtin("contains", target.Field(t.Read(call.Receiver).Expr, "roles"), t.Read(call.Args[0]).Expr)), true
	case (name == "dig" || name == "read") && count > 0:
		return f.readAttribute(t, call, call.Receiver, call.Args, true)
	}
	return translate.Value{}, false
}
