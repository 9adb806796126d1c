package py

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// braces holds the state of one str.format.
type braces struct {
	args      *Args
	automatic int
	numbered  bool
}

func braceFormat(format string, a *Args) (any, error) { return (&braces{args: a}).expand(format, true) }

func (b *braces) expand(format string, mayNest bool) (string, error) {
	var out strings.Builder
	for {
		at := strings.IndexAny(format, "{}")
		if at < 0 {
			return out.String() + format, nil
		}
		out.WriteString(format[:at])
		if format = format[at:]; len(format) > 1 && format[0] == format[1] {
			out.WriteByte(format[0])
			format = format[2:]
			continue
		}
		end := closingBrace(format)
		if end <= 0 || !mayNest && strings.Contains(format[1:end], "{") {
			return "", errors.New("a brace in the format has no partner; double it to print it")
		}
		text, err := b.field(format[1:end])
		if err = cmp.Or(err, CheckText(out.Len()+len(text)), b.args.Meter.Visit(1+len(b.args.Keywords))); err != nil {
			return "", err
		}
		out.WriteString(text)
		format = format[end+1:]
	}
}

func closingBrace(format string) int {
	depth := 0
	for i := range len(format) {
		switch format[i] {
		case '{':
			depth++
		case '}':
			if depth--; depth <= 0 {
				return i
			}
		}
	}
	return -1
}

func (b *braces) field(field string) (string, error) {
	path, spec, _ := strings.Cut(field, ":")
	path, conversion, _ := strings.Cut(path, "!")
	v, err := b.value(path)
	if err != nil {
		return "", err
	}
	switch conversion {
	case "":
	case "s":
		v, err = b.args.Meter.Str(v)
	case "r":
		v, err = b.args.Meter.Repr(v)
	default:
		err = fmt.Errorf("the conversion !%s is not supported; use !s or !r", conversion)
	}
	spec, specErr := b.expand(spec, false)
	if err = cmp.Or(err, specErr); err != nil {
		return "", err
	}
	if spec == "" {
		return b.args.Meter.Str(v)
	}
	return formatValue(v, spec)
}

func (b *braces) value(path string) (any, error) {
	name, steps, indexed := strings.Cut(path, "[")
	v, err := b.argument(name)
	for step := range strings.SplitSeq(steps, "[") {
		if err != nil || !indexed {
			break
		}
		var key any = strings.TrimSuffix(step, "]")
		if index, notNumber := strconv.ParseInt(key.(string), 10, 64); notNumber == nil {
			key = index
		}
		v, err = Item(v, key)
	}
	return v, err
}

func (b *braces) argument(name string) (any, error) {
	index, rest := leadingNumber(name)
	switch {
	case rest != "":
		if v, given := b.args.Keyword(name); given {
			return v, nil
		}
		return nil, fmt.Errorf("the format has a place for %q, but no argument has that name", name)
	case name == "":
		index = b.automatic
		b.automatic++
	default:
		b.numbered = true
	}
	if b.numbered && b.automatic > 0 {
		return nil, errors.New("the format mixes {} with numbered places; use one or the other")
	}
	if index >= len(b.args.Positional) {
		return nil, errors.New("the format has more places than there are values")
	}
	return b.args.Positional[index], nil
}

func formatValue(v any, spec string) (string, error) {
	text, isText := Text(v)
	l, err := parseSpec(spec, isText)
	if err != nil {
		return "", err
	}
	n, isInt := Int(v)
	f, isNumber := Float(v)
	switch {
	case isText && (l.verb == 0 || l.verb == 's') && l.sign == 0 && l.grouping == 0 && l.align != '=':
		return l.text(text), nil
	case isInt && l.precision < 0 && strings.IndexByte("\x00dboxX", l.verb) >= 0:
		return l.integer(n), nil
	case isNumber && strings.IndexByte("\x00eEfFgG%", l.verb) >= 0:
		return l.float(f)
	}
	return "", fmt.Errorf("the format %q does not suit %s", spec, Kind(v))
}

// parseSpec reads [[fill]align][sign][#][0][width][grouping][.precision][type].
func parseSpec(spec string, forText bool) (layout, error) {
	rest := spec
	take := func(choices string) (c byte) {
		if rest != "" && strings.IndexByte(choices, rest[0]) >= 0 {
			c, rest = rest[0], rest[1:]
		}
		return c
	}
	l := layout{precision: -1}
	if first := Head(rest, 1); strings.IndexAny(rest[len(first):], "<>^=") == 0 {
		l.fill, rest = first, rest[len(first):]
	}
	l.align, l.sign, l.alternate = take("<>^="), take("+- "), take("#") != 0
	fill, align := " ", byte('>')
	if take("0") != 0 {
		fill, align = "0", '='
	}
	if forText {
		align = '<'
	}
	l.fill, l.align = cmp.Or(l.fill, fill), cmp.Or(l.align, align)
	l.width, rest = leadingNumber(rest)
	if l.grouping = take(",_"); take(".") != 0 {
		l.precision, rest = leadingNumber(rest)
	}
	l.verb = take("sdboxXeEfFgG%")
	if rest != "" || l.grouping != 0 && (l.align == '=' || strings.IndexByte("boxX", l.verb) >= 0) {
		return l, fmt.Errorf("the format %q is not supported", spec)
	}
	return l, l.check()
}
