package translate

import (
	"strings"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
)

// method says how one of Ruby's methods becomes a call of the ruby module, with the receiver as its first argument.
type method struct {
	// on is the receivers that have the method.
	on       Kind
	function string
	// least and most count the arguments, without the block.
	least, most int
	gives       gives
	traits      trait
}

// gives is the type of a method's result.
type gives func(*methodCall) Type

type trait uint16

const (
	// yields means that the method may take a block, and needsBlock that it must.
	yields trait = 1 << iota
	needsBlock
	// tests means that only the truth of the block's result matters.
	tests
	// matches means that the method sets $~.
	matches
	// seeks means that the first argument is compared with the items or keys.
	seeks
	// stores means that the arguments go into the receiver, and mixes that their items do, or into the result.
	stores
	mixes
	// mutates means that the receiver is changed. With inPlace, it is given the function's result as its content.
	mutates
	inPlace
	// distinguishes means that the items are compared with each other.
	distinguishes
)

const (
	many        = 1 << 20
	collection  = List | Map | Range
	filter      = needsBlock | tests
	replaceSelf = mutates | inPlace
)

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

// methods holds each method under all of its names. To add one, write its function in compiler/internal/ruby.
var methods = byName(map[string]method{
	"to_s":      {Int, "to_s", 1, 1, just(String), 0},
	"inspect":   {Any | Symbol, "inspect", 0, 0, func(c *methodCall) Type { c.inspected(c.node, c.receiver); return Of(String) }, 0},
	"to_json":   {Any | Symbol, "to_json", 0, 0, just(String), 0},
	"eql?":      {Any | Symbol, "eql", 1, 1, func(c *methodCall) Type { c.compared(c.node, c.receiver, c.args[0].Type); return Of(Bool) }, 0},
	"<=>":       {Number | Text | List, "compare", 1, 1, just(Int), 0},
	"dup clone": {Any | Symbol, "dup", 0, 0, self, 0},

	"to_i":  {Nil | Number | String, "to_i", 0, 1, just(Int), 0},
	"to_f":  {Nil | Number | String, "to_f", 0, 0, just(Float), 0},
	"round": {Number, "round", 0, 1, rounded, 0},
	"floor": {Number, "floor", 0, 0, just(Int), 0},
	"ceil":  {Number, "ceil", 0, 0, just(Int), 0},
	"abs":   {Number, "abs", 0, 0, self, 0},
	">>":    {Int, "shift_right", 1, 1, just(Int), 0},

	"upcase":        {String, "upcase", 0, 0, just(String), 0},
	"downcase":      {String, "downcase", 0, 0, just(String), 0},
	"capitalize":    {String, "capitalize", 0, 0, just(String), 0},
	"strip":         {String, "strip", 0, 0, just(String), 0},
	"lstrip":        {String, "lstrip", 0, 0, just(String), 0},
	"rstrip":        {String, "rstrip", 0, 0, just(String), 0},
	"chomp":         {String, "chomp", 0, 1, just(String), 0},
	"delete_prefix": {String, "delete_prefix", 1, 1, just(String), 0},
	"delete_suffix": {String, "delete_suffix", 1, 1, just(String), 0},
	"ljust":         {String, "ljust", 1, 2, just(String), 0},
	"rjust":         {String, "rjust", 1, 2, just(String), 0},
	"center":        {String, "center", 1, 2, just(String), 0},
	"tr":            {String, "tr", 2, 2, just(String), 0},
	"shellescape":   {String, "shellescape", 0, 0, just(String), 0},
	"start_with?":   {Text, "starts_with", 1, many, just(Bool), 0},
	"end_with?":     {Text, "ends_with", 1, many, just(Bool), 0},
	"chars":         {String, "chars", 0, 0, texts, 0},
	"lines":         {String, "lines", 0, 0, texts, 0},
	"split":         {String, "split", 0, 2, texts, 0},
	"sub":           {String, "sub", 1, 2, just(String), yields | matches},
	"gsub":          {String, "gsub", 1, 2, just(String), yields | matches},
	"scan":          {String, "scan", 1, 1, scanned, matches},
	"match":         {Text | Regexp, "match", 1, 1, just(Match | Nil), matches},
	"match?":        {Text | Regexp, "is_match", 1, 1, just(Bool), 0},
	"captures":      {Match, "captures", 0, 0, func(c *methodCall) Type { return c.listOf(Of(String | Nil)) }, 0},

	"size length":             {Text | List | Map, "size", 0, 0, just(Int), 0},
	"[]":                      {String | List, "at", 2, 2, func(c *methodCall) Type { return c.receiver.Or(Nil) }, matches},
	"include? member? cover?": {String | collection, "includes", 1, 1, just(Bool), seeks},
	"index":                   {String | List, "index", 1, 1, just(Int | Nil), seeks | matches},
	"reverse":                 {String | List, "reverse", 0, 0, self, 0},
	"count":                   {String | collection, "count", 0, 1, just(Int), yields | tests | seeks},
	"delete":                  {String | List | Map, "delete", 1, 1, removed, seeks | mutates},

	"to_a entries":   {Nil | Match | collection, "to_a", 0, 0, asList, 0},
	"join":           {List, "join", 0, 1, just(String), 0},
	"first":          {collection, "first", 0, 1, itemOrItems, 0},
	"last":           {List, "last", 0, 1, itemOrItems, 0},
	"take":           {collection, "first", 1, 1, items, 0},
	"drop":           {collection, "drop", 1, 1, items, 0},
	"flatten":        {List, "flatten", 0, 1, flattened, 0},
	"compact":        {List | Map, "compact", 0, 0, self, 0},
	"uniq":           {collection, "uniq", 0, 0, items, yields | distinguishes},
	"sort":           {collection, "sort", 0, 0, items, 0},
	"min":            {collection, "min", 0, 0, oneItem, 0},
	"max":            {collection, "max", 0, 0, oneItem, 0},
	"sum":            {collection, "sum", 0, 0, total, yields},
	"zip":            {collection, "zip", 1, many, unknown(List), 0},
	"grep":           {collection, "grep", 1, 1, items, seeks},
	"each_slice":     {collection, "each_slice", 1, 1, func(c *methodCall) Type { return c.listOf(c.container(c.node, "slice", List, c.each())) }, 0},
	"& intersection": {List | Int, "intersect", 1, 1, self, mixes | distinguishes},
	"| union":        {List | Int, "union", 1, 1, self, mixes | distinguishes},

	"<< push append":  {List, "push", 1, many, self, stores | mutates},
	"unshift prepend": {List, "unshift", 1, many, self, stores | mutates},
	"concat":          {List, "concat", 1, 1, self, mixes | mutates},
	"replace":         {List | Map, "replace", 1, 1, self, mixes | mutates},
	"pop":             {List, "pop", 0, 0, oneItem, mutates},
	"shift":           {List, "shift", 0, 0, oneItem, mutates},
	"sort!":           {List, "sort", 0, 0, self, replaceSelf},
	"reverse!":        {List, "reverse", 0, 0, self, replaceSelf},
	"sort_by!":        {List, "sort", 0, 0, self, needsBlock | replaceSelf},
	"delete_if":       {List | Map, "reject", 0, 0, self, filter | replaceSelf},
	"keep_if":         {List | Map, "select", 0, 0, self, filter | replaceSelf},
	"map! collect!":   {List, "map", 0, 0, func(c *methodCall) Type { c.put(c.receiver, c.block); return c.receiver }, needsBlock | replaceSelf},

	"map collect":             {collection, "map", 0, 0, results, needsBlock},
	"flat_map collect_concat": {collection, "flat_map", 0, 0, flattened, needsBlock},
	"filter_map":              {collection, "filter_map", 0, 0, results, needsBlock},
	"select filter":           {collection, "select", 0, 0, selection, filter},
	"reject":                  {collection, "reject", 0, 0, selection, filter},
	"find_all":                {List, "select", 0, 0, items, filter},
	"find detect":             {collection, "find", 0, 0, oneItem, filter},
	"any?":                    {collection, "any", 0, 1, just(Bool), yields | tests | seeks},
	"all?":                    {collection, "all", 0, 1, just(Bool), yields | tests | seeks},
	"none?":                   {collection, "none", 0, 1, just(Bool), yields | tests | seeks},
	"sort_by":                 {collection, "sort", 0, 0, items, needsBlock},
	"min_by":                  {collection, "min", 0, 0, oneItem, needsBlock},
	"max_by":                  {collection, "max", 0, 0, oneItem, needsBlock},
	"partition":               {collection, "partition", 0, 0, unknown(List), filter},
	"group_by":                {collection, "group_by", 0, 0, unknown(Map), needsBlock},
	"reduce inject":           {collection, "reduce", 0, 1, unknown(Any), needsBlock | stores},

	"keys":             {Map, "keys", 0, 0, func(c *methodCall) Type { return c.listOf(c.receiver.key()) }, 0},
	"values":           {Map, "values", 0, 0, func(c *methodCall) Type { return c.listOf(c.receiver.Item()) }, 0},
	"key? has_key?":    {Map, "has_key", 1, 1, just(Bool), seeks},
	"fetch":            {List | Map, "fetch", 1, 2, fetched, yields | seeks},
	"dig":              {List | Map, "dig", 1, many, unknown(Any), seeks},
	"merge":            {Map, "merge", 1, many, self, mixes},
	"merge! update":    {Map, "update", 1, 1, self, mixes | mutates},
	"except":           {Map, "except", 1, many, self, seeks},
	"to_h to_hash":     {Nil | collection, "to_h", 0, 0, asMap, yields},
	"transform_values": {Map, "transform_values", 0, 0, transformed, needsBlock},
})

func byName(table map[string]method) map[string]method {
	all := map[string]method{}
	for names, m := range table {
		for _, name := range strings.Fields(names) {
			all[name] = m
		}
	}
	return all
}

// listModule holds the functions that the list module has too, and that people would look for there.
var listModule = map[string]bool{"map": true, "select": true, "reject": true, "any": true, "all": true}

func helperFor(m method, receiver Type, function *target.Func, args []target.Expr) *target.Call {
	if listModule[m.function] && receiver.Is(List) && function != nil && len(function.Params) == 1 {
		return target.Helper("list", m.function, args...)
	}
	return target.Ruby(m.function, args...)
}
