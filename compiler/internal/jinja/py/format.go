package py

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
)

// layout says how to spell one value. Both % and str.format reduce to it.
type layout struct {
	fill      string
	align     byte // '<', '>', '^', or '=' to fill between the sign and the digits
	sign      byte
	alternate bool
	grouping  byte
	width     int
	precision int // -1 if not given
	verb      byte
}

func (l layout) check() error {
	if l.width > MaxItems || l.precision > MaxItems {
		return fmt.Errorf("a width or precision cannot be more than %d", MaxItems)
	}
	return nil
}

func (l layout) text(text string) string {
	if l.precision >= 0 {
		text = Head(text, l.precision)
	}
	return pad(text, l.width, l.fill, l.align)
}

func (l layout) number(negative bool, prefix, digits string) string {
	if negative {
		prefix = "-" + prefix
	} else if l.sign == '+' || l.sign == ' ' {
		prefix = string(l.sign) + prefix
	}
	if l.align == '=' {
		return prefix + pad(digits, l.width-len(prefix), l.fill, '>')
	}
	return pad(prefix+digits, l.width, l.fill, l.align)
}

// grouped puts the grouping character between the thousands.
func (l layout) grouped(digits string) string {
	if l.grouping == 0 {
		return digits
	}
	whole := len(digits) - len(strings.TrimLeft(digits, "0123456789"))
	for at := whole - 3; at > 0; at -= 3 {
		digits = digits[:at] + string(l.grouping) + digits[at:]
	}
	return digits
}

func (l layout) integer(n int64) string {
	base, prefix := 10, ""
	if i := strings.IndexByte("boxX", l.verb); i >= 0 {
		if base = [...]int{2, 8, 16, 16}[i]; l.alternate {
			prefix = "0" + string(l.verb)
		}
	}
	digits := strings.TrimPrefix(strconv.FormatInt(n, base), "-")
	if l.verb == 'X' {
		digits = strings.ToUpper(digits)
	}
	return l.number(n < 0, prefix, l.grouped(pad(digits, l.precision, "0", '>')))
}

func (l layout) float(f float64) (string, error) {
	if l.alternate {
		return "", errors.New("the flag # is supported only for integers")
	}
	size, precision, suffix := math.Abs(f), l.precision, ""
	if precision < 0 {
		precision = 6
	}
	verb := l.verb | 0x20 // lower case
	if l.verb == '%' {
		size, verb, suffix = size*100, 'f', "%"
	}
	var digits string
	switch {
	case math.IsNaN(size) || math.IsInf(size, 0) || l.verb == 0 && l.precision < 0:
		digits = FloatText(size)
	case l.verb == 0:
		return "", errors.New("a precision needs a type, as in {:.2f}")
	case verb == 'g':
		digits = generalFloat(size, max(precision, 1))
	default:
		digits = strconv.FormatFloat(size, verb, precision, 64)
	}
	if 'A' <= l.verb && l.verb <= 'Z' {
		digits = strings.ToUpper(digits)
	}
	return l.number(math.Signbit(f) && !math.IsNaN(f), "", l.grouped(digits)+suffix), nil
}

// generalFloat is C's %g. Go's switches to an exponent at other sizes.
func generalFloat(f float64, precision int) string {
	mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(f, 'e', precision-1, 64), "e")
	power, _ := strconv.Atoi(exponent)
	suffix := "e" + exponent
	if -4 <= power && power < precision {
		mantissa, suffix = strconv.FormatFloat(f, 'f', precision-1-power, 64), ""
	}
	if strings.Contains(mantissa, ".") {
		mantissa = strings.TrimSuffix(strings.TrimRight(mantissa, "0"), ".")
	}
	return mantissa + suffix
}

// leadingNumber cuts the digits off the start of text. A number too large to use stays too large.
func leadingNumber(text string) (n int, rest string) {
	for ; text != "" && '0' <= text[0] && text[0] <= '9'; text = text[1:] {
		n = min(n*10+int(text[0]-'0'), MaxItems+1)
	}
	return n, text
}

// Truncate converts a float to an int, towards zero.
func Truncate(f float64) (int64, error) {
	if !(math.Abs(f) < 1<<63) {
		return 0, ErrOverflow
	}
	return int64(f), nil
}

// printer holds the state of one "format % values".
type printer struct {
	format  string
	operand any
	values  []any
	meter   *Meter
}

