package converger

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"agentd/converger/event"
	"agentd/converger/internal/exactjson"
	"agentd/converger/internal/host"
	"agentd/converger/internal/system"
)

const healthFile = "health"

// origin is a resource as it acted in one run.
type origin struct {
	key string
	run uint64
}

// keptChange is a change to a path that a failed health check may take back.
type keptChange struct {
	host.OldState
	By  Author `json:"by"`
	Run uint64 `json:"run"`
	// Asked is what its action asked for, by which a later run knows the same change again.
	Asked request `json:"asked"`
	// Notifies holds the notifications that it sent, itself or through the custom resources around it.
	Notifies []notificationKey `json:"notifies,omitempty"`
	// Unclaimed means that no health check was known to follow it, but one might yet be declared.
	Unclaimed bool `json:"unclaimed,omitempty"`
}

// origins lists those whose notifications tell of the change: its resource, and the custom resources around that.
func (c *keptChange) origins() []origin { return withOwners(origin{c.By.Key, c.Run}) }

func withOwners(o origin) []origin {
	list := []origin{o}
	for _, owner := range Owners(o.key) {
		list = append(list, origin{owner, o.run})
	}
	return list
}

// handling is an action that a notification of kept changes led to.
type handling struct {
	By      Author         `json:"by"`
	Run     uint64         `json:"run"`
	Target  Sent           `json:"target"`
	Senders []event.Sender `json:"senders"`
	// target is nil if it was in an earlier run.
	target *item
}

// healthLine is one line of the journal. One field is set.
type healthLine struct {
	Kept *keptChange `json:"kept,omitempty"`
	// Gone names a kept change that has been put back or discarded.
	Gone    string    `json:"gone,omitempty"`
	Handled *handling `json:"handled,omitempty"`
	// Checking comes before an action whose health will be asked, and Checked once its files have stayed or gone back.
	Checking *handling `json:"checking,omitempty"`
	Checked  bool      `json:"checked,omitempty"`
	// Held replaces any hold of the same handler, and Lifted is the key of one whose hold has ended.
	Held   *hold  `json:"held,omitempty"`
	Lifted string `json:"lifted,omitempty"`
}

// healthJournal is all that health checks keep from one run to the next. It is a file of JSON lines, each written
// before what it tells of, and is rewritten as the run ends. It exists only while it has something to say.
type healthJournal struct {
	files system.Files
	// path is empty if nothing is to be stored.
	path string
	file system.File
	// stored means that the file exists; changed, that this run has added to it; unsynced, that a power cut might lose lines.
	stored, changed, unsynced bool
	// size counts the bytes of whole lines.
	size int64

	kept     []*keptChange
	handled  []*handling
	checking []*handling
	holds    []*hold
}

func (j *healthJournal) read(path string) error {
	text, err := j.files.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		j.path = path
		return nil
	} else if err != nil {
		return err
	}
	// A last line without its end was never acted on.
	text = text[:bytes.LastIndexByte(text, '\n')+1]
	var lines []healthLine
	for text := range bytes.Lines(text) {
		var line healthLine
		if err := exactjson.Unmarshal(text, &line); err != nil {
			return fmt.Errorf("%s is damaged: %w", path, err)
		}
		lines = append(lines, line)
	}
	for _, line := range lines {
		j.apply(line)
	}
	j.path, j.stored, j.size = path, true, int64(len(text))
	return nil
}

func (j *healthJournal) apply(line healthLine) {
	switch {
	case line.Kept != nil:
		j.kept = append(j.kept, line.Kept)
	case line.Gone != "":
		j.kept = slices.DeleteFunc(j.kept, func(c *keptChange) bool { return c.Name == line.Gone })
	case line.Handled != nil:
		j.handled = append(j.handled, line.Handled)
	case line.Checking != nil:
		j.checking = append(j.checking, line.Checking)
	case line.Checked:
		j.checking = j.checking[:max(len(j.checking)-1, 0)]
	case line.Held != nil:
		j.holds = append(slices.DeleteFunc(j.holds, func(h *hold) bool { return h.Handler.Key == line.Held.Handler.Key }), line.Held)
	default:
		j.holds = slices.DeleteFunc(j.holds, func(h *hold) bool { return h.Handler.Key == line.Lifted })
	}
}

