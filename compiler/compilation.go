package compiler

import (
	"context"
	"maps"

	"agentd/compiler/internal/ansible"
	"agentd/compiler/internal/attrs"
	"agentd/compiler/internal/cookbook"
	"agentd/compiler/internal/custom"
	"agentd/compiler/internal/declare"
	"agentd/compiler/internal/funcs"
	"agentd/compiler/internal/jinja"
	"agentd/compiler/internal/limit"
	"agentd/compiler/internal/node"
	"agentd/compiler/internal/query"
	"agentd/compiler/internal/schema"
	"agentd/compiler/internal/scope"
	"agentd/compiler/internal/script"
	"agentd/compiler/internal/tasks"
	"agentd/compiler/internal/world"
	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/redact"
	"agentd/converger/resource"
)

// mostPlannedNames bounds the source of a remote_directory in a plan, whose branch nobody may have read.
const mostPlannedNames = 500_000

// Compilation is a collection, and the living scripts that its closures belong to.
type Compilation struct {
	Collection *resource.Collection
	// TaskPlan says when to run each of the collection, if that holds tasks.
	TaskPlan TaskPlan

	*Program
	world   world.World
	secrets *redact.Redactor
	sink    event.Sink
	// inputs is the World's log as Inputs last returned it.
	inputs map[string]*Input
	// keepGoing is a Replay's KeepGoing.
	keepGoing bool

	books      *cookbook.Set
	scope      *scope.Scope
	tree       *attrs.Tree
	attributes *node.Node
	types      *custom.Types
	collector  *declare.Collector
	lookups    *query.Lookups
	tasks      *tasks.Book
	functions  map[string]script.Builtin
	schemas    attributeSchemas
}

// Compile runs the attribute files and then the recipes. Scripts stop when ctx ends, at
// converge too. Messages go to sink, redacted.
func (p *Program) Compile(ctx context.Context, host Host, secrets *redact.Redactor, sink event.Sink) (*Compilation, error) {
	c := p.live(ctx, host, secrets, sink)
	return c, c.compile()
}

func (p *Program) live(ctx context.Context, host Host, secrets *redact.Redactor, sink event.Sink) *Compilation {
	c := p.assemble(ctx, world.Live(p.options.System, host, secrets), nil, secrets, sink)
	c.lookups.System, _ = world.Seen(p.options.System, host)
	if run := p.options.Test; run != nil {
		c.collector.Listener = &run.record
	}
	return c
}

// assemble makes the parts of a Compilation, and hands each the others that it needs. It runs nothing.
func (p *Program) assemble(ctx context.Context, w world.World, pins []node.Pin, secrets *redact.Redactor, sink event.Sink) *Compilation {
	o := &p.options
	if o.StandIns != nil {
		w = world.WithStandIns(w, o.StandIns)
	}
	c := &Compilation{Collection: &resource.Collection{}, Program: p, world: w, secrets: secrets, sink: sink}
	c.books = cookbook.NewSet(cookbook.Config{
		Repo: p.repo, Trust: o.Trust, Pins: p.node.Pins, World: w, RunAttributes: c.runAttributes,
		Scripts:   p.scripts.NewRuntime(limit.NewWatch(ctx, o.Stop), globals{c, w}),
		Templates: jinja.NewEngine(limit.NewWatch(ctx, o.Stop), c.warn),
	})
	c.books.Templates.Cache, c.books.Templates.Library = p.templates, c.books.Scripts.Member
	if o.StandIns != nil {
		c.books.MostFolderNames = mostPlannedNames
	}
	c.books.Scripts.WatchSecrets(secrets, funcs.Rewriting()...)
	c.books.Templates.WatchSecrets(secrets)
	c.scope = scope.New(c.books)
	c.tree = attrs.New(p.facts, c.warn)
	c.books.Templates.Attributes = c.tree.Attributes
	c.attributes = node.New(c.tree, p.facts, pins, w, c.scope, secrets)
	c.types = custom.NewTypes(o.Types, c.books, c.scope, secrets)
	c.collector = &declare.Collector{Books: c.books, Types: c.types, Scope: c.scope, Secrets: secrets, Warn: c.warn, Listener: declare.NoListener{}}
	c.lookups = &query.Lookups{
		Context: ctx, World: w, System: o.System, Books: c.books, Scope: c.scope, Node: c.attributes, Secrets: secrets, Warn: c.warn,
		Repo: o.Repo, StateDir: o.StateDir, LookupPath: o.LookupPath, DryRun: o.DryRun,
	}
	c.tasks = tasks.NewBook(w, c.scope, secrets)
	functions := &funcs.Functions{World: w, Repo: p.repo, Secrets: secrets, Log: c.log, Compiling: c.scope.Compiling, Decrypt: p.decrypt}

	c.functions = functions.All()
	for _, more := range []map[string]script.Builtin{c.attributes.Functions(), c.collector.Functions(), c.lookups.Functions(), c.tasks.Functions()} {
		maps.Copy(c.functions, more)
	}
	c.books.AddTypes, c.books.Variables = c.types.Add, c.attributes.InVariables
	c.books.AnsibleHost = (&ansible.Host{Node: c.attributes, Run: globals{c, w}.thisRun(), World: w}).Variable
	c.books.Globals = func(s *cookbook.Sources) map[string]any {
		query := c.lookups.InTemplate(s, true)
		return map[string]any{
			"node": c.attributes.InTemplate(), "secret": functions.SecretInTemplate,
			"lookup": c.lookups.InTemplate(s, false), "query": query, "q": query,
			"this_run": jinja.Implicit{Object: globals{c, c.world}.thisRun()},
		}
	}
	c.schemas.Set = &schema.Set{Repo: p.repo, Type: c.definedType, WasRead: func(name string) bool { return c.WasRead()([]string{name}) }}
	c.Collection.MentionsHealth = c.books.Scripts.MentionsHealth
	c.Collection.Finally = func() error {
		c.warnOfMisfits()
		return c.books.Quote(c.scope.Configured.Check(true, c.warn))
	}
	return c
}

