package script

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/d5/tengo/v2"

	"agentd/converger/value"
)

// sorted is sort(list) and sort(list, func(item)). Items with equal keys keep their order.
func sorted(c *Call) (object, error) {
	items, keys, err := itemsAndKeys(c)
	if err == nil {
		err = c.rt.charge(2 * len(items))
	}
	if err != nil {
		return nil, err
	}
	order := make([]int, len(items))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) (sign int) {
		if err == nil {
			sign, err = c.compare(keys[a], keys[b], 0)
		}
		return cmp.Or(sign, a-b)
	})
	result := make([]object, len(items))
	for i, from := range order {
		result[i] = items[from]
	}
	return &list{items: result}, err
}

// extreme is list.min for the direction -1, and list.max for 1.
func extreme(direction int) func(*Call) (object, error) {
	return func(c *Call) (object, error) {
		items, keys, err := itemsAndKeys(c)
		if err != nil || len(items) == 0 {
			return null, err
		}
		best := 0
		for i := 1; i < len(keys) && err == nil; i++ {
			var sign int
			if sign, err = c.compare(keys[i], keys[best], 0); sign == direction {
				best = i
			}
		}
		return items[best], err
	}
}

// compare orders two strings, two numbers, or two lists item by item.
func (c *Call) compare(a, b object, depth int) (int, error) {
	if depth > value.MaxDepth {
		return 0, fmt.Errorf("%s: a key %w", c.Name, errTooDeep)
	}
	if err := c.rt.charge(0); err != nil {
		return 0, err
	}
	switch x := a.(type) {
	case *tengo.String:
		if y, ok := b.(*tengo.String); ok {
			return strings.Compare(x.Value, y.Value), nil
		}
	case *tengo.Int:
		if y, ok := b.(*tengo.Int); ok {
			return cmp.Compare(x.Value, y.Value), nil
		}
	case *list:
		if y, ok := b.(*list); ok {
			return c.compareLists(x, y, depth)
		}
	}
	m, leftNumber := number(a)
	n, rightNumber := number(b)
	if leftNumber && rightNumber {
		return cmp.Compare(m, n), nil
	}
	if c.Len() > 1 {
		return 0, fmt.Errorf("%s: cannot compare %s with %s; the keys must be only strings or only numbers, or lists of them", c.Name, c.rt.describe(a), c.rt.describe(b))
	}
	return 0, fmt.Errorf("%s: the list must hold only strings or only numbers, or lists of them; otherwise give a key: %s(list, func(item) { return … })", c.Name, c.Name)
}

func (c *Call) compareLists(a, b *list, depth int) (sign int, err error) {
	x, leftErr := c.rt.items(a)
	y, rightErr := c.rt.items(b)
	err = cmp.Or(leftErr, rightErr)
	for i := 0; i < min(len(x), len(y)) && sign == 0 && err == nil; i++ {
		// A key may hold one list many times over, so what lies below its own items counts as work.
		c.rt.steps += min(depth, 1)
		sign, err = c.compare(x[i], y[i], depth+1)
	}
	return cmp.Or(sign, cmp.Compare(len(x), len(y))), err
}