// Printf is Python's format % operand.
func (m *Meter) Printf(format, operand any) (any, error) {
	if _, ok := format.(Markup); ok {
		return nil, errEscapedText
	}
	p := printer{meter: m, operand: operand, values: []any{operand}}
	p.format, _ = Text(format)
	if shape, ok := ShapeOf(operand); ok && shape == Tuple {
		p.values = operand.(*List).Items
	}
	var out strings.Builder
	for {
		plain, rest, found := strings.Cut(p.format, "%")
		if out.WriteString(plain); !found {
			break
		}
		p.format = rest
		text, err := p.conversion()
		if err = cmp.Or(err, CheckText(out.Len()+len(text)), m.Visit(1)); err != nil {
			return nil, err
		}
		out.WriteString(text)
	}
	if len(p.values) > 0 && !IsMap(operand) {
		return nil, errors.New("the format has fewer places than there are values; for a remainder, convert with | int")
	}
	return out.String(), nil
}

func (p *printer) take(prefix string) (found bool) {
	p.format, found = strings.CutPrefix(p.format, prefix)
	return found
}

func (p *printer) next() (any, error) {
	if len(p.values) == 0 {
		return nil, errors.New("the format has more places than there are values; write %% for a percent sign, and pass several values as (a, b)")
	}
	v := p.values[0]
	p.values = p.values[1:]
	return v, nil
}

func (p *printer) conversion() (string, error) {
	if p.take("%") {
		return "%", nil
	}
	if p.take("(") {
		var key string
		key, p.format, _ = strings.Cut(p.format, ")")
		if !IsMap(p.operand) {
			return "", Mismatch("a map for a format with names", p.operand)
		}
		v, err := Item(p.operand, key)
		if err != nil {
			return "", err
		}
		p.values = []any{v}
	}
	l, err := p.layout()
	if err != nil {
		return "", err
	}
	v, err := p.next()
	if err != nil {
		return "", err
	}
	return l.convert(p.meter, v)
}

func (p *printer) layout() (layout, error) {
	rest := strings.TrimLeft(p.format, "-+ #0")
	flags := p.format[:len(p.format)-len(rest)]
	p.format = rest
	l := layout{fill: " ", align: '>', precision: -1, alternate: strings.Contains(flags, "#")}
	width, err := p.number()
	if l.width = max(width, -width); err == nil && p.take(".") {
		l.precision, err = p.number()
		l.precision = max(l.precision, 0)
	}
	if p.format = strings.TrimLeft(p.format, "hlL"); p.format == "" {
		return l, errors.New("the format ends in the middle of a place; write %% for a percent sign")
	}
	l.verb, p.format = p.format[0], p.format[1:]
	if strings.Contains(flags, "+") {
		l.sign = '+'
	} else if strings.Contains(flags, " ") {
		l.sign = ' '
	}
	if strings.Contains(flags, "-") || width < 0 {
		l.align = '<'
	} else if strings.Contains(flags, "0") && strings.IndexByte("src", l.verb) < 0 {
		l.fill, l.align = "0", '='
	}
	return l, cmp.Or(err, l.check())
}

func (p *printer) number() (n int, err error) {
	if !p.take("*") {
		n, p.format = leadingNumber(p.format)
		return n, nil
	}
	v, err := p.next()
	given, ok := Int(v)
	if err == nil && !ok {
		err = Mismatch("an int for *", v)
	}
	return int(max(given, -MaxItems-1)), err
}

func (l layout) convert(m *Meter, v any) (string, error) {
	n, isInt := Int(v)
	f, isNumber := Float(v)
	switch verb := string(l.verb); {
	case verb == "s":
		text, err := m.Str(v)
		return l.text(text), err
	case verb == "r":
		text, err := m.Repr(v)
		return l.text(text), err
	case !strings.Contains("diuoxXceEfFgG", verb):
		return "", fmt.Errorf("%q is not a supported conversion; write %%%% for a percent sign", "%"+verb)
	case verb == "c" && isInt && 0 <= n && n <= unicode.MaxRune:
		return l.text(string(rune(n))), nil
	case strings.Contains("eEfFgG", verb) && isNumber:
		return l.float(f)
	case strings.Contains("diuoxX", verb) && isInt:
		return l.integer(n), nil
	case strings.Contains("diu", verb) && isNumber:
		n, err := Truncate(f)
		return l.integer(n), err
	}
	return "", Mismatch(fmt.Sprintf("a number that suits %%%c", l.verb), v)
}
