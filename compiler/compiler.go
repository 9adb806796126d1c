// Package compiler turns a run list and its scripts into a resource collection.
package compiler

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"

	"agentd/compiler/internal/attrs"
	"agentd/compiler/internal/facts"
	"agentd/compiler/internal/jinja"
	"agentd/compiler/internal/limit"
	"agentd/compiler/internal/repo"
	"agentd/compiler/internal/script"
	"agentd/compiler/trust"
	"agentd/converger/command"
	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/redact"
	"agentd/converger/resource"
)

// Options say what to compile.
type Options struct {
	// System is the machine that facts, lookups and script functions see. Nil means this one. The repo,
	// its secrets and the identity file are the program's source, and are always read from this machine.
	System resource.System

	Repo string
	// Embedded holds the cookbooks that come with the agent.
	Embedded fs.FS
	Types    []*resource.Type

	// The run list is the first of these that is given: Files, Override, a run_list in JSON,
	// the node's file, RunList.
	Files, Override, JSON, RunList []string
	// RunListOptional is for looking at attributes without any recipe.
	RunListOptional bool
	// Tasks, if set, are compiled in place of the recipes.
	Tasks *TaskRequest

	Environment, NodeName, StateDir string
	DryRun                          bool
	LookupPath                      []string
	Identity                        string
	// Trust checks what is read of the repo, LookupPath and JSON.
	Trust *trust.Checker

	// Stop is closed by a signal. A script or template that goes on sleeping or computing then fails.
	Stop <-chan struct{}

	Pushed Pushed
	// Secret, if set, gives secrets in place of the repo's files.
	Secret func(name string) ([]byte, error)
}

// Pushed is what a push says about a node.
type Pushed = repo.Pushed

// Host is what recipe code may do to the machine, and to the run, before converge and during it.
type Host interface {
	Shell(command.Command) (command.Result, error)
	// NoteHostRead is called whenever recipe code looks at the machine.
	NoteHostRead()
	// Early converges a compile_time resource.
	Early(*resource.Collection, *resource.Declaration) error
}

// ErrNoRunList is wrapped by the error from Load when nothing names anything to run.
var ErrNoRunList = repo.ErrNoRunList

// ErrSignal is wrapped by the error of a script or template that Options.Stop has ended.
var ErrSignal = limit.ErrSignal

// Program is an expanded run list, ready to compile.
type Program struct {
	options Options
	repo    *repo.Repo
	node    *repo.Node
	facts   *facts.Facts
	// reloads counts the calls of ReloadFacts.
	reloads   int
	factNames []string
}

// Open returns a Program that has read nothing, and has an empty run list.
func Open(options Options) *Program {
	if options.System == nil {
		options.System = resource.LocalSystem()
	}
	p := &Program{options: options, repo: repo.Open(options.Repo, options.Embedded).Checked(options.Trust), facts: facts.New(), node: &repo.Node{}}
	p.factNames = p.facts.Names()
	return p
}

// Load reads the node's file, roles and environment. It runs no script.
func Load(options Options) (*Program, error) {
	p := Open(options)
	var err error
	p.node, err = p.repo.Expand(repo.Selection{
		RunList: options.Override, JSON: options.JSON, FallbackRunList: options.RunList, Pushed: options.Pushed,
		Environment: options.Environment, NodeName: options.NodeName, FilesGiven: len(options.Files) > 0,
	})
	if options.RunListOptional && errors.Is(err, repo.ErrNoRunList) {
		err = nil
	}
	return p, err
}

// RunList is the run list as it was given. Recipe files are absolute.
func (p *Program) RunList() []string {
	if len(p.options.Files) == 0 {
		return append([]string{}, p.node.RunList...)
	}
	var files []string
	for _, name := range p.options.Files {
		files = append(files, absolute(name))
	}
	return files
}

// Environment is the name of the node's environment.
func (p *Program) Environment() string { return p.node.Environment }

// Roles lists the roles that the run list expands to.
func (p *Program) Roles() []string { return p.node.Roles }

func absolute(path string) string {
	if whole, err := filepath.Abs(path); err == nil {
		return whole
	}
	return path
}

