package compiler

import (
	"slices"

	"agentd/compiler/internal/tasks"
)

// TaskRequest asks for tasks in place of the run list's recipes.
type TaskRequest tasks.Request

// TaskInfo describes a task.
type TaskInfo tasks.Info

// TaskPlan is the order of a task run.
type TaskPlan struct {
	Steps []TaskStep `json:"steps"`
	// Handlers holds the steps of each on_failure task.
	Handlers [][]TaskStep `json:"handlers,omitempty"`
}

// TaskStep is one definition of one task.
type TaskStep tasks.Step

// Tasks lists the tasks in name order.
func (c *Compilation) Tasks() []TaskInfo {
	return convertAll(c.tasks.List(), func(info tasks.Info) TaskInfo { return TaskInfo(info) })
}

// Learn takes in what tasks have shared, on any host.
func (c *Compilation) Learn(shared map[string]string) { c.tasks.Learn(shared) }

// TakeShared returns what tasks have shared here since the last call.
func (c *Compilation) TakeShared() map[string]string { return c.tasks.TakeShared() }

// compileTasks runs the task files, and makes the collection of the bodies that the request may run.
func (c *Compilation) compileTasks() error {
	c.tasks.AllowSharing()
	names, err := c.loadTaskCookbooks()
	if err != nil {
		return err
	}
	if err := c.tasks.Read(c.books, names); err != nil {
		return err
	}
	plan, err := c.tasks.Plan((*tasks.Request)(c.options.Tasks), c.Collection)
	c.TaskPlan = TaskPlan{Steps: taskSteps(plan.Steps), Handlers: convertAll(plan.Handlers, taskSteps)}
	return err
}

func taskSteps(steps []tasks.Step) []TaskStep {
	return convertAll(steps, func(step tasks.Step) TaskStep { return TaskStep(step) })
}

// loadTaskCookbooks loads the run list's cookbooks and the repo's own that have tasks. A bundled one
// joins them only if it has been given attributes, or its tasks would merge with those of the same name.
func (c *Compilation) loadTaskCookbooks() (names []string, err error) {
	names, bundled, err := tasks.Cookbooks(c.books)
	if err != nil {
		return nil, err
	}
	if err := c.loadAttributes(names...); err != nil {
		return nil, err
	}
	for _, recipe := range c.node.Recipes {
		names = append(names, recipe.Cookbook)
	}
	for _, name := range bundled {
		if c.Stored([]string{name}).Present {
			if _, err := c.books.Get(name); err != nil {
				return nil, err
			}
			names = slices.Insert(names, 0, name)
		}
	}
	return names, nil
}
