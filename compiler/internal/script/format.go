package script

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/d5/tengo/v2"

	"agentd/compiler/internal/limit"
	"agentd/converger/value"
)

// format is Go's Sprintf, except that a verb and its value must suit each other.
func format(c *Call) (object, error) {
	pattern, err := c.String(0)
	if err != nil {
		return nil, err
	}
	out := make([]byte, 0, 128)
	next, indexed := 1, false
	for {
		literal, rest, more := strings.Cut(pattern, "%")
		if out = append(out, literal...); len(out) > value.MaxText {
			return nil, limit.ErrText
		}
		if !more {
			break
		}
		var d directive
		if d, pattern, err = parseDirective(rest); err != nil {
			return nil, fmt.Errorf("%s: %w", c.Name, err)
		}
		if d.verb == '%' {
			out = append(out, '%')
			continue
		}
		if d.index > 0 {
			next, indexed = d.index, true
		}
		if next >= c.Len() {
			return nil, fmt.Errorf("%s: there is no value for %s; give one, or write %%%% for a percent sign", c.Name, d)
		}
		operand, err := c.operand(next, d)
		if err != nil {
			return nil, err
		}
		if err := limit.Text(len(out) + d.leastSize(operand)); err != nil {
			return nil, err
		}
		out = fmt.Appendf(out, d.String(), operand)
		next++
	}
	if next < c.Len() && !indexed {
		return nil, fmt.Errorf("%s: the pattern takes %s, but is given %d", c.Name, count(next-1, "value"), c.Len()-1)
	}
	return text(string(out)), c.rt.charge(len(out) / bytesPerStep)
}

// directive is one %-5.2f or %[2]s.
type directive struct {
	flags string
	index int
	verb  byte
}

func (d directive) String() string { return "%" + d.flags + string(d.verb) }

// leastSize is how long a string operand is at least, once printed.
func (d directive) leastSize(operand any) int {
	text, _ := operand.(string)
	switch {
	case strings.Contains(d.flags, "."):
		return 0
	case d.verb == 'x' || d.verb == 'X':
		return 2 * len(text)
	case d.verb == 'q':
		return limit.Shown.Escaped(text)
	}
	return len(text)
}

func parseDirective(s string) (d directive, rest string, err error) {
	const widest = 10_000
	rest = strings.TrimLeft(s, "+-# 0123456789.")
	d.flags = s[:len(s)-len(rest)]
	width, precision, _ := strings.Cut(strings.TrimLeft(d.flags, "+-# 0"), ".")
	for _, digits := range []string{width, precision} {
		if n, err := strconv.ParseUint(cmp.Or(digits, "0"), 10, 32); err != nil || n > widest {
			return d, "", fmt.Errorf("%%%s is not a width and precision of at most %d", d.flags, widest)
		}
	}
	if strings.HasPrefix(rest, "[") && strings.Contains(rest, "]") {
		inside, after, _ := strings.Cut(rest, "]")
		if d.index, err = strconv.Atoi(inside[1:]); err != nil || d.index < 1 {
			return d, "", fmt.Errorf("%s] is not the number of a value", inside)
		}
		rest = after
	}
	if rest == "" || !strings.Contains("%vsqdboxXceEfFgGt", rest[:1]) {
		return d, "", errors.New("a % is not followed by a known verb; write %% for a percent sign")
	}
	d.verb = rest[0]
	return d, rest[1:], nil
}

// operand is argument i as the Go value that d prints.
func (c *Call) operand(i int, d directive) (any, error) {
	verbs := "vsq"
	var operand any
	switch o := c.args[i].(type) {
	case *tengo.Int:
		verbs, operand = "vdboxXc", o.Value
		if strings.IndexByte("eEfFgG", d.verb) >= 0 {
			return float64(o.Value), nil
		}
	case *tengo.Float:
		verbs, operand = "veEfFgG", o.Value
	case *tengo.Bool:
		verbs, operand = "vt", !o.IsFalsy()
	case *tengo.String, *tengo.Bytes:
		verbs = "vsqxX"
	case *tengo.Char:
		if d.verb == 'c' {
			return o.Value, nil
		}
	}
	if operand == nil || d.verb == 'v' {
		shown, err := c.rt.display(c.args[i])
		if err != nil {
			return nil, c.badArgument(i, err)
		}
		operand = shown
	}
	if strings.IndexByte(verbs, d.verb) < 0 {
		return nil, fmt.Errorf("%s: %s does not suit argument %d, which is %s; %%v prints any value", c.Name, d, i+1, c.rt.describe(c.args[i]))
	}
	return operand, nil
}
