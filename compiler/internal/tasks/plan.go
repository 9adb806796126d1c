package tasks

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"agentd/converger/resource"
	"agentd/converger/value"
)

// Plan is the order of a task run.
type Plan struct {
	Steps []Step
	// Handlers holds the steps of each on_failure task.
	Handlers [][]Step
}

// Step is one definition of one task.
type Step struct {
	Task string `json:"task"`
	// Via lists the tasks that led to it, outermost first.
	Via []string `json:"via,omitempty"`
	// Body is its place in the collection, from 1, or 0 if it has nothing to run.
	Body  int      `json:"body,omitempty"`
	Roles []string `json:"roles,omitempty"`
	Once  bool     `json:"once,omitempty"`
	// AfterRoll holds the step back until every group of a roll has had its turn.
	AfterRoll bool `json:"after_roll,omitempty"`
	// OnFailure lists the handlers that its failure calls for, in the order in which to run them.
	OnFailure []int `json:"on_failure,omitempty"`
}

// planner puts tasks in order, each once.
type planner struct {
	*Book
	plan       *Plan
	collection *resource.Collection
	steps      []Step
	// placed holds the tasks that have been reached, and is true once their bodies are in steps.
	placed  map[*task]bool
	callers callers
	// rescuing is set for a handler's plan, which has no handlers of its own.
	rescuing bool
	// afterRoll holds the tasks that wait for the end of the roll. It is nil unless there is one.
	afterRoll map[*task]bool
}

// invocation is what a task inherits from the one that led to it.
type invocation struct {
	caller    *task
	via       []string
	args      map[string]any
	onFailure []int
	afterRoll bool
}

// Plan orders the tasks of a request, and adds each body that it may run to collection.
func (b *Book) Plan(request *Request, collection *resource.Collection) (plan Plan, err error) {
	p := &planner{Book: b, plan: &plan, collection: collection, placed: map[*task]bool{}, callers: callers{}}
	if request.Rolling {
		p.afterRoll = map[*task]bool{}
	}
	if err = p.invokeAll(request); err == nil {
		plan.Steps = p.steps
	}
	return plan, err
}

func (p *planner) invokeAll(request *Request) error {
	for _, text := range request.Calls {
		name, values, err := parseTaskCall(text)
		if err != nil {
			return err
		}
		t, err := p.find(mention{name: name}, nil)
		if err != nil {
			return err
		}
		if len(values) > len(t.Args) {
			return fmt.Errorf(`%s has too many arguments, as the task takes [%s]; write \, for a comma inside one`, text, strings.Join(t.Args, ","))
		}
		args := map[string]any{}
		for key, v := range request.Variables {
			args[key] = v
		}
		for i, v := range values {
			if v != "" {
				args[t.Args[i]] = v
			}
		}
		if p.placed[t] && len(values) > 0 {
			return fmt.Errorf("%s comes too late for its arguments, as a task runs only once; name it first, or in a command of its own", text)
		}
		if err := p.invoke(t, invocation{args: args}); err != nil {
			return err
		}
	}
	return nil
}

// parseTaskCall reads NAME or NAME[A,B]. A backslash keeps the next character as it is.
func parseTaskCall(text string) (name string, values []string, err error) {
	name, rest, hasArgs := strings.Cut(text, "[")
	rest, closed := strings.CutSuffix(rest, "]")
	if hasArgs && !closed {
		return "", nil, fmt.Errorf("%s has no closing ]; quote the whole of it, as in 'name[a, b]'", text)
	} else if rest == "" {
		return name, nil, nil
	}
	var item []byte
	for i := 0; i <= len(rest); i++ {
		if i == len(rest) || rest[i] == ',' {
			values, item = append(values, strings.TrimSpace(string(item))), nil
			continue
		}
		if rest[i] == '\\' && i+1 < len(rest) {
			i++
		}
		item = append(item, rest[i])
	}
	return name, values, nil
}

