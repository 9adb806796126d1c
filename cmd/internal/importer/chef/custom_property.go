package chef

import (
	"cmp"
	"slices"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
	"agentd/cmd/internal/importer/translate"
)

// commonProperties are those that every type has here.
var commonProperties = []string{"action", "only_if", "not_if", "notifies", "subscribes", "compile_time", "retries", "retry_delay", "ignore_failure", "sensitive"}

// alternatives lists the items of a list, or else the one node.
func alternatives(n syntax.Node) []syntax.Node {
	if list, ok := n.(*syntax.Array); ok {
		return list.Items
	} else if n == nil {
		return nil
	}
	return []syntax.Node{n}
}

// kindOf is the kind that one alternative of a type allows, or 0.
func kindOf(n syntax.Node) translate.Kind {
	switch n := n.(type) {
	case *syntax.Constant:
		return kindOfClass[n.Name]
	case *syntax.Word:
		return map[string]translate.Kind{"true": translate.Bool, "false": translate.Bool, "nil": translate.Nil}[n.Name]
	case *syntax.String:
		return map[syntax.Quote]translate.Kind{syntax.Plain: translate.String, syntax.Symbol: translate.Symbol}[n.Quote]
	case *syntax.Int:
		return translate.Int
	}
	return 0
}

// declaredKind is what the property's type allows, or 0 if it has none that is known.
func (p *customProperty) declaredKind() (kind translate.Kind) {
	for _, n := range alternatives(cmp.Or(p.options["type"], p.options["kind_of"], p.options["is"])) {
		if kindOf(n) == 0 {
			return 0
		}
		kind |= kindOf(n)
	}
	return kind
}

func (p *customProperty) is(option string) bool { return isWord(p.options[option], "true") }

func (p *customProperty) isName() bool {
	return p.is("name_property") || p.is("name_attribute") || p.name == "name"
}

// isCopied reports whether Chef gives the current value this property from the declaration.
func (p *customProperty) isCopied() bool {
	return p.isName() || p.is("identity") || isWord(p.options["desired_state"], "false")
}

// keepsNil reports whether Chef takes a given nil as the value.
func (p *customProperty) keepsNil() bool {
	return p.declaredKind()&translate.Nil != 0 || p.options["coerce"] != nil
}

// kind is what reading the property may give.
func (p *customProperty) kind() translate.Kind {
	kind, fallback := p.declaredKind(), p.options["default"]
	if kind == 0 {
		if kind = translate.Any; p.givenSymbol || kindOf(fallback) == translate.Symbol {
			kind |= translate.Symbol
		}
	}
	_, isList := fallback.(*syntax.Array)
	_, isHash := fallback.(*syntax.Hash)
	if !p.isName() && !p.is("required") && (p.keepsNil() || !isList && !isHash && kindOf(fallback)&^translate.Nil == 0) {
		kind |= translate.Nil
	}
	return kind
}

func oneOrList(names []string) target.Expr {
	list := target.ListOf()
	for _, name := range names {
		list.Items = append(list.Items, &target.Item{Value: target.Text(name)})
	}
	if len(names) == 1 {
		return list.Items[0].Value
	}
	return list
}

// typeNames gives the property's type in our words. It is nil for one that takes anything.
func (p *customProperty) typeNames() (names []string) {
	kind := p.declaredKind()
	for _, one := range []struct {
		kind translate.Kind
		name string
	}{
		{translate.Text, "string"}, {translate.Int, "int"}, {translate.Float, "float"}, {translate.Bool, "bool"},
		{translate.List, "list"}, {translate.Map, "map"}, {translate.Proc, "function"},
	} {
		if kind&one.kind != 0 && kind&translate.Any != translate.Any {
			names = append(names, one.name)
		}
	}
	// Without a default, null need only be kept for is_set.
	if fallback := p.options["default"]; fallback != nil && p.keepsNil() || p.asked && (fallback == nil || isWord(fallback, "nil")) && p.givenUnknown {
		if names == nil {
			names = []string{"any"}
		}
		names = append(names, "null")
	}
	return names
}

// procOf gives the block of "proc { }", "lambda { }", "-> { }" or "Proc.new { }".
func procOf(t *translate.Translator, n syntax.Node) *syntax.Block {
	if call, ok := n.(*syntax.Call); ok && slices.Contains([]string{"proc", "lambda", "new"}, call.Name) {
		return t.BlockOf(call)
	}
	return nil
}

func lazyOf(n syntax.Node) *syntax.Block {
	if call := syntax.Bare(n); call != nil && call.Name == "lazy" {
		return call.Block
	}
	return nil
}

// spec collects the keys of one property.
type spec struct {
	*unit
	*customProperty
	t           *translate.Translator
	keys, rules *target.Map
}

func put(m *target.Map, key string, value target.Expr) {
	m.Items = append(m.Items, &target.Item{Key: key, Value: value})
}

// property translates the declaration of a property.
func (u *unit) property(t *translate.Translator, call *syntax.Call, p *customProperty) target.Expr {
	if slices.Contains(commonProperties, p.name) {
		t.Refuse(call, "every resource has the property %s here, with a default of its own; rename it, or give it in each declaration", p.name)
	}
	if p.inherits {
		t.Refuse(call, "the property is declared again without a type, and Chef merges the options; declare it once with them all")
	}
	s := spec{u, p, t, &target.Map{Tall: call.Line != call.EndLine}, &target.Map{}}
	if names := p.typeNames(); names != nil {
		put(s.keys, "type", oneOrList(names))
	}
	for _, arg := range call.Args[1:] {
		hash, ok := arg.(*syntax.Hash)
		if !ok {
			s.option("is", arg)
			continue
		}
		for _, pair := range hash.Pairs {
			key, _ := syntax.Literal(pair.Key)
			if key != "is" || p.options["type"] == nil {
				s.option(key, pair.Value)
				continue
			}
			// Chef adds these to the type as alternatives, so they narrow nothing.
			if slices.ContainsFunc(alternatives(pair.Value), func(n syntax.Node) bool { return kindOf(n)&p.declaredKind() == 0 }) {
				t.Refuse(call, "the option is allows values outside the property's type; list them all in the type")
			}
		}
	}
	if len(s.rules.Items) > 0 {
		put(s.keys, "validate", s.rules)
	}
	if len(s.keys.Items) == 1 && len(p.typeNames()) == 1 {
		return s.keys.Items[0].Value
	}
	return s.keys
}

