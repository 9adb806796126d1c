// Package data is for Ruby that becomes a data file, such as a role. It works out values that are the same
// on every host, and prints them as YAML.
package data

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
	"agentd/cmd/internal/importer/translate"
)

// mostSteps bounds the work for one file, in nodes visited and in the items and bytes of computed values.
const mostSteps = 4 << 20

// Constants works out the expressions of one file. Each result is a target.Literal, List or Map. A member of
// a literal that cannot be worked out is a call of unported. A symbol is a string, as it is on a Chef server.
type Constants struct {
	*translate.Translator
	// Name is the file's path, and ReadFile reads another file of the source.
	Name     string
	ReadFile func(name string) ([]byte, error)

	variables map[string]target.Expr
	steps     int
}

func (c *Constants) refuse(n syntax.Node) target.Expr {
	return c.Refuse(n, "a data file cannot compute this value; write it out, or set it in an attribute file").Expr
}

func (c *Constants) charge(n syntax.Node, steps int) {
	if c.steps += steps; c.steps > mostSteps {
		c.Refuse(n, "the file computes too much; write its values out")
	}
}

// Run follows a statement. It gives each call without a receiver, and each assignment to an index, to own.
func (c *Constants) Run(n syntax.Node, own func(syntax.Node)) {
	all := func(body []syntax.Node) {
		for _, inner := range body {
			c.Run(inner, own)
		}
	}
	switch n := n.(type) {
	case *syntax.Sequence:
		all(n.Body)
	case *syntax.If:
		if truthy(c.Of(n.Condition)) {
			all(n.Then)
		} else {
			all(n.Else)
		}
	case *syntax.Assign:
		if name := nameOf(n.Target); name != "" && n.Operator == "" {
			// If the value is refused, so is each use of it.
			var value target.Expr
			defer func() { c.set(name, value) }()
			value = c.Of(n.Value)
		} else {
			own(n)
		}
	case *syntax.Call:
		switch {
		case n.Receiver == nil:
			own(n)
		case n.Name == "each" && n.Block != nil:
			c.each(n, func() { all(n.Block.Body) })
		default:
			c.refuse(n)
		}
	default:
		c.refuse(n)
	}
}

func nameOf(n syntax.Node) string {
	switch n := n.(type) {
	case *syntax.Variable:
		return n.Name
	case *syntax.Constant:
		return n.Name
	}
	return ""
}

func (c *Constants) set(name string, v target.Expr) {
	if c.variables == nil {
		c.variables = map[string]target.Expr{}
	}
	c.variables[name] = v
}

func truthy(e target.Expr) bool {
	literal, ok := e.(*target.Literal)
	return !ok || literal.Value != nil && literal.Value != false
}

// each calls turn with the block's parameters set to each item of a list, or to each key and value of a map.
func (c *Constants) each(n *syntax.Call, turn func()) {
	var rows [][]target.Expr
	switch of := c.Of(n.Receiver).(type) {
	case *target.List:
		for _, item := range of.Items {
			rows = append(rows, []target.Expr{item.Value})
		}
	case *target.Map:
		for _, item := range of.Items {
			rows = append(rows, []target.Expr{target.Text(item.Key), item.Value})
		}
	default:
		c.refuse(n)
	}
	outer := maps.Clone(c.variables)
	for _, row := range rows {
		if len(row) != len(n.Block.Params) {
			c.refuse(n)
		}
		for i, param := range n.Block.Params {
			c.set(param.Name, row[i])
		}
		turn()
	}
	for _, param := range n.Block.Params {
		c.set(param.Name, outer[param.Name])
	}
}

// Text works out a string.
func (c *Constants) Text(n syntax.Node) string {
	text, ok := target.TextOf(c.Of(n))
	if !ok {
		c.refuse(n)
	}
	return text
}

// Of works out an expression, or refuses it.
func (c *Constants) Of(n syntax.Node) target.Expr {
	c.charge(n, 1)
	switch n := n.(type) {
	case *syntax.Int:
		return &target.Literal{Value: n.Value}
	case *syntax.Float:
		return &target.Literal{Value: n.Value}
	case *syntax.Word:
		if v, ok := map[string]any{"nil": nil, "true": true, "false": false, "__FILE__": c.Name}[n.Name]; ok {
			return &target.Literal{Value: v}
		}
	case *syntax.Variable, *syntax.Constant:
		if v := c.variables[nameOf(n)]; v != nil {
			target.WalkExpr(v, func(target.Expr) { c.charge(n, 1) })
			return v
		}
	case *syntax.String:
		if n.Quote == syntax.Plain || n.Quote == syntax.Symbol {
			return c.quoted(n)
		}
	case *syntax.Array:
		list := &target.List{Tall: n.Line != n.EndLine}
		for _, item := range n.Items {
			list.Items = append(list.Items, c.member(item, item))
		}
		return list
	case *syntax.Hash:
		return c.hash(n)
	case *syntax.Sequence:
		if len(n.Body) == 1 {
			return c.Of(n.Body[0])
		}
	case *syntax.Call:
		if v := c.call(n); v != nil {
			return v
		}
	}
	return c.refuse(n)
}

func (c *Constants) member(whole, value syntax.Node) *target.Item {
	layout := c.Layout(whole)
	return &target.Item{Layout: layout, Value: c.Contained(value, func() translate.Value { return translate.Value{Expr: c.Of(value)} }).Expr}
}

// shown is how Ruby prints a string, an integer, a bool or nil.
func (c *Constants) shown(n syntax.Node, e target.Expr) string {
	if literal, ok := e.(*target.Literal); ok {
		switch literal.Value.(type) {
		case nil:
			return ""
		case string, int64, bool:
			text := fmt.Sprint(literal.Value)
			c.charge(n, len(text))
			return text
		}
	}
	c.refuse(n)
	return ""
}

func (c *Constants) quoted(n *syntax.String) target.Expr {
	var whole strings.Builder
	for _, part := range n.Parts {
		if text, ok := part.(*syntax.Text); ok {
			whole.WriteString(text.Value)
		} else {
			whole.WriteString(c.shown(part, c.Of(part)))
		}
	}
	if !utf8.ValidString(whole.String()) {
		c.Refuse(n, "a data file holds only UTF-8; put these bytes in a cookbook's file")
	}
	return target.Text(whole.String())
}

func (c *Constants) hash(n *syntax.Hash) target.Expr {
	made := &target.Map{}
	for _, pair := range n.Pairs {
		if pair.Key == nil {
			c.refuse(pair)
		}
		// A key is a string in a role's JSON too, whatever it was written as.
		key := c.shown(pair.Key, c.Of(pair.Key))
		item := c.member(pair, pair.Value)
		item.Key = key
		Put(made, item)
	}
	return made
}

// Put adds an item to a map. As in Ruby, a key that is there keeps its place.
func Put(m *target.Map, item *target.Item) {
	if i := slices.IndexFunc(m.Items, func(other *target.Item) bool { return other.Key == item.Key }); i >= 0 {
		m.Items[i] = item
	} else {
		m.Items = append(m.Items, item)
	}
}