func (p *planner) invoke(t *task, from invocation) error {
	p.callers.add(t, from.caller)
	if placed, reached := p.placed[t]; placed {
		return nil
	} else if reached {
		cycle := slices.Concat(from.via[slices.Index(from.via, t.Name):], []string{t.Name})
		return fmt.Errorf("%s: these tasks need each other: %s; take one of the needs or hooks away", t.At, strings.Join(cycle, " -> "))
	}
	p.placed[t] = false
	own := invocation{caller: t, via: slices.Concat(from.via, []string{t.Name}), args: maps.Clone(from.args), afterRoll: from.afterRoll}
	for _, name := range t.Args {
		own.args[name] = from.args[name]
	}
	handlers, err := p.planHandlers(t, own)
	if err != nil {
		return err
	}
	own.onFailure = slices.Concat(handlers, from.onFailure)
	for _, other := range t.prior {
		if err := p.invoke(other, own); err != nil {
			return err
		}
		if p.afterRoll[other] && !own.afterRoll && !t.afterRoll {
			return fmt.Errorf("%s: %s needs %s, which waits for the end of the roll; give it after_roll too", t.At, t.Name, other.Name)
		}
	}
	if p.afterRoll != nil {
		own.afterRoll = own.afterRoll || t.afterRoll
		p.afterRoll[t] = own.afterRoll
	}
	if err := p.place(t, own); err != nil {
		return err
	}
	for _, other := range t.later {
		p.callers.add(other, t)
		// One that has been reached is waiting for this task, and so comes after it anyway.
		if _, reached := p.placed[other]; !reached {
			if err := p.invoke(other, own); err != nil {
				return err
			}
		}
	}
	return nil
}

// planHandlers plans each afresh, so that it can repeat a task such as a restart.
func (p *planner) planHandlers(t *task, own invocation) (numbers []int, err error) {
	if p.rescuing {
		return nil, nil
	}
	for _, handler := range t.onFailure {
		fresh := &planner{Book: p.Book, plan: p.plan, collection: p.collection, placed: map[*task]bool{}, callers: callers{}, rescuing: true}
		if err := fresh.invoke(handler, invocation{args: own.args}); err != nil {
			return nil, err
		}
		numbers = append(numbers, len(p.plan.Handlers))
		p.plan.Handlers = append(p.plan.Handlers, fresh.steps)
	}
	return numbers, nil
}

func (p *planner) place(t *task, own invocation) error {
	p.placed[t] = true
	step := Step{Task: t.Name, Via: own.via[:len(own.via)-1], OnFailure: own.onFailure, AfterRoll: own.afterRoll}
	if len(t.bodies) == 0 {
		p.steps = append(p.steps, step)
	}
	for _, body := range t.bodies {
		d, err := p.taskType(t, body, own.args).Declare(t.Name, nil, body.at, nil)
		if err != nil {
			return err
		}
		d.Sources = body.sources
		p.collection.Add(d)
		step.Body, step.Roles, step.Once = len(p.collection.Items), body.roles, body.once
		p.steps = append(p.steps, step)
	}
	return nil
}

// taskType makes a body a resource, so that the engine treats it as it does a custom action.
func (p *planner) taskType(t *task, body taskBody, args map[string]any) *resource.Type {
	return resource.Custom(resource.Type{
		Name: "task", Actions: []resource.Action{{Name: "run"}},
		Body: func(d *resource.Declaration, _ string, _ []resource.Given, into resource.Declarer) error {
			if wanted, err := p.callers.wants(t, map[*task]bool{}); !wanted {
				return err
			}
			given := map[string]any{}
			for _, name := range value.Keys(args) {
				v, err := p.world.Data("argument "+name+" of "+d.Name, body.at, func() (any, error) { return args[name], nil })
				if given[name] = v; err != nil {
					return err
				}
			}
			return p.scope.RunAction(d, into, body.run, given)
		},
	}, nil)
}
