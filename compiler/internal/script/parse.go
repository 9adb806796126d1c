package script

import (
	"bytes"
	"cmp"
	"errors"
	"strings"

	"github.com/d5/tengo/v2/parser"
	"github.com/d5/tengo/v2/token"

	"agentd/compiler/internal/hint"
	"agentd/converger/diag"
)

// Tree is a parsed file, whose names are not yet resolved.
type Tree struct {
	File       *File
	Statements []parser.Stmt
	source     *parser.SourceFile
	// masked holds the literals that were blanked, because only f can read them.
	masked map[parser.Pos]bool
	// code is the text with the escapes taken off each #{…} that has been read. It is nil until f is met.
	code           []byte
	interpolations map[*parser.CallExpr][]parser.Expr
}

// Position is the line and column of a node of the tree.
func (t *Tree) Position(p parser.Pos) diag.Pos {
	if !p.IsValid() {
		return diag.Pos{File: t.File.Name, Line: 1}
	}
	at := t.source.Position(p)
	return diag.Pos{File: t.File.Name, Line: at.Line, Column: at.Column}
}

func (t *Tree) errorf(p parser.Pos, format string, args ...any) *diag.Error {
	return diag.Errorf(t.Position(p), format, args...).Quote(t.File.Text)
}

// word is a key or selector as it was typed, before maskForParser hid a keyword from the parser.
func (t *Tree) word(parsed string, p parser.Pos) string {
	offset := t.source.Offset(p)
	if parsed == "" || strings.Trim(parsed, "_") != "" || t.File.Text[offset] == '"' || t.File.Text[offset] == '`' {
		return parsed
	}
	return string(t.File.Text[offset : offset+len(parsed)])
}

// Key is a key of a map literal as it was typed.
func (t *Tree) Key(e *parser.MapElementLit) string { return t.word(e.Key, e.KeyPos) }

// Parse reads a file without resolving its names.
func Parse(file *File) (*Tree, error) {
	if len(file.Text) > maxScriptSize {
		return nil, diag.Errorf(diag.Pos{File: file.Name}, "the script is larger than %d MB; split it, or move data to a JSON file", maxScriptSize>>20)
	}
	if bytes.Contains(file.Text, []byte("\r")) && !bytes.Contains(file.Text, []byte("\n")) {
		// A comment on its first line would hide all the rest.
		return nil, diag.Errorf(diag.Pos{File: file.Name, Line: 1}, "the lines of this script end in CR alone; save it with LF or CRLF line ends")
	}
	t := &Tree{File: file, source: parser.NewFileSet().AddFile(file.Name, -1, len(file.Text)), masked: map[parser.Pos]bool{}}
	for i, c := range file.Text {
		if c == '\n' {
			t.source.AddLine(i + 1)
		}
	}
	var err error
	if t.Statements, err = t.parse(file.Text, 0); err != nil {
		return nil, err
	}
	return t, nil
}

// parse reads the part of the file that starts at offset. Only where that is not plain Tengo are quotes
// inside f's #{…} looked for, so a script's own f is given what it always was.
func (t *Tree) parse(text []byte, offset int) ([]parser.Stmt, error) {
	statements, err := t.parseTengo(text, offset)
	if err == nil {
		return statements, nil
	}
	masked, starts := maskInterpolations(text)
	if len(starts) == 0 {
		return nil, err
	}
	for _, start := range starts {
		t.masked[t.source.FileSetPos(offset+start)] = true
	}
	return t.parseTengo(masked, offset)
}

// part makes a source whose positions are those of the file from offset on.
func (t *Tree) part(offset, size int) *parser.SourceFile {
	return parser.NewFileSet().AddFile(t.File.Name, t.source.Base+offset, size)
}

func (t *Tree) parseTengo(text []byte, offset int) ([]parser.Stmt, error) {
	text, err := t.maskForParser(text, offset)
	if err != nil {
		return nil, err
	}
	parsed, err := parser.NewParser(t.part(offset, len(text)), text, nil).ParseFile()
	if list, ok := errors.AsType[parser.ErrorList](err); ok {
		at := t.source.FileSetPos(offset + list[0].Pos.Offset)
		return nil, t.errorf(at, "%s%s", list[0].Msg, t.hintAt(at, list[0].Msg))
	} else if err != nil {
		return nil, diag.At(diag.Pos{File: t.File.Name}, err)
	}
	return parsed.Stmts, nil
}

