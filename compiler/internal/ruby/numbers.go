package ruby

import (
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

var numberFunctions = map[string]function{
	"to_i":     {1, 2, toInteger},
	"to_f":     {1, 1, toFloat},
	"integer":  {1, 1, strictInteger},
	"add":      {2, 2, plus},
	"minus":    {2, 2, minus},
	"multiply": {2, 2, multiply},
	"divide":   {2, 2, func(c *call) any { return c.divide(false) }},
	"modulo":   {2, 2, modulo},
	"between": {3, 3, func(c *call) any {
		return c.compare(c.args[0], c.args[1], 0) >= 0 && c.compare(c.args[0], c.args[2], 0) <= 0
	}},
	"clamp": {3, 3, func(c *call) any {
		if c.compare(c.args[1], c.args[2], 0) > 0 {
			c.fail("the least value is greater than the greatest")
		}
		return pick(c.compare(c.args[0], c.args[1], 0) < 0, c.args[1], pick(c.compare(c.args[0], c.args[2], 0) > 0, c.args[2], c.args[0]))
	}},
	"fdiv":  {2, 2, func(c *call) any { return c.float(c.args[0]) / c.float(c.args[1]) }},
	"power": {2, 2, power},
	"round": {1, 2, round},
	"floor": {1, 1, func(c *call) any { return c.rounded(math.Floor) }},
	"ceil":  {1, 1, func(c *call) any { return c.rounded(math.Ceil) }},
	"abs": {1, 1, func(c *call) any {
		if n, ok := c.args[0].(int64); ok {
			return c.fit(new(big.Int).Abs(big.NewInt(n)))
		}
		return math.Abs(c.float(c.args[0]))
	}},
	"shift_left": {2, 2, func(c *call) any {
		return c.fit(new(big.Int).Lsh(big.NewInt(as[int64](c, c.args[0])), uint(min(c.count(), 64))))
	}},
	"shift_right": {2, 2, func(c *call) any { return as[int64](c, c.args[0]) >> c.count() }},
}

func (c *call) float(v any) float64 {
	if n, ok := v.(int64); ok {
		return float64(n)
	}
	return as[float64](c, v)
}

func (c *call) fit(n *big.Int) int64 {
	if !n.IsInt64() {
		c.fail("the result does not fit in an int of 64 bits")
	}
	return n.Int64()
}

func (c *call) whole(f float64) int64 {
	if math.IsNaN(f) || math.Abs(f) >= math.MaxInt64 {
		c.fail("the result does not fit in an int of 64 bits")
	}
	return int64(f)
}

// count reads the second argument, which must not be negative.
func (c *call) count() int {
	if c.int(1) < 0 {
		c.fail("argument 2 is negative")
	}
	return c.int(1)
}

func (c *call) base(i int) int {
	if c.int(i) < 2 || c.int(i) > 36 {
		c.fail("the base must be from 2 to 36")
	}
	return c.int(i)
}

func bothInts(a, b any) (x, y int64, ok bool) {
	x, first := a.(int64)
	y, second := b.(int64)
	return x, y, first && second
}

func toInteger(c *call) any {
	if c.args[0] == nil {
		return 0
	}
	if _, ok := c.args[0].(string); !ok {
		return c.int(0)
	}
	s, base, digits := strings.ToLower(strings.TrimLeft(c.string(0), spaces)), 10, []byte("+0")
	if c.has(1) {
		base = c.base(1)
	}
	if s != "" && (s[0] == '-' || s[0] == '+') {
		digits[0], s = s[0], s[1:]
	}
	s = strings.TrimPrefix(s, map[int]string{2: "0b", 8: "0o", 10: "0d", 16: "0x"}[base])
	for i := range len(s) {
		if strings.IndexByte("0123456789abcdefghijklmnopqrstuvwxyz"[:base], s[i]) >= 0 {
			digits = append(digits, s[i])
		} else if s[i] != '_' || i == 0 || s[i-1] == '_' {
			break
		}
	}
	n, err := strconv.ParseInt(string(digits), base, 64)
	if err != nil {
		c.fail("the result does not fit in an int of 64 bits")
	}
	return n
}

func strictInteger(c *call) any {
	if _, ok := c.args[0].(string); !ok {
		return c.int(0)
	}
	n, err := strconv.ParseInt(strings.Trim(c.string(0), spaces), 0, 64)
	if err != nil {
		c.fail("%q is not an integer", c.string(0))
	}
	return n
}

var leadingFloat = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[-+]?(\d+(_\d+)*(\.\d+(_\d+)*)?|\.\d+(_\d+)*)([eE][-+]?\d+)?`)
})

func toFloat(c *call) any {
	switch c.args[0].(type) {
	case nil:
		return 0.0
	case string:
		// Text that is no number is 0, and one that is too large is infinite, which is what ParseFloat gives.
		f, _ := strconv.ParseFloat(strings.ReplaceAll(leadingFloat().FindString(strings.TrimLeft(c.string(0), spaces)), "_", ""), 64)
		return f
	}
	return c.float(c.args[0])
}

func plus(c *call) any {
	switch left := c.args[0].(type) {
	case string:
		right := as[string](c, c.args[1])
		c.text(len(left) + len(right))
		return left + right
	case List:
		return append(c.items(left), c.items(as[List](c, c.args[1]))...)
	}
	return c.add(c.args[0], c.args[1])
}

func minus(c *call) any {
	if _, ok := c.args[0].(List); ok {
		return c.among(false)
	}
	if x, y, ok := bothInts(c.args[0], c.args[1]); ok {
		return c.fit(new(big.Int).Sub(big.NewInt(x), big.NewInt(y)))
	}
	return c.float(c.args[0]) - c.float(c.args[1])
}

func (c *call) add(a, b any) any {
	if x, y, ok := bothInts(a, b); ok {
		return c.fit(new(big.Int).Add(big.NewInt(x), big.NewInt(y)))
	}
	return c.float(a) + c.float(b)
}

func multiply(c *call) any {
	switch v := c.args[0].(type) {
	case string:
		times := min(c.count(), many)
		c.text(len(v) * times)
		return strings.Repeat(v, times)
	case List:
		if _, ok := c.args[1].(string); ok {
			return c.join(v, c.string(1), 0)
		}
		all := []any{}
		c.grow(v.Len() * min(c.count(), many))
		for i := range v.Len() * c.count() {
			all = append(all, v.At(i%v.Len()))
		}
		return all
	}
	if x, y, ok := bothInts(c.args[0], c.args[1]); ok {
		return c.fit(new(big.Int).Mul(big.NewInt(x), big.NewInt(y)))
	}
	return c.float(c.args[0]) * c.float(c.args[1])
}

// divide rounds down, so a remainder has the sign of the divisor.
func (c *call) divide(remainder bool) any {
	if x, y, ok := bothInts(c.args[0], c.args[1]); ok {
		if y == 0 || x == math.MinInt64 && y == -1 {
			c.fail("cannot divide %d by %d", x, y)
		}
		if x%y != 0 && (x < 0) != (y < 0) {
			return pick(remainder, x%y+y, x/y-1)
		}
		return pick(remainder, x%y, x/y)
	}
	x, y := c.float(c.args[0]), c.float(c.args[1])
	rest := math.Mod(x, y)
	if rest*y < 0 {
		rest += y
	}
	return pick(remainder, rest, x/y)
}

func modulo(c *call) any {
	if s, ok := c.args[0].(string); ok {
		if list, ok := c.args[1].(List); ok {
			return c.format(s, c.items(list))
		}
		return c.format(s, c.args[1:])
	}
	return c.divide(true)
}

func power(c *call) any {
	if x, y, ok := bothInts(c.args[0], c.args[1]); ok {
		// Past 64, only 0, 1 and -1 have a power that fits, and for them only the parity matters.
		return c.fit(new(big.Int).Exp(big.NewInt(x), big.NewInt(min(int64(c.count()), 64+y%2)), nil))
	}
	result := math.Pow(c.float(c.args[0]), c.float(c.args[1]))
	if math.IsNaN(result) {
		c.fail("the result is not a real number")
	}
	return result
}

func (c *call) rounded(how func(float64) float64) any {
	if n, ok := c.args[0].(int64); ok {
		return n
	}
	return c.whole(how(c.float(c.args[0])))
}

func round(c *call) any {
	if !c.has(1) || c.count() == 0 || class(c.args[0]) == "Integer" {
		return c.rounded(math.Round)
	}
	const significantDigits = 15
	x, scale := c.float(c.args[0]), math.Pow10(c.count())
	if c.count() >= significantDigits {
		c.fail("it takes at most %d digits", significantDigits-1)
	}
	if math.Abs(x*scale) >= 1<<53 {
		return x
	}
	// Scaling may itself round up to a half, or down from one.
	magnitude := math.Abs(x)
	nearest := math.Round(magnitude * scale)
	if (nearest+0.5)/scale <= magnitude {
		nearest++
	}
	return math.Copysign(nearest/scale, x)
}
