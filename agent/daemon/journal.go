package daemon

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/sys/unix"
)

// NewLog returns a log on standard error. In the journal, which has its own times and names, each
// line carries a priority instead.
func NewLog(level string, asJSON bool) hclog.Logger {
	return logStyle{hclog.LevelFromString(level), asJSON, inJournal()}.open()
}

type logStyle struct {
	Level         hclog.Level
	JSON, Journal bool
}

func (s logStyle) open() hclog.Logger {
	options := &hclog.LoggerOptions{Name: "agentd", Level: s.Level, JSONFormat: s.JSON, Output: os.Stderr}
	if s.Journal {
		if options.Output = (journal{os.Stderr}); !s.JSON {
			options.Name, options.DisableTime = "", true
		}
	}
	return hclog.New(options)
}

func inJournal() bool {
	var stream unix.Stat_t
	return unix.Fstat(unix.Stderr, &stream) == nil && os.Getenv("JOURNAL_STREAM") == fmt.Sprintf("%d:%d", stream.Dev, stream.Ino)
}

type journal struct{ io.Writer }

var priorities = map[hclog.Level]string{hclog.Error: "<3>", hclog.Warn: "<4>", hclog.Info: "<6>"}

// LevelWrite implements hclog.LevelWriter.
func (j journal) LevelWrite(level hclog.Level, entry []byte) (int, error) {
	priority, text := cmp.Or(priorities[level], "<7>"), entry
	if bytes.HasPrefix(text, []byte("[")) {
		_, text, _ = bytes.Cut(text, []byte("]"))
	}
	var lines []byte
	for line := range bytes.Lines(bytes.TrimLeft(text, " ")) {
		lines = append(append(lines, priority...), line...)
	}
	_, err := j.Write(lines)
	return len(entry), err
}
