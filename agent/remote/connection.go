package remote

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"agentd/converger/resource"
)

// connection is the local process that leads to a host's shell. Each read and write gives up after timeout.
type connection struct {
	process       *exec.Cmd
	stdin, stdout *os.File
	lines         *bufio.Reader
	stderr        tail
	timeout       time.Duration
	sending       sync.Mutex
	exited        chan struct{}
}

func startConnection(words, environment []string, timeout time.Duration) (*connection, error) {
	local := resource.LocalSystem()
	program, _ := local.FindProgram(words[0], local.ToolPath())
	l := &connection{process: exec.Command(program, words[1:]...), timeout: timeout, exited: make(chan struct{})}
	l.process.Args[0] = words[0]
	theirIn, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirIn.Close()
	stdout, theirOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, stdin.Close())
	}
	defer theirOut.Close()
	l.stdin, l.stdout, l.lines = stdin, stdout, bufio.NewReaderSize(l, 64<<10)
	p := l.process
	p.Stdin, p.Stdout, p.Stderr, p.Env = theirIn, theirOut, &l.stderr, append(os.Environ(), environment...)
	// Ctrl-C must not reach it, or the host could not say how its run ended.
	p.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// The master of a shared ssh connection may keep stderr open.
	p.WaitDelay = 50 * time.Millisecond
	if err := p.Start(); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start %s on this machine: %w", words[0], err), stdin.Close(), stdout.Close())
	}
	go func() {
		_ = p.Wait() // ProcessState has it
		close(l.exited)
	}()
	return l, nil
}

func (l *connection) Read(p []byte) (int, error) {
	_ = l.stdout.SetReadDeadline(time.Now().Add(l.timeout)) // if it is closed, Read says so
	return l.stdout.Read(p)
}

// Write gives each piece its own time, so that a slow line is not taken for a dead one.
func (l *connection) Write(p []byte) (written int, err error) {
	for n := 0; written < len(p) && err == nil; written += n {
		_ = l.stdin.SetWriteDeadline(time.Now().Add(l.timeout))
		n, err = l.stdin.Write(p[written:min(len(p), written+32<<10)])
	}
	return written, err
}

func (l *connection) send(message toHost) error {
	l.sending.Lock()
	defer l.sending.Unlock()
	_, err := l.Write(encode(message))
	return err
}

// close lets the other end finish for a while, and then ends the local processes.
func (l *connection) close(grace time.Duration) {
	l.stdin.Close()
	select {
	case <-l.exited:
	case <-time.After(grace):
		// With --via the agent may be among them, and SIGTERM lets it finish its resource.
		_ = syscall.Kill(-l.process.Process.Pid, syscall.SIGTERM)
	}
	l.stdout.Close()
}

// explainFailure closes the connection after a failed read or write, and says why that failed.
func (l *connection) explainFailure(err error) string {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		l.close(0)
		return fmt.Sprintf("no answer for %s (--timeout)%s", l.timeout, l.stderr.after(": "))
	}
	l.close(time.Second)
	if said := l.stderr.after(""); said != "" {
		return said
	}
	select {
	case <-l.exited:
		if errors.Is(err, io.EOF) || errors.Is(err, syscall.EPIPE) {
			return fmt.Sprintf("%s ended with %s", l.process.Args[0], l.process.ProcessState)
		}
	default:
	}
	return err.Error()
}

// tail keeps the end of what is written to it, since a login banner comes before the reason.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(p []byte) (int, error) {
	const most = 8 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-most):]
	return len(p), nil
}

// after returns lead and the last few lines as one, or nothing if there are none.
func (t *tail) after(lead string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	lines := strings.FieldsFunc(string(t.text), func(r rune) bool { return r == '\n' || r == '\r' })
	if len(lines) == 0 {
		return ""
	}
	return lead + strings.Join(lines[max(0, len(lines)-3):], "; ")
}
