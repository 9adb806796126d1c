package script

import (
	"strings"
	"unsafe"

	"agentd/compiler/internal/limit"
	"agentd/converger/value"
)

const worthABuffer = 1024

// joiner keeps a loop of text += line linear: it holds the buffers behind the latest long
// strings, and extends one in place when its whole content is added to again.
type joiner struct {
	buffers [8]strings.Builder
	next    int
}

func (rt *Runtime) join(head, tail string) (string, error) {
	size := len(head) + len(tail)
	if size > value.MaxText {
		return "", limit.ErrText
	}
	if len(head) < worthABuffer {
		return head + tail, rt.charge(size / bytesPerStep)
	}
	j := &rt.joiner
	for i := range j.buffers {
		if held := j.buffers[i].String(); len(held) == len(head) && unsafe.StringData(held) == unsafe.StringData(head) {
			j.buffers[i].WriteString(tail)
			return j.buffers[i].String(), rt.charge(len(tail) / bytesPerStep)
		}
	}
	j.next = (j.next + 1) % len(j.buffers)
	buffer := &j.buffers[j.next]
	buffer.Reset()
	buffer.Grow(size)
	buffer.WriteString(head)
	buffer.WriteString(tail)
	return buffer.String(), rt.charge(size / bytesPerStep)
}
