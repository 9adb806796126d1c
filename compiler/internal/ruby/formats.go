package ruby

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

var formatFunctions = map[string]function{
	"format":      {1, many, func(c *call) any { return c.format(c.string(0), c.args[1:]) }},
	"to_json":     {1, 1, func(c *call) any { return c.json(c.args[0], "", 0) }},
	"pretty_json": {1, 1, func(c *call) any { return c.json(c.args[0], "\n", 0) }},
}

var directive = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)%(?:<(\w+)>)?([-+ 0#]*)(\d*)(\.\d+)?(?:<(\w+)>)?(\{\w+\}|.|$)`)
})

func (c *call) format(pattern string, args []any) string {
	var out strings.Builder
	done, next := 0, 0
	c.step(10 * strings.Count(pattern, "%"))
	for _, at := range directive().FindAllStringIndex(pattern, -1) {
		c.write(&out, pattern[done:at[0]])
		parts := directive().FindStringSubmatch(pattern[at[0]:at[1]])
		name, verb := parts[1]+parts[5], parts[6]
		if done = at[1]; len(verb) > 1 && verb[0] == '{' {
			name, verb = verb[1:len(verb)-1], "s"
		}
		if verb == "%" {
			c.write(&out, "%")
			continue
		}
		if next >= len(args) {
			c.fail("there are too few values for %q", pattern)
		}
		v := args[next]
		if name == "" {
			next++
		} else if entry, found := as[Map](c, v).Get(name); found {
			v = entry
		} else {
			c.fail("there is no key %q", name)
		}
		c.write(&out, c.formatOne(parts[2], parts[3], parts[4], verb, v))
	}
	return out.String() + pattern[done:]
}

func (c *call) formatOne(flags, width, precision, verb string, v any) string {
	const mostDigits = 5
	if len(width) > mostDigits || len(precision) > mostDigits || strings.Contains(flags, "#") {
		c.fail("%%%s%s%s%s is not supported", flags, width, precision, verb)
	}
	spec, single := "%"+flags+width+precision, &call{name: c.name, args: []any{v}, charge: c.charge}
	switch verb {
	case "p":
		return c.formatOne(flags, width, precision, "s", c.inspect(v, 0))
	case "s":
		return fmt.Sprintf("%"+strings.ReplaceAll(flags, "0", "")+width+precision+"s", c.show(v))
	case "d", "i", "u":
		return fmt.Sprintf(spec+"d", strictInteger(single))
	case "x", "X", "o", "b":
		// Ruby writes a negative number in two's complement, as "..f".
		if n := strictInteger(single); !strings.HasPrefix(fmt.Sprint(n), "-") {
			return fmt.Sprintf(spec+verb, n)
		}
	case "f", "e", "E", "g", "G":
		if s, ok := v.(string); ok {
			if f, err := strconv.ParseFloat(s, 64); err == nil {
				v = f
			}
		}
		if f := c.float(v); !math.IsInf(f, 0) && !math.IsNaN(f) {
			return fmt.Sprintf("%"+flags+width+cmp.Or(precision, ".6")+verb, f)
		}
	}
	c.fail("%s%s is not supported for this value", spec, verb)
	return ""
}

// json writes keys in their order. newline is "" for the compact form, and otherwise ends with the indentation.
func (c *call) json(v any, newline string, depth int) string {
	depth = c.deeper(depth)
	inner, colon := "", ":"
	if newline != "" {
		inner, colon = newline+"  ", ": "
	}
	wrap := func(opener, closer string, count int, part func(int) string) string {
		if count == 0 && opener == "{" {
			return opener + newline + closer
		} else if count == 0 {
			// Ruby 3.1 leaves a blank line in an empty list.
			return opener + newline[:min(1, len(newline))] + newline + closer
		}
		return opener + inner + c.joined(count, ","+inner, part) + newline + closer
	}
	switch v := v.(type) {
	case nil:
		return "null"
	case string:
		return c.jsonString(v)
	case List:
		return wrap("[", "]", v.Len(), func(i int) string { return c.json(v.At(i), inner, depth) })
	case Map:
		keys := v.Keys()
		return wrap("{", "}", len(keys), func(i int) string {
			item, _ := v.Get(keys[i])
			return c.jsonString(keys[i]) + colon + c.json(item, inner, depth)
		})
	case float64:
		if math.IsInf(v, 0) || math.IsNaN(v) {
			c.fail("JSON has no form for %s", showFloat(v))
		}
	}
	return c.inspect(v, depth)
}

func (c *call) jsonString(s string) string {
	var out strings.Builder
	for i := range len(s) {
		switch named := strings.IndexByte("\n\t\r\f\b\"\\", s[i]); {
		case named >= 0:
			c.write(&out, `\`+`ntrfb"\`[named:named+1])
		case s[i] < ' ':
			c.write(&out, fmt.Sprintf(`\u%04x`, s[i]))
		default:
			c.write(&out, s[i:i+1])
		}
	}
	return `"` + out.String() + `"`
}
