package py

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"agentd/converger/value"
)

// Str is Python's str: how {{ v }} prints.
func (m *Meter) Str(v any) (string, error) {
	if text, ok := Text(v); ok {
		return text, nil
	}
	out, err := m.AppendStr(nil, v)
	return string(out), err
}

// AppendStr appends Str(v) to out.
func (m *Meter) AppendStr(out []byte, v any) ([]byte, error) {
	if text, ok := Text(v); ok {
		return append(out, text...), nil
	}
	if printable, ok := v.(Printable); ok {
		return append(out, printable.Str()...), nil
	}
	if IsUndefined(v) {
		return out, Defined(v)
	}
	return m.Walk().appendRepr(out, v)
}

// Repr is Python's repr: how v prints inside a list.
func (m *Meter) Repr(v any) (string, error) {
	out, err := m.Walk().appendRepr(nil, v)
	return string(out), err
}

func (w *Walk) appendRepr(out []byte, v any) ([]byte, error) {
	switch v := v.(type) {
	case nil:
		w.meter.WroteNone = true
		return append(out, "None"...), nil
	case bool:
		if v {
			return append(out, "True"...), nil
		}
		return append(out, "False"...), nil
	case int64:
		return strconv.AppendInt(out, v, 10), nil
	case float64:
		return append(out, FloatText(v)...), nil
	case Markup:
		out = append(appendQuoted(append(out, "Markup("...), string(v)), ')')
		return out, CheckText(len(out))
	case *List, []any:
		return w.appendList(out, v)
	case *Dict, map[string]any, Object:
		return w.appendMap(out, v)
	case Printable:
		if v.Repr() != "" {
			return append(out, v.Repr()...), nil
		}
	case Callable:
		return out, fmt.Errorf("%s cannot be printed; call it with ()", v.Kind())
	}
	if text, ok := Text(v); ok {
		out = appendQuoted(out, text)
		return out, cmp.Or(CheckText(len(out)), w.meter.Visit(len(text)/BytesPerStep))
	}
	return out, Mismatch("a value that can be printed", v)
}

func (w *Walk) appendList(out []byte, list any) ([]byte, error) {
	items, err := Items(list)
	defer w.Leave()
	if err = cmp.Or(err, w.Enter(len(items))); err != nil {
		return out, err
	}
	shape, _ := ShapeOf(list)
	if shape == Range {
		return out, fmt.Errorf("%s cannot be printed; add | list or | join", Kind(list))
	}
	brackets := [...][2]string{
		PlainList: {"[", "]"}, Tuple: {"(", ")"},
		DictKeys: {"dict_keys([", "])"}, DictValues: {"dict_values([", "])"}, DictItems: {"dict_items([", "])"},
	}[shape]
	out = append(out, brackets[0]...)
	for i, item := range items {
		if i > 0 {
			out = append(out, ", "...)
		}
		if out, err = w.appendRepr(out, item); err != nil {
			return out, err
		}
	}
	if shape == Tuple && len(items) == 1 {
		out = append(out, ',')
	}
	return append(out, brackets[1]...), nil
}

func (w *Walk) appendMap(out []byte, m any) ([]byte, error) {
	entries, err := Entries(m)
	defer w.Leave()
	if err = cmp.Or(err, w.Enter(len(entries))); err != nil {
		return out, err
	}
	out = append(out, '{')
	for i, entry := range entries {
		if i > 0 {
			out = append(out, ", "...)
		}
		if out, err = w.appendRepr(out, entry.Key); err != nil {
			return out, err
		}
		if out, err = w.appendRepr(append(out, ": "...), entry.Value); err != nil {
			return out, err
		}
	}
	return append(out, '}'), nil
}

// FloatText spells a float as Python does.
func FloatText(f float64) string {
	switch size := math.Abs(f); {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(f, 'f', -1, 64), "+"))
	case size >= 1e16 || size < 1e-4 && size != 0:
		return strconv.FormatFloat(f, 'e', -1, 64)
	}
	text := strconv.AppendFloat(nil, f, 'f', -1, 64)
	if bytes.IndexByte(text, '.') < 0 {
		text = append(text, ".0"...)
	}
	return string(text)
}

// appendQuoted stops once out is too long, which its caller then finds.
func appendQuoted(out []byte, text string) []byte {
	quote := '\''
	if strings.Contains(text, "'") && !strings.Contains(text, `"`) {
		quote = '"'
	}
	out = append(out, byte(quote))
	for len(text) > 0 && len(out) <= value.MaxText {
		r, size := utf8.DecodeRuneInString(text)
		switch named := strings.IndexRune("\n\r\t", r); {
		case r == utf8.RuneError && size == 1:
			out = fmt.Appendf(out, `\udc%02x`, text[0])
		case r == quote || r == '\\':
			out = append(out, '\\', byte(r))
		case named >= 0:
			out = append(out, '\\', "nrt"[named])
		case unicode.IsPrint(r):
			out = append(out, text[:size]...)
		case r <= 0xff:
			out = fmt.Appendf(out, `\x%02x`, r)
		case r <= 0xffff:
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = fmt.Appendf(out, `\U%08x`, r)
		}
		text = text[size:]
	}
	return append(out, byte(quote))
}
