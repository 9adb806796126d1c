package syntax

import (
	"strings"

	"agentd/compiler/internal/jinja/filters"
	"agentd/compiler/internal/jinja/py"
)

// tuple parses one item, or several that commas make a tuple.
func (r *reader) tuple(item func() Expr) Expr {
	at, first := r.here(), item()
	if !r.at(",") {
		return first
	}
	list := &List{At: at, Items: []Expr{first}, Tuple: true}
	for r.take(",") && !r.atEnd() && !r.at(")", "in") {
		list.Items = append(list.Items, item())
	}
	return list
}

func (r *reader) expression() Expr {
	defer r.restoreNesting(r.nesting)
	r.deepen()
	result := r.or()
	for at := r.here(); r.take("if"); at = r.here() {
		r.deepen()
		choice := &Choice{At: at, Then: result, Condition: r.or()}
		if r.take("else") {
			choice.Else = r.expression()
		}
		result = choice
	}
	return result
}

// chain parses operands joined by operators of one precedence, from the left.
func (r *reader) chain(operand func() Expr, operators ...string) Expr {
	defer r.restoreNesting(r.nesting)
	left := operand()
	for r.at(operators...) {
		at, operator := r.here(), r.next().text
		if r.deepen(); operator == "and" || operator == "or" {
			left = &Logic{at, operator == "and", left, operand()}
		} else {
			left = &Binary{at, operator, left, operand()}
		}
	}
	return left
}

func (r *reader) or() Expr      { return r.chain(r.and, "or") }
func (r *reader) and() Expr     { return r.chain(r.not, "and") }
func (r *reader) sum() Expr     { return r.chain(r.concat, "+", "-") }
func (r *reader) concat() Expr  { return r.chain(r.product, "~") }
func (r *reader) product() Expr { return r.chain(r.power, "*", "/", "//", "%") }
func (r *reader) power() Expr   { return r.chain(r.filtered, "**") }

func (r *reader) not() Expr {
	defer r.restoreNesting(r.nesting)
	if at := r.here(); r.take("not") {
		r.deepen()
		return &Unary{at, "not", r.not()}
	}
	return r.compare()
}

func (r *reader) compare() Expr {
	first := r.sum()
	chain := &Compare{At: r.here(), Operands: []Expr{first}}
	for {
		switch {
		case r.takePair("not", "in"):
			chain.Operators = append(chain.Operators, "not in")
		case r.at("==", "!=", "<", "<=", ">", ">=", "in"):
			chain.Operators = append(chain.Operators, r.next().text)
		case len(chain.Operators) == 0:
			return first
		default:
			return chain
		}
		chain.Operands = append(chain.Operands, r.sum())
	}
}

func (r *reader) filtered() Expr {
	defer r.restoreNesting(r.nesting)
	for result := r.signed(); ; r.deepen() {
		switch {
		case r.take("|"):
			result = r.filter(result)
		case r.take("is"):
			result = r.test(result)
		default:
			return result
		}
	}
}

func (r *reader) signed() Expr {
	defer r.restoreNesting(r.nesting)
	if r.at("-", "+") {
		at, sign := r.here(), r.next().text
		r.deepen()
		return &Unary{at, sign, r.signed()}
	}
	return r.postfix()
}

func (r *reader) postfix() Expr {
	defer r.restoreNesting(r.nesting)
	for result := r.primary(); ; r.deepen() {
		switch at := r.here(); {
		case r.take("."):
			result = r.attribute(result)
		case r.take("["):
			result = r.subscript(at, result)
		case r.at("("):
			call := &Call{result.Offset(), result, r.arguments()}
			if name, plain := result.(*Name); plain && name.Name == "unported" {
				r.template.Unported = append(r.template.Unported, call)
			}
			result = call
		default:
			return result
		}
	}
}

func (r *reader) attribute(of Expr) Expr {
	at, token := r.here(), r.current()
	if token.kind != integerToken && token.kind != floatToken {
		return &Attribute{at, of, r.name()}
	}
	// The lexer reads the indexes of pairs.0.1 as one float.
	for index := range strings.SplitSeq(r.next().text, ".") {
		of = &Item{at, of, r.integer(at, index)}
	}
	return of
}

func (r *reader) subscript(at At, of Expr) Expr {
	slice := &Slice{At: at, Of: of}
	if !r.at(":") {
		if slice.Bounds[0] = r.tuple(r.expression); r.take("]") {
			return &Item{at, of, slice.Bounds[0]}
		}
	}
	for i := 1; i < len(slice.Bounds) && r.take(":"); i++ {
		if !r.at(":", "]") {
			slice.Bounds[i] = r.expression()
		}
	}
	r.expect("]")
	return slice
}

func (r *reader) arguments() []Argument {
	var list []Argument
	if !r.take("(") {
		return nil
	}
	byName, named := false, map[string]bool{}
	r.separated(")", func() {
		at, keyword := r.here(), ""
		switch {
		case r.at("*", "**"):
			keyword = r.next().text
		case r.followedBy("="):
			keyword = r.name()
			r.take("=")
			if named[keyword] {
				r.failAt(at, "the argument %s is given twice", keyword)
			}
			named[keyword] = true
		case byName:
			r.failAt(at, "an argument without a name must come before those with one")
		}
		byName = byName || keyword != "" && keyword != "*"
		list = append(list, Argument{keyword, r.expression()})
	})
	return list
}

func (r *reader) filterChain(subject Expr) Expr {
	for r.take("|") {
		r.deepen()
		subject = r.filter(subject)
	}
	return subject
}

func (r *reader) builtin(find func(name string) (*py.Builtin, error), subject Expr) *Apply {
	at, name := r.here(), r.name()
	for r.take(".") {
		r.deepen()
		name += "." + r.name()
	}
	builtin, err := find(name)
	if err != nil && r.template.Settings.ansible {
		r.template.Unknown = append(r.template.Unknown, Fault{at, err})
		builtin = py.Table{}.Add("unknown * **", func(any, *py.Args) (any, error) { return nil, err })
		builtin.Name, builtin.TakesUndefined = name, true
	} else if err != nil {
		r.failAt(at, "%w", err)
	}
	return &Apply{At: at, Name: name, Builtin: builtin, Subject: subject}
}

func (r *reader) filter(subject Expr) Expr {
	if r.at("|") {
		r.failAt(r.here(), `unexpected "||"; the logical operators are "and", "or" and "not"`)
	}
	filter := r.builtin(filters.Filter, subject)
	filter.Arguments = r.arguments()
	if filter.Builtin == nil { // the parse has failed
		return filter
	}
	keywords := make([]string, len(filter.Arguments))
	for i, argument := range filter.Arguments {
		keywords[i] = argument.Keyword
	}
	if err := filters.Unrepeatable(filter.Builtin, keywords); err != nil {
		r.template.Unknown = append(r.template.Unknown, Fault{filter.At, err})
	}
	return filter
}

func (r *reader) test(subject Expr) Expr {
	negated := r.take("not")
	test := r.builtin(filters.Test, subject)
	switch kind := r.current().kind; {
	case r.at("("):
		test.Arguments = r.arguments()
	case r.at("[", "{"), kind != operatorToken && kind != endOfTag && !r.at("and", "or", "if", "else"):
		test.Arguments = []Argument{{Value: r.postfix()}}
	}
	if negated {
		return &Unary{test.At, "not", test}
	}
	return test
}
