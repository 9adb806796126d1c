package chef

import (
	"slices"

	"agentd/cmd/internal/importer/syntax"
)

// ownFields is the Word that stands for the map of an object's or action's instance variables.
const ownFields = "@"

func isField(v *syntax.Variable) bool { return len(v.Name) > 1 && v.Name[0] == '@' && v.Name[1] != '@' }

func setsField(n syntax.Node) bool {
	assignment, ok := n.(*syntax.Assign)
	if !ok {
		return false
	}
	root, _ := indexes(assignment.Target)
	return isWord(root, ownFields)
}

// respell gives one spelling to what a resource or library may say in several. It changes the tree in place.
func (f *file) respell() {
	syntax.Walk(&syntax.Sequence{Body: f.ruby.Body}, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Assign:
			if v, ok := n.Target.(*syntax.Variable); ok && isField(v) {
				key := &syntax.String{Span: v.Span, Quote: syntax.Plain, Parts: []syntax.Node{&syntax.Text{Span: v.Span, Value: v.Name}}}
				n.Target = &syntax.Call{Span: v.Span, Receiver: &syntax.Word{Span: v.Span, Name: ownFields}, Name: "[]", Args: []syntax.Node{key}}
			}
		case *syntax.String:
			for i, part := range n.Parts {
				if isCallOf(part, "new_resource") {
					n.Parts[i] = &syntax.Call{Span: part.At(), Receiver: part, Name: "to_s"}
				}
			}
		case *syntax.Call:
			respellCall(n)
		}
		return true
	})
}

func respellCall(call *syntax.Call) {
	inner := syntax.Bare(call.Receiver)
	switch {
	case inner == nil || len(call.Args) != 1 || call.Block != nil:
	case inner.Name == "variables" && len(inner.Args) == 1 && call.Name == "merge!":
		if hash, ok := inner.Args[0].(*syntax.Hash); ok {
			hash.Bare = false
			*call = syntax.Call{Span: call.Span, Name: "variables", Args: []syntax.Node{&syntax.Call{Span: call.Span, Receiver: hash, Name: "merge", Args: call.Args}}}
		}
	case inner.Name == "declare_resource" && inner.Block == nil && (call.Name == "action" || call.Name == "delayed_action"):
		set := &syntax.Call{Span: call.Span, Name: call.Name, Args: call.Args}
		*call = syntax.Call{Span: call.Span, Name: inner.Name, Args: inner.Args, Block: &syntax.Block{Span: call.Span, Body: []syntax.Node{set}}}
	}
	if name, ok := firstLiteral(call); ok && call.Receiver == nil && call.Name == "declare_resource" && len(call.Args) == 2 {
		if call.Name, call.Args = name, call.Args[1:]; call.Block == nil {
			call.Block = &syntax.Block{Span: call.Span}
		}
	}
}

// actAtOnce turns the delayed_action of an action's last resource into its action, if nothing else is delayed.
func actAtOnce(action *syntax.Block) {
	delayed := 0
	eachCall(action.Body, func(call *syntax.Call) {
		if call.Name == "notifies" || call.Name == "subscribes" || call.Name == "delayed_action" {
			delayed++
		}
	})
	if delayed != 1 {
		return
	}
	last := syntax.Bare(action.Body[len(action.Body)-1])
	if last == nil || last.Block == nil || setting(last.Block, "delayed_action") == nil || setting(last.Block, "action") == nil {
		return
	}
	if declared, _ := firstLiteral(setting(last.Block, "action")); declared == "nothing" {
		if properties, parts := splitParts(last.Block); parts == nil {
			last.Block.Body = properties
		}
	}
}

// fillName gives a declaration with an empty name, which only Chef allows, the name "default" if nothing can read it.
func (c *customType) fillName(declared *syntax.Call) {
	if name, literal := firstLiteral(declared); !literal || name != "" {
		return
	}
	reads := false
	for _, p := range c.properties {
		reads = reads || p.isName()
	}
	for _, f := range c.file.files {
		if f == c.file || f.ruby != nil && f.cookbook == c.file.cookbook && (f.isPartial() || f.folder() == "libraries" || f.folder() == "providers") {
			eachCall(f.ruby.Body, func(call *syntax.Call) {
				reads = reads || slices.Contains([]string{"name", "to_s", "to_h", "to_hash"}, call.Name) && (call.Receiver == nil || isCallOf(call.Receiver, "new_resource"))
			})
		}
	}
	if at := declared.Args[0].At(); !reads {
		declared.Args[0] = &syntax.String{Span: at, Quote: syntax.Plain, Parts: []syntax.Node{&syntax.Text{Span: at, Value: "default"}}}
	}
}

// nameCookbooks writes out Chef's default for the cookbook of a template or file, which is that of the declaring recipe.
func (u *unit) nameCookbooks() {
	eachCall(u.ruby.Body, func(call *syntax.Call) {
		if !slices.Contains([]string{"template", "cookbook_file", "remote_directory"}, call.Name) || call.Receiver != nil || call.Block == nil {
			return
		}
		at := syntax.Span{Line: call.Line, EndLine: call.Line, Start: call.End, End: call.End}
		fallback := &syntax.Call{Span: at, Name: "cookbook_name"}
		given, action := setting(call.Block, "cookbook"), ""
		if set := setting(call.Block, "action"); set != nil {
			action, _ = firstLiteral(set)
		}
		if given == nil && action != "delete" {
			call.Block.Body = slices.Insert(call.Block.Body, 0, syntax.Node(&syntax.Call{Span: at, Name: "cookbook", Args: []syntax.Node{fallback}}))
		} else if given != nil {
			read, ok := given.Args[0].(*syntax.Call)
			if ok && isCallOf(read.Receiver, "new_resource") && u.typ.properties[read.Name] != nil && u.typ.properties[read.Name].options["default"] == nil {
				given.Args[0] = &syntax.Logic{Span: read.Span, Operator: "||", Left: read, Right: fallback}
			}
		}
	})
}
