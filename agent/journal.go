package agent

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"agentd/agent/internal/explain"
	"agentd/agent/internal/inventory"
	"agentd/converger"
	"agentd/converger/event"
	"agentd/converger/resource"
)

const journalName = "run-journal"

// journal is what a run has changed and is about to change, until history has all of it. Lines wait in memory
// until the next change or command, so that each change costs one write. Nothing is synced.
type journal struct {
	sys  resource.System
	path string
	// start gives the first line.
	start   func() *journalStart
	file    io.WriteCloser
	waiting []byte
	short   shorthand
	// isFree is set once the journal of a killed run is out of the way. Nothing is written before that.
	isFree bool
	err    error
}

// journalLine is one line of the file. Intent and Declared come together, and each of the others alone.
type journalLine struct {
	Start    *journalStart       `json:"start,omitempty"`
	Intent   *explain.Intent     `json:"intent,omitempty"`
	Declared *inventory.Declared `json:"declared,omitempty"`
	Attempt  *converger.Attempt  `json:"attempt,omitempty"`
	Done     *journalDeed        `json:"done,omitempty"`
	Made     *journalMade        `json:"made,omitempty"`
	// Failed is the key of a resource whose action failed.
	Failed string `json:"failed,omitempty"`
}

type journalStart struct {
	Run   uint64 `json:"run"`
	KeyID string `json:"key_id"`
	// Lists is empty in a run of tasks.
	Lists inventory.Lists `json:"lists,omitzero"`
}

// journalDeed adds what a Deed leaves out of its JSON.
type journalDeed struct {
	converger.Deed
	Whole    bool `json:"whole,omitempty"`
	Reversal bool `json:"reversal,omitempty"`
	Cancels  bool `json:"cancels,omitempty"`
}

func newJournal(sys resource.System, stateDir string, start func() *journalStart) *journal {
	return &journal{sys: sys, path: filepath.Join(stateDir, journalName), start: start}
}

func (j *journal) hasBegun() bool { return j.file != nil || len(j.waiting) > 0 }

func (j *journal) add(line *journalLine) {
	if j.err != nil {
		return
	}
	if !j.hasBegun() && line.Start == nil {
		j.add(&journalLine{Start: j.start()})
	}
	j.short.shorten(line)
	var text []byte
	text, j.err = event.Marshal(line)
	j.waiting = append(append(j.waiting, text...), '\n')
}

// flush lets what was added outlive a kill.
func (j *journal) flush() {
	if len(j.waiting) == 0 || !j.isFree || j.err != nil {
		return
	}
	if j.file == nil {
		file, err := j.sys.OpenFile(j.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if j.err = err; err != nil {
			return
		}
		j.file = file
	}
	_, j.err = j.file.Write(j.waiting)
	j.waiting = j.waiting[:0]
}

// close deletes the file if history has the run's end, and otherwise leaves it to the next run.
func (j *journal) close(isRecorded bool) error {
	if !isRecorded {
		j.flush()
	}
	if j.file == nil {
		return j.err
	}
	j.err = cmp.Or(j.err, j.file.Close())
	if isRecorded {
		return cmp.Or(j.err, j.sys.Remove(j.path))
	}
	return j.err
}

// read returns the lines that an earlier run left, up to the first that is cut short, and when it last wrote.
// The time is zero if there is no file.
func (j *journal) read() (lines []journalLine, written time.Time, err error) {
	info, err := j.sys.Lstat(j.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, written, nil
	} else if err != nil {
		return nil, written, err
	}
	text, err := j.sys.ReadFile(j.path)
	var short shorthand
	for raw := range bytes.Lines(text) {
		var line journalLine
		if isWhole := event.Unmarshal(raw, &line) == nil; !isWhole {
			break
		}
		short.expand(&line)
		lines = append(lines, line)
	}
	return lines, info.ModTime(), err
}
