package chef

import (
	"slices"
	"strings"

	"agentd/cmd/internal/importer/syntax"
)

// unrollProperties writes out each loop that only declares properties, since recipes must know them by name.
func (f *file) unrollProperties() {
	var body []syntax.Node
	for _, n := range f.ruby.Body {
		if unrolled := f.unrolled(n); unrolled != nil {
			body = append(body, unrolled...)
		} else {
			body = append(body, n)
		}
	}
	f.ruby.Body = body
}

func (f *file) unrolled(n syntax.Node) (calls []syntax.Node) {
	loop, ok := n.(*syntax.Call)
	if !ok || loop.Name != "each" || loop.Block == nil || len(loop.Block.Params) != 1 {
		return nil
	}
	names, ok := literalNames(f.constantList(loop.Receiver))
	if !ok {
		return nil
	}
	isItem := func(n syntax.Node) bool {
		v, ok := n.(*syntax.Variable)
		return ok && v.Name == loop.Block.Params[0].Name
	}
	for _, name := range names {
		for _, statement := range loop.Block.Body {
			call := syntax.Bare(statement)
			if call == nil || call.Name != "property" && call.Name != "attribute" || len(call.Args) == 0 {
				return nil
			}
			named := call.Args[0]
			if converted, ok := named.(*syntax.Call); ok && converted.Name == "to_sym" {
				named = converted.Receiver
			}
			plain := isItem(named)
			syntax.Walk(&syntax.Sequence{Body: call.Args[1:]}, func(inner syntax.Node) bool {
				plain = plain && !isItem(inner)
				return true
			})
			if !plain {
				return nil
			}
			literal := &syntax.String{Span: named.At(), Quote: syntax.Symbol, Parts: []syntax.Node{&syntax.Text{Span: named.At(), Value: name}}}
			calls = append(calls, &syntax.Call{Span: call.Span, Name: call.Name, Args: slices.Concat([]syntax.Node{literal}, call.Args[1:])})
		}
	}
	return calls
}

// constantList gives a list that is written in place, or the frozen one of a library's constant. Otherwise it gives nil.
func (f *file) constantList(n syntax.Node) syntax.Node {
	if list, ok := n.(*syntax.Array); ok {
		return list
	}
	constant, ok := n.(*syntax.Constant)
	if !ok || f.libraries().constants[constant.Name] == nil {
		return nil
	}
	var values []syntax.Node
	syntax.Walk(&syntax.Sequence{Body: f.libraries().constants[constant.Name].ruby.Body}, func(inner syntax.Node) bool {
		if set, ok := inner.(*syntax.Assign); ok && slices.Contains(constantNames([]syntax.Node{set.Target}), constant.Name[strings.LastIndex(constant.Name, ":")+1:]) {
			values = append(values, set.Value)
		}
		return true
	})
	if len(values) == 1 {
		if frozen, ok := values[0].(*syntax.Call); ok && frozen.Name == "freeze" {
			return frozen.Receiver
		}
	}
	return nil
}
