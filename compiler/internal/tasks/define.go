// Package tasks holds the tasks that cookbooks define in their tasks folders, as Rake and Capistrano do.
//
// The task files run first and fill a Book. A request is then planned into steps, and each task's body
// becomes one resource of the collection, so that the engine runs it as it does a custom resource.
package tasks

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"agentd/compiler/internal/cookbook"
	"agentd/compiler/internal/scope"
	"agentd/compiler/internal/script"
	"agentd/compiler/internal/world"
	"agentd/converger/diag"
	"agentd/converger/redact"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// ErrCannotDefine is the error for a task or hook outside a task file.
var ErrCannotDefine = errors.New("tasks and their hooks are defined only in a cookbook's tasks/*.tengo, outside any task's body; move this there")

// ValidName returns the pattern of a task's name.
var ValidName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w[\w.-]*(:\w[\w.-]*)*$`) })

// Book is what the task files define.
type Book struct {
	byName map[string]*task
	hooks  []hook
	// namespaces lists the open ones, outermost first.
	namespaces []string
	// shared is nil in a run of recipes.
	shared map[string]string
	// fresh is what this host has shared since it was last asked.
	fresh map[string]string

	world   world.World
	scope   *scope.Scope
	secrets *redact.Redactor
}

// NewBook returns a Book without tasks.
func NewBook(w world.World, s *scope.Scope, secrets *redact.Redactor) *Book {
	return &Book{byName: map[string]*task{}, world: w, scope: s, secrets: secrets}
}

// Functions returns the script functions that define tasks, and those by which tasks share values.
func (b *Book) Functions() map[string]script.Builtin {
	return map[string]script.Builtin{
		"task": b.defineTask, "namespace": b.namespace,
		"before": b.addHook, "after": b.addHook, "on_failure": b.addHook,
		"share": b.share, "shared": b.readShared,
	}
}

type task struct {
	Info
	// first holds the roles and once that later definitions inherit.
	first                   Options
	bodies                  []taskBody
	needs                   []mention
	prior, later, onFailure []*task
	afterRoll               bool
	conditions              []condition
}

// Options is the second argument of task.
type Options struct {
	Description string     `prop:"description"`
	Needs       []string   `prop:"needs"`
	Args        []string   `prop:"args"`
	Roles       []string   `prop:"roles"`
	Once        bool       `prop:"once"`
	AfterRoll   bool       `prop:"after_roll"`
	OnlyIf      value.Func `prop:"only_if"`
}

type taskBody struct {
	run     value.Func
	roles   []string
	once    bool
	at      diag.Pos
	sources *cookbook.Sources
}

// mention is a task's name as it was written in some namespace.
type mention struct {
	name       string
	namespaces []string
	at         diag.Pos
}

// hook is a call of before, after or on_failure.
type hook struct {
	kind          string
	target, other mention
}

func (b *Book) refer(name string, at diag.Pos) mention {
	return mention{name, slices.Clone(b.namespaces), at}
}

// newName reads the first argument of task or namespace.
func (b *Book) newName(call *script.Call, least, most int, usage string) (string, error) {
	if !b.scope.InTaskFile {
		return "", ErrCannotDefine
	}
	if err := call.Expect(least, most, usage); err != nil {
		return "", err
	}
	name, err := call.String(0)
	if err == nil && !ValidName().MatchString(name) {
		err = fmt.Errorf(`%s: %q cannot be typed as a name; use letters, digits, "_", "-" and ".", with ":" after a namespace`, call.Name, name)
	}
	return name, err
}

func (b *Book) defineTask(call *script.Call) (any, error) {
	const usage = "name, {options}, func(args) { … }"
	name, err := b.newName(call, 1, 3, usage)
	if err != nil {
		return nil, err
	}
	body, hasBody := call.Func(call.Len() - 1)
	var given map[string]any
	if call.Len() == 3 && !hasBody {
		return nil, fmt.Errorf("task: argument 3 must be a function; call it as task(%s)", usage)
	} else if call.Len() == 3 || !hasBody {
		if given, err = call.Map(1); err != nil {
			return nil, err
		}
	}
	options, err := resource.DecodeOptions[Options]("task", given)
	if err != nil {
		return nil, err
	}
	name = strings.Join(append(slices.Clone(b.namespaces), name), ":")
	t := b.byName[name]
	if t == nil {
		t = &task{Info: Info{Name: name, At: call.At.String()}, first: options}
		b.byName[name] = t
	}
	t.describe(options)
	t.afterRoll = t.afterRoll || options.AfterRoll
	if options.OnlyIf != nil {
		t.conditions = append(t.conditions, condition{options.OnlyIf, call.At})
	}
	for _, need := range options.Needs {
		t.needs = append(t.needs, b.refer(need, call.KeyAt(1, "needs")))
	}
	if given["roles"] == nil {
		options.Roles = t.first.Roles
	}
	if given["once"] == nil {
		options.Once = t.first.Once
	}
	if hasBody {
		t.bodies = append(t.bodies, taskBody{body, options.Roles, options.Once, call.At, b.scope.SourcesOf(call)})
	}
	return name, nil
}

func (t *task) describe(options Options) {
	if t.Description != "" && options.Description != "" {
		t.Description += " / "
	}
	t.Description += options.Description
	for _, arg := range options.Args {
		if !slices.Contains(t.Args, arg) {
			t.Args = append(t.Args, arg)
		}
	}
}

func (b *Book) namespace(call *script.Call) (any, error) {
	name, err := b.newName(call, 2, 2, "name, func() { … }")
	if err != nil {
		return nil, err
	}
	body, ok := call.Func(1)
	if !ok {
		return nil, errors.New("namespace: argument 2 must be a function that defines tasks")
	}
	defer func(outer []string) { b.namespaces = outer }(b.namespaces)
	b.namespaces = slices.Concat(b.namespaces, strings.Split(name, ":"))
	return nil, value.Run(body)
}

// addHook is before, after and on_failure.
func (b *Book) addHook(call *script.Call) (any, error) {
	if !b.scope.InTaskFile {
		return nil, ErrCannotDefine
	}
	names, err := call.Strings(2, `"task", "other task"`)
	if err == nil {
		b.hooks = append(b.hooks, hook{call.Name, b.refer(names[0], call.At), b.refer(names[1], call.At)})
	}
	return nil, err
}

// find looks in the namespace of the mention and then outwards. Each leading ^ starts one further out.
// It prefers any other task to self, so that db:setup can need the outer setup.
func (b *Book) find(r mention, self *task) (found *task, err error) {
	name := strings.TrimLeft(r.name, "^")
	for depth := max(0, len(r.namespaces)-(len(r.name)-len(name))); depth >= 0; depth-- {
		if t := b.byName[strings.Join(append(slices.Clone(r.namespaces[:depth]), name), ":")]; t != nil {
			if found = t; t != self {
				break
			}
		}
	}
	if found != nil {
		return found, nil
	}
	known := value.Keys(b.byName)
	hint := diag.Suggest(strings.Join(append(slices.Clone(r.namespaces), name), ":"), known)
	if hint == "" {
		hint = diag.Suggest(name, known)
	}
	if hint == "" && name == "deploy" {
		hint = "; for the bundled one, set the attributes std_deploy.repository and std_deploy.root"
	} else if hint == "" {
		hint = "; `agent task --list` shows those of the cookbooks' tasks/*.tengo"
	}
	return nil, diag.At(r.at, fmt.Errorf("there is no task %q%s", r.name, hint))
}

// link resolves every name, once all tasks are defined.
func (b *Book) link() error {
	for _, name := range value.Keys(b.byName) {
		t := b.byName[name]
		for _, need := range t.needs {
			other, err := b.find(need, t)
			if err != nil {
				return err
			}
			t.prior = append(t.prior, other)
		}
	}
	for _, h := range b.hooks {
		t, err := b.find(h.target, nil)
		if err != nil {
			return err
		}
		other, err := b.find(h.other, t)
		if err != nil {
			return err
		}
		list := map[string]*[]*task{"before": &t.prior, "after": &t.later, "on_failure": &t.onFailure}[h.kind]
		if !slices.Contains(*list, other) {
			*list = append(*list, other)
		}
	}
	return nil
}
