package declare

import (
	"errors"
	"fmt"

	"agentd/compiler/internal/scope"
	"agentd/compiler/internal/script"
	"agentd/converger/diag"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// definition is a named piece of a recipe.
type definition struct {
	defaults map[string]any
	body     value.Func
}

func (c *Collector) define(call *script.Call) (any, error) {
	if err := call.Expect(3, 3, "name, {defaults}, func(params) { … }"); err != nil {
		return nil, err
	}
	name, err := call.String(0)
	if err != nil {
		return nil, err
	}
	defaults, err := call.Map(1)
	if err != nil {
		return nil, err
	}
	body, isFunction := call.Func(2)
	if !isFunction {
		return nil, errors.New("define: argument 3 must be a function, func(params) { … }")
	}
	if c.definitions == nil {
		c.definitions = map[string]definition{}
	}
	c.definitions[name] = definition{defaults, body}
	return nil, nil
}

func (c *Collector) invoke(call *script.Call) (any, error) {
	if err := call.Expect(2, 3, "definition, name, {params}"); err != nil {
		return nil, err
	}
	which, err := call.String(0)
	if err != nil {
		return nil, err
	}
	d, found := c.definitions[which]
	if !found {
		return nil, fmt.Errorf("nothing has defined %q yet; include the recipe that does first%s", which, diag.SuggestOrList(which, value.Keys(c.definitions)))
	}
	var given map[string]any
	if call.Len() > 2 {
		if given, err = call.Map(2); err != nil {
			return nil, err
		}
	}
	params := map[string]any{}
	var order []string
	for _, layer := range []map[string]any{given, d.defaults} {
		for _, key := range value.OrderedKeys(layer) {
			if _, set := params[key]; !set && key != "name" {
				params[key], order = layer[key], append(order, key)
			}
		}
	}
	if params["name"], err = call.Value(1); err != nil {
		return nil, err
	}
	defer c.enterPart()()
	return nil, value.Run(d.body, value.WithOrder(params, append(order, "name")))
}

// enterPart begins a recipe or a definition. The batch that it may start ends when it does.
func (c *Collector) enterPart() (leave func()) {
	outer, outerOwns := c.batch, c.ownsBatch
	c.ownsBatch = false
	return func() {
		if top, compiling := c.Scope.Into.(scope.TopLevel); compiling && c.ownsBatch {
			c.batch.End, top.Batches = len(top.Items), append(top.Batches, c.batch)
		}
		c.batch, c.ownsBatch = outer, outerOwns
	}
}

func (c *Collector) notifyAtRecipeEnd(call *script.Call) (any, error) {
	if err := call.Expect(0, 0, ""); err != nil {
		return nil, err
	}
	if !c.Scope.Compiling() {
		return nil, errors.New("notify_at_recipe_end can be called only in a recipe or a definition, at compile time; move this there")
	}
	if !c.ownsBatch {
		c.batch, c.ownsBatch = &resource.Batch{}, true
	}
	return nil, nil
}
