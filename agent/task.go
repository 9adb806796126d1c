package agent

import (
	"context"
	"errors"
	"os"

	"agentd/agent/internal/conduct"
	"agentd/agent/internal/taskrun"
	"agentd/compiler"
	"agentd/converger"
	"agentd/converger/event"
	"agentd/converger/resource"
)

// RunTasks runs tasks on this host, as one recorded run. Its results are as Run's.
func RunTasks(ctx context.Context, settings Settings, request compiler.TaskRequest, trace bool, sink event.Sink) (*event.RunFinished, error) {
	return DirectTasks(ctx, settings, request, sink, func(plan compiler.TaskPlan, perform conduct.Perform) error {
		return (&taskrun.Runner{Plan: plan, Hosts: []*taskrun.Host{{Perform: perform}}, Trace: trace, Sink: sink}).Run(ctx)
	})
}

// DirectTasks compiles the tasks, and leaves it to direct which of them run.
func DirectTasks(ctx context.Context, settings Settings, request compiler.TaskRequest, sink event.Sink,
	direct func(compiler.TaskPlan, conduct.Perform) error,
) (*event.RunFinished, error) {
	sys, err := taskSystem(request)
	if err != nil {
		return nil, err
	}
	r, release, err := open(ctx, settings, sink)
	if err != nil {
		return nil, err
	}
	defer release()
	if r.sys = sys; request.Rolling {
		r.workTimer = &workTimer{}
	}
	r.noteCalls(request)
	program, err := loadTasks(r.compilerOptions(), request)
	if err != nil {
		return nil, errors.New(describe(err, r.secrets))
	}
	return r.execute(ctx, func(ctx context.Context, engine *converger.Engine, rec *recorder) (err error) {
		rec.markAsTask()
		engine.ReloadFacts = program.ReloadFacts
		defer func() {
			// A body may have made an argument sensitive.
			r.record.Tasks = nil
			r.noteCalls(request)
		}()
		c, err := program.Compile(ctx, engine, r.secrets, r.sink)
		rec.causes.Compilation = c
		if r.saveTraces(); err != nil {
			return err
		}
		ran := &resource.Collection{MentionsHealth: c.Collection.MentionsHealth}
		r.workTimer.pause()
		err = direct(c.TaskPlan, func(order taskrun.Order) (map[string]string, error) {
			r.workTimer.resume()
			defer r.workTimer.pause()
			switch c.Learn(order.Shared); {
			case order.Body == 0:
				return nil, nil
			case order.OfHandler:
				engine.Stop = nil
			case engine.EndsEarly():
				return nil, errors.New("a reboot ends the run before its last task; run the rest once the host is back")
			}
			d := c.Collection.Items[order.Body-1]
			r.converged, ran.Items = true, append(ran.Items, d)
			rec.causes.Bodies = append(rec.causes.Bodies, order.Body-1)
			err := engine.Early(ran, d)
			if err == nil && request.Rolling && !order.OfHandler && engine.WillReboot() {
				err = errors.New("a reboot waits for the end of the run, so in a roll all hosts would reboot at once; take them one at a time with --hosts")
			}
			return c.TakeShared(), err
		})
		if r.workTimer.resume(); err != nil {
			return err
		}
		return c.Collection.Finally()
	})
}

func (r *run) noteCalls(request compiler.TaskRequest) {
	for _, call := range request.Calls {
		r.record.Tasks = append(r.record.Tasks, r.secrets.Text(call))
	}
}

// taskSystem returns this machine with each KEY=VALUE in its environment. Go takes the zone of the
// times module only from the process, so TZ is set there too.
func taskSystem(request compiler.TaskRequest) (resource.System, error) {
	sys, err := resource.LocalSystemWith(request.Variables)
	if zone, given := request.Variables["TZ"]; given && err == nil {
		err = os.Setenv("TZ", zone)
	}
	return sys, err
}

func loadTasks(options compiler.Options, request compiler.TaskRequest) (*compiler.Program, error) {
	options.Tasks, options.RunListOptional = &request, true
	return compiler.Load(options)
}

// Tasks runs attribute files and task files, but no task, and lists the tasks.
func (i *Inspector) Tasks(request compiler.TaskRequest) ([]compiler.TaskInfo, error) {
	options := i.options
	var err error
	if options.System, err = taskSystem(request); err != nil {
		return nil, err
	}
	program, err := loadTasks(options, request)
	if err != nil {
		return nil, i.Redacted(err)
	}
	c, err := program.Compile(i.ctx, commandsOnly{sideEngine(i.ctx, options.System, i.Secrets, i.sink)}, i.Secrets, i.sink)
	tasks := c.Tasks()
	for n := range tasks {
		tasks[n].Description = i.Secrets.Text(tasks[n].Description)
	}
	return tasks, i.Redacted(err)
}
