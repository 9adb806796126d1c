package tasks

import (
	"agentd/compiler/internal/cookbook"
	"agentd/converger/value"
)

// Request asks for tasks in place of the run list's recipes.
type Request struct {
	// Calls are each NAME or NAME[ARGS].
	Calls     []string          `json:"calls"`
	Variables map[string]string `json:"variables,omitempty"`
	// Rolling says that the hosts take turns.
	Rolling bool `json:"rolling,omitempty"`
}

// Info describes a task.
type Info struct {
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Args        []string `json:"args,omitempty"`
	// Needs includes its before hooks.
	Needs     []string `json:"needs,omitempty"`
	After     []string `json:"after,omitempty"`
	OnFailure []string `json:"on_failure,omitempty"`
	At        string   `json:"defined_at"`
}

// List lists the tasks in name order.
func (b *Book) List() []Info {
	names := func(tasks []*task) (list []string) {
		for _, t := range tasks {
			list = append(list, t.Name)
		}
		return list
	}
	infos := []Info{}
	for _, name := range value.Keys(b.byName) {
		t := b.byName[name]
		info := t.Info
		info.Needs, info.After, info.OnFailure = names(t.prior), names(t.later), names(t.onFailure)
		infos = append(infos, info)
	}
	return infos
}

// Cookbooks names the cookbooks that have task files: the repo's own, and those that come with the agent.
func Cookbooks(books *cookbook.Set) (own, bundled []string, err error) {
	all, err := books.Repo.AllCookbookNames()
	if err != nil {
		return nil, nil, err
	}
	for _, name := range all {
		from, err := books.Repo.Cookbook(name)
		if err != nil {
			return nil, nil, err
		}
		switch files, err := from.Scripts("tasks"); {
		case err != nil:
			return nil, nil, err
		case len(files) == 0:
		case from.Embedded:
			bundled = append(bundled, name)
		default:
			own = append(own, name)
		}
	}
	return own, bundled, nil
}

// Read runs the task files of the named cookbooks, which are loaded, and of those that they depend on.
func (b *Book) Read(books *cookbook.Set, names []string) error {
	ordered, err := books.Repo.InOrder(names, books.Pins)
	b.scope.InTaskFile = true
	for i := 0; i < len(ordered) && err == nil; i++ {
		err = books.RunScripts(books.Loaded(ordered[i].Name), "tasks")
	}
	if b.scope.InTaskFile = false; err != nil {
		return err
	}
	return books.Quote(b.link())
}
