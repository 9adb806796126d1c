package filters

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"agentd/compiler/internal/jinja/py"
)

func addLists(t py.Table) {
	t.Add("length|count", func(subject any, _ *py.Args) (any, error) {
		n, err := py.Len(subject)
		return int64(n), err
	}).Instant = true
	t.Add("first", itemAt(0)).Instant = true
	t.Add("last", itemAt(-1)).Instant = true
	t.Add("list", py.OnItems(func(items []any, _ *py.Args) (any, error) { return py.NewList(slices.Clone(items)), nil }))
	t.Add("reverse", reverse)
	t.Add("join d? attribute?", py.OnItems(join))
	t.Add("sum attribute? start?", py.OnItems(sum))
	t.Add("batch linecount fill_with?", py.OnItems(batch))
	t.Add("slice slices fill_with?", py.OnItems(slice))
	t.Add("flatten levels?? skip_nulls?", func(subject any, a *py.Args) (any, error) {
		if !py.IsList(subject) {
			return nil, py.Mismatch("a list", subject)
		}
		return list(flatten(nil, subject, a.Int("levels", math.MaxInt), a.Bool("skip_nulls", true), a.Meter.Walk()))
	})
	t.Add("zip *", zip)
	t.Add("product *", product)
}

func itemAt(index int64) py.Run {
	return func(subject any, _ *py.Args) (any, error) {
		// Listing the items would read them all, in each turn of a loop that asks for the last.
		if items, isPlain := subject.([]any); isPlain && len(items) > 0 {
			return py.Item(items, index)
		}
		items, err := py.Items(subject)
		if len(items) == 0 || err != nil {
			return py.Missing("the list is empty, so it has no first or last item"), err
		}
		return py.Item(py.NewList(items), index)
	}
}

func reverse(subject any, _ *py.Args) (any, error) {
	if text, ok := py.Text(subject); ok {
		return py.Like(subject, py.Reverse(text)), nil
	}
	items, err := py.Items(subject)
	items = slices.Clone(items)
	slices.Reverse(items)
	return list(items, err)
}

func join(items []any, a *py.Args) (any, error) {
	items, err := attributeOfEach(a, items, a.Value("attribute"), nil)
	separator := a.Str("d", "")
	var out []byte
	for i := 0; i < len(items) && err == nil; i++ {
		if i > 0 {
			out = append(out, separator...)
		}
		out, err = a.Meter.AppendStr(out, items[i])
		err = cmp.Or(err, py.CheckText(len(out)))
	}
	return string(out), err
}

func sum(items []any, a *py.Args) (any, error) {
	items, err := attributeOfEach(a, items, a.Value("attribute"), nil)
	if err != nil {
		return nil, err
	}
	total := a.ValueOr("start", int64(0))
	if py.IsList(total) {
		return concatenate(append([]any{total}, items...))
	}
	if _, ok := py.Float(total); !ok {
		return nil, py.Mismatch("a number or list as start", total)
	}
	for i := 0; i < len(items) && err == nil; i++ {
		total, err = py.Arithmetic("+", total, items[i])
	}
	return total, err
}

func concatenate(lists []any) (any, error) {
	var all []any
	for _, part := range lists {
		if !py.IsList(part) {
			return nil, py.Mismatch("lists to add to a list", part)
		}
		items, err := py.Items(part)
		if err = cmp.Or(err, py.CheckItems(len(all)+len(items))); err != nil {
			return nil, err
		}
		all = append(all, items...)
	}
	return py.NewList(all), nil
}

var errNoRoom = errors.New("the number must be at least 1")

// spendOnRows charges for the inner lists of a result, since the caller sees only the outer one.
func spendOnRows(a *py.Args, rows, items int) error {
	const rowSize, itemSize = 32, 16
	return a.Meter.Spend((rows*rowSize + items*itemSize) / py.BytesPerStep)
}

func batch(items []any, a *py.Args) (any, error) {
	size, filler := a.Count("linecount", 1), a.Value("fill_with")
	if size == 0 {
		return nil, errNoRoom
	}
	if err := spendOnRows(a, len(items)/size, len(items)); err != nil {
		return nil, err
	}
	var rows []any
	for row := range slices.Chunk(items, size) {
		for row = slices.Clone(row); filler != nil && len(row) < size; {
			row = append(row, filler)
		}
		rows = append(rows, py.NewList(row))
	}
	return py.NewList(rows), nil
}

func slice(items []any, a *py.Args) (any, error) {
	columns := make([]any, a.Count("slices", 1))
	if len(columns) == 0 {
		return nil, errNoRoom
	}
	if err := spendOnRows(a, len(columns), len(items)); err != nil {
		return nil, err
	}
	size, longer := len(items)/len(columns), len(items)%len(columns)
	for i := range columns {
		taken := size
		if i < longer {
			taken++
		}
		column := slices.Clone(items[:taken])
		if filler := a.Value("fill_with"); filler != nil && i >= longer {
			column = append(column, filler)
		}
		columns[i], items = py.NewList(column), items[taken:]
	}
	return py.NewList(columns), nil
}

func flatten(flat []any, nested any, levels int, skipNulls bool, walk *py.Walk) ([]any, error) {
	items, err := py.Items(nested)
	defer walk.Leave()
	err = cmp.Or(err, walk.Enter(len(items)))
	for i := 0; i < len(items) && err == nil; i++ {
		item := items[i]
		switch text, _ := py.Text(item); {
		case skipNulls && (item == nil || text == "None" || text == "null"):
		case levels > 0 && py.IsList(item):
			flat, err = flatten(flat, item, levels-1, skipNulls, walk)
		default:
			flat, err = append(flat, item), py.Defined(item)
		}
	}
	return flat, err
}

// operands returns the items of the subject and of each positional argument.
func operands(subject any, a *py.Args) ([][]any, error) {
	lists := make([][]any, 1+len(a.Positional))
	for i, operand := range append([]any{subject}, a.Positional...) {
		var err error
		// The characters of a string and the keys of a map make a new list.
		if lists[i], err = py.Items(operand); err == nil && !py.IsList(operand) {
			err = spendOnRows(a, 1, 2*len(lists[i]))
		}
		if err != nil {
			return nil, err
		}
	}
	return lists, nil
}

func zip(subject any, a *py.Args) (any, error) {
	lists, err := operands(subject, a)
	if err != nil {
		return nil, err
	}
	length := len(slices.MinFunc(lists, func(a, b []any) int { return len(a) - len(b) }))
	if err := cmp.Or(py.CheckItems(length*len(lists)/2), spendOnRows(a, length, length*len(lists))); err != nil {
		return nil, err
	}
	rows := make([]any, length)
	for i := range rows {
		row := make([]any, len(lists))
		for j, items := range lists {
			row[j] = items[i]
		}
		rows[i] = py.NewTuple(row...)
	}
	return py.NewList(rows), nil
}

func product(subject any, a *py.Args) (any, error) {
	lists, err := operands(subject, a)
	count := 1
	for _, items := range lists {
		count *= len(items)
		err = cmp.Or(err, py.CheckItems(count*len(lists)))
	}
	if err = cmp.Or(err, spendOnRows(a, count, count*len(lists))); err != nil {
		return nil, err
	}
	rows := make([]any, count)
	for i := range rows {
		row, rest := make([]any, len(lists)), i
		for j, items := range slices.Backward(lists) {
			row[j], rest = items[rest%len(items)], rest/len(items)
		}
		rows[i] = py.NewTuple(row...)
	}
	return py.NewList(rows), nil
}
