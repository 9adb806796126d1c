package script

import (
	"strings"
	"unicode/utf8"

	"github.com/d5/tengo/v2"

	"agentd/compiler/internal/limit"
	"agentd/converger/value"
)

// limitCheck refuses a call of one of Tengo's functions before that allocates too much. It lets
// arguments of the wrong type pass, since the function itself reports those.
type limitCheck func(rt *Runtime, args operands) error

// limitChecks holds the functions whose result or time can be far larger than their arguments. The
// test TestEveryFunctionIsClassified lists all the others.
var limitChecks = map[string]limitCheck{
	"base64.encode":         encodedLength(4, 3),
	"base64.raw_encode":     encodedLength(4, 3),
	"base64.url_encode":     encodedLength(4, 3),
	"base64.raw_url_encode": encodedLength(4, 3),
	"hex.encode":            encodedLength(2, 1),
	"json.indent":           checkIndent,
	"json.html_escape":      checkHTMLEscape,
	"math.jn":               checkBessel,
	"math.yn":               checkBessel,
	"rand.perm":             checkPermutation,
	"rand.rand":             checkGenerator,
	"rand.rand.perm":        checkPermutation,
	"text.fields":           checkFields,
	"text.format_float":     func(_ *Runtime, args operands) error { return limit.Text(args.number(2, 0)) },
	"text.quote":            func(_ *Runtime, args operands) error { return limit.Text(limit.Shown.Escaped(args.text(0))) },
	"text.repeat":           checkRepeat,
	"text.replace":          checkReplace,
	"text.split":            checkSplit,
	"text.split_after":      checkSplit,
	"text.split_after_n":    checkSplit,
	"text.split_n":          checkSplit,
}

// operands are a call's arguments. Its methods convert them as Tengo's functions do.
type operands []object

func (args operands) text(i int) (text string) {
	if i < len(args) {
		text, _ = tengo.ToString(args[i])
	}
	return text
}

func (args operands) number(i, fallback int) int {
	if i < len(args) {
		if n, ok := tengo.ToInt(args[i]); ok {
			return n
		}
	}
	return fallback
}

// encodedLength checks an encoding that writes out bytes for every in bytes.
func encodedLength(out, in int) limitCheck {
	return func(_ *Runtime, args operands) error { return limit.Text(len(args.text(0)) * out / in) }
}

func checkIndent(_ *Runtime, args operands) error {
	shape := limit.ShapeOfJSON(args.text(0))
	// Capping a factor keeps the product within 64 bits.
	return limit.Text(shape.Lines*(1+len(args.text(1))) + min(shape.Levels, value.MaxText+1)*len(args.text(2)))
}

func checkHTMLEscape(_ *Runtime, args operands) error {
	text := args.text(0)
	escaped := strings.Count(text, "<") + strings.Count(text, ">") + strings.Count(text, "&")
	return limit.Text(len(text) + escaped*len("u003c"))
}

// checkBessel charges for the order of the function, up to which it loops.
func checkBessel(rt *Runtime, args operands) error {
	const turnsPerStep = 32
	turns := args.number(0, 0) / turnsPerStep
	return rt.charge(max(turns, -turns))
}

func checkPermutation(_ *Runtime, args operands) error { return limit.Items(args.number(0, 0)) }

// checkGenerator charges for the state of a generator, and for its methods.
func checkGenerator(rt *Runtime, _ operands) error {
	const generatorSize = 7 << 10
	return rt.charge(generatorSize / bytesPerStep)
}

func checkFields(_ *Runtime, args operands) error {
	fields := 0
	for range strings.FieldsSeq(args.text(0)) {
		if fields++; fields > limit.MaxItems {
			return limit.ErrItems
		}
	}
	return nil
}

func checkRepeat(_ *Runtime, args operands) error {
	return limit.Text(len(args.text(0)) * max(0, min(args.number(1, 0), value.MaxText+1)))
}

func checkReplace(_ *Runtime, args operands) error {
	text, old, replacement := args.text(0), args.text(1), args.text(2)
	return limit.Text(len(text) + atMost(strings.Count(text, old), args.number(3, 0))*(len(replacement)-len(old)))
}

func checkSplit(_ *Runtime, args operands) error {
	text, separator := args.text(0), args.text(1)
	parts := strings.Count(text, separator) + 1
	if separator == "" {
		parts = utf8.RuneCountInString(text)
	}
	return limit.Items(atMost(parts, args.number(2, -1)))
}

// atMost applies an argument that caps a count unless it is negative.
func atMost(count, most int) int {
	if most < 0 {
		return count
	}
	return min(count, most)
}

func wrongType(position, want string, found object) error {
	return tengo.ErrInvalidArgumentType{Name: position, Expected: want + "(compatible)", Found: found.TypeName()}
}
