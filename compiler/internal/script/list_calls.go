package script

import (
	"cmp"
	"fmt"
	"slices"
)

// This file has the functions of the list module that call a function for each item.

// itemsFor returns a copy of the list in argument 0, which the function in argument 1 is then free to change.
func itemsFor(c *Call) ([]object, error) {
	items, err := listItems(c, "a list")
	if err != nil || c.Len() == 1 {
		return items, err
	}
	if !c.args[1].CanCall() {
		return nil, c.mismatch(1, "a function")
	}
	items = slices.Clone(items)
	for i, item := range items {
		items[i] = c.rt.takenFrom(item, c.args[0])
	}
	return items, nil
}

// apply calls the function in argument 1. Without one, an item stands for itself.
func (c *Call) apply(args ...object) (object, error) {
	if c.Len() == 1 {
		return args[0], nil
	}
	return c.rt.call(c.args[1], args, false, c.File, c.At)
}

// itemsAndKeys returns the items, and what apply gives for each.
func itemsAndKeys(c *Call) (items, keys []object, err error) {
	if items, err = itemsFor(c); err != nil || c.Len() == 1 {
		return items, items, err
	}
	keys = make([]object, len(items))
	for i := 0; i < len(items) && err == nil; i++ {
		keys[i], err = c.apply(items[i])
	}
	return items, keys, err
}

// eachWhere visits the items for which the function's result, as an if takes it, is wanted, until visit returns false.
func eachWhere(c *Call, wanted bool, visit func(item object) bool) error {
	items, err := itemsFor(c)
	if err != nil {
		return err
	}
	for _, item := range items {
		answer, err := c.apply(item)
		if err = cmp.Or(err, c.rt.checkTruth(answer)); err != nil {
			return err
		}
		if answer.IsFalsy() != wanted && !visit(item) {
			break
		}
	}
	return nil
}

func mapItems(c *Call) (object, error) {
	_, results, err := itemsAndKeys(c)
	return &list{items: results}, err
}

func flatMap(c *Call) (object, error) {
	_, results, err := itemsAndKeys(c)
	if err == nil {
		results, err = c.appendFlat(nil, results, 1, 0)
	}
	return &list{items: results}, err
}

func selecting(wanted bool) func(*Call) (object, error) {
	return func(c *Call) (object, error) {
		kept := &list{}
		return kept, eachWhere(c, wanted, func(item object) bool {
			kept.items = append(kept.items, item)
			return true
		})
	}
}

// firstWhere is nil if there is no such item.
func firstWhere(c *Call, wanted bool) (found object, err error) {
	err = eachWhere(c, wanted, func(item object) bool {
		found = item
		return false
	})
	return found, err
}

func findItem(c *Call) (object, error) {
	found, err := firstWhere(c, true)
	return cmp.Or(found, null), err
}

func anyItem(c *Call) (object, error) {
	found, err := firstWhere(c, true)
	return boolean(found != nil), err
}

func allItems(c *Call) (object, error) {
	found, err := firstWhere(c, false)
	return boolean(found == nil), err
}

func countItems(c *Call) (object, error) {
	var n int64
	err := eachWhere(c, true, func(object) bool {
		n++
		return true
	})
	return integer(n), err
}

func groupBy(c *Call) (object, error) {
	items, keys, err := itemsAndKeys(c)
	if err != nil {
		return nil, err
	}
	groups, members := newDict(0), map[string]*list{}
	for i, key := range keys {
		name, err := c.rt.mapKey(key)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.Name, err)
		}
		if members[name] == nil {
			members[name] = &list{}
			if err := c.rt.storeField(groups, key, members[name]); err != nil {
				return nil, err
			}
		}
		members[name].items = append(members[name].items, items[i])
	}
	return groups, c.rt.charge(stepsPerMap + 2*len(members))
}

// reduce starts from argument 2, or else from the first item.
func reduce(c *Call) (object, error) {
	items, err := itemsFor(c)
	if items = slices.Concat(c.args[2:], items); err != nil || len(items) == 0 {
		return null, err
	}
	total := items[0]
	for i := 1; i < len(items) && err == nil; i++ {
		total, err = c.apply(total, items[i])
	}
	return total, err
}
