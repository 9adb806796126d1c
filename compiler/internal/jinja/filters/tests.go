package filters

import (
	"cmp"
	"strings"

	"agentd/compiler/internal/jinja/py"
	"agentd/converger/value"
)

func newTests() py.Table {
	t := py.Table{}
	addTypeTests(t)
	for signature, operator := range map[string]string{
		"eq|equalto|== other": "==", "ne|!= other": "!=", "lt|lessthan|< other": "<", "le|<= other": "<=",
		"gt|greaterthan|> other": ">", "ge|>= other": ">=",
	} {
		t.Add(signature, func(subject any, a *py.Args) (any, error) {
			return a.Meter.Compare(operator, subject, a.Value("other"))
		})
	}
	t.Add("in seq", func(subject any, a *py.Args) (any, error) { return a.Meter.Contains(a.Value("seq"), subject) })
	t.Add("contains value", func(subject any, a *py.Args) (any, error) { return a.Meter.Contains(subject, a.Value("value")) })
	t.Add("sameas other", func(subject any, a *py.Args) (any, error) { return sameAs(subject, a.Value("other")) }).TakesUndefined = true
	t.Add("true", func(subject any, _ *py.Args) (any, error) { return sameAs(subject, true) }).TakesUndefined = true
	t.Add("false", func(subject any, _ *py.Args) (any, error) { return sameAs(subject, false) }).TakesUndefined = true
	t.Add("odd", func(subject any, _ *py.Args) (any, error) { return hasRemainder(subject, int64(2), 1) })
	t.Add("even", func(subject any, _ *py.Args) (any, error) { return hasRemainder(subject, int64(2), 0) })
	t.Add("divisibleby num", func(subject any, a *py.Args) (any, error) { return hasRemainder(subject, a.Value("num"), 0) })
	t.Add("lower", printed(py.Changing(py.IsLower)))
	t.Add("upper", printed(py.Changing(py.IsUpper)))
	t.Add("filter", onText(func(name string, _ *py.Args) (any, error) { return filterTable()[name] != nil, nil }))
	t.Add("test", onText(func(name string, _ *py.Args) (any, error) { return t[name] != nil, nil }))
	t.Add("abs|is_abs", onText(func(path string, _ *py.Args) (any, error) { return strings.HasPrefix(path, "/"), nil }))
	t.Add("match pattern ignorecase? multiline?", matching(true))
	t.Add("search|regex pattern ignorecase? multiline?", matching(false))
	t.Add("version|version_compare version operator? strict? version_type??", printed(compareVersion))
	t.Add("subset|issubset other", func(subject any, a *py.Args) (any, error) { return isSubset(a.Meter, subject, a.Value("other")) })
	t.Add("superset|issuperset other", func(subject any, a *py.Args) (any, error) { return isSubset(a.Meter, a.Value("other"), subject) })
	t.Add("any", py.OnItems(decidedBy(true)))
	t.Add("all", py.OnItems(decidedBy(false)))
	t.Add("truthy", func(subject any, _ *py.Args) (any, error) { return py.Truth(subject) })
	t.Add("falsy", func(subject any, _ *py.Args) (any, error) {
		truth, err := py.Truth(subject)
		return !truth, err
	})
	return t
}

func addTypeTests(t py.Table) {
	isText := func(v any) bool { _, ok := py.Text(v); return ok }
	isBlank := func(v any) bool { return py.IsUndefined(v) && py.Defined(v) == nil }
	for name, holds := range map[string]func(any) bool{
		"defined":   func(v any) bool { return !py.IsUndefined(v) },
		"undefined": py.IsUndefined,
		"none":      func(v any) bool { return v == nil },
		"boolean":   is[bool],
		"integer":   is[int64],
		"float":     is[float64],
		"number":    func(v any) bool { _, ok := py.Float(v); return ok },
		"string":    isText,
		"mapping":   py.IsMap,
		"escaped":   is[py.Markup],
		"callable":  is[py.Callable],
		"sequence": func(v any) bool {
			shape, isList := py.ShapeOf(v)
			return isList && shape <= py.Range || isText(v) || py.IsMap(v) || isBlank(v)
		},
		"iterable": func(v any) bool { return py.IsList(v) || isText(v) || py.IsMap(v) || isBlank(v) },
	} {
		test := t.Add(name, func(subject any, _ *py.Args) (any, error) { return holds(subject), nil })
		test.TakesUndefined, test.Instant = name != "iterable" && name != "callable", true
	}
}

func is[T any](v any) bool {
	_, ok := v.(T)
	return ok
}

// sameAs covers the values whose identity Python defines.
func sameAs(subject, other any) (bool, error) {
	if other != nil && !is[bool](other) {
		return false, py.Mismatch("true, false or none (compare other values with ==)", other)
	}
	if word, ok := subject.(value.Word); ok && other != nil {
		return false, word.Ambiguous()
	}
	return subject == other, nil
}

func hasRemainder(dividend, divisor any, remainder int64) (bool, error) {
	if _, ok := py.Float(dividend); !ok {
		return false, py.Mismatch("a number", dividend)
	}
	left, divisionErr := py.Arithmetic("%", dividend, divisor)
	equal, err := new(py.Meter).Equal(left, remainder)
	return equal, cmp.Or(divisionErr, err)
}

// decidedBy makes the test any or all: the first item whose truth is decisive gives the result.
func decidedBy(decisive bool) func([]any, *py.Args) (any, error) {
	return func(items []any, _ *py.Args) (any, error) {
		for _, item := range items {
			if truth, err := py.Truth(item); truth == decisive || err != nil {
				return decisive, err
			}
		}
		return !decisive, nil
	}
}
