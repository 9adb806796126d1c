package filters

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"agentd/compiler/internal/jinja/py"
)

func addYAML(t py.Table) {
	const options = " indent? width?? sort_keys? explicit_start? explicit_end?"
	t.Add("to_yaml"+options+" default_flow_style?", func(subject any, a *py.Args) (any, error) {
		flow := a.Bool("default_flow_style", false)
		return toYAML(subject, a, yamlWriter{step: a.Int("indent", 2), flowAll: flow, flowLeaves: a.Value("default_flow_style") == nil})
	})
	t.Add("to_nice_yaml"+options, func(subject any, a *py.Args) (any, error) {
		return toYAML(subject, a, yamlWriter{step: a.Int("indent", 4)})
	})
	t.Add("from_yaml", fromYAML)
	t.Add("from_yaml_all", fromYAMLAll)
}

// yamlWriter lays YAML out as Ansible does. The YAML library indents lists, quotes and folds in
// other ways, so a file that Ansible wrote would change and restart its service.
type yamlWriter struct {
	step, width         int
	sortKeys            bool
	flowAll, flowLeaves bool

	out    []byte
	column int
	walk   *py.Walk
}

// spot says where a node stands.
type spot struct {
	// margin is the indentation of the enclosing collection, or -1 at the top.
	margin int
	inFlow bool
	// afterKey is set for the value of a block mapping.
	afterKey bool
}

func toYAML(subject any, a *py.Args, w yamlWriter) (any, error) {
	if w.step < 2 || w.step > 9 {
		w.step = 2
	}
	if w.width = a.Int("width", 80); w.width < 0 {
		w.width = math.MaxInt
	} else if w.width <= 2*w.step {
		w.width = 80
	}
	w.walk = a.Meter.Walk()
	w.sortKeys = a.Bool("sort_keys", true)
	if a.Bool("explicit_start", false) {
		w.write("---")
	}
	err := w.node(subject, spot{margin: -1})
	if w.write("\n"); a.Bool("explicit_end", false) {
		w.write("...\n")
	}
	return string(w.out), err
}

func (w *yamlWriter) write(text string) {
	w.out = append(w.out, text...)
	if last := strings.LastIndexByte(text, '\n'); last >= 0 {
		w.column, text = 0, text[last+1:]
	}
	w.column += utf8.RuneCountInString(text)
}

// word writes text, set apart from what is before it.
func (w *yamlWriter) word(text string) {
	if w.column > 0 && strings.IndexByte(" [{", w.out[len(w.out)-1]) < 0 {
		w.write(" ")
	}
	w.write(text)
}

func (w *yamlWriter) padTo(margin int) { w.write(strings.Repeat(" ", margin-w.column)) }

func (w *yamlWriter) newLine(margin int) {
	w.write("\n")
	w.padTo(margin)
}

func (w *yamlWriter) node(v any, at spot) error {
	if !isCollection(v) {
		return w.scalar(v, at, false)
	}
	var keys, items []any
	var err error
	if py.IsMap(v) {
		var entries []py.Entry
		entries, err = entriesOf(v, w.sortKeys)
		keys = []any{}
		for _, entry := range entries {
			keys, items = append(keys, entry.Key), append(items, entry.Value)
		}
	} else {
		items, err = py.Items(v)
	}
	defer w.walk.Leave()
	if err = cmp.Or(err, w.walk.Enter(len(items)), py.CheckText(len(w.out))); err != nil {
		return err
	}
	if len(items) == 0 || w.flowAll || w.flowLeaves && !slices.ContainsFunc(items, isCollection) {
		return w.flow(keys, items, at)
	}
	return w.block(keys, items, at)
}

func isCollection(v any) bool { return py.IsMap(v) || py.IsList(v) }

func (w *yamlWriter) key(key any, at spot) error {
	if text, _ := py.Text(key); len(text) > 128 || strings.Contains(text, "\n") {
		return errors.New("a key of more than one line or 128 bytes is not supported")
	}
	err := w.scalar(key, at, true)
	w.write(":")
	return err
}

// block writes a mapping, or a list if keys is nil, with one item a line.
func (w *yamlWriter) block(keys, items []any, at spot) (err error) {
	inner := spot{margin: at.margin + w.step, afterKey: keys != nil}
	if at.margin < 0 || keys == nil && at.afterKey {
		inner.margin = max(at.margin, 0)
	}
	for i := 0; i < len(items) && err == nil; i++ {
		if afterDash := at.margin >= 0 && !at.afterKey; i == 0 && (afterDash || w.column == 0) {
			w.padTo(inner.margin)
		} else {
			w.newLine(inner.margin)
		}
		if keys == nil {
			w.write("-")
		} else {
			err = w.key(keys[i], inner)
		}
		if err == nil {
			err = w.node(items[i], inner)
		}
	}
	return err
}

// flow writes a mapping, or a list if keys is nil, in brackets.
func (w *yamlWriter) flow(keys, items []any, at spot) (err error) {
	inner, brackets := spot{margin: max(at.margin, 0) + w.step, inFlow: true}, "[]"
	if keys != nil {
		brackets = "{}"
	}
	w.word(brackets[:1])
	for i := 0; i < len(items) && err == nil; i++ {
		if i > 0 {
			w.write(",")
		}
		if w.column > w.width {
			w.newLine(inner.margin)
		}
		if keys != nil {
			err = w.key(keys[i], inner)
		}
		if err == nil {
			err = w.node(items[i], inner)
		}
	}
	w.write(brackets[1:])
	return err
}
