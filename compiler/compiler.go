// Package compiler turns a run list and its scripts into a resource collection.
//
// The work is done by the packages under internal, whose imports go one way. This package joins them into
// a Compilation. A run, a replay and a check are the same compile, each handed a different world.World.
package compiler

import (
	"errors"
	"io/fs"
	"path/filepath"

	"agentd/compiler/internal/facts"
	"agentd/compiler/internal/hostfs"
	"agentd/compiler/internal/jinja"
	"agentd/compiler/internal/limit"
	"agentd/compiler/internal/node"
	"agentd/compiler/internal/repo"
	"agentd/compiler/internal/script"
	"agentd/compiler/internal/world"
	"agentd/compiler/secrets"
	"agentd/compiler/trust"
	"agentd/converger/command"
	"agentd/converger/resource"
)

// Options say what to compile.
type Options struct {
	// System is the machine that facts, lookups and script functions see. Nil means this one. The repo,
	// its secrets and the identity file are the program's source, and are always read from this machine.
	System resource.System
	// Facts, unless nil, stand in for those of System, and none is gathered. They are never changed.
	Facts map[string]any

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
	// Test, if set, adds a test's run list, attributes and recipe, and is told what is declared.
	Test *TestRun

	Environment, NodeName, StateDir string
	DryRun                          bool
	LookupPath                      []string
	Identity                        string
	// Trust checks what is read of the repo, LookupPath and JSON.
	Trust *trust.Checker

	// Stop is closed by a signal. A script or template that goes on sleeping or computing then fails.
	Stop <-chan struct{}

	Pushed Pushed
	// Login is nil unless the run was pushed.
	Login *Login
	// Secret, if set, gives secrets in place of the repo's files.
	Secret func(name string) ([]byte, error)
	// StandIns, if set, answer in place of System when scripts and templates ask about the machine or the time.
	StandIns world.StandIns
	// Reads, if set, is told what the compilations and their replays look at that tells one node from another.
	Reads *NodeReads
}

// Pushed is what a push says about a node.
type Pushed = repo.Pushed

// Login is how a push got into the host.
type Login = node.Login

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
	// scripts and templates are parsed once for all of its compilations and replays.
	scripts   *script.Cache
	templates jinja.Cache
}

// Open returns a Program that has read nothing, and has an empty run list.
func Open(options Options) *Program {
	if options.System == nil {
		options.System = resource.LocalSystem()
	}
	p := &Program{
		options: options, repo: repo.Open(options.Repo, options.Embedded).Checked(options.Trust), facts: facts.New(options.System).Given(options.Facts), node: &repo.Node{},
		scripts: &script.Cache{}, templates: jinja.Cache{},
	}
	if options.Reads != nil {
		p.facts.Asked = options.Reads.noteFact
	}
	return p
}

// Load reads the node's file, roles and environment. It runs no script.
func Load(options Options) (*Program, error) {
	p := Open(options)
	return p, p.expand()
}

func (p *Program) expand() (err error) {
	options := &p.options
	p.node, err = p.repo.Expand(repo.Selection{
		RunList: options.Override, JSON: options.JSON, FallbackRunList: options.RunList, Pushed: options.Pushed,
		Environment: options.Environment, NodeName: options.NodeName, FilesGiven: len(options.Files) > 0, Test: options.Test.selection(),
	})
	if options.RunListOptional && errors.Is(err, repo.ErrNoRunList) {
		err = nil
	}
	return err
}

// RunList is the run list as it was given. Recipe files are absolute.
func (p *Program) RunList() []string {
	if len(p.options.Files) == 0 {
		return append([]string{}, p.node.RunList...)
	}
	var files []string
	for _, name := range p.options.Files {
		files = append(files, hostfs.Abs(hostfs.Source, name))
	}
	return files
}

// Environment is the name of the node's environment.
func (p *Program) Environment() string { return p.node.Environment }

// Roles lists the roles that the run list expands to.
func (p *Program) Roles() []string { return p.node.Roles }

// FactNames lists the names at the top of node that are facts.
func (p *Program) FactNames() []string { return p.facts.Names() }

// ReloadFacts forgets the host's facts and the cookbooks', so that each is gathered again when it is read.
func (p *Program) ReloadFacts() { p.facts.Reload() }

func (p *Program) decrypt(name string) ([]byte, error) {
	o := &p.options
	if o.Secret != nil {
		return o.Secret(name)
	}
	// Anyone can encrypt to the host's key, so the file must be trusted. A missing file gets its own message.
	if err := o.Trust.Check(filepath.Join(o.Repo, secrets.File(name))); errors.As(err, new(*trust.Error)) {
		return nil, err
	}
	return secrets.Open(o.Repo, o.Identity).Get(name)
}
