package chef

import (
	"fmt"
	"regexp"
	"sync"

	"agentd/cmd/internal/importer/catalog"
	"agentd/cmd/internal/importer/erb"
	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
	"agentd/cmd/internal/importer/translate"
)

// convert translates the call that sets a property. The name is "" for one that is dropped.
// adds means that each call adds to a list.
func (d *declaration) convert(t *translate.Translator, call *syntax.Call) (name string, value target.Expr, adds bool) {
	var seen catalog.Value
	if len(call.Args) == 1 {
		seen = visible(t, call.Args[0])
	}
	property := d.typ.Property(call.Name, seen)
	if d.seen.Properties[call.Name] = seen; property.Unported != "" {
		t.Refuse(call, "%s", property.Unported)
	}
	if d.tool.Convert != nil && property.Dropped == "" {
		if converted, ok := d.tool.Convert(call, property); ok {
			return property.Name, converted, false
		}
	}
	switch how := property.Conversion; {
	case property.Dropped != "":
		return "", nil, false
	case how == catalog.Notification:
		return property.Name, d.notification(t, call), true
	case call.Block != nil && len(call.Args) == 0 && (how == catalog.Guard || how == catalog.Verifier):
		function, _ := t.Function(call.Block, translate.Closure{Result: translate.Truth})
		return property.Name, function, true
	case call.Block != nil && len(call.Args) == 0 && how == catalog.Block:
		function, _ := t.Function(call.Block, translate.Closure{Discard: true})
		return property.Name, function, false
	case how == catalog.Arguments && len(call.Args) > 1:
		return property.Name, t.List(call, call.Args).Expr, false
	case len(call.Args) != 1 || call.Block != nil || call.Pass != nil:
		t.Refuse(call, "%s has no translation with these arguments; give it one value", call.Name)
	case d.typ.Symbols[property.Name] != nil:
		return property.Name, t.BesideSymbols(call.Args[0], d.typ.Symbols[property.Name]), false
	case how == catalog.Actions:
		return property.Name, d.actions(t, call.Args[0]), false
	case how == catalog.Guard || how == catalog.Verifier:
		command := t.Copied(call.Args[0])
		if d.seen.CommandGuard = d.seen.CommandGuard || how == catalog.Guard; !command.Type.Is(translate.String) {
			t.Refuse(call, "%s is given something that may not be a command; give it a string or a block", call.Name)
		}
		return property.Name, command.Expr, true
	}
	return property.Name, propertyValue(t, call.Args[0], property.Conversion), false
}

func propertyValue(t *translate.Translator, n syntax.Node, how catalog.Conversion) target.Expr {
	convert := func(v translate.Value) target.Expr {
		switch how {
		case catalog.Mode:
			return mode(v)
		case catalog.TemplateName:
			return erb.Source(v.Expr)
		}
		return v.Expr
	}
	if lazy := syntax.Bare(n); lazy != nil && lazy.Name == "lazy" && lazy.Block != nil && len(lazy.Block.Params) == 0 {
		function, _ := t.Function(lazy.Block, translate.Closure{Result: convert})
		return function
	}
	return convert(t.Copied(n))
}

// mode spells an integer in octal.
func mode(v translate.Value) target.Expr {
	if literal, ok := v.Expr.(*target.Literal); ok && v.Type.Is(translate.Int) {
		return target.Text(fmt.Sprintf("%04o", literal.Value))
	}
	octal := target.Ruby("format", target.Text("%04o"), v.Expr)
	switch {
	case v.Type.Is(translate.Int):
		return octal
	case v.Type.May(translate.Int):
		return &target.Choice{Condition: target.Builtin("is_int", v.Expr), Then: octal, Else: v.Expr}
	}
	return v.Expr
}

func action(t *translate.Translator, typ *catalog.Type, n syntax.Node) target.Expr {
	name, literal := syntax.Literal(n)
	if typ == nil || !literal && !typ.RenamesActions() {
		return t.Read(n).Expr
	}
	if !literal {
		t.Refuse(n, "the action is computed, and this type's actions have other names here; write each out")
	}
	ours := typ.Action(name)
	if ours.Unported != "" {
		t.Refuse(n, "%s", ours.Unported)
	}
	return target.Text(ours.Name)
}

func (d *declaration) actions(t *translate.Translator, n syntax.Node) target.Expr {
	if list, ok := n.(*syntax.Array); ok {
		var all []target.Expr
		for _, item := range list.Items {
			all = append(all, d.actions(t, item))
		}
		return target.ListOf(all...)
	}
	if name, ok := syntax.Literal(n); ok {
		d.seen.Actions = append(d.seen.Actions, name)
	}
	return action(t, d.typ, n)
}

var typeOfTarget = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\w+)\[`) })

// notifiesService reports whether a notification has a computed target and an action of services, whose names are the same here.
// A target that does not exist is an error in both tools, but only for notifies.
func (d *declaration) notifiesService(t *translate.Translator, call *syntax.Call) bool {
	if d.tool.Dialect != catalog.Chef || call.Name != "notifies" || len(call.Args) < 2 || len(call.Args) > 3 {
		return false
	}
	name, _ := syntax.Literal(call.Args[0])
	return (name == "restart" || name == "reload") && t.Read(call.Args[1]).Type.May(translate.String)
}

// notification gives "ACTION type[name] TIMING".
func (d *declaration) notification(t *translate.Translator, call *syntax.Call) target.Expr {
	var found []string
	if len(call.Args) == 2 || len(call.Args) == 3 {
		found = typeOfTarget().FindStringSubmatch(visible(t, call.Args[1]).Text)
	}
	if found == nil && d.notifiesService(t, call) {
		found = []string{"", ""}
	} else if found == nil {
		t.Refuse(call, `the other resource of a notification is computed; write it as "type[name]"`)
	}
	typ, builtin := catalog.Resource(d.tool.Dialect, found[1])
	other := t.Read(call.Args[1]).Expr
	if builtin && typ.Name != "" {
		start := &other
		if format, ok := other.(*target.Format); ok {
			start = &format.Parts[0]
		}
		text, _ := target.TextOf(*start)
		*start = target.Text(typ.Name + text[len(found[1]):])
	} else {
		typ = nil
	}
	if call.Name == "subscribes" {
		typ = d.typ
	}
	parts := []target.Expr{action(t, typ, call.Args[0]), target.Text(" "), other}
	if len(call.Args) == 3 {
		name, _ := syntax.Literal(call.Args[2])
		timing, known := catalog.Timing(d.tool.Dialect, name)
		if !known {
			t.Refuse(call, "the timing of a notification is computed; write it out")
		} else if timing != "" {
			parts = append(parts, target.Text(" "+timing))
		}
	}
	return target.Join(parts...)
}
