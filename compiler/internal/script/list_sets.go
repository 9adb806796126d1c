package script

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/d5/tengo/v2"

	"agentd/converger/value"
)

// This file has the functions of the list module that compare items. Their results keep the order of their inputs.

// identities gives each item a text that only the items equal to it have, so that a search is one look in a map.
func (c *Call) identities(items []object) ([]string, error) {
	texts := make([]string, len(items))
	var buffer []byte
	for i, item := range items {
		var err error
		if buffer, err = c.appendIdentity(buffer[:0], item, 0); err != nil {
			return nil, err
		}
		texts[i] = string(buffer)
	}
	return texts, nil
}

func (c *Call) appendIdentity(out []byte, o object, depth int) (_ []byte, err error) {
	if depth > value.MaxDepth {
		return nil, fmt.Errorf("%s: an item %w", c.Name, errTooDeep)
	}
	addText := func(kind byte, s string) {
		out = append(append(strconv.AppendInt(append(out, kind), int64(len(s)), 10), ':'), s...)
		c.rt.steps += len(s) / bytesPerStep
	}
	var inner []object
	switch o := o.(type) {
	case *tengo.String:
		addText('s', o.Value)
	case *tengo.Int:
		addText('n', strconv.FormatInt(o.Value, 10))
	case *tengo.Float:
		// Adding zero turns -0 into 0.
		addText('n', strconv.FormatFloat(o.Value+0, 'f', -1, 64))
	case *tengo.Bytes:
		addText('b', string(o.Value))
	case *tengo.Bool, *tengo.Char, *tengo.Time, *tengo.Undefined, *nullObject:
		addText(o.TypeName()[0]-'a'+'A', o.String())
	case *list:
		inner, err = c.rt.items(o)
		addText('[', strconv.Itoa(len(inner)))
	case *dict:
		var keys []string
		keys, inner, err = c.rt.entries(o)
		addText('{', strconv.Itoa(len(keys)))
		for _, key := range keys {
			addText('k', key)
		}
	default:
		addText('p', fmt.Sprintf("%p", o))
	}
	err = cmp.Or(err, c.rt.charge(1))
	for i := 0; i < len(inner) && err == nil; i++ {
		out, err = c.appendIdentity(out, inner[i], depth+1)
	}
	return out, err
}

// distinct keeps the first item for each key.
func (c *Call) distinct(items, keys []object) (object, error) {
	identities, err := c.identities(keys)
	seen, kept := map[string]bool{}, &list{}
	for i, identity := range identities {
		if !seen[identity] {
			seen[identity], kept.items = true, append(kept.items, items[i])
		}
	}
	if err != nil {
		return nil, err
	}
	return c.rt.newList(kept.items)
}

func unique(c *Call) (object, error) {
	items, keys, err := itemsAndKeys(c)
	if err != nil {
		return nil, err
	}
	return c.distinct(items, keys)
}

func union(c *Call) (object, error) {
	left, leftErr := c.itemsOf(0)
	right, rightErr := c.itemsOf(1)
	if err := cmp.Or(leftErr, rightErr); err != nil {
		return nil, err
	}
	all := slices.Concat(left, right)
	return c.distinct(all, all)
}

// sift keeps the items of argument 0 that are in argument 1, or those that are not.
func sift(c *Call, inBoth bool) (kept []object, err error) {
	left, leftErr := c.itemsOf(0)
	right, rightErr := c.itemsOf(1)
	if err := cmp.Or(leftErr, rightErr); err != nil {
		return nil, err
	}
	identities, err := c.identities(slices.Concat(left, right))
	if err != nil {
		return nil, err
	}
	inRight := make(map[string]bool, len(right))
	for _, identity := range identities[len(left):] {
		inRight[identity] = true
	}
	for i, item := range left {
		if inRight[identities[i]] == inBoth {
			kept = append(kept, item)
		}
	}
	return kept, nil
}

func intersect(c *Call) (object, error) {
	kept, err := sift(c, true)
	if err != nil {
		return nil, err
	}
	return c.distinct(kept, kept)
}

func difference(c *Call) (object, error) {
	kept, err := sift(c, false)
	return &list{items: kept}, err
}

func indexOf(c *Call) (object, error) {
	items, err := listItems(c, "a list")
	for i := 0; i < len(items) && err == nil; i++ {
		var same bool
		if same, err = c.rt.equal(items[i], c.args[1], 0); same && err == nil {
			return integer(int64(i)), nil
		}
		err = cmp.Or(err, c.rt.charge(0))
	}
	return null, err
}
