package system

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"agentd/converger/value"
)

var errTooMuchOutput = fmt.Errorf("the command printed more than %d MiB; send its output to a file", value.MaxText>>20)

// wholeCapture keeps all of a stream that is used as data. It must be a pipe: a command that
// writes to /dev/stdout would truncate a file, and silently lose what came before.
type wholeCapture struct {
	reader, writer *os.File
	data           bytes.Buffer
	done           chan struct{}
	// mark, unless it is empty, ends the reading when the data ends with it.
	mark []byte
	// err and sawEnd may be read once done is closed.
	err    error
	sawEnd bool
}

func newWholeCapture() (capture, error) {
	c, err := newWholePipe()
	if err != nil {
		return nil, err
	}
	c.listen("")
	return c, nil
}

// newWholePipe reads nothing until listen is called.
func newWholePipe() (*wholeCapture, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	c := &wholeCapture{reader: reader, writer: writer}
	// The command's user may open /dev/stdout only if the pipe's mode allows it.
	if err := writer.Chmod(0o622); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// listen starts to read afresh. An earlier reading must be done.
func (c *wholeCapture) listen(mark string) {
	c.data.Reset()
	c.mark, c.done = []byte(mark), make(chan struct{})
	go func() {
		defer close(c.done)
		c.collect(value.MaxText + 1)
	}()
}

// Read reads the pipe up to the mark.
func (c *wholeCapture) Read(buffer []byte) (int, error) {
	if c.endsWithMark() {
		return 0, io.EOF
	}
	return c.reader.Read(buffer)
}

func (c *wholeCapture) endsWithMark() bool {
	return len(c.mark) > 0 && bytes.HasSuffix(c.data.Bytes(), c.mark)
}

// sawMark reports whether the reading is done, and ended at the mark.
func (c *wholeCapture) sawMark() bool {
	select {
	case <-c.done:
		return c.endsWithMark()
	default:
		return false
	}
}

func (c *wholeCapture) collect(most int64) {
	count, err := c.data.ReadFrom(io.LimitReader(c, most))
	c.err, c.sawEnd = err, err == nil && count < most
	if c.data.Len() > value.MaxText {
		c.err = errTooMuchOutput
	}
}

func (c *wholeCapture) sink() *os.File { return c.writer }

func (c *wholeCapture) tend() error {
	select {
	case <-c.done:
		return c.err
	default:
		return nil
	}
}

func (c *wholeCapture) text() (string, error) {
	c.writer.Close()
	if err := c.reader.SetReadDeadline(time.Now()); err != nil {
		return "", err
	}
	<-c.done
	if errors.Is(c.err, os.ErrDeadlineExceeded) {
		c.err = c.collectPending()
	}
	if c.err != nil {
		return "", c.err
	}
	if !c.sawEnd {
		return c.data.String(), c.discardRest()
	}
	return c.data.String(), nil
}

// collectPending takes what is in the pipe now, without waiting for a child in the background.
func (c *wholeCapture) collectPending() error {
	if err := c.reader.SetReadDeadline(time.Time{}); err != nil {
		return err
	}
	fd := fdOf(c.reader)
	pending, err := unix.IoctlGetUint32(fd, unix.TIOCINQ)
	if err != nil {
		return err
	}
	c.collect(int64(pending))
	state := []unix.PollFd{{Fd: int32(fd)}}
	// If the poll fails, a reader is left behind that ends at once.
	_, err = unix.Poll(state, 0)
	c.sawEnd = err == nil && state[0].Revents&unix.POLLHUP != 0
	return c.err
}

// discardRest leaves a reader for children in the background. It outlives the agent, and ends with them.
func (c *wholeCapture) discardRest() error {
	drain := exec.Command(shell, "-c", "exec cat")
	drain.Stdin, drain.Dir, drain.Env = c.reader, "/", []string{"PATH=" + local{}.ToolPath()}
	drain.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := drain.Start(); err != nil {
		return fmt.Errorf("cannot leave a reader for the command's children: %w", err)
	}
	go func() { _ = drain.Wait() }()
	return nil
}

func (c *wholeCapture) Close() error { return errors.Join(c.reader.Close(), c.writer.Close()) }
