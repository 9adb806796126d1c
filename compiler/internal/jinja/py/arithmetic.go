package py

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
)

var (
	errDivisionByZero = errors.New("division by zero")
	// ErrOverflow is returned where Python would go on with a longer integer.
	ErrOverflow = errors.New("the number does not fit in 64 bits; use a float or keep it as text")
)

// Binary applies +, -, *, /, //, %, ** or ~.
func (m *Meter) Binary(operator string, a, b any) (any, error) {
	if _, isText := Text(a); isText && operator == "%" {
		return m.Printf(a, b)
	}
	if operator != "~" {
		return Arithmetic(operator, a, b)
	}
	left, leftErr := m.Str(a)
	right, rightErr := m.Str(b)
	if err := cmp.Or(leftErr, rightErr, CheckText(len(left)+len(right))); err != nil {
		return nil, err
	}
	return left + right, nil
}

// Arithmetic is Binary without the operators that turn values into text.
func Arithmetic(operator string, a, b any) (any, error) {
	i, aIsInt := Int(a)
	j, bIsInt := Int(b)
	if aIsInt && bIsInt && operator != "/" && (operator != "**" || j >= 0) {
		return intArithmetic(operator, i, j)
	}
	if aIsInt && bIsInt && operator == "/" && i != 0 && j != 0 {
		// Turning large ints into floats first would round twice.
		quotient, _ := big.NewRat(i, j).Float64()
		return quotient, nil
	}
	x, aIsNumber := Float(a)
	if y, bIsNumber := Float(b); aIsNumber && bIsNumber {
		return floatArithmetic(operator, x, y)
	}
	_, aIsText := Text(a)
	_, bIsText := Text(b)
	switch {
	case operator == "*" && bIsInt:
		return repeat(a, j)
	case operator == "*" && aIsInt:
		return repeat(b, i)
	case operator == "+" && aIsText && bIsText:
		if err := CheckText(Size(a) + Size(b)); err != nil {
			return nil, err
		}
		return addTexts(a, b)
	}
	return addLists(operator, a, b)
}

func addTexts(a, b any) (any, error) {
	left, _ := Text(a)
	right, _ := Text(b)
	_, aIsMarkup := a.(Markup)
	_, bIsMarkup := b.(Markup)
	switch {
	case aIsMarkup && bIsMarkup:
		return Markup(left + right), nil
	case aIsMarkup:
		escaped, err := EscapeHTML(right)
		return Markup(left) + escaped, err
	case bIsMarkup:
		escaped, err := EscapeHTML(left)
		return escaped + Markup(right), err
	}
	return left + right, nil
}

func addLists(operator string, a, b any) (any, error) {
	shape, aIsList := ShapeOf(a)
	if other, bIsList := ShapeOf(b); operator == "+" && aIsList && bIsList && shape == other && shape <= Tuple {
		left, leftErr := Items(a)
		right, rightErr := Items(b)
		if err := cmp.Or(leftErr, rightErr, CheckItems(len(left)+len(right))); err != nil {
			return nil, err
		}
		return &List{slices.Concat(left, right), shape}, nil
	}
	hint := "convert text with | int or | float"
	switch {
	case aIsList || IsList(b):
		hint = "+ joins two lists, which | list makes"
	case IsMap(a):
		hint = "merge maps with | combine"
	case operator == "+":
		hint = "join text with ~, or " + hint
	}
	return nil, cmp.Or(Defined(a), Defined(b), fmt.Errorf("cannot apply %s to %s and %s; %s", operator, Kind(a), Kind(b), hint))
}

func repeat(v any, times int64) (any, error) {
	count := int(max(0, min(times, math.MaxInt32)))
	if text, ok := Text(v); ok {
		if err := CheckText(len(text) * count); err != nil {
			return nil, err
		}
		return Like(v, strings.Repeat(text, count)), nil
	}
	shape, ok := ShapeOf(v)
	if !ok || shape > Tuple {
		return nil, Mismatch("a number, string or list to multiply", v)
	}
	items, err := Items(v)
	if err = cmp.Or(err, CheckItems(len(items)*count)); err != nil {
		return nil, err
	}
	return &List{slices.Repeat(items, count), shape}, nil
}

func intArithmetic(operator string, a, b int64) (any, error) {
	var result int64
	var fits bool
	switch operator {
	case "+":
		result = a + b
		fits = (result > a) == (b > 0)
	case "-":
		result = a - b
		fits = (result < a) == (b > 0)
	case "*":
		result = a * b
		fits = a == 0 || result/a == b && (a != -1 || b != math.MinInt64)
	case "**":
		if b < 64 || -1 <= a && a <= 1 {
			power := new(big.Int).Exp(big.NewInt(a), big.NewInt(b), nil)
			result, fits = power.Int64(), power.IsInt64()
		}
	default:
		return intDivision(operator, a, b)
	}
	if !fits {
		return nil, ErrOverflow
	}
	return result, nil
}

// intDivision rounds down, where Go rounds towards zero.
func intDivision(operator string, a, b int64) (any, error) {
	if b == 0 {
		return nil, errDivisionByZero
	}
	quotient, remainder := a/b, a%b
	if remainder != 0 && (remainder < 0) != (b < 0) {
		quotient, remainder = quotient-1, remainder+b
	}
	if operator == "%" {
		return remainder, nil
	}
	if a == math.MinInt64 && b == -1 {
		return nil, ErrOverflow
	}
	return quotient, nil
}

func floatArithmetic(operator string, a, b float64) (any, error) {
	switch operator {
	case "+":
		return a + b, nil
	case "-":
		return a - b, nil
	case "*":
		return a * b, nil
	case "**":
		return floatPower(a, b)
	}
	if b == 0 {
		return nil, errDivisionByZero
	}
	if operator == "/" {
		return a / b, nil
	}
	remainder := math.Mod(a, b)
	quotient := math.Round((a - remainder) / b)
	if remainder != 0 && (remainder < 0) != (b < 0) {
		quotient, remainder = quotient-1, remainder+b
	}
	if operator == "%" {
		return math.Copysign(remainder, b), nil
	}
	return math.Copysign(quotient, a/b), nil
}

func floatPower(base, exponent float64) (any, error) {
	result := math.Pow(base, exponent)
	if math.IsNaN(result) || math.IsInf(result, 0) {
		return nil, errors.New("the power is not a finite real number")
	}
	if exponent != math.Trunc(exponent) || math.Abs(exponent) > 4096 || result == 0 || exponent == 0 {
		return result, nil
	}
	// math.Pow can be off in the last digit, which 10 ** -5 would print.
	const precision = 256
	exact, factor := big.NewFloat(1).SetPrec(precision), big.NewFloat(base)
	for range int(math.Abs(exponent)) {
		exact.Mul(exact, factor)
	}
	if exponent < 0 {
		exact.Quo(big.NewFloat(1), exact)
	}
	result, _ = exact.Float64()
	return result, nil
}

// Signed applies a unary - or +.
func Signed(operator string, v any) (any, error) {
	if n, ok := Int(v); ok {
		return intArithmetic(operator, 0, n)
	}
	f, ok := v.(float64)
	if !ok {
		return nil, Mismatch("a number after "+operator, v)
	}
	if operator == "-" {
		return -f, nil
	}
	return f, nil
}
