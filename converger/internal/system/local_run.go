package system

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"agentd/converger/command"
	"agentd/converger/redact"
)

const (
	// grace is how long a command has between TERM and KILL.
	grace = 2 * time.Second
	// tick is how often a running command's output is trimmed.
	tick = 10 * time.Millisecond
)

// job is a command with its streams attached.
type job struct {
	process        *exec.Cmd
	stdout, stderr capture
	opened         []io.Closer
	// exited is closed once the process has ended. waitErr may then be read.
	exited  chan struct{}
	waitErr error
}

func (l local) Run(ctx context.Context, p Process) (command.Result, error) {
	c := p.Command
	process, err := l.newProcess(p)
	if err != nil {
		return command.Result{}, err
	}
	j := &job{process: process}
	defer j.close()
	if err := j.attach(c, p.Secrets); err != nil {
		return command.Result{}, fmt.Errorf("cannot set up a command's input and output: %w", err)
	}
	if err := j.start(c); err != nil {
		return command.Result{}, err
	}
	return j.result(ctx, j.wait(ctx, timeoutOf(c), nil))
}

func timeoutOf(c command.Command) time.Duration { return cmp.Or(c.Timeout, command.DefaultTimeout) }

func (j *job) start(c command.Command) error {
	if err := j.process.Start(); err != nil {
		return startError(c, j.process.Path, err)
	}
	j.exited = make(chan struct{})
	go func() {
		defer close(j.exited)
		j.waitErr = j.process.Wait()
	}()
	return nil
}

// result is for a job that has exited. stopped is what wait returned.
func (j *job) result(ctx context.Context, stopped error) (command.Result, error) {
	stdout, stdoutErr := j.stdout.text()
	stderr, stderrErr := j.stderr.text()
	result := command.Result{Stdout: stdout, Stderr: stderr, Status: status(j.process.ProcessState)}
	if err := cmp.Or(stopped, stdoutErr, stderrErr); err != nil {
		failed := &command.Error{Reason: err.Error(), Output: result.Output()}
		if ctx.Err() != nil {
			return result, fmt.Errorf("%w: %w", failed, context.Cause(ctx))
		}
		return result, failed
	}
	return result, nil
}

func (j *job) attach(c command.Command, secrets *redact.Redactor) (err error) {
	if c.Whole {
		j.stdout, err = newWholeCapture()
	} else {
		j.stdout, err = newEndsCapture(secrets)
	}
	if err != nil {
		return err
	}
	j.opened = append(j.opened, j.stdout)
	if j.stderr, err = newEndsCapture(secrets); err != nil {
		return err
	}
	j.opened = append(j.opened, j.stderr)
	j.process.Stdout, j.process.Stderr = j.stdout.sink(), j.stderr.sink()
	if c.Input != "" {
		if j.process.Stdin, err = j.offer("input", c.Input); err != nil {
			return err
		}
	}
	if c.Script != "" {
		j.process.ExtraFiles = make([]*os.File, 1)
		j.process.ExtraFiles[0], err = j.offer("script", c.Script)
	}
	return err
}

// offer puts text in a file that has no name, so that only the command can reach it.
func (j *job) offer(purpose, text string) (*os.File, error) {
	file, err := memoryFile(purpose)
	if err != nil {
		return nil, err
	}
	j.opened = append(j.opened, file)
	_, err = file.WriteAt([]byte(text), 0)
	return file, err
}

func (j *job) close() {
	for _, file := range j.opened {
		file.Close()
	}
}

// wait returns why it had to end the command, if it did. If answered is closed first, it leaves the command running.
func (j *job) wait(ctx context.Context, timeout time.Duration, answered <-chan struct{}) (reason error) {
	deadline, ticks := time.After(timeout), time.Tick(tick)
	for reason == nil {
		select {
		case <-j.exited:
			if _, hasStatus := errors.AsType[*exec.ExitError](j.waitErr); hasStatus {
				return nil
			}
			return j.waitErr
		case <-answered:
			if reason = j.tend(); reason == nil {
				return nil
			}
		case <-ticks:
			reason = j.tend()
		case <-deadline:
			reason = fmt.Errorf("the command did not finish in %s and was ended; raise timeout if it needs longer", timeout)
		case <-ctx.Done():
			reason = errors.New("the command was ended")
		}
	}
	j.endGroup(ticks)
	<-j.exited
	return reason
}

func (j *job) tend() error { return cmp.Or(j.stdout.tend(), j.stderr.tend()) }

// endGroup ignores errors: they say that the group is gone, or that there is nothing more to try.
func (j *job) endGroup(ticks <-chan time.Time) {
	group := -j.process.Process.Pid
	_ = unix.Kill(group, unix.SIGTERM)
	_ = unix.Kill(group, unix.SIGCONT)
	for began := time.Now(); time.Since(began) < grace; <-ticks {
		if errors.Is(unix.Kill(group, 0), unix.ESRCH) {
			return
		}
		_ = j.tend()
	}
	_ = unix.Kill(group, unix.SIGKILL)
}

func status(state *os.ProcessState) int {
	if state == nil {
		return -1
	}
	if waited, ok := state.Sys().(syscall.WaitStatus); ok && waited.Signaled() {
		return 128 + int(waited.Signal())
	}
	return state.ExitCode()
}

// startError allows that the kernel does not say which part of starting it refused.
func startError(c command.Command, program string, err error) error {
	err = Failure("run", program, err)
	switch {
	case errors.Is(err, unix.EINVAL):
		return fmt.Errorf("%w; check the command and its environment for a NUL byte", err)
	case errors.Is(err, unix.E2BIG):
		return fmt.Errorf("%w; pass long text through input, or use script", err)
	case errors.Is(err, unix.EACCES) && c.Dir != "":
		return fmt.Errorf("%w; check that its user may run it, and may enter %s", err, c.Dir)
	}
	return err
}
