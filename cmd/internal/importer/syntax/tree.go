// Package syntax parses Ruby with the host's own Ripper, and gives a small typed tree. It never runs the source.
//
// The tree has one node for each idea, however it is spelled: operators, indexes, yield, defined? and -> are
// Calls, and unless and the ternary are Ifs. Whatever has no node is Unsupported.
package syntax

// Span says where a node stands. Start and End are offsets into File.Text, and cover the bodies of heredocs.
type Span struct{ Line, EndLine, Start, End int }

// At makes each type that embeds a Span a Node.
func (s Span) At() Span { return s }

// Node is a pointer to one of the types below.
type Node interface{ At() Span }

// Quote tells apart the literals that are written like strings.
type Quote string

// The kinds of String.
const (
	Plain   Quote = "string"
	Symbol  Quote = "symbol"
	Regexp  Quote = "regexp"
	Command Quote = "command"
)

// ParamKind says how a parameter takes its argument.
type ParamKind string

// The kinds of Param. A positional or keyword parameter is optional if it has a Default.
const (
	Positional  ParamKind = "positional"
	Rest        ParamKind = "rest"
	Keyword     ParamKind = "keyword"
	KeywordRest ParamKind = "keywords"
	BlockParam  ParamKind = "block"
)

// The nodes.
type (
	// Word is nil, true, false, self, __FILE__ or the like.
	Word struct {
		Span
		Name string
	}
	// Int is an integer that fits in 64 bits.
	Int struct {
		Span
		Value int64
	}
	// Float is a finite number.
	Float struct {
		Span
		Value float64
	}
	// Text is the decoded part of a String between interpolations. In a regexp it keeps its backslashes.
	Text struct {
		Span
		Value string
	}
	// String has Texts and interpolated expressions as its Parts. Flags are a regexp's.
	String struct {
		Span
		Quote Quote
		Parts []Node
		Flags string
	}
	// Array is also %w, and each side of a multiple assignment.
	Array struct {
		Span
		Items []Node
	}
	// Hash is Bare if it stands without braces at the end of a call.
	Hash struct {
		Span
		Pairs []*Pair
		Bare  bool
	}
	// Pair has no Key if it is **Value.
	Pair struct {
		Span
		Key, Value Node
	}
	// Range may lack either end.
	Range struct {
		Span
		From, To  Node
		Exclusive bool
	}
	// Variable is local, unless its Name starts with @ or $.
	Variable struct {
		Span
		Name string
	}
	// Constant has its whole path as its Name, such as "Digest::MD5", without a leading "::".
	Constant struct {
		Span
		Name string
	}
	// Call has no Receiver if it is on self. Safe means "&.", and Pass is the argument after "&".
	Call struct {
		Span
		Receiver Node
		Name     string
		Args     []Node
		Block    *Block
		Pass     Node
		Safe     bool
	}
	// Block belongs to a Call. A for loop is a call of each whose Block has Leaks set, since it has no scope.
	Block struct {
		Span
		Params []*Param
		Body   []Node
		Leaks  bool
	}
	// Param has Parts instead of a Name if it takes a list apart.
	Param struct {
		Span
		Kind    ParamKind
		Name    string
		Default Node
		Parts   []*Param
	}
	// Splat is *Value.
	Splat struct {
		Span
		Value Node
	}
	// Logic has the Operator && or ||.
	Logic struct {
		Span
		Operator    string
		Left, Right Node
	}
	// Assign has the Operator "" for =, "+" for +=, and so on. Its Target is a Variable, Constant, Call or Array.
	Assign struct {
		Span
		Target   Node
		Operator string
		Value    Node
	}
	// If has an elsif as the only node of Else.
	If struct {
		Span
		Condition  Node
		Then, Else []Node
	}
	// Case may lack a Subject.
	Case struct {
		Span
		Subject Node
		Whens   []*When
		Else    []Node
	}
	// When is a branch of a Case.
	When struct {
		Span
		Patterns, Body []Node
	}
	// While is also until.
	While struct {
		Span
		Condition Node
		Body      []Node
	}
	// Jump has the Keyword next, break or return, and may lack a Value.
	Jump struct {
		Span
		Keyword string
		Value   Node
	}
	// Def has OnSelf set for "def self.name".
	Def struct {
		Span
		Name   string
		OnSelf bool
		Params []*Param
		Body   []Node
	}
	// Module is a module or a class. "class << self" has the Name "self".
	Module struct {
		Span
		Name   string
		Class  bool
		Parent Node
		Body   []Node
	}
	// Sequence is several statements, or none, in parentheses or between begin and end.
	Sequence struct {
		Span
		Body []Node
	}
	// Rescue is a body with rescue or ensure clauses. Handlers holds the statements of them all.
	Rescue struct {
		Span
		Body, Handlers []Node
	}
	// Unsupported is Ruby that has no node. What names it for a message.
	Unsupported struct {
		Span
		What string
	}
)

// Comment is one line of a comment, without its "#".
type Comment struct {
	Line int
	Text string
}

// Literal returns the text of a string or symbol that has no interpolation.
func Literal(n Node) (string, bool) {
	s, ok := n.(*String)
	if !ok || s.Quote != Plain && s.Quote != Symbol {
		return "", false
	}
	return s.Constant()
}

// Constant returns the text of s, if it has no interpolation.
func (s *String) Constant() (string, bool) {
	if len(s.Parts) == 0 {
		return "", true
	}
	if text, ok := s.Parts[0].(*Text); ok && len(s.Parts) == 1 {
		return text.Value, true
	}
	return "", false
}

// Bare returns n if it is a call without a receiver, and otherwise nil.
func Bare(n Node) *Call {
	if call, ok := n.(*Call); ok && call.Receiver == nil {
		return call
	}
	return nil
}