// hintAt ends the message of a syntax error.
func (t *Tree) hintAt(p parser.Pos, message string) string {
	if strings.HasSuffix(t.File.Name, ".rb") {
		return "; Ruby files are not read, but " + hint.Import
	}
	line, _, _ := bytes.Cut(t.File.Text[t.source.Offset(t.source.LineStart(t.Position(p).Line)):], []byte("\n"))
	return cmp.Or(hint.Syntax(string(line)), syntaxHint(message))
}

func syntaxHint(message string) string {
	for _, known := range [][2]string{
		{"U+0023", "; comments start with //"},
		{"rune literal", "; strings take double quotes or backticks"},
		{"U+201", "; replace the curly quote with a straight one"},
		{"U+00A0", "; replace the no-break space with a plain one"},
		{"unknown escape", "; write \\\\ for a backslash, or use a `raw string`"},
		{"string literal not terminated", "; close it, or use backticks for text of several lines"},
		{"found newline", "; a comma may be missing at the end of the line"},
		{"expected '}', found", "; a comma may be missing before it, or a bracket left open"},
	} {
		if strings.Contains(message, known[0]) {
			return known[1]
		}
	}
	return ""
}

// maskForParser returns the text with trailing commas blanked, and with keywords that serve as keys or
// selectors turned into underscores. Every byte keeps its offset.
func (t *Tree) maskForParser(original []byte, offset int) ([]byte, error) {
	type lexeme struct {
		kind   token.Token
		offset int
	}
	text, source := bytes.Clone(original), t.part(offset, len(original))
	scanner := parser.NewScanner(source, original, nil, parser.DontInsertSemis)
	hide := func(keyword lexeme) {
		copy(text[keyword.offset:], strings.Repeat("_", len(keyword.kind.String())))
	}
	var before, previous lexeme
	for depth, prefixes, links := 0, 0, 0; ; {
		kind, _, pos := scanner.Scan()
		current := lexeme{kind, source.Offset(pos)}
		// The parser recurses once for each prefix operator, so a long run of them is limited too.
		if prefixes++; kind != token.Not && kind != token.Sub && kind != token.Add && kind != token.Xor {
			prefixes = 0
		}
		// Chains of else-if, ?:, selectors and calls nest without brackets. Each link will need a constant,
		// so that limit is applied here, before the parser recurses.
		callsResult := opens(kind) && kind != token.LBrace && (previous.kind == token.RParen || previous.kind == token.RBrack)
		if kind == token.If || kind == token.Question || kind == token.Period || callsResult {
			links++
		}
		switch {
		case kind == token.EOF:
			return text, nil
		case links > maxConstants:
			return nil, t.errorf(pos, "%w", errTooManyConstants)
		case prefixes > maxExpressionDepth:
			return nil, t.errorf(pos, "this expression has more than %d parts; split it up", maxExpressionDepth)
		case opens(kind):
			if depth++; depth > maxNesting {
				return nil, t.errorf(pos, "brackets nest more than %d deep; name some of the parts", maxNesting)
			}
		case kind == token.RParen || kind == token.RBrack || kind == token.RBrace:
			depth--
			if previous.kind == token.Comma && !opens(before.kind) && before.kind != token.Comma {
				text[previous.offset] = ' '
			}
		case kind.IsKeyword() && previous.kind == token.Period:
			hide(current)
		case kind == token.Colon && previous.kind.IsKeyword() && (before.kind == token.LBrace || before.kind == token.Comma):
			hide(previous)
		}
		before, previous = previous, current
	}
}

func opens(kind token.Token) bool {
	return kind == token.LParen || kind == token.LBrack || kind == token.LBrace
}

// Chain splits a.b[c].d into its root and its keys.
func (t *Tree) Chain(e parser.Expr) (root parser.Expr, keys []parser.Expr) {
	switch e := e.(type) {
	case *parser.SelectorExpr:
		root, keys = t.Chain(e.Expr)
		if name, ok := e.Sel.(*parser.StringLit); ok {
			return root, append(keys, &parser.StringLit{Value: t.word(name.Value, name.ValuePos), ValuePos: name.ValuePos})
		}
		return root, append(keys, e.Sel)
	case *parser.IndexExpr:
		root, keys = t.Chain(e.Expr)
		return root, append(keys, e.Index)
	}
	return e, nil
}
