package script

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/d5/tengo/v2"
	"github.com/d5/tengo/v2/parser"

	"agentd/compiler/internal/limit"
	"agentd/converger/diag"
)

// interpolate is the name of the function that fills in a literal. It is syntax, unless a script has its own f.
const interpolate = "f"

var errNotLiteral = errors.New(`f takes one string that is written in place, as in f("port #{port}"); to join computed texts, use + or format`)

// Interpolation reads a call of the built-in f. It returns the literal's pieces of text, which are StringLits,
// and the expression of each #{…}, which is in a ParenExpr.
func (t *Tree) Interpolation(call *parser.CallExpr) ([]parser.Expr, error) {
	if parts, known := t.interpolations[call]; known {
		return parts, nil
	}
	if len(call.Args) == 0 || call.Ellipsis.IsValid() {
		return nil, t.errorf(call.Pos(), "%w", errNotLiteral)
	}
	if t.code == nil {
		t.code, t.interpolations = bytes.Clone(t.File.Text), map[*parser.CallExpr][]parser.Expr{}
	}
	start := t.source.Offset(call.Args[0].Pos())
	if t.code[start] != '"' && t.code[start] != '`' {
		return nil, t.errorf(call.Args[0].Pos(), "%w", errNotLiteral)
	}
	// Quotes inside #{…} can make one literal look like several arguments to Tengo, so only the text counts.
	closing := t.source.Offset(call.RParen)
	holes, end, failure := scanLiteral(t.code[:closing], start, 0)
	if failure != nil {
		return nil, t.errorf(t.source.FileSetPos(failure.offset), "%w", failure.error)
	}
	if call.Args[len(call.Args)-1].End() > t.source.FileSetPos(end) {
		return nil, t.errorf(call.Pos(), "%w", errNotLiteral)
	}
	parts, err := t.literalParts(span{start, end}, holes)
	if err == nil {
		t.interpolations[call] = parts
	}
	return parts, err
}

func (t *Tree) literalParts(literal span, holes []hole) (parts []parser.Expr, err error) {
	quote, from := t.code[literal.start], literal.start+1
	addText := func(to int) error {
		at := t.source.FileSetPos(from)
		piece, err := unquotePiece(string(t.code[from:to]), quote)
		if err != nil {
			return t.errorf(at, `this text has an unknown escape; write \\ for a backslash, or use a raw string`)
		}
		if piece != "" {
			parts = append(parts, &parser.StringLit{Value: piece, ValuePos: at})
		}
		return nil
	}
	for _, h := range holes {
		if err := addText(h.start - len("#{")); err != nil {
			return nil, err
		}
		code, err := t.parseHole(h)
		if err != nil {
			return nil, err
		}
		parts, from = append(parts, code), h.end+1
	}
	err = addText(literal.end - 1)
	return parts, err
}

// keepHash turns Ruby's \# into #, and leaves the other escapes.
var keepHash = strings.NewReplacer(`\\`, `\\`, `\#`, `#`)

func unquotePiece(piece string, quote byte) (string, error) {
	if quote == '"' {
		piece = keepHash.Replace(piece)
	}
	return strconv.Unquote(string(quote) + piece + string(quote))
}

// parseHole parses the code with its braces as brackets, which keeps each position and admits only an expression.
func (t *Tree) parseHole(h hole) (parser.Expr, error) {
	at, code := t.source.FileSetPos(h.start-len("#{")), t.code[h.start:h.end]
	if h.escaped && !unescapeHole(code) {
		return nil, t.errorf(at, "this #{…} has an unknown escape; write its strings as anywhere else, without backslashes before their quotes")
	}
	if len(bytes.TrimSpace(code)) == 0 {
		return nil, t.errorf(at, `this #{} is empty; put a value in it, or write #{"#{"} for the two characters themselves`)
	}
	statements, err := t.parse(slices.Concat([]byte("("), bytes.TrimRight(code, " \t\r\n"), []byte(")")), h.start-1)
	if err != nil {
		return nil, err
	}
	if only, ok := statements[0].(*parser.ExprStmt); ok && len(statements) == 1 {
		if whole, ok := only.Expr.(*parser.ParenExpr); ok {
			return whole, nil
		}
	}
	return nil, t.errorf(at, "this #{…} must hold one expression; look for a bracket too many")
}

// has reports whether a name is the environment's or the file's, and so outranks the language's.
func (u *unit) has(name string) bool {
	_, found := u.rt.env.Global(name)
	return found || u.file.Functions[name] != nil
}

// isInterpolate reports whether e is the built-in f.
func (r *rewriter) isInterpolate(e parser.Expr) bool {
	name, plain := e.(*parser.Ident)
	if !plain || name.Name != interpolate || r.local(name) != nil {
		return false
	}
	r.program.namesF, r.program.ownF = true, r.unit.has(interpolate)
	return !r.program.ownF
}

// refuseMasked stops a literal that only the built-in f can read from reaching another function as blanks.
func (r *rewriter) refuseMasked(call *parser.CallExpr) {
	if len(call.Args) > 0 && r.masked[call.Args[0].Pos()] {
		r.fail(call.Pos(), "f is your own variable or resource type here, so it cannot fill in #{…}; rename it")
	}
}

func (r *rewriter) interpolation(call *parser.CallExpr) parser.Expr {
	parts, err := r.Interpolation(call)
	if err != nil {
		if r.err == nil {
			r.err = err
		}
		return &parser.UndefinedLit{}
	}
	r.interpolated = append(r.interpolated, r.File.Text[r.source.Offset(call.LParen):r.source.Offset(call.RParen)])
	texts := make([]parser.Expr, len(parts))
	for i, part := range parts {
		texts[i] = part
		if code, ok := part.(*parser.ParenExpr); ok {
			texts[i] = r.derivation(code.Expr.Pos(), displayHole, r.expression(code))
		}
	}
	// A call's arguments wait on the VM's small stack, so a long literal is joined in groups.
	const groupSize = 16
	for len(texts) > groupSize {
		var groups []parser.Expr
		for group := range slices.Chunk(texts, groupSize) {
			groups = append(groups, r.derivation(call.Pos(), concatenate, group...))
		}
		texts = groups
	}
	return r.derivation(call.Pos(), concatenate, texts...)
}

func displayHole(u *unit, args []object) (object, error) {
	o, err := u.rt.currentValue(args[0])
	if err != nil {
		return nil, err
	}
	shown, err := u.rt.display(o)
	if _, placed := errors.AsType[*diag.Error](err); err != nil && !placed {
		return nil, fmt.Errorf("cannot fill in #{…}: the value %w", err)
	}
	return text(shown), err
}

// concatenate joins strings. The first is extended as + would, so that text = f("#{text}…") in a loop is linear.
func concatenate(u *unit, args []object) (object, error) {
	if len(args) == 0 {
		return text(""), nil
	}
	pieces, size := make([]string, len(args)), 0
	for i, arg := range args {
		pieces[i], _ = tengo.ToString(arg)
		size += len(pieces[i])
	}
	if err := limit.Text(size); err != nil {
		return nil, err
	}
	joined, err := u.rt.join(pieces[0], strings.Join(pieces[1:], ""))
	return text(joined), err
}