func (s spec) option(key string, n syntax.Node) {
	t := s.t
	switch key {
	case "is", "kind_of":
		s.choices(n)
	case "equal_to":
		s.oneOf(n, alternatives(n))
	case "name_property", "name_attribute":
		put(s.keys, "name_property", t.Read(n).Expr)
	case "description", "required", "sensitive":
		put(s.keys, key, t.Read(n).Expr)
	case "desired_state":
		put(s.keys, "compare", t.Read(n).Expr)
	case "default":
		s.fallback(n)
	case "regex":
		s.matches(n)
	case "coerce":
		put(s.keys, key, s.function(n, nil))
	case "callbacks":
		hash, ok := n.(*syntax.Hash)
		if !ok {
			t.Refuse(n, "the callbacks are computed; write them out")
		}
		for _, pair := range hash.Pairs {
			rule, _ := syntax.Literal(pair.Key)
			put(s.rules, cmp.Or(rule, "must pass its callback"), s.function(pair.Value, translate.Truth))
		}
	case "identity", "introduced", "default_description", "skip_docs", "validation_message", "deprecated":
	default:
		t.Refuse(n, "the option %s of a property has no translation; say it with validate", key)
	}
}

// choices translates a type that lists values. One of classes has been dealt with.
func (s spec) choices(n syntax.Node) {
	var classes, values []syntax.Node
	for _, one := range alternatives(n) {
		_, isClass := one.(*syntax.Constant)
		_, isWord := one.(*syntax.Word)
		switch {
		case kindOf(one) == 0:
			s.t.Refuse(n, "the property's type has no counterpart here; give a plain type, and say the rest with validate")
		case isClass:
			classes = append(classes, one)
		case !isWord:
			values = append(values, one)
		}
	}
	if values != nil && classes != nil {
		s.t.Refuse(n, "the property's type has both classes and values; give a plain type, and say the rest with validate")
	} else if values != nil {
		s.oneOf(n, alternatives(n))
	}
}

func (s spec) oneOf(n syntax.Node, values []syntax.Node) {
	if _, isList := n.(*syntax.Array); !isList && kindOf(n) == 0 {
		put(s.keys, "one_of", s.t.Read(n).Expr)
		return
	}
	put(s.keys, "one_of", s.t.List(n, slices.DeleteFunc(slices.Clone(values), func(v syntax.Node) bool { return isWord(v, "nil") })).Expr)
}

// matches keeps Ruby's own regular expressions, in which ^ and $ stand at each line.
func (s spec) matches(n syntax.Node) {
	v := s.t.NewVar("value")
	var test target.Expr
	for i, pattern := range alternatives(n) {
		one := target.Expr(target.Ruby("when", s.t.Read(pattern).Expr, target.Ruby("to_s", v)))
		if i > 0 {
			one = target.Op(test, "||", one)
		}
		test = one
	}
	function := target.Lambda(test)
	function.Params = []*target.Var{v}
	put(s.rules, "must match "+s.t.File.Source(n), function)
}

// function translates a proc of the property's value.
func (s spec) function(n syntax.Node, result func(translate.Value) target.Expr) (function *target.Func) {
	block := procOf(s.t, n)
	if block == nil || len(block.Params) != 1 {
		s.t.Refuse(n, "a property's function is not written in place, with one parameter; write it as func(v) { … }")
	}
	in, given := s.body(0), translate.Any|s.kind()&translate.Symbol
	in.onResource = true
	s.t.With(in, func() {
		function, _ = s.t.Function(block, translate.Closure{Params: []translate.Value{{Type: translate.Of(given)}}, Result: result}.AsMethod())
	})
	return function
}

func (s spec) fallback(n syntax.Node) {
	switch lazy := lazyOf(n); {
	case isWord(n, "nil") || s.name == "name":
	case lazy != nil:
		put(s.keys, "default", s.ofResourceBlock(s.t, lazy, s.readsResource(lazy), nil, translate.Closure{}))
	default:
		put(s.keys, "default", s.t.Value(n).Expr)
	}
}

// readsResource reports whether a lazy default needs the other properties.
func (u *unit) readsResource(lazy *syntax.Block) bool {
	return len(lazy.Params) > 0 || u.needsOf(&method{onResource: true}, lazy.Body, map[*method]bool{})&needsResource != 0
}

// ofResourceBlock translates a block that Chef evaluates on a resource. Its parameter, if any, is the declared resource.
func (u *unit) ofResourceBlock(t *translate.Translator, block *syntax.Block, takesResource bool, current *target.Var, how translate.Closure) (function *target.Func) {
	in := u.body(needsResource)
	if in.onResource, in.current = true, current; len(block.Params) > 0 {
		in.alias = block.Params[0].Name
	}
	if u.made[block] == nil {
		u.made[block] = &syntax.Call{Block: &syntax.Block{Span: block.Span, Body: block.Body}}
	}
	t.With(in, func() { function, _ = t.Function(u.made[block].Block, how.AsMethod()) })
	if takesResource {
		function.Params = []*target.Var{u.r}
	}
	return function
}
