package translate

import (
	"strings"
	"sync"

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
	// orNil means that a change in place gives nil if there was nothing to do.
	orNil
)

const (
	many        = 1 << 20
	collection  = List | Map | Range
	filter      = needsBlock | tests
	replaceSelf = mutates | inPlace
)

// methods holds each method under all of its names. To add one, write its function in compiler/internal/ruby.
var methods = byName(map[string]method{
	"to_s":      {Int, "to_s", 1, 1, just(String), 0},
	"inspect":   {Any | Symbol, "inspect", 0, 0, func(c *methodCall) Type { c.printedWhole(c.node.Receiver, Value{Type: c.receiver}); return Of(String) }, 0},
	"to_json":   {Any | Symbol, "to_json", 0, 0, just(String), 0},
	"to_yaml":   {List | Map, "to_yaml", 0, 0, dumped, 0},
	"eql?":      {Any | Symbol, "eql", 1, 1, func(c *methodCall) Type { c.compared(c.node, c.receiver, c.args[0].Type); return Of(Bool) }, 0},
	"<=>":       {Number | Text | List | Object, "compare", 1, 1, just(Int), 0},
	"dup clone": {Any | Symbol, "dup", 0, 0, self, 0},

	"to_i":     {Nil | Number | String, "to_i", 0, 1, just(Int), 0},
	"to_f":     {Nil | Number | String, "to_f", 0, 0, just(Float), 0},
	"round":    {Number, "round", 0, 1, rounded, 0},
	"floor":    {Number, "floor", 0, 0, just(Int), 0},
	"ceil":     {Number, "ceil", 0, 0, just(Int), 0},
	"abs":      {Number, "abs", 0, 0, self, 0},
	"fdiv":     {Number, "fdiv", 1, 1, just(Float), 0},
	"clamp":    {Number, "clamp", 2, 2, just(Number), 0},
	"between?": {Number | String | Object, "between", 2, 2, just(Bool), 0},
	"times":    {Int, "times", 0, 0, numbers, 0},
	"step":     {Range, "step", 1, 1, numbers, 0},
	"upto":     {Int, "upto", 1, 1, numbers, 0},
	">>":       {Int, "shift_right", 1, 1, just(Int), 0},

	"upcase":          {String, "upcase", 0, 0, just(String), 0},
	"downcase":        {String, "downcase", 0, 0, just(String), 0},
	"capitalize":      {String, "capitalize", 0, 0, just(String), 0},
	"strip":           {String, "strip", 0, 0, just(String), 0},
	"lstrip":          {String, "lstrip", 0, 0, just(String), 0},
	"rstrip":          {String, "rstrip", 0, 0, just(String), 0},
	"chomp":           {String, "chomp", 0, 1, just(String), 0},
	"delete_prefix":   {String, "delete_prefix", 1, 1, just(String), 0},
	"delete_suffix":   {String, "delete_suffix", 1, 1, just(String), 0},
	"ljust":           {String, "ljust", 1, 2, just(String), 0},
	"rjust":           {String, "rjust", 1, 2, just(String), 0},
	"center":          {String, "center", 1, 2, just(String), 0},
	"tr":              {String, "tr", 2, 2, just(String), 0},
	"shellescape":     {String, "shellescape", 0, 0, just(String), 0},
	"shellsplit":      {String, "shellsplit", 0, 0, texts, 0},
	"shelljoin":       {List, "shelljoin", 0, 0, just(String), 0},
	"chop":            {String, "chop", 0, 0, just(String), 0},
	"squeeze":         {String, "squeeze", 0, 1, just(String), 0},
	"byteslice":       {String, "byteslice", 1, 2, just(String | Nil), 0},
	"bytesize":        {String, "bytesize", 0, 0, just(Int), 0},
	"casecmp":         {String, "casecmp", 1, 1, just(Int | Nil), 0},
	"rpartition":      {String, "rpartition", 1, 1, texts, 0},
	"start_with?":     {Text, "starts_with", 1, many, just(Bool), 0},
	"end_with?":       {Text, "ends_with", 1, many, just(Bool), 0},
	"chars each_char": {String, "chars", 0, 0, texts, 0},
	"lines each_line": {String, "lines", 0, 0, texts, 0},
	"split":           {String, "split", 0, 2, texts, 0},
	"sub":             {String, "sub", 1, 2, just(String), yields | matches},
	"gsub":            {String, "gsub", 1, 2, just(String), yields | matches},
	"scan":            {String, "scan", 1, 1, scanned, matches},
	"match":           {Text | Regexp, "match", 1, 1, just(Match | Nil), matches},
	"match?":          {Text | Regexp, "is_match", 1, 1, just(Bool), 0},
	"captures":        {Match, "captures", 0, 0, func(c *methodCall) Type { return c.listOf(Of(String | Nil)) }, 0},

	"size length":             {Text | List | Map, "size", 0, 0, just(Int), 0},
	"[]":                      {String | List, "at", 2, 2, func(c *methodCall) Type { return c.receiver.Or(Nil) }, matches},
	"include? member? cover?": {String | collection | Object, "includes", 1, 1, just(Bool), seeks},
	"index find_index":        {String | List, "index", 1, 1, just(Int | Nil), seeks | matches},
	"reverse":                 {String | List, "reverse", 0, 0, self, 0},
	"count":                   {String | collection, "count", 0, 1, just(Int), yields | tests | seeks},
	"delete":                  {String | List | Map, "delete", 1, 1, removed, seeks | mutates},

	"to_a entries":    {Nil | Match | collection, "to_a", 0, 0, asList, 0},
	"join":            {List, "join", 0, 1, just(String), 0},
	"first":           {collection, "first", 0, 1, itemOrItems, 0},
	"last":            {List, "last", 0, 1, itemOrItems, 0},
	"take":            {collection, "first", 1, 1, items, 0},
	"drop":            {collection, "drop", 1, 1, items, 0},
	"flatten":         {List, "flatten", 0, 1, flattened, 0},
	"compact":         {List | Map, "compact", 0, 0, self, 0},
	"uniq":            {collection, "uniq", 0, 0, items, yields | distinguishes},
	"sort":            {collection, "sort", 0, 0, items, 0},
	"min":             {collection, "min", 0, 0, oneItem, 0},
	"max":             {collection, "max", 0, 0, oneItem, 0},
	"sum":             {collection, "sum", 0, 0, total, yields},
	"zip":             {collection, "zip", 1, many, unknown(List), 0},
	"grep":            {collection, "grep", 1, 1, items, seeks},
	"each_slice":      {collection, "each_slice", 1, 1, runs, 0},
	"each_cons":       {collection, "each_cons", 1, 1, runs, 0},
	"each_with_index": {collection, "with_index", 0, 0, unknown(List), 0},
	"grep_v":          {collection, "grep_v", 1, 1, items, seeks},
	"tally":           {collection, "tally", 0, 0, func(c *methodCall) Type { return c.keyedBy(c.each(), Of(Int)) }, 0},
	"product":         {List, "product", 1, 1, unknown(List), 0},
	"rotate":          {List, "rotate", 0, 1, items, 0},
	"at":              {List, "at", 1, 1, oneItem, 0},
	"values_at":       {List | Map, "values_at", 0, many, someItems, seeks},
	"slice":           {String | List | Map, "slice", 1, many, sliced, seeks | matches},
	"& intersection":  {List | Int, "intersect", 1, 1, self, mixes | distinguishes},
	"| union":         {List | Int, "union", 1, 1, self, mixes | distinguishes},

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
	"insert":          {List, "insert", 2, many, self, stores | mutates},
	"delete_at":       {List, "delete_at", 1, 1, oneItem, mutates},
	"clear":           {List | Map, "clear", 0, 0, self, mutates},
	"reject!":         {List | Map, "reject", 0, 0, self, filter | replaceSelf | orNil},
	"select! filter!": {List | Map, "select", 0, 0, self, filter | replaceSelf | orNil},
	"compact!":        {List | Map, "compact", 0, 0, self, replaceSelf | orNil},
	"uniq!":           {List, "uniq", 0, 0, self, yields | distinguishes | replaceSelf | orNil},
	"flatten!":        {List, "flatten", 0, 1, func(c *methodCall) Type { return c.Join(c.receiver, flattened(c)) }, replaceSelf | orNil},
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
	"one?":                    {collection, "one", 0, 1, just(Bool), yields | tests | seeks},
	"take_while":              {collection, "take_while", 0, 0, items, filter},
	"drop_while":              {collection, "drop_while", 0, 0, items, filter},
	"tap":                     {Any | Symbol, "tap", 0, 0, self, needsBlock},
	"then yield_self":         {Any | Symbol, "then", 0, 0, blockResult, needsBlock},
	"partition":               {String, "partition", 1, 1, texts, 0},
	"group_by":                {collection, "group_by", 0, 0, unknown(Map), needsBlock},
	"reduce inject":           {collection, "reduce", 0, 1, unknown(Any), needsBlock | stores},

	"keys each_key":     {Map, "keys", 0, 0, func(c *methodCall) Type { return c.listOf(c.receiver.key()) }, 0},
	"values each_value": {Map, "values", 0, 0, func(c *methodCall) Type { return c.listOf(c.receiver.Item()) }, 0},
	"key? has_key?":     {Map, "has_key", 1, 1, just(Bool), seeks},
	"fetch":             {List | Map, "fetch", 1, 2, fetched, yields | seeks},
	"dig":               {List | Map, "dig", 1, many, unknown(Any), seeks},
	"merge":             {Map, "merge", 1, many, self, mixes},
	"merge! update":     {Map, "update", 1, 1, self, mixes | mutates},
	"except":            {Map, "except", 1, many, self, seeks},
	"to_h to_hash":      {Nil | collection, "to_h", 0, 0, asMap, yields},
	"transform_values":  {Map, "transform_values", 0, 0, transformed, needsBlock},
	"transform_values!": {Map, "transform_values", 0, 0, func(c *methodCall) Type { c.put(c.receiver, c.block); return c.receiver }, needsBlock | replaceSelf},
	"transform_keys":    {Map, "transform_keys", 0, 0, func(c *methodCall) Type { return c.keyedBy(c.block, c.receiver.Item()) }, needsBlock},
	"invert":            {Map, "invert", 0, 0, func(c *methodCall) Type { return c.keyedBy(c.receiver.Item(), c.receiver.key()) }, 0},
	"key": {Map, "key", 1, 1, func(c *methodCall) Type {
		c.compared(c.node, c.receiver.Item(), c.args[0].Type)
		return c.receiver.key().Or(Nil)
	}, 0},
	"value? has_value?": {Map, "has_value", 1, 1, func(c *methodCall) Type { c.compared(c.node, c.receiver.Item(), c.args[0].Type); return Of(Bool) }, 0},
})

