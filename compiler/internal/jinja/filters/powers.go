package filters

import (
	"errors"
	"math"
	"math/big"

	"agentd/compiler/internal/jinja/py"
)

func addPowers(t py.Table) {
	t.Add("pow y", onFloats("y", 0, power))
	t.Add("root base?", onFloats("base", 2, func(x, base float64) float64 {
		if base == 2 {
			return math.Sqrt(x)
		}
		return power(x, 1/base)
	}))
	t.Add("log base?", onFloats("base", math.E, logarithm))
}

func onFloats(parameter string, fallback float64, compute func(x, y float64) float64) py.Run {
	const stepsPerSeries = 500
	return func(subject any, a *py.Args) (any, error) {
		x, ok := py.Float(subject)
		if !ok {
			return nil, py.Mismatch("a number", subject)
		}
		y, ok := py.Float(a.ValueOr(parameter, fallback))
		if !ok {
			return nil, py.Mismatch("a number as "+parameter, a.Value(parameter))
		}
		if isFinite(x) && isFinite(y) {
			if result := compute(x, y); isFinite(result) {
				return result, a.Meter.Spend(stepsPerSeries)
			}
		}
		return nil, errors.New("the result is not a finite real number")
	}
}

func isFinite(f float64) bool { return !math.IsNaN(f) && !math.IsInf(f, 0) }

// Go's Pow and Log are often off in the last digit, which a template prints. So they only give the first guess.
func precise(f float64) *big.Float { return big.NewFloat(f).SetPrec(192) }

func preciseExp(x *big.Float) *big.Float {
	const halvings, terms = 16, 20
	small := precise(0).SetMantExp(x, -halvings)
	sum, term := precise(1), precise(1)
	for i := range terms {
		sum.Add(sum, term.Quo(term.Mul(term, small), precise(float64(i+1))))
	}
	for range halvings {
		sum.Mul(sum, sum)
	}
	return sum
}

// preciseLog takes one step of Halley's method, which triples the correct digits.
func preciseLog(x float64) *big.Float {
	guess := precise(math.Log(x))
	back := preciseExp(guess)
	step := precise(0).Quo(precise(0).Sub(precise(x), back), precise(0).Add(precise(x), back))
	return guess.Add(guess, step.Add(step, step))
}

func power(x, y float64) float64 {
	rough := math.Pow(x, y)
	if !isFinite(rough) || !isFinite(y) || rough == 0 || x == 0 {
		return rough
	}
	exact, _ := preciseExp(precise(0).Mul(precise(y), preciseLog(math.Abs(x)))).Float64()
	return math.Copysign(exact, rough)
}

func logarithm(x, base float64) float64 {
	if x <= 0 || base <= 0 {
		return math.NaN()
	}
	ln := func(f float64) float64 {
		rounded, _ := preciseLog(f).Float64()
		return rounded
	}
	if base != 10 {
		return ln(x) / ln(base)
	}
	// The C library's log10 rounds at these steps. The conversions keep them from being fused.
	const log2High, log2Low = 3.01029995663611771306e-01, 3.69423907715893078616e-13
	fraction, exponent := math.Frexp(x)
	if exponent > 0 {
		fraction, exponent = 2*fraction, exponent-1
	}
	return float64(float64(exponent)*log2Low) + float64(math.Log10E*ln(fraction)) + float64(float64(exponent)*log2High)
}
