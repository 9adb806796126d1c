package filters

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"agentd/compiler/internal/jinja/py"
	"agentd/compiler/internal/limit"
)

func addJSON(t py.Table) {
	t.Add("to_json indent? sort_keys? ensure_ascii? separators?", func(subject any, a *py.Args) (any, error) {
		return toJSON(subject, a, jsonWriter{indent: a.Value("indent"), sortKeys: a.Bool("sort_keys", false)})
	})
	t.Add("to_nice_json indent? sort_keys? ensure_ascii?", func(subject any, a *py.Args) (any, error) {
		return toJSON(subject, a, jsonWriter{indent: a.ValueOr("indent", int64(4)), sortKeys: a.Bool("sort_keys", true), comma: ","})
	})
	t.Add("tojson indent?", func(subject any, a *py.Args) (any, error) {
		text, err := toJSON(subject, a, jsonWriter{indent: a.Value("indent"), sortKeys: true, alsoEscape: "<>&'"})
		return py.Markup(text), err
	})
	t.Add("from_json", onText(fromJSON))
}

// jsonWriter lays JSON out as Python's json.dumps does, which encoding/json cannot be made to.
type jsonWriter struct {
	indent                   any
	sortKeys, ascii          bool
	comma, colon, alsoEscape string
	margin                   string
	out                      []byte
	walk                     *py.Walk
}

func toJSON(subject any, a *py.Args, w jsonWriter) (string, error) {
	w.walk = a.Meter.Walk()
	w.ascii, w.colon = a.Bool("ensure_ascii", true), ": "
	if w.indent == nil {
		w.comma = cmp.Or(w.comma, ", ")
	} else {
		var isText bool
		if w.margin, isText = py.Text(w.indent); !isText {
			w.margin = strings.Repeat(" ", a.Count("indent", 4))
		}
		w.comma = ","
	}
	if given := a.Value("separators"); given != nil {
		pair, err := py.Items(given)
		if err != nil || len(pair) != 2 || !is[string](pair[0]) || !is[string](pair[1]) {
			return "", cmp.Or(err, errors.New("separators must be two strings, such as (',', ':')"))
		}
		w.comma, w.colon = pair[0].(string), pair[1].(string)
	}
	err := w.value(subject, 0)
	return string(w.out), err
}

func (w *jsonWriter) value(v any, depth int) error {
	if text, ok := py.Text(v); ok {
		return w.text(text)
	}
	if py.IsList(v) {
		items, err := py.Items(v)
		if err != nil {
			return err
		}
		return w.collection("[]", len(items), depth, func(i int) error { return w.value(items[i], depth+1) })
	}
	if py.IsMap(v) {
		return w.object(v, depth)
	}
	text, err := jsonScalar(v)
	w.out = append(w.out, text...)
	return err
}

func jsonScalar(v any) (string, error) {
	switch v := v.(type) {
	case nil:
		return "null", nil
	case bool:
		return strconv.FormatBool(v), nil
	case int64:
		return strconv.FormatInt(v, 10), nil
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return "", fmt.Errorf("JSON has no way to write %s", py.FloatText(v))
		}
		return py.FloatText(v), nil
	}
	return "", py.Mismatch("a value that JSON can hold", v)
}

func entriesOf(m any, sorted bool) ([]py.Entry, error) {
	if sorted {
		return py.SortedEntries(m)
	}
	return py.Entries(m)
}

func (w *jsonWriter) object(m any, depth int) error {
	entries, err := entriesOf(m, w.sortKeys)
	if err != nil {
		return err
	}
	return w.collection("{}", len(entries), depth, func(i int) (err error) {
		key, isText := py.Text(entries[i].Key)
		if !isText {
			key, err = jsonScalar(entries[i].Key)
		}
		if err = cmp.Or(err, w.text(key)); err != nil {
			return err
		}
		w.out = append(w.out, w.colon...)
		return w.value(entries[i].Value, depth+1)
	})
}

func (w *jsonWriter) collection(brackets string, length, depth int, item func(i int) error) error {
	defer w.walk.Leave()
	err := w.walk.Enter(length)
	w.out = append(w.out, brackets[0])
	for i := 0; i < length && err == nil; i++ {
		if i > 0 {
			w.out = append(w.out, w.comma...)
		}
		if err = w.breakLine(depth + 1); err == nil {
			err = item(i)
		}
	}
	if length > 0 && err == nil {
		err = w.breakLine(depth)
	}
	w.out = append(w.out, brackets[1])
	return err
}

func (w *jsonWriter) breakLine(depth int) error {
	err := py.CheckText(len(w.out) + depth*len(w.margin))
	if w.indent != nil && err == nil {
		w.out = append(append(w.out, '\n'), strings.Repeat(w.margin, depth)...)
	}
	return err
}

var errNotText = errors.New("a string is not valid UTF-8; encode it with | b64encode")

func (w *jsonWriter) text(text string) error {
	if !utf8.ValidString(text) {
		return errNotText
	}
	w.out = append(w.out, '"')
	for _, r := range text {
		if err := py.CheckText(len(w.out)); err != nil {
			return err
		}
		switch named := strings.IndexRune("\"\\\b\f\n\r\t", r); {
		case named >= 0:
			w.out = append(w.out, '\\', `"\bfnrt`[named])
		case r < ' ' || w.ascii && r > '~' || strings.ContainsRune(w.alsoEscape, r):
			for _, unit := range utf16.AppendRune(nil, r) {
				w.out = fmt.Appendf(w.out, `\u%04x`, unit)
			}
		default:
			w.out = utf8.AppendRune(w.out, r)
		}
	}
	w.out = append(w.out, '"')
	return py.CheckText(len(w.out))
}

func fromJSON(text string, a *py.Args) (any, error) {
	if !utf8.ValidString(text) {
		return nil, errNotText
	}
	// Unmarshal checks the whole text; the tokens then give the keys in their order.
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		return nil, syntaxError(text, err, func(mended string) bool { return json.Valid([]byte(mended)) })
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	// The caller charges only for the outermost list or map.
	shape := limit.ShapeOfJSON(text)
	if err := cmp.Or(py.CheckItems(shape.Longest), a.Meter.Spend(shape.Items/2+py.StepsPerMap*shape.Maps)); err != nil {
		return nil, err
	}
	return readJSON(decoder, a.Meter.Walk())
}

func readJSON(decoder *json.Decoder, walk *py.Walk) (any, error) {
	token, err := decoder.Token()
	defer walk.Leave()
	if err = cmp.Or(err, walk.Enter(1)); err != nil {
		return nil, err
	}
	if number, ok := token.(json.Number); ok {
		if strings.ContainsAny(number.String(), ".eE") {
			return number.Float64()
		}
		return number.Int64()
	}
	if !is[json.Delim](token) {
		return token, nil
	}
	var items []any
	for decoder.More() {
		item, err := readJSON(decoder, walk)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	if closer, err := decoder.Token(); closer == json.Delim(']') || err != nil {
		return list(items, err)
	}
	entries := make([]py.Entry, len(items)/2)
	for i := range entries {
		entries[i] = py.Entry{Key: items[2*i], Value: items[2*i+1]}
	}
	return py.NewDict(entries)
}