// append counts a line even if it cannot be stored, so that files can still go back on a full disk.
func (j *healthJournal) append(line healthLine) error {
	if j.apply(line); j.path == "" {
		return nil
	}
	j.changed = true
	text, err := exactjson.Marshal(line)
	if err == nil && j.file == nil {
		err = j.open()
	}
	if err == nil {
		j.unsynced = true
		_, err = j.file.WriteAt(append(text, '\n'), j.size)
	}
	if err == nil {
		j.size += int64(len(text)) + 1
	}
	return healthJournalError(err)
}

func (j *healthJournal) open() error {
	file, err := j.files.OpenFile(j.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	j.file, j.stored = file, true
	folder, err := j.files.OpenFile(filepath.Dir(j.path), os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close(), file.Truncate(j.size))
}

// write is append for a line that must outlive a power cut.
func (j *healthJournal) write(line healthLine) error { return errors.Join(j.append(line), j.sync()) }

func (j *healthJournal) sync() error {
	if !j.unsynced {
		return nil
	}
	j.unsynced = false
	return healthJournalError(j.file.Sync())
}

// close leaves only what still matters. If that fails, the longer journal stays, which loses nothing.
func (j *healthJournal) close() {
	if j.file != nil {
		_, j.file, j.unsynced = j.file.Close(), nil, false
	}
	var text []byte
	add := func(line healthLine) {
		encoded, _ := exactjson.Marshal(line) // plain data
		text = append(append(text, encoded...), '\n')
	}
	for _, c := range j.kept {
		add(healthLine{Kept: c})
	}
	for _, h := range j.handled {
		add(healthLine{Handled: h})
	}
	for _, h := range j.checking {
		add(healthLine{Checking: h})
	}
	for _, h := range j.holds {
		add(healthLine{Held: h})
	}
	if len(text) == 0 {
		_ = j.files.Remove(j.path)
	} else if j.changed || int64(len(text)) != j.size {
		_ = j.files.ReplaceFile(j.path, text, 0o600)
	}
}

func healthJournalError(err error) error {
	if err != nil {
		return fmt.Errorf("cannot record the way back for a health check: %w", err)
	}
	return nil
}

// causes returns the senders, and all whose notifications led to theirs.
func (j *healthJournal) causes(senders []event.Sender) map[origin]event.Sender {
	notifiedBy := map[origin][]event.Sender{}
	for _, h := range j.handled {
		for _, o := range withOwners(origin{h.By.Key, h.Run}) {
			notifiedBy[o] = append(notifiedBy[o], h.Senders...)
		}
	}
	found := map[origin]event.Sender{}
	for queue := slices.Clone(senders); len(queue) > 0; queue = queue[1:] {
		o := origin{queue[0].Key, queue[0].Run}
		if _, seen := found[o]; seen {
			continue
		}
		found[o], queue = queue[0], append(queue, notifiedBy[o]...)
		// What a custom action does follows from the notification that it acts on.
		for _, h := range j.handled {
			if h.Run == o.run && IsInside(o.key, h.By.Key) {
				queue = append(queue, h.Senders...)
			}
		}
	}
	return found
}

// changesOf lists, oldest first, the kept changes that the causes made.
func (j *healthJournal) changesOf(causes map[origin]event.Sender) []*keptChange {
	isCause := func(o origin) bool { _, is := causes[o]; return is }
	return slices.DeleteFunc(slices.Clone(j.kept), func(c *keptChange) bool { return !slices.ContainsFunc(c.origins(), isCause) })
}

// withLater adds the changes that were made on top of these, and so must go back before them.
func (j *healthJournal) withLater(changes []*keptChange) (all []*keptChange) {
	given, below := map[*keptChange]bool{}, keptPaths{}
	for _, c := range changes {
		given[c] = true
	}
	for _, c := range j.kept {
		if given[c] || below.areUnder(c.OldState) {
			all = append(all, c)
			below.add(c.OldState)
		}
	}
	return all
}

// keptPaths holds the paths of kept changes as true, and the folders that lead to them as false.
type keptPaths map[string]bool

func (paths keptPaths) add(k host.OldState) {
	paths[string(k.Path)] = true
	for folder := filepath.Dir(string(k.Path)); ; folder = filepath.Dir(folder) {
		if _, known := paths[folder]; known {
			return
		}
		paths[folder] = false
	}
}

// areUnder reports whether a later change would be in the way of taking one of them back.
func (paths keptPaths) areUnder(later host.OldState) bool {
	same, leadsThere := paths[string(later.Path)]
	return same || leadsThere && later.MovesFolder()
}
