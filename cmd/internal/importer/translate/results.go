package translate

import "agentd/cmd/internal/importer/syntax"

// gives is the type of a method's result.
type gives func(*methodCall) Type

// methodCall is a call whose parts have been translated.
type methodCall struct {
	*Translator
	node     *syntax.Call
	receiver Type
	args     []Value
	// block is the type of the block's result, and has no Kind if there is no block.
	block Type
}

func just(kind Kind) gives { return func(*methodCall) Type { return Of(kind) } }

func (c *methodCall) listOf(items ...Type) Type { return c.container(c.node, "result", List, items...) }
func (c *methodCall) each() Type                { return c.enumerate(c.node, Value{Type: c.receiver}).item.Type }

func self(c *methodCall) Type    { return c.receiver }
func texts(c *methodCall) Type   { return c.listOf(Of(String)) }
func items(c *methodCall) Type   { return c.listOf(c.each()) }
func results(c *methodCall) Type { return c.listOf(c.block) }
func oneItem(c *methodCall) Type { return c.each().Or(Nil) }

func selection(c *methodCall) Type {
	if c.receiver.Is(Range) {
		return items(c)
	}
	return c.receiver
}

func itemOrItems(c *methodCall) Type {
	if len(c.args) > 0 {
		return items(c)
	}
	return oneItem(c)
}

// unknown is a result that may hold anything from the receiver, the arguments or the block.
func unknown(kind Kind) gives {
	return func(c *methodCall) Type {
		all := []Type{c.receiver, c.block}
		for _, arg := range c.args[min(1, len(c.args)):] {
			all = append(all, arg.Type)
		}
		item := Of(Any)
		for _, typ := range all {
			if c.Release(typ); typ.holdsSymbol(0) {
				item.Kind |= Symbol
			}
		}
		if kind == Any {
			return item
		}
		return c.container(c.node, "result", kind, item)
	}
}

func asList(c *methodCall) Type {
	if c.receiver.Is(List | Nil) {
		return Type{List, c.receiver.contents}
	} else if c.receiver.Is(Map | Range) {
		return items(c)
	}
	return unknown(List)(c)
}

func asMap(c *methodCall) Type {
	if c.receiver.Is(Map) && c.block.Kind == 0 {
		return c.receiver
	}
	return unknown(Map)(c)
}

func flattened(c *methodCall) Type {
	item := c.block
	if item.Kind == 0 {
		item = c.receiver.Item()
	}
	if item.Is(List) {
		item = item.Item()
	}
	if item.May(List) {
		return unknown(List)(c)
	}
	return c.listOf(item)
}

func fetched(c *methodCall) Type {
	typ := c.Join(c.receiver.Item(), c.block)
	for _, fallback := range c.args[1:] {
		typ = c.Join(typ, fallback.Type)
	}
	return typ
}

func removed(c *methodCall) Type {
	if c.receiver.Is(String) {
		return c.receiver
	}
	return c.receiver.Item().Or(Nil)
}

func total(c *methodCall) Type {
	if c.block.Kind == Int || c.block.Kind == 0 && c.each().Is(Int) {
		return Of(Int)
	}
	return Of(Number)
}

func rounded(c *methodCall) Type {
	if len(c.args) > 0 {
		return Of(Number)
	}
	return Of(Int)
}

func scanned(c *methodCall) Type {
	return c.listOf(c.container(c.node, "groups", List, Of(String|Nil)).Or(String))
}

func transformed(c *methodCall) Type {
	result := c.container(c.node, "result", Map, c.block)
	if c.receiver.inside() != nil {
		c.add(&result.inside().computed, c.receiver.key().Kind)
	}
	return result
}

func blockResult(c *methodCall) Type { return c.block }
func someItems(c *methodCall) Type   { return c.listOf(c.receiver.Item().Or(Nil)) }
func runs(c *methodCall) Type        { return c.listOf(c.container(c.node, "slice", List, c.each())) }
func numbers(c *methodCall) Type     { return c.listOf(Of(Int)) }

func sliced(c *methodCall) Type {
	if c.receiver.Is(Map) {
		return c.receiver
	}
	return c.Join(c.receiver, c.receiver.Item()).Or(Nil)
}

// keyedBy is a map whose keys have that type.
func (c *methodCall) keyedBy(key, item Type) Type {
	result := c.container(c.node, "result", Map, item)
	c.noteKey(c.node, result, Value{Type: key})
	return result
}

func dumped(c *methodCall) Type {
	c.dumped(c.node.Receiver, c.receiver)
	return Of(String)
}
