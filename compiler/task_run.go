package compiler

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"agentd/compiler/internal/script"
	"agentd/converger/diag"
	"agentd/converger/value"
)

// TaskRequest asks for tasks in place of the run list's recipes.
type TaskRequest struct {
	// Calls are each NAME or NAME[ARGS].
	Calls     []string          `json:"calls"`
	Variables map[string]string `json:"variables,omitempty"`
}

// TaskInfo describes a task.
type TaskInfo struct {
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Args        []string `json:"args,omitempty"`
	// Needs includes its before hooks.
	Needs     []string `json:"needs,omitempty"`
	After     []string `json:"after,omitempty"`
	OnFailure []string `json:"on_failure,omitempty"`
	At        string   `json:"defined_at"`
}

// Tasks lists the tasks in name order.
func (c *Compilation) Tasks() []TaskInfo {
	names := func(tasks []*task) (list []string) {
		for _, t := range tasks {
			list = append(list, t.Name)
		}
		return list
	}
	infos := []TaskInfo{}
	for _, name := range value.Keys(c.tasks.byName) {
		t := c.tasks.byName[name]
		info := t.TaskInfo
		info.Needs, info.After, info.OnFailure = names(t.prior), names(t.later), names(t.onFailure)
		infos = append(infos, info)
	}
	return infos
}

// compileTasks runs the task files, and makes the collection of the bodies that the request may run.
func (c *Compilation) compileTasks() error {
	c.tasks = taskBook{byName: map[string]*task{}, shared: map[string]string{}}
	names, err := c.loadTaskCookbooks()
	if err != nil {
		return err
	}
	ordered, err := c.repo.InOrder(names, c.node.Pins)
	c.tasks.defining = true
	for i := 0; i < len(ordered) && err == nil; i++ {
		err = c.runScripts(c.loaded[ordered[i].Name], "tasks")
	}
	if c.tasks.defining = false; err != nil {
		return err
	}
	if err := c.tasks.link(); err != nil {
		return c.quote(err)
	}
	return c.planTasks()
}

// loadTaskCookbooks loads the run list's cookbooks and the repo's own that have tasks. A bundled one
// joins them only if it has been given attributes, lest its tasks merge with those of the same name.
func (c *Compilation) loadTaskCookbooks() (names []string, err error) {
	all, err := c.cookbookNames()
	if err != nil {
		return nil, err
	}
	var bundled []string
	for _, name := range all {
		from, err := c.repo.Cookbook(name)
		if err != nil {
			return nil, err
		}
		switch files, err := from.Scripts("tasks"); {
		case err != nil:
			return nil, err
		case len(files) == 0:
		case from.Embedded:
			bundled = append(bundled, name)
		default:
			names = append(names, name)
		}
	}
	if err := c.loadAttributes(names...); err != nil {
		return nil, err
	}
	for _, recipe := range c.node.Recipes {
		names = append(names, recipe.Cookbook)
	}
	for _, name := range bundled {
		if c.Stored([]string{name}).Present {
			if _, err := c.cookbook(name); err != nil {
				return nil, err
			}
			names = slices.Insert(names, 0, name)
		}
	}
	return names, nil
}

// Learn takes in what tasks have shared, on any host.
func (c *Compilation) Learn(shared map[string]string) { maps.Copy(c.tasks.shared, shared) }

// TakeShared returns what tasks have shared here since the last call.
func (c *Compilation) TakeShared() (fresh map[string]string) {
	fresh, c.tasks.fresh = c.tasks.fresh, nil
	return fresh
}

func (c *Compilation) share(call *script.Call) (any, error) {
	b := &c.tasks
	if b.shared == nil || b.defining {
		return nil, errors.New("share works only in a task's body; move this there")
	}
	if err := call.Expect(2, 2, "name, text"); err != nil {
		return nil, err
	}
	name, err := call.String(0)
	if err != nil {
		return nil, err
	}
	text, err := call.String(1)
	if err != nil {
		return nil, err
	}
	if c.secrets.Contains(name) || c.secrets.Contains(text) {
		return nil, errors.New("share would send a secret to every host; let each host read it with secret()")
	}
	if b.fresh == nil {
		b.fresh = map[string]string{}
	}
	b.shared[name], b.fresh[name] = text, text
	return nil, nil
}

func (c *Compilation) readShared(call *script.Call) (any, error) {
	if err := call.Expect(1, 1, "name"); err != nil {
		return nil, err
	}
	name, err := call.String(0)
	if err != nil {
		return nil, err
	}
	return c.journal.data(callText(call.Name, name), call.At, func() (any, error) {
		text, found := c.tasks.shared[name]
		if !found {
			return nil, fmt.Errorf("no task has shared %q yet, so the one that does must run first%s", name, diag.Suggest(name, value.Keys(c.tasks.shared)))
		}
		return text, nil
	})
}
