package testfile

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"agentd/compiler/internal/script"
	"agentd/converger/value"
)

// Failure is an assertion that does not hold.
type Failure struct {
	Message string
	// Details is a diff, or what was searched. It may be empty.
	Details string
}

func (f *Failure) Error() string { return f.Message }

func (s *Suite) assert(call *script.Call) (any, error) {
	if err := call.Expect(1, 2, "condition, message"); err != nil {
		return nil, err
	}
	if _, isFunction := call.Func(0); isFunction {
		return nil, errors.New("assert is given a function, which would always pass; call it")
	}
	failure, err := newFailure(call, 1, "the assertion does not hold")
	if err != nil {
		return nil, err
	}
	holds, err := call.Truth(0)
	if err != nil {
		return nil, err
	}
	var searched []any
	if search, found := call.Search(); found {
		searched, _ = search.Values(0) // without them, there is only less to say
	}
	if len(searched) == 2 && holds && s.current != nil {
		err = s.current.checkSearch(searched[0], searched[1], call.At)
	}
	if holds {
		return nil, cmp.Or(err, checkCondition(call, failure.Message))
	} else if len(searched) == 2 {
		failure.Details = shorten("contains looked for " + value.Show(searched[1]) + " in:\n" + asLines(searched[0]))
	}
	return nil, failure
}

// checkCondition refuses a condition that counts as true, but plainly is not what was meant.
func checkCondition(call *script.Call, message string) error {
	condition, _ := call.Value(0) // one that has no plain value is neither of these
	if text, isText := value.String(condition); isText && (text == message || strings.HasSuffix(message, "\n")) {
		return errors.New("the second argument of assert is its message; compare two texts with assert_equal(actual, expected)")
	}
	result, _ := condition.(map[string]any)
	if status, isResult := result["status"].(int64); isResult && status != 0 && result["stdout"] != nil {
		return &Failure{Message: fmt.Sprintf("%s: the command exited with status %d", message, status)}
	}
	return nil
}

func assertEqual(call *script.Call) (any, error) {
	if err := call.Expect(2, 3, "actual, expected, message"); err != nil {
		return nil, err
	}
	args, err := call.Values(0)
	if err != nil {
		return nil, err
	}
	failure, err := newFailure(call, 2, "the values differ")
	if err != nil || value.Equal(args[0], args[1]) {
		return nil, err
	}
	failure.Details = shorten(difference(args[0], args[1]))
	return nil, failure
}

// newFailure takes the message from argument i, if there is one.
func newFailure(call *script.Call, i int, fallback string) (f *Failure, err error) {
	f = &Failure{Message: fallback}
	if i < call.Len() {
		if f.Message, err = call.String(i); err != nil {
			return nil, fmt.Errorf("%w; it is the message, and two values are compared with assert_equal(actual, expected)", err)
		}
	}
	return f, nil
}

func difference(actual, expected any) string {
	got, want := asLines(actual), asLines(expected)
	if value.Kind(actual) != value.Kind(expected) || !strings.Contains(got+want, "\n") {
		return "expected: " + value.Show(expected) + "\nactual:   " + value.Show(actual) + "\n"
	}
	return udiff.Unified("expected", "actual", want, got)
}

// asLines gives text as it is, and any other value with a line for each item, so that a diff finds the one that differs.
func asLines(v any) string {
	if text, ok := value.String(v); ok {
		return text
	}
	var b strings.Builder
	switch v.(type) {
	case []any, map[string]any:
		writeValue(&b, "", "", v, "\n")
		return b.String()
	}
	return value.Show(v)
}

func writeValue(b *strings.Builder, indent, label string, v any, end string) {
	items, _ := v.([]any)
	fields, _ := v.(map[string]any)
	b.WriteString(indent + label)
	switch {
	case len(items) > 0:
		b.WriteString("[\n")
		for _, item := range items {
			writeValue(b, indent+"  ", "", item, ",\n")
		}
		b.WriteString(indent + "]")
	case len(fields) > 0:
		b.WriteString("{\n")
		for _, key := range value.Keys(fields) {
			writeValue(b, indent+"  ", value.Show(key)+": ", fields[key], ",\n")
		}
		b.WriteString(indent + "}")
	default:
		b.WriteString(value.Show(v))
	}
	b.WriteString(end)
}

// shorten keeps a failure small enough to read, and for a CI server to show.
func shorten(details string) string {
	const longest = 16 << 10
	if len(details) <= longest {
		return details
	}
	return fmt.Sprintf("%s\n(%d more bytes are left out)\n", strings.ToValidUTF8(details[:longest], ""), len(details)-longest)
}
