package push

import (
	"context"
	"errors"

	"agentd/agent"
	"agentd/agent/internal/conduct"
	"agentd/agent/internal/taskrun"
	"agentd/agent/remote"
	"agentd/compiler"
	"agentd/converger/event"
)

// TaskOrder is the kind of order that Tasks handles.
const TaskOrder = "tasks"

// CalledOff begins the error of a run that ended early through no fault of its own host.
const CalledOff = "called off: "

// assignment is what a host is told at the start.
type assignment struct {
	Request compiler.TaskRequest
	Name    string
	Roles   []string
}

// stepReport is a host's request for its next instruction. The first has its plan, and the rest how a step went.
type stepReport struct {
	Plan   compiler.TaskPlan `json:",omitzero"`
	Shared map[string]string `json:",omitempty"`
	Error  string            `json:",omitempty"`
}

// instruction is the next step or, without one, the end of the run.
type instruction struct {
	Order *taskrun.Order `json:",omitempty"`
	// Failure says why the run ended early. Alone says that it goes on without this host.
	Failure string `json:",omitempty"`
	Alone   bool   `json:",omitempty"`
	// skipped says that a roll ended before the host's turn. It stays on the controller.
	skipped bool
}

// Tasks is the host's half of a task run.
func Tasks(stop context.Context, call *remote.Call) (any, error) {
	var p assignment
	if err := event.Unmarshal(call.Args, &p); err != nil {
		return nil, err
	}
	return agent.DirectTasks(stop, call.Settings, p.Request, call.Sink, func(plan compiler.TaskPlan, perform conduct.Perform) error {
		return p.follow(call, plan, perform)
	})
}

// follow carries out instructions. If they cease, it runs what is left of the handlers by itself.
func (p assignment) follow(call *remote.Call, plan compiler.TaskPlan, perform conduct.Perform) (failure error) {
	var handlers []int
	// A step that failed fails again, or a host left alone would go on to what must follow only its success.
	results := map[int]error{}
	once := func(order taskrun.Order) (map[string]string, error) {
		if err, done := results[order.Body]; done && order.Body != 0 {
			return nil, err
		}
		shared, err := perform(order)
		results[order.Body] = err
		return shared, err
	}
	for report := (stepReport{Plan: plan}); ; {
		var next instruction
		switch err := call.Ask(report, &next); {
		case err != nil || next.Alone:
			alone := &taskrun.Runner{Plan: plan, Hosts: []*taskrun.Host{{Name: p.Name, Roles: p.Roles, Perform: once}}, Sink: call.Sink, Alone: true}
			return errors.Join(failure, err, alone.RunHandlers(handlers))
		case next.Order == nil && failure == nil && next.Failure != "":
			return errors.New(CalledOff + next.Failure)
		case next.Order == nil:
			return failure
		case !next.Order.OfHandler:
			handlers = next.Order.OnFailure
		}
		shared, err := once(*next.Order)
		if report = (stepReport{Shared: shared}); err != nil {
			// The error itself may hold a secret of this host's, and the others record what they are told.
			failure, report.Error = errors.Join(failure, err), "task "+next.Order.Task+" failed"
		}
	}
}
