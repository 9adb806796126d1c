// Package declare holds the script functions that build the collection: the function of each resource
// type, include_recipe, and those that edit a declaration afterwards. It reads a call's arguments, has
// the type validate them, and hands the declaration to whatever the scope says receives them.
package declare

import (
	"errors"
	"strings"

	"agentd/compiler/internal/cookbook"
	"agentd/compiler/internal/custom"
	"agentd/compiler/internal/hostfs"
	"agentd/compiler/internal/scope"
	"agentd/compiler/internal/script"
	"agentd/converger/diag"
	"agentd/converger/redact"
	"agentd/converger/resource"
)

// Collector holds what the functions of this package are handed, and counts what they declare.
type Collector struct {
	Books    *cookbook.Set
	Types    *custom.Types
	Scope    *scope.Scope
	Secrets  *redact.Redactor
	Warn     func(diag.Pos, string)
	Listener Listener

	included map[string]bool
	declared int

	definitions map[string]definition
	// batch is that of new declarations, and ownsBatch means that the running recipe or definition started it.
	batch     *resource.Batch
	ownsBatch bool
}

// Listener is told where each part of the collection comes from.
type Listener interface {
	// Included is told of each mention of a recipe, and Entered of each recipe that then runs.
	Included(recipe string)
	Entered(recipe string) (leave func())
	// Declared is told of each declaration, and of each edit of one.
	Declared(*resource.Declaration, *script.Call, Arguments)
}

// NoListener is the Listener of a run.
type NoListener struct{}

// Included implements Listener.
func (NoListener) Included(string) {}

// Entered implements Listener.
func (NoListener) Entered(string) func() { return func() {} }

// Declared implements Listener.
func (NoListener) Declared(*resource.Declaration, *script.Call, Arguments) {}

// Functions returns the script functions of this package, apart from the one that each type has.
func (c *Collector) Functions() map[string]script.Builtin {
	return map[string]script.Builtin{
		"include_recipe":    c.includeRecipe,
		"include_attribute": c.Books.IncludeAttribute,
		"resource":          c.declareByName,
		"edit_resource":     c.editResource,
		"find_resource":     c.findResource,
		"at_end":            c.atEnd,
		"configure":         c.configure,
		"define":            c.define,
		"invoke":            c.invoke,

		"notify_at_recipe_end": c.notifyAtRecipeEnd,
	}
}

// Function returns the script function that declares a resource of a type.
func (c *Collector) Function(typeName string) script.Builtin {
	return func(call *script.Call) (any, error) { return c.declare(call, typeName, 0) }
}

// Include compiles a recipe in place, once.
func (c *Collector) Include(recipe cookbook.Recipe) error {
	name := recipe.String()
	c.Listener.Included(name)
	key := name
	if recipe.File != "" {
		key = hostfs.Abs(hostfs.Source, name)
	}
	if c.included[key] {
		return nil
	} else if c.included == nil {
		c.included = map[string]bool{}
	}
	c.included[key] = true
	file, err := c.Books.ReadRecipe(recipe)
	if err != nil {
		return err
	}
	defer c.Listener.Entered(name)()
	defer c.enterPart()()
	return c.Scope.RunRecipe(file)
}

// HasRecipeOf reports whether a recipe of the cookbook has been included.
func (c *Collector) HasRecipeOf(book string) bool {
	for name := range c.included {
		if strings.HasPrefix(name, book+"::") {
			return true
		}
	}
	return false
}

func (c *Collector) includeRecipe(call *script.Call) (any, error) {
	args, err := call.Strings(1, `"cookbook::recipe"`)
	if err != nil {
		return nil, err
	}
	if c.Scope.Into == nil {
		return nil, scope.ErrCannotDeclare
	}
	return nil, c.Include(c.Books.RecipeNamed(args[0], call.File))
}

func (c *Collector) configure(call *script.Call) (any, error) {
	if c.Scope.Into == nil {
		return nil, errors.New("configure can be called only in a recipe or a custom resource's action; move this there")
	}
	if err := call.Expect(2, 2, `"config_file[name]", func(doc) { … }`); err != nil {
		return nil, err
	}
	id, err := call.String(0)
	if err != nil {
		return nil, err
	}
	edit, isFunction := call.Func(1)
	if !isFunction {
		return nil, errors.New("configure: argument 2 must be a function, func(doc) { … }")
	}
	return nil, c.Scope.Configured.Add(id, edit, call.At)
}
