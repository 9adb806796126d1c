package script

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/d5/tengo/v2"
	"github.com/d5/tengo/v2/token"

	"agentd/compiler/internal/limit"
	"agentd/converger/value"
)

// listModule is import("list"). It works on the script's own objects, unlike the templates' filters of the
// same names, so a result holds the very maps that were given, and items compare as == does.
func listModule() map[string]coreFunction {
	const withFunction = "list, func(item)"
	return map[string]coreFunction{
		"map":        {2, 2, withFunction, mapItems},
		"flat_map":   {2, 2, withFunction, flatMap},
		"select":     {2, 2, withFunction, selecting(true)},
		"reject":     {2, 2, withFunction, selecting(false)},
		"find":       {2, 2, withFunction, findItem},
		"any":        {1, 2, withFunction, anyItem},
		"all":        {1, 2, withFunction, allItems},
		"count":      {2, 2, withFunction, countItems},
		"group_by":   {2, 2, withFunction, groupBy},
		"reduce":     {2, 3, "list, func(total, item), start", reduce},
		"sum":        {1, 2, withFunction, sum},
		"min":        {1, 2, withFunction, extreme(-1)},
		"max":        {1, 2, withFunction, extreme(1)},
		"unique":     {1, 2, withFunction, unique},
		"union":      {2, 2, "list, other", union},
		"intersect":  {2, 2, "list, other", intersect},
		"difference": {2, 2, "list, other", difference},
		"index":      {2, 2, "list, item", indexOf},
		"join":       {1, 2, "list, separator", joinItems},
		"flatten":    {1, 2, "list, levels", flatten},
		"compact":    {1, 1, "list", compact},
		"reverse":    {1, 1, "list", reverse},
		"first":      {1, 2, "list, count", fromEnd(false)},
		"last":       {1, 2, "list, count", fromEnd(true)},
		"zip":        {2, -1, "list, others…", zip},
		"push":       {1, -1, "list, items…", push},
	}
}

// newList charges for a list that a function has made.
func (rt *Runtime) newList(items []object) (object, error) {
	return &list{items: items}, cmp.Or(limit.Items(len(items)), rt.charge(1+len(items)/2))
}

func joinItems(c *Call) (object, error) {
	items, err := listItems(c, "a list")
	separator := ""
	if err == nil && c.Len() > 1 {
		separator, err = c.String(1)
	}
	if err != nil {
		return nil, err
	}
	pieces, size := make([]string, len(items)), 0
	for i, item := range items {
		if pieces[i], err = c.rt.display(item); err != nil {
			return nil, fmt.Errorf("%s: item %d %w", c.Name, i, err)
		}
		if size += len(pieces[i]) + min(i, 1)*len(separator); size > value.MaxText {
			return nil, limit.ErrText
		}
	}
	return text(strings.Join(pieces, separator)), c.rt.charge(len(items) + size/bytesPerStep)
}

func flatten(c *Call) (object, error) {
	items, err := listItems(c, "a list")
	levels := value.MaxDepth + 1
	if err == nil && c.Len() > 1 {
		levels, err = c.amount(1)
	}
	if err == nil {
		items, err = c.appendFlat(nil, items, levels, 0)
	}
	return &list{items: items}, err
}

func (c *Call) appendFlat(flat, items []object, levels, depth int) ([]object, error) {
	if depth >= value.MaxDepth {
		return nil, c.badArgument(0, errTooDeep)
	}
	err := c.rt.charge(1 + len(items))
	for i := 0; i < len(items) && err == nil; i++ {
		inner, nested := items[i].(*list)
		if !nested || depth == levels {
			flat, err = append(flat, items[i]), limit.Items(len(flat)+1)
			continue
		}
		var more []object
		if more, err = c.rt.items(inner); err == nil {
			flat, err = c.appendFlat(flat, more, levels, depth+1)
		}
	}
	return flat, err
}

// amount is argument i, which must be an int that is not negative.
func (c *Call) amount(i int) (int, error) {
	n, err := c.integer(i)
	if err == nil && n < 0 {
		return 0, c.badArgument(i, fmt.Errorf("is %d; give 0 or more", n))
	}
	return int(n), err
}

func compact(c *Call) (object, error) {
	items, err := listItems(c, "a list")
	if err != nil {
		return nil, err
	}
	return c.rt.newList(slices.DeleteFunc(slices.Clone(items), func(o object) bool { return o == null || o == tengo.UndefinedValue }))
}

func reverse(c *Call) (object, error) {
	items, err := listItems(c, "a list")
	if err != nil {
		return nil, err
	}
	items = slices.Clone(items)
	slices.Reverse(items)
	return c.rt.newList(items)
}

// fromEnd is first or last. Its cost does not grow with the list.
func fromEnd(last bool) func(*Call) (object, error) {
	return func(c *Call) (object, error) {
		l, err := argument[*list](c, 0, "a list")
		wanted := 1
		if err == nil && c.Len() > 1 {
			wanted, err = c.amount(1)
		}
		if err != nil {
			return nil, err
		}
		taken, start := make([]object, min(wanted, l.size())), 0
		if last {
			start = l.size() - len(taken)
		}
		for i := range taken {
			if taken[i], err = c.rt.index(l, integer(int64(start+i))); err != nil {
				return nil, err
			}
		}
		switch {
		case c.Len() > 1:
			return c.rt.newList(taken)
		case len(taken) == 0:
			return null, nil
		}
		return taken[0], nil
	}
}

// zip gives a row for each item of the first list, with null where another list has ended.
func zip(c *Call) (object, error) {
	columns := make([][]object, c.Len())
	for i := range columns {
		var err error
		if columns[i], err = c.itemsOf(i); err != nil {
			return nil, err
		}
	}
	if err := c.rt.charge(len(columns[0]) * (2 + len(columns))); err != nil {
		return nil, err
	}
	rows := make([]object, len(columns[0]))
	for i := range rows {
		row := slices.Repeat([]object{null}, len(columns))
		for j, column := range columns {
			if i < len(column) {
				row[j] = column[i]
			}
		}
		rows[i] = &list{items: row}
	}
	return &list{items: rows}, nil
}

// itemsOf is argument i, which must be a list.
func (c *Call) itemsOf(i int) ([]object, error) {
	l, err := argument[*list](c, i, "a list")
	if err != nil {
		return nil, err
	}
	return c.rt.items(l)
}

func push(c *Call) (object, error) {
	l, err := argument[*list](c, 0, "a list")
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(c.rt.prepareWrite(l), limit.Items(l.size()+c.Len()-1)); err != nil {
		return nil, err
	}
	l.items = append(l.items, c.args[1:]...)
	return l, c.rt.charge(c.Len() - 1)
}

func sum(c *Call) (object, error) {
	_, terms, err := itemsAndKeys(c)
	total := integer(0)
	for i := 0; i < len(terms) && err == nil; i++ {
		if _, ok := number(terms[i]); !ok {
			return nil, fmt.Errorf("%s: item %d gives %s, not a number", c.Name, i, c.rt.describe(terms[i]))
		}
		total, err = c.rt.binary(token.Add, total, terms[i])
	}
	return total, cmp.Or(err, c.rt.charge(len(terms)))
}
