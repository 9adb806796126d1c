package script

import (
	"slices"
	"strings"

	"github.com/d5/tengo/v2"
	"github.com/d5/tengo/v2/parser"
	"github.com/d5/tengo/v2/token"

	"agentd/converger/diag"
)

// Recipes build most paths and texts as a + "/" + b + ".conf". This file makes one operation of such a sum, which
// spares the strings in between.

const mostSummed = 16

// addedTogether returns the additions that end in e, the first one first. All but that one add a name or a string,
// since anything else might fail or have an effect, which must not come before an earlier addition.
func addedTogether(e *parser.BinaryExpr) (chain []*parser.BinaryExpr) {
	for e != nil && e.Token == token.Add && len(chain) < mostSummed {
		chain = append(chain, e)
		switch e.RHS.(type) {
		case *parser.Ident, *parser.StringLit:
			e, _ = e.LHS.(*parser.BinaryExpr)
		default:
			e = nil
		}
	}
	slices.Reverse(chain)
	return chain
}

func (r *rewriter) sum(chain []*parser.BinaryExpr) parser.Expr {
	// Each addition counts towards the depth of the expression, as it does when it stands alone.
	r.depth += len(chain) - 1
	defer func() { r.depth -= len(chain) - 1 }()
	terms, places := []parser.Expr{r.expression(chain[0].LHS)}, make([]diag.Pos, len(chain))
	for i, addition := range chain {
		terms, places[i] = append(terms, r.expression(addition.RHS)), r.Position(addition.TokenPos)
	}
	return r.operation(chain[0].TokenPos, func(u *unit, args []object) (total object, err error) {
		if joined, isShort := joinShort(args); isShort {
			return text(joined), u.rt.charge(len(joined) / bytesPerStep)
		}
		total = args[0]
		for i, term := range args[1:] {
			if total, err = u.rt.binary(token.Add, total, term); err != nil {
				return nil, diag.At(places[i], err)
			}
		}
		return total, nil
	}, terms...)
}

// joinShort fails unless all terms are strings. It leaves a long text to Runtime.join, which can extend one in place.
func joinShort(terms []object) (_ string, isShort bool) {
	size := 0
	for _, term := range terms {
		s, isText := term.(*tengo.String)
		if !isText || size+len(s.Value) >= worthABuffer {
			return "", false
		}
		size += len(s.Value)
	}
	var joined strings.Builder
	joined.Grow(size)
	for _, term := range terms {
		joined.WriteString(term.(*tengo.String).Value)
	}
	return joined.String(), true
}