func (c *Compilation) compile() error {
	// An attribute that does not fit may be why the compile fails, so it is named then too.
	defer c.warnOfMisfits()
	if c.options.Tasks != nil {
		return c.compileTasks()
	} else if run := c.options.Test; run != nil {
		run.enter(c)
	}
	if err := c.loadAttributes(); err != nil {
		return err
	}
	defer c.scope.DeclareInto(scope.TopLevel{Collection: c.Collection, World: c.world})()
	for _, name := range c.options.Files {
		if err := c.collector.Include(cookbook.Recipe{File: name}); err != nil {
			return err
		}
	}
	var failure error
	for i := 0; i < len(c.node.Recipes) && (failure == nil || c.keepGoing); i++ {
		recipe := c.node.Recipes[i]
		if err := c.collector.Include(cookbook.Recipe{Cookbook: recipe.Cookbook, Name: recipe.Name}); err != nil && failure == nil {
			failure = c.books.Quote(diag.At(recipe.At, err))
		}
	}
	if failure != nil {
		return failure
	}
	if err := c.options.Test.declareOwn(c); err != nil {
		return err
	}
	if err := c.scope.Configured.Check(false, c.warn); err != nil {
		return c.books.Quote(err)
	}
	return c.books.Quote(c.Collection.Check(c.warn))
}

// loadAttributes merges the node's data, and runs the attribute files of the named cookbooks and the run list's.
func (c *Compilation) loadAttributes(names ...string) error {
	for _, layer := range c.node.Layers {
		if err := c.tree.Merge(layer.Level, layer.Data); err != nil {
			return err
		}
	}
	for _, recipe := range c.node.Recipes {
		names = append(names, recipe.Cookbook)
	}
	return c.books.Load(names...)
}

// runAttributes runs the attribute files of cookbooks that have just been loaded.
func (c *Compilation) runAttributes(fresh []*cookbook.Cookbook, late bool) error {
	if late {
		return c.attributes.Beneath(func() error { return c.runAttributes(fresh, false) })
	}
	defer c.scope.DeclareInto(nil)()
	for _, b := range fresh {
		if err := c.runAttributesOf(b); err != nil {
			return err
		}
	}
	return nil
}

// convertAll turns the values of an internal package into those of the type that this package has
// released. An alias would do for callers, but apidiff takes one for a change of type.
func convertAll[From, To any](list []From, convert func(From) To) []To {
	if list == nil {
		return nil
	}
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}

func (c *Compilation) warn(at diag.Pos, text string) { c.log(event.Warn, text, at) }

func (c *Compilation) log(level event.Level, text string, at diag.Pos) {
	c.sink(&event.Message{Level: level, Text: c.secrets.Message(text), At: at.String()})
}
