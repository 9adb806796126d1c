package ruby

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

func toString(c *call) any {
	if !c.has(1) {
		return c.show(c.args[0])
	}
	return strconv.FormatInt(as[int64](c, c.args[0]), c.base(1))
}

func (c *call) show(v any) string {
	if text, ok := delegate(v, "to_s"); ok {
		return as[string](c, text)
	}
	switch v := v.(type) {
	case nil:
		return ""
	case string:
		return v
	case *match:
		return c.show(v.groups[0])
	case *pattern:
		return v.embedded()
	case instance:
		return as[string](c, v.send(c, "to_s"))
	}
	return c.inspect(v, 0)
}

// inspect writes a Hash as Ruby did before 3.4, which is what Chef 18 and older have put into files.
func (c *call) inspect(v any, depth int) string {
	depth = c.deeper(depth)
	switch v := v.(type) {
	case nil:
		return "nil"
	case bool, int64:
		return fmt.Sprint(v)
	case float64:
		return showFloat(v)
	case string:
		return c.quote(v)
	case List:
		return "[" + c.joined(v.Len(), ", ", func(i int) string { return c.inspect(v.At(i), depth) }) + "]"
	case Map:
		if _, isObject := delegate(v, "to_s"); isObject {
			c.fail("an object has no text for inspect; use to_s")
		}
		keys := v.Keys()
		return "{" + c.joined(len(keys), ", ", func(i int) string {
			item, _ := v.Get(keys[i])
			return c.quote(keys[i]) + "=>" + c.inspect(item, depth)
		}) + "}"
	}
	c.refuse(v)
	return ""
}

// joined joins count texts within the limit of a string.
func (c *call) joined(count int, separator string, part func(int) string) string {
	var out strings.Builder
	for i := range count {
		if i > 0 {
			c.write(&out, separator)
		}
		c.write(&out, part(i))
	}
	return out.String()
}

func (c *call) quote(s string) string {
	var out strings.Builder
	for i, r := range s {
		switch named := strings.IndexRune("\n\t\r\f\v\b\a\x1b\"\\", r); {
		case named >= 0:
			c.write(&out, `\`+`ntrfvbae"\`[named:named+1])
		case r == '#' && i+1 < len(s) && strings.Contains("{$@", s[i+1:i+2]):
			c.write(&out, `\#`)
		case r == 0x7f || r == utf8.RuneError && !strings.HasPrefix(s[i:], "\ufffd"):
			c.write(&out, fmt.Sprintf(`\x%02X`, s[i]))
		case unicode.IsGraphic(r) || unicode.In(r, unicode.Cf, unicode.Co):
			c.write(&out, string(r))
		case r > 0xffff:
			c.write(&out, fmt.Sprintf(`\u{%X}`, r))
		default:
			c.write(&out, fmt.Sprintf(`\u%04X`, r))
		}
	}
	return `"` + out.String() + `"`
}

func showFloat(f float64) string {
	switch {
	case math.IsNaN(f):
		return "NaN"
	case math.IsInf(f, 0):
		return map[bool]string{true: "Infinity", false: "-Infinity"}[f > 0]
	}
	form := byte('f')
	if magnitude := math.Abs(f); magnitude >= 1e15 && f == math.Trunc(f) || magnitude < 1e-4 && f != 0 {
		form = 'e'
	}
	digits, exponent, scientific := strings.Cut(strconv.FormatFloat(f, form, -1, 64), "e")
	if !strings.Contains(digits, ".") {
		digits += ".0"
	}
	if scientific {
		digits += "e" + exponent
	}
	return digits
}
