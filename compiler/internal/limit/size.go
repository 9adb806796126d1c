package limit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"agentd/converger/value"
)

// MaxItems is the length of the longest list or map in a script.
const MaxItems = 2_000_000

// MaxTextInAll bounds the strings of one value together, where it leaves a script or template.
const MaxTextInAll = 4 * value.MaxText

// The errors for a result that is too large.
var (
	ErrText  = fmt.Errorf("a string may hold at most %d MB; look for a loop that never ends, or use cookbook_file", value.MaxText>>20)
	ErrItems = fmt.Errorf("a list or map may hold at most %d items; look for a loop that never ends", MaxItems)
)

// Text refuses a string of the given size if it is too long.
func Text(size int) error {
	if size > value.MaxText {
		return ErrText
	}
	return nil
}

// Items refuses a list or map of the given size if it is too long.
func Items(size int) error {
	if size > MaxItems {
		return ErrItems
	}
	return nil
}

// Notation says how few bytes a way of writing values can need.
type Notation struct {
	// Control is the length of the escape for a control character that has no letter, as \x00.
	Control int
	// Indent is the indentation of each level.
	Indent int
}

// Shown is the notation of value.Show.
var Shown = Notation{Control: len(`\x00`)}

// Check refuses v if it is certain to be too long when written out. The caller checks the text
// that it then makes, which can be longer only by a small factor.
func (n Notation) Check(v any) error { return Text(n.add(0, v, 0)) }

func (n Notation) add(size int, v any, depth int) int {
	switch v := v.(type) {
	case string:
		return size + n.Escaped(v)
	case []any:
		for i := 0; i < len(v) && size <= value.MaxText; i++ {
			size = n.add(size+1+depth*n.Indent, v[i], depth+1)
		}
	case map[string]any:
		for key, field := range v {
			if size > value.MaxText {
				break
			}
			size = n.add(size+n.Escaped(key)+1+depth*n.Indent, field, depth+1)
		}
	default:
		text, _ := value.Scalar(v)
		return size + len(text)
	}
	return size
}

// Escaped is the least length of text once its control characters are escaped.
func (n Notation) Escaped(text string) int {
	size := len(text)
	for i := range len(text) {
		if c := text[i]; c < '\a' || '\r' < c && c < ' ' {
			size += n.Control - 1
		}
	}
	return size
}

// JSONShape is what a JSON text holds. It is only a guess for text that is not valid.
type JSONShape struct {
	// Items counts the items of all lists and maps, and Longest those of the longest one.
	Items, Longest int
	// Maps counts the maps that are not empty.
	Maps int
	// Lines counts the line breaks that indenting would add, and Levels the sum of their depths.
	Lines, Levels int
}

// ShapeOfJSON measures text without building its values.
func ShapeOfJSON(text string) (shape JSONShape) {
	// No parser goes deeper than this.
	const deepest = 10_000
	var open []int // the items so far of each list or map that is open
	var previous byte
	addItem := func() {
		last := len(open) - 1
		open[last]++
		shape.Items, shape.Longest = shape.Items+1, max(shape.Longest, open[last])
		shape.Lines, shape.Levels = shape.Lines+1, shape.Levels+len(open)
	}
	for i := 0; i < len(text) && len(open) <= deepest; i++ {
		c := text[i]
		if c <= ' ' {
			continue
		}
		closes, first := c == ']' || c == '}', previous == '[' || previous == '{'
		if first && !closes {
			if addItem(); previous == '{' {
				shape.Maps++
			}
		}
		switch previous = c; {
		case c == '"':
			i = endOfString(text, i)
		case c == '[' || c == '{':
			open = append(open, 0)
		case len(open) == 0:
		case c == ',':
			addItem()
		case closes:
			if open = open[:len(open)-1]; !first {
				shape.Lines, shape.Levels = shape.Lines+1, shape.Levels+len(open)
			}
		}
	}
	return shape
}

// endOfString finds the quote that closes the one at start.
func endOfString(text string, start int) int {
	i := start + 1
	for ; i < len(text) && text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return i
}

// The errors for a text that would take too much memory to parse.
var (
	errLargeJSON = fmt.Errorf("the JSON holds more than %d items in all, where a map counts as %d; split it", mostParsedItems, itemsPerMap)
	errLargeYAML = fmt.Errorf("the YAML holds more than %d items in all, going by its dashes, colons, commas and brackets; split it", MaxItems)
)

const (
	// mostParsedItems take about a gigabyte.
	mostParsedItems = 3 * MaxItems
	itemsPerMap     = 5
)

// ParsedJSON refuses a text whose values would be too many.
func ParsedJSON(text string) error {
	shape := ShapeOfJSON(text)
	if shape.Items+itemsPerMap*shape.Maps > mostParsedItems {
		return errLargeJSON
	}
	return Items(shape.Longest)
}

// ParsedYAML is ParsedJSON for YAML. The library builds every node before any can be counted, so
// this counts the marks that can start one.
func ParsedYAML(text string) error {
	marks := 0
	for i := range len(text) {
		switch text[i] {
		case ',', '[', '{':
			marks++
		case '-', ':', '?':
			if next := text[i+1:]; next == "" || next[0] <= ' ' || strings.HasPrefix(next, "\u0085") || strings.HasPrefix(next, "\u2028") || strings.HasPrefix(next, "\u2029") {
				marks++
			}
		}
	}
	if marks > MaxItems {
		return errLargeYAML
	}
	return nil
}

// WrittenYAML refuses a value that is too large to write as YAML. The library holds about a
// kilobyte for each key and item until it is done.
func WrittenYAML(v any) error {
	if err := (Notation{Control: len(`\0`)}).Check(v); err != nil {
		return err
	}
	if nodes, levels := countNodes(v, 0); nodes > mostYAMLNodes {
		return fmt.Errorf("YAML is written for at most %d keys and items in all; split the value, or use to_json", mostYAMLNodes)
	} else if levels > value.MaxText {
		return ErrText
	}
	return nil
}

const mostYAMLNodes = MaxItems / 2

// countNodes counts the keys and values in v, and sums the depths of the lines in its strings, each of which is indented.
func countNodes(v any, depth int) (nodes, levels int) {
	var inner []any
	switch v := v.(type) {
	case string:
		for range strings.FieldsFuncSeq(v, func(r rune) bool { return r == '\n' }) {
			levels += depth
		}
	case []any:
		inner = v
	case map[string]any:
		nodes, inner = len(v), slices.Collect(maps.Values(v))
	}
	for _, item := range inner {
		n, l := countNodes(item, depth+1)
		nodes, levels = nodes+n, levels+l
	}
	return nodes + 1, levels
}
