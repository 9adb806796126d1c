package repo

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"agentd/converger/value"
)

// query is a term, FIELD:VALUE, or an operator with its operands.
type query struct {
	operator      operator
	operands      []*query
	field, wanted *pattern
}

type operator int

const (
	isTerm operator = iota
	and
	or
	not
)

// matches tests the fields of one record.
func (q *query) matches(source fieldSource) bool {
	switch q.operator {
	case and:
		return !slices.ContainsFunc(q.operands, func(operand *query) bool { return !operand.matches(source) })
	case or:
		return slices.ContainsFunc(q.operands, func(operand *query) bool { return operand.matches(source) })
	case not:
		return !q.operands[0].matches(source)
	case isTerm:
	}
	fields := source(q.field, q.wanted)
	if q.field.wildcard == nil {
		return slices.ContainsFunc(fields[q.field.text], q.wanted.matches)
	}
	for name, texts := range fields {
		if q.field.matches(name) && slices.ContainsFunc(texts, q.wanted.matches) {
			return true
		}
	}
	return false
}

// deciding returns the terms that give q its outcome for a record. If that was once another, so was one of theirs.
func (q *query) deciding(source fieldSource) (terms []*query) {
	if q.operator == isTerm {
		return []*query{q}
	}
	outcome := q.matches(source)
	for _, operand := range q.operands {
		if q.operator == not || operand.matches(source) == outcome {
			terms = append(terms, operand.deciding(source)...)
		}
	}
	return terms
}

// fieldSource returns the texts that each field name of a record matches, as far as a term needs them.
type fieldSource func(field, wanted *pattern) map[string][]string

// queryParser reads the part of Lucene's syntax whose meaning is beyond doubt.
type queryParser struct {
	rest  []rune
	depth int
}

// parseQuery reads a search query. An empty one matches everything.
func parseQuery(text string) (*query, error) {
	p := &queryParser{rest: []rune(strings.TrimSpace(text))}
	if len(p.rest) == 0 {
		p.rest = []rune("*:*")
	}
	q, err := p.expression(nil)
	if err == nil && len(p.rest) > 0 {
		err = errors.New("a ) has no (; remove it")
	}
	return q, err
}

// take consumes the first of the spellings that comes next. A word must stand alone.
func (p *queryParser) take(spellings ...string) bool {
	p.skipSpace()
	for _, spelling := range spellings {
		size := len(spelling)
		if len(p.rest) < size || string(p.rest[:size]) != spelling {
			continue
		}
		if !unicode.IsLetter(p.rest[0]) || len(p.rest) == size || unicode.IsSpace(p.rest[size]) || p.rest[size] == '(' {
			p.rest = p.rest[size:]
			return true
		}
	}
	return false
}

func (p *queryParser) skipSpace() {
	for len(p.rest) > 0 && unicode.IsSpace(p.rest[0]) {
		p.rest = p.rest[1:]
	}
}

// expression reads operands that are joined all by AND or all by OR. Inside field:( ), field is set.
func (p *queryParser) expression(field *pattern) (*query, error) {
	var operands []*query
	var hasAnd, hasOr bool
	for {
		operand, err := p.operand(field)
		if err != nil {
			return nil, err
		}
		operands = append(operands, operand)
		if p.skipSpace(); len(p.rest) == 0 || p.rest[0] == ')' {
			break
		}
		switch before := p.rest; {
		case p.take("AND", "&&"):
			hasAnd = true
		case p.take("OR", "||"):
			hasOr = true
		case p.take("NOT", "!"):
			// "a NOT b" is "a AND NOT b".
			hasAnd, p.rest = true, before
		default:
			return nil, fmt.Errorf("AND or OR, in capitals, is missing before %q; add it, or put a value with spaces in double quotes", string(p.rest))
		}
	}
	// Lucene gives a mixture a meaning that few expect.
	if hasAnd && hasOr {
		return nil, errors.New("AND and OR are mixed; add parentheses")
	}
	if hasOr {
		return &query{operator: or, operands: operands}, nil
	}
	return &query{operator: and, operands: operands}, nil
}

