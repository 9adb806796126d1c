package script

import (
	"bytes"
	"errors"
	"strings"

	"github.com/d5/tengo/v2/parser"
	"github.com/d5/tengo/v2/token"

	"agentd/converger/diag"
)

// syntax is a parsed file.
type syntax struct {
	file       *File
	source     *parser.SourceFile
	statements []parser.Stmt
}

func (s *syntax) position(p parser.Pos) diag.Pos {
	if !p.IsValid() {
		return diag.Pos{File: s.file.Name, Line: 1}
	}
	at := s.source.Position(p)
	return diag.Pos{File: s.file.Name, Line: at.Line, Column: at.Column}
}

func (s *syntax) errorf(p parser.Pos, format string, args ...any) *diag.Error {
	return diag.Errorf(s.position(p), format, args...).Quote(s.file.Text)
}

// word is a key or selector as it was typed, before soften hid a keyword from the parser.
func (s *syntax) word(parsed string, p parser.Pos) string {
	offset := s.source.Offset(p)
	if parsed == "" || strings.Trim(parsed, "_") != "" || s.file.Text[offset] == '"' || s.file.Text[offset] == '`' {
		return parsed
	}
	return string(s.file.Text[offset : offset+len(parsed)])
}

func parse(file *File) (*syntax, error) {
	if len(file.Text) > maxScriptSize {
		return nil, diag.Errorf(diag.Pos{File: file.Name}, "the script is larger than %d MB; split it, or move data to a JSON file", maxScriptSize>>20)
	}
	if bytes.Contains(file.Text, []byte("\r")) && !bytes.Contains(file.Text, []byte("\n")) {
		// A comment on its first line would hide all the rest.
		return nil, diag.Errorf(diag.Pos{File: file.Name, Line: 1}, "the lines of this script end in CR alone; save it with LF or CRLF line ends")
	}
	text, err := soften(file)
	if err != nil {
		return nil, err
	}
	s := &syntax{file: file, source: parser.NewFileSet().AddFile(file.Name, -1, len(text))}
	parsed, err := parser.NewParser(s.source, text, nil).ParseFile()
	if list, ok := errors.AsType[parser.ErrorList](err); ok {
		at := diag.Pos{File: file.Name, Line: list[0].Pos.Line, Column: list[0].Pos.Column}
		return nil, diag.Errorf(at, "%s%s", list[0].Msg, syntaxHint(list[0].Msg)).Quote(file.Text)
	} else if err != nil {
		return nil, diag.At(diag.Pos{File: file.Name}, err)
	}
	s.statements = parsed.Stmts
	return s, nil
}

func syntaxHint(message string) string {
	for _, hint := range [][2]string{
		{"U+0023", "; comments start with //"},
		{"rune literal", "; strings take double quotes or backticks"},
		{"U+201", "; replace the curly quote with a straight one"},
		{"U+00A0", "; replace the no-break space with a plain one"},
		{"unknown escape", "; write \\\\ for a backslash, or use a `raw string`"},
		{"string literal not terminated", "; close it, or use backticks for text of several lines"},
		{"found newline", "; a comma may be missing at the end of the line"},
		{"expected '}', found", "; a comma may be missing before it, or a bracket left open"},
	} {
		if strings.Contains(message, hint[0]) {
			return hint[1]
		}
	}
	return ""
}

// soften returns the text with trailing commas blanked, and with keywords that serve as keys or
// selectors turned into underscores. Every byte keeps its offset.
func soften(file *File) ([]byte, error) {
	type lexeme struct {
		kind   token.Token
		offset int
	}
	text := bytes.Clone(file.Text)
	scratch := &syntax{file: file, source: parser.NewFileSet().AddFile(file.Name, -1, len(text))}
	scanner := parser.NewScanner(scratch.source, file.Text, nil, parser.DontInsertSemis)
	hide := func(keyword lexeme) {
		copy(text[keyword.offset:], strings.Repeat("_", len(keyword.kind.String())))
	}
	var before, previous lexeme
	for depth, prefixes, links := 0, 0, 0; ; {
		kind, _, pos := scanner.Scan()
		current := lexeme{kind, scratch.source.Offset(pos)}
		// The parser calls itself for each of these.
		if prefixes++; kind != token.Not && kind != token.Sub && kind != token.Add && kind != token.Xor {
			prefixes = 0
		}
		// A chain of these nests without brackets, and each takes a constant.
		callsResult := opens(kind) && kind != token.LBrace && (previous.kind == token.RParen || previous.kind == token.RBrack)
		if kind == token.If || kind == token.Question || kind == token.Period || callsResult {
			links++
		}
		switch {
		case kind == token.EOF:
			return text, nil
		case links > maxConstants:
			return nil, scratch.errorf(pos, "%w", errTooManyConstants)
		case prefixes > maxExpressionDepth:
			return nil, scratch.errorf(pos, "this expression has more than %d parts; split it up", maxExpressionDepth)
		case opens(kind):
			if depth++; depth > maxNesting {
				return nil, scratch.errorf(pos, "brackets nest more than %d deep; name some of the parts", maxNesting)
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

// chain splits a.b[c].d into its root and its keys.
func (s *syntax) chain(e parser.Expr) (root parser.Expr, keys []parser.Expr) {
	switch e := e.(type) {
	case *parser.SelectorExpr:
		root, keys = s.chain(e.Expr)
		if name, ok := e.Sel.(*parser.StringLit); ok {
			return root, append(keys, &parser.StringLit{Value: s.word(name.Value, name.ValuePos), ValuePos: name.ValuePos})
		}
		return root, append(keys, e.Sel)
	case *parser.IndexExpr:
		root, keys = s.chain(e.Expr)
		return root, append(keys, e.Index)
	}
	return e, nil
}