// Compilation is a collection, and the living scripts that its closures belong to.
type Compilation struct {
	Collection *resource.Collection
	// TaskPlan says when to run each of the collection, if that holds tasks.
	TaskPlan TaskPlan

	*Program
	ctx     context.Context
	host    Host
	secrets *redact.Redactor
	sink    event.Sink
	journal journal

	scripts   *script.Runtime
	templates *jinja.Engine
	tree      *attrs.Tree
	// writes lists what scripts have set, in order.
	writes []write

	loaded   map[string]*cookbook
	owners   map[*script.File]*cookbook
	recipes  map[*script.File]bool
	included map[string]bool
	types    map[string]*resource.Type
	// custom holds the types of the loaded cookbooks. offers is for offered alone.
	custom map[string]*provider
	offers map[string][]string
	// plugins holds the lookups that have been used.
	plugins map[pluginKey]plugin
	// into receives declarations. It is nil where code may not declare any.
	into resource.Declarer
	// enclosing lists the cookbooks that declared the custom resource whose action is running.
	enclosing     []*cookbook
	declared      int
	configuration configuration
	// outline is nil in a run.
	outline *Outline
	inert   bool
	tasks   taskBook
}

// Compile runs the attribute files and then the recipes. Scripts stop when ctx ends, at
// converge too. Messages go to sink, redacted.
func (p *Program) Compile(ctx context.Context, host Host, secrets *redact.Redactor, sink event.Sink) (*Compilation, error) {
	c := p.prepare(ctx, host, secrets, sink)
	return c, c.compile()
}

func (p *Program) prepare(ctx context.Context, host Host, secrets *redact.Redactor, sink event.Sink) *Compilation {
	c := &Compilation{
		Collection: &resource.Collection{}, Program: p, ctx: ctx, host: host, secrets: secrets, sink: sink,
		journal: newJournal(),
		loaded:  map[string]*cookbook{}, owners: map[*script.File]*cookbook{}, included: map[string]bool{},
		recipes: map[*script.File]bool{}, custom: map[string]*provider{}, plugins: map[pluginKey]plugin{},
		types: make(map[string]*resource.Type, len(p.options.Types)), configuration: newConfiguration(),
	}
	for _, t := range p.options.Types {
		c.types[t.Name] = t
	}
	c.types["transaction"] = c.transactionType()
	c.Collection.Finally = func() error { return c.quote(c.checkConfigured(true)) }
	c.scripts = script.New(limit.NewWatch(ctx, p.options.Stop), environment{c})
	c.templates = jinja.NewEngine(limit.NewWatch(ctx, p.options.Stop), c.warn)
	c.watchSecrets()
	c.tree = attrs.New(p.facts, c.warn)
	return c
}

func (c *Compilation) compile() error {
	if c.options.Tasks != nil {
		return c.compileTasks()
	}
	if err := c.loadAttributes(); err != nil {
		return err
	}
	defer c.declareInto(topLevel{c})()
	for _, name := range c.options.Files {
		if err := c.includeFile(name); err != nil {
			return err
		}
	}
	for _, recipe := range c.node.Recipes {
		if err := c.include(recipe.Cookbook, recipe.Name); err != nil {
			return c.quote(diag.At(recipe.At, err))
		}
	}
	if err := c.checkConfigured(false); err != nil {
		return c.quote(err)
	}
	return c.quote(c.Collection.Check(c.warn))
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
	return c.load(names)
}

// quote adds the line of source to an error that points into a script.
func (c *Compilation) quote(err error) error {
	if placed, ok := errors.AsType[*diag.Error](err); ok && placed.Line == "" {
		for file := range c.owners {
			if file.Name == placed.Pos.File {
				_ = placed.Quote(file.Text)
			}
		}
	}
	return err
}

func (c *Compilation) warn(at diag.Pos, text string) { c.log(event.Warn, text, at) }

func (c *Compilation) log(level event.Level, text string, at diag.Pos) {
	c.sink(&event.Message{Level: level, Text: c.secrets.Message(text), At: at.String()})
}