func (p *queryParser) operand(field *pattern) (*query, error) {
	defer func() { p.depth-- }()
	if p.depth++; p.depth > value.MaxDepth {
		return nil, fmt.Errorf("terms nest more than %d deep; simplify it", value.MaxDepth)
	}
	switch {
	case p.take("NOT", "!"):
		inner, err := p.operand(field)
		return &query{operator: not, operands: []*query{inner}}, err
	case p.take("("):
		inner, err := p.expression(field)
		if err == nil && !p.take(")") {
			err = errors.New("a ( is never closed; add a )")
		}
		return inner, err
	case p.take("AND", "&&", "OR", "||"), len(p.rest) == 0, p.rest[0] == ')':
		return nil, errors.New("a term is missing; write FIELD:VALUE on each side of AND and OR, and inside parentheses")
	case field != nil:
		return p.term(field, true)
	}
	field, err := p.pattern(true)
	if err != nil {
		return nil, err
	}
	if len(p.rest) == 0 || p.rest[0] != ':' {
		return nil, fmt.Errorf("%q names no field; write FIELD:VALUE, as name:%[1]s", field.text)
	}
	if p.rest = p.rest[1:]; len(p.rest) > 0 && p.rest[0] == '(' {
		return p.operand(field)
	}
	return p.term(field, false)
}

// term reads a value. In a group a colon ends it, since field:(a OR other:b) must not read as text.
func (p *queryParser) term(field *pattern, grouped bool) (*query, error) {
	wanted, err := p.pattern(grouped)
	if err != nil {
		return nil, err
	}
	if len(p.rest) > 0 && p.rest[0] == ':' {
		return nil, errors.New(`a colon stands inside FIELD:( ); write it as \:, or move the term out`)
	}
	return &query{field: field, wanted: wanted}, nil
}

// pattern is a field name or a value. Wildcard is nil unless it holds * or ?.
type pattern struct {
	text     string
	wildcard *regexp.Regexp
	// prefix is the text before the first wildcard, or all of it.
	prefix string
}

func (p *pattern) matches(text string) bool {
	if p.wildcard != nil {
		return p.wildcard.MatchString(text)
	}
	return text == p.text
}

func (p *queryParser) pattern(endsAtColon bool) (*pattern, error) {
	if len(p.rest) > 0 && p.rest[0] == '"' {
		return p.quoted()
	}
	var text, expression strings.Builder
	wild, plain := false, 0
	for ; len(p.rest) > 0; p.rest = p.rest[1:] {
		r := p.rest[0]
		if unicode.IsSpace(r) || r == ')' || (r == ':' && endsAtColon) {
			break
		}
		literal := regexp.QuoteMeta(string(r))
		switch {
		case r == '\\' && len(p.rest) > 1:
			p.rest = p.rest[1:]
			r = p.rest[0]
			literal = regexp.QuoteMeta(string(r))
		case r == '*':
			wild, literal = true, ".*"
		case r == '?':
			wild, literal = true, "."
		case strings.ContainsRune(`[]{}~^("\!&|“”`, r), text.Len() == 0 && strings.ContainsRune(`+-/<>=':`, r):
			return nil, fmt.Errorf(`%c is not supported here (there are no ranges, fuzzy terms, boosts or + and - prefixes); write \%[1]c to match the character, or put the value in double quotes`, r)
		}
		text.WriteRune(r)
		expression.WriteString(literal)
		if !wild {
			plain = text.Len()
		}
	}
	result := &pattern{text: text.String(), prefix: text.String()[:plain]}
	if result.text == "" {
		return nil, errors.New("a field or its value is missing; write FIELD:VALUE with no space, or FIELD:* for any value")
	}
	var err error
	if wild {
		result.wildcard, err = regexp.Compile("(?s)^" + expression.String() + "$")
	}
	return result, err
}

func (p *queryParser) quoted() (*pattern, error) {
	var text strings.Builder
	for i := 1; i < len(p.rest); i++ {
		if p.rest[i] == '"' {
			p.rest = p.rest[i+1:]
			return &pattern{text: text.String(), prefix: text.String()}, nil
		}
		if p.rest[i] == '\\' && i+1 < len(p.rest) {
			i++
		}
		text.WriteRune(p.rest[i])
	}
	return nil, errors.New(`a " is never closed; add the second`)
}
