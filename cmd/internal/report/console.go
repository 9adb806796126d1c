package report

import (
	"strings"
	"sync"
	"time"

	"agentd/converger/event"
)

// Output waits at most this long in its buffer.
const flushEvery = 50 * time.Millisecond

// Console shows a run as it goes.
type Console struct {
	level  event.Level
	asJSON bool

	mu          sync.Mutex
	out, errOut *Output
	dryRun      bool
	progress    progress

	closing chan struct{}
	ticking sync.WaitGroup
}

// NewConsole writes results to out and failures to errOut. Logs of at least the given level go to
// errOut too, unless they are JSON events. It must be closed.
func NewConsole(out, errOut *Output, level event.Level, asJSON bool) *Console {
	c := &Console{out: out, errOut: errOut, level: level, asJSON: asJSON, closing: make(chan struct{})}
	c.progress.out = errOut
	c.ticking.Go(func() {
		ticker := time.NewTicker(flushEvery)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				c.tick()
			case <-c.closing:
				return
			}
		}
	})
	return c
}

func (c *Console) tick() {
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = c.out.Flush() // Close reports it
	c.progress.show()
}

// Close writes what is left, and says whether any of the results could not be written.
func (c *Console) Close() error {
	close(c.closing)
	c.ticking.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.progress.erase()
	return c.out.Flush()
}

// Show is an event.Sink.
func (c *Console) Show(e event.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.show(e)
}

func (c *Console) show(e event.Event) {
	if m, isLog := e.(*event.Message); isLog && severity(m.Level) < severity(c.level) {
		return
	}
	if c.asJSON {
		c.out.eventLine(e)
		if r, isResult := e.(*event.Result); isResult && r.Outcome == event.Failed {
			c.result(r)
		}
		return
	}
	switch e := e.(type) {
	case *event.RunStarted:
		c.dryRun = e.DryRun
	case *event.Working:
		c.progress.working(e)
	case *event.Result:
		c.progress.finished()
		c.result(e)
	case *event.Message:
		c.toStderr(func(o *Output) { o.message(e) })
	case *event.RunFinished:
		c.progress.finished()
		c.out.summary(e)
	}
}

// Notice tells whoever is watching something that is no event of the run.
func (c *Console) Notice(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.toStderr(func(o *Output) { o.line(0, span{yellow, text}) })
}

func (c *Console) result(r *event.Result) {
	write := func(o *Output) {
		o.resultHeading(r, c.dryRun)
		o.resultDetails(2, r, c.dryRun)
	}
	switch r.Outcome {
	case event.Failed:
		c.toStderr(write)
	case event.UpToDate, event.Skipped:
		// A dry run's note is a doubt, which must not be hidden.
		if c.level == event.Debug || c.dryRun && r.Outcome == event.UpToDate && r.Note != "" {
			write(c.out)
		}
	default:
		write(c.out)
	}
}

// toStderr keeps the two streams in order for whoever sees both.
func (c *Console) toStderr(write func(*Output)) {
	c.progress.erase()
	_ = c.out.Flush() // Close reports it
	write(c.errOut)
	_ = c.errOut.Flush() // there is nowhere left to report it
}

func (o *Output) message(m *event.Message) {
	label := span{faint, string(m.Level) + ": "}
	switch m.Level {
	case event.Warn:
		label = span{yellow, "warning: "}
	case event.Error:
		label.style = red
	}
	first, rest, _ := strings.Cut(m.Text, "\n")
	if m.At == "" {
		o.line(0, label, span{plain, first})
	} else {
		o.line(0, label, span{plain, first}, span{faint, "  " + m.At})
	}
	o.lines(2, plain, "", rest)
}

func severity(level event.Level) int {
	switch level {
	case event.Debug:
		return 0
	case event.Info:
		return 1
	case event.Warn:
		return 2
	}
	return 3
}
