package system

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
	"sync"
	"time"

	"agentd/converger/command"
)

// longestIdle bounds how long an unused program holds what it has open, such as a connection to a database.
const longestIdle = time.Second

// Session runs commands on a System. It keeps the program of one that has KeepOpen, and gives it the input of
// the next command if that is otherwise the same. The zero value is ready for use.
type Session struct{ open *openProgram }

// openProgram is a job that waits for more input.
type openProgram struct {
	job
	// started is the process without what may differ between questions.
	started Process
	input   *os.File
	output  *wholeCapture
	// Each mark is stem and the number of its question.
	stem  string
	asked int
	idle  *time.Timer
	// end may also be called by idle.
	end func()
}

// Run is sys.Run. Only this machine keeps a program: any other answers each command by itself.
func (s *Session) Run(ctx context.Context, sys System, p Process) (command.Result, error) {
	l, isLocal := sys.(*local)
	if !isLocal || p.KeepOpen == "" {
		s.End()
		return sys.Run(ctx, p)
	}
	if o := s.open; o != nil && reflect.DeepEqual(o.started, withoutQuestion(p)) && o.idle.Stop() {
		// A failure may come of the wait, as when a server has dropped the connection. A new program settles that.
		if result, err := s.ask(ctx, p.Command); err != nil || result.Status == 0 && o.output.sawMark() {
			return result, err
		}
	}
	s.End()
	var err error
	if s.open, err = l.startOpen(p); err != nil {
		return command.Result{}, err
	}
	return s.ask(ctx, p.Command)
}

// End ends the program that is kept, if there is one, and waits for it.
func (s *Session) End() {
	if s.open != nil {
		s.open.end()
		s.open = nil
	}
}

func withoutQuestion(p Process) Process {
	p.Input, p.Timeout, p.Reads, p.Secrets = "", 0, nil, nil
	return p
}

func (l local) startOpen(p Process) (_ *openProgram, err error) {
	o := &openProgram{started: withoutQuestion(p), stem: rand.Text()}
	if o.process, err = l.newProcess(p); err != nil {
		return nil, err
	}
	if err = o.attachPipes(p); err != nil {
		err = fmt.Errorf("cannot set up a command's input and output: %w", err)
	} else {
		err = o.start(p.Command)
	}
	if err != nil {
		o.close()
		return nil, err
	}
	o.end = sync.OnceFunc(func() {
		o.input.Close()
		select {
		case <-o.exited:
		case <-time.After(grace):
			o.endGroup(time.Tick(tick))
			<-o.exited
		}
		o.close()
	})
	return o, nil
}

func (o *openProgram) attachPipes(p Process) (err error) {
	if o.output, err = newWholePipe(); err != nil {
		return err
	}
	o.stdout, o.opened = o.output, append(o.opened, o.output)
	if o.stderr, err = newEndsCapture(p.Secrets); err != nil {
		return err
	}
	o.opened = append(o.opened, o.stderr)
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	o.input, o.opened = writer, append(o.opened, reader, writer)
	o.process.Stdin, o.process.Stdout, o.process.Stderr = reader, o.stdout.sink(), o.stderr.sink()
	// The command's user may open /dev/stdin only if the pipe's mode allows it.
	return reader.Chmod(0o644)
}

// ask gives the open program one input, and waits until it prints the mark or exits.
func (s *Session) ask(ctx context.Context, c command.Command) (result command.Result, err error) {
	o := s.open
	o.asked++
	mark := fmt.Sprint(o.stem, o.asked)
	o.output.listen(mark + "\n")
	go func() {
		// The write fails only once the program has been ended, which the wait reports.
		_, _ = o.input.WriteString(strings.TrimSuffix(c.Input, "\n") + "\n" + strings.ReplaceAll(c.KeepOpen, command.Mark, mark) + "\n")
	}()
	stopped := o.wait(ctx, timeoutOf(c), o.output.done)
	answered := stopped == nil && o.output.sawMark()
	if answered {
		result.Stdout = o.output.data.String()
		result.Stderr, err = o.stderr.text()
	} else {
		result, err = o.result(ctx, stopped)
	}
	result.Stdout = strings.TrimSuffix(result.Stdout, mark+"\n")
	if err == nil && strings.Contains(result.Stdout, o.stem) {
		err = errors.New("the command printed the mark of keep_open out of turn, so its answers cannot be told apart; stop it from repeating its input, or leave keep_open out")
	}
	// What is on stderr would be taken for part of the next answer too.
	if !answered || err != nil || result.Stderr != "" {
		s.End()
	} else {
		o.idle = time.AfterFunc(longestIdle, o.end)
	}
	return result, err
}