// withBlock holds the methods that do something else when they have a block.
var withBlock = byName(map[string]method{
	"merge":            {Map, "merge_with", 1, 1, func(c *methodCall) Type { c.put(c.receiver, c.block); return c.receiver }, needsBlock | mixes},
	"sort":             {collection, "sort_with", 0, 0, items, needsBlock},
	"sort!":            {List, "sort_with", 0, 0, self, needsBlock | replaceSelf},
	"index find_index": {List, "find_index", 0, 0, just(Int | Nil), filter},
	"partition":        {collection, "partition", 0, 0, unknown(List), filter},
})

// byName gives a table with one row for each name. It is built when first used, since few commands need it.
func byName[T any](table map[string]T) func() map[string]T {
	return sync.OnceValue(func() map[string]T {
		all := map[string]T{}
		for names, m := range table {
			for _, name := range strings.Fields(names) {
				all[name] = m
			}
		}
		return all
	})
}

// listModule holds the functions that the list module has too, and that people would look for there.
var listModule = map[string]bool{"map": true, "select": true, "reject": true, "any": true, "all": true}

func helperFor(m method, receiver Type, function *target.Func, args []target.Expr) *target.Call {
	if listModule[m.function] && receiver.Is(List) && function != nil && len(function.Params) == 1 {
		return target.Helper("list", m.function, args...)
	}
	return target.Ruby(m.function, args...)
}
