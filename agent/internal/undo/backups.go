// Package undo keeps what each run replaced, and plans how to put it back. Each run has two files: a line of JSON
// for each applied action, and the old content of the files that those replaced. A plan merges all changes to one
// path, and compares the host with how the run left it. docs/maintainers/push.md describes the files.
package undo

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"agentd/agent/internal/paths"
	"agentd/compiler"
	"agentd/converger"
	"agentd/converger/event"
	"agentd/converger/resource"
)

const (
	folderName    = "undo"
	actionsSuffix = ".json"
	contentSuffix = ".data"

	mostRuns  = 200
	mostBytes = 256 << 20
	// mostWaiting bounds the changes to paths that wait for a flush, since one action may make thousands.
	mostWaiting = 320
)

// Origin is what it takes to compile a run's recipes again, to find the targets of its notifications.
type Origin struct {
	Folder      string   `json:"folder"`
	Repo        string   `json:"repo"`
	Files       []string `json:"files,omitempty"`
	Override    []string `json:"override,omitempty"`
	RunList     []string `json:"run_list,omitempty"`
	JSON        []string `json:"json,omitempty"`
	Environment string   `json:"environment,omitempty"`
	NodeName    string   `json:"node_name"`
	LookupPath  []string `json:"lookup_path,omitempty"`
	Identity    string   `json:"identity,omitempty"`

	Pushed compiler.Pushed `json:"pushed,omitzero"`
}

// storedAction is one line of the actions file. Sizes gives the length of each effect's old content, which comes
// next in the content file.
type storedAction struct {
	converger.Deed
	Sizes []int `json:"sizes,omitempty"`
}

// Backups stores what one run did. A run that changes no path leaves no file. Nothing is synced, because content
// is checked against its digest before it is used.
type Backups struct {
	sys              resource.System
	stateDir         string
	run              uint64
	origin           Origin
	waiting          []converger.Deed
	waitingEffects   int
	files            []io.WriteCloser
	actions, content *bufio.Writer
	// err, and what the writers hold, belong to the function from FlushLater until it has ended.
	err      error
	flushing sync.WaitGroup
}

// Begin prepares the backups of a run. It touches no file.
func Begin(sys resource.System, stateDir string, run uint64, origin Origin) *Backups {
	return &Backups{sys: sys, stateDir: stateDir, run: run, origin: origin}
}

func basePath(stateDir string, run uint64) string {
	return filepath.Join(stateDir, folderName, strconv.FormatUint(run, 10))
}

// Add notes an applied action, for the next flush. Close reports any failure.
func (b *Backups) Add(deed converger.Deed) {
	b.waiting = append(b.waiting, deed)
	if b.actions == nil && b.err == nil && len(deed.Effects) > 0 {
		b.err = b.create()
	}
	if b.waitingEffects += len(deed.Effects); b.waitingEffects > mostWaiting {
		b.Flush()
	}
}

func (b *Backups) write(deeds []converger.Deed) {
	for _, deed := range deeds {
		stored := storedAction{Deed: deed}
		for _, effect := range deed.Effects {
			stored.Sizes = append(stored.Sizes, len(effect.Old))
			_, _ = b.content.WriteString(effect.Old) // Flush reports it
		}
		b.err = cmp.Or(b.err, b.writeLine(&stored))
	}
	b.err = cmp.Or(b.err, b.content.Flush(), b.actions.Flush())
}

func (b *Backups) create() error {
	base := basePath(b.stateDir, b.run)
	if err := b.sys.MkdirAll(filepath.Dir(base), 0o700); err != nil {
		return err
	}
	for _, suffix := range []string{actionsSuffix, contentSuffix} {
		file, err := b.sys.OpenFile(base+suffix, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return err
		}
		b.files = append(b.files, file)
	}
	const buffered = 64 << 10
	b.actions, b.content = bufio.NewWriterSize(b.files[0], buffered), bufio.NewWriterSize(b.files[1], buffered)
	return b.writeLine(b.origin)
}

func (b *Backups) writeLine(v any) error {
	line, err := event.Marshal(v)
	if err == nil {
		_, err = b.actions.Write(append(line, '\n'))
	}
	return err
}

// Flush lets what was added outlive a kill.
func (b *Backups) Flush() { b.FlushLater()() }

// FlushLater returns the work of a Flush of what has been added so far. It must be called once, on any goroutine.
// The next flush waits for it.
func (b *Backups) FlushLater() func() {
	if b.actions == nil {
		return func() {}
	}
	b.flushing.Wait()
	b.flushing.Add(1)
	deeds := b.waiting
	b.waiting, b.waitingEffects = make([]converger.Deed, 0, len(deeds)), 0
	return func() {
		defer b.flushing.Done()
		b.write(deeds)
	}
}

// Close also deletes the oldest backups that are beyond the bounds.
func (b *Backups) Close() error {
	b.Flush()
	for _, file := range b.files {
		b.err = cmp.Or(b.err, file.Close())
	}
	if b.files == nil {
		return b.err
	}
	return cmp.Or(b.err, trim(b.sys, b.stateDir, b.run))
}

// trim deletes the backups that are beyond the bounds, counting back from the newest run. It also deletes those
// with a higher number, which are left from a history that was deleted.
func trim(sys resource.System, stateDir string, newest uint64) error {
	entries, err := sys.ReadDir(filepath.Join(stateDir, folderName))
	sizes := map[uint64]int64{}
	var runs []uint64
	for _, entry := range entries {
		run, notRun := runOf(entry)
		if info, err := entry.Info(); notRun == nil && err == nil {
			sizes[run] += info.Size()
			runs = append(runs, run)
		}
	}
	slices.Sort(runs)
	kept, total := 0, int64(0)
	for _, run := range slices.Backward(slices.Compact(runs)) {
		if run <= newest {
			kept, total = kept+1, total+sizes[run]
		}
		if run > newest || kept > 1 && (kept > mostRuns || total > mostBytes) {
			old := basePath(stateDir, run)
			err = cmp.Or(err, sys.RemoveAll(old+actionsSuffix), sys.RemoveAll(old+contentSuffix))
		}
	}
	return err
}

// DropBefore deletes the backups of all runs before first.
func DropBefore(sys resource.System, stateDir string, first uint64) error {
	folder := filepath.Join(stateDir, folderName)
	entries, err := sys.ReadDir(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	// Going backwards deletes a run's actions before their content, so a kill leaves no half that looks whole.
	for _, entry := range slices.Backward(entries) {
		if run, notRun := runOf(entry); notRun == nil && run < first {
			err = cmp.Or(err, sys.Remove(filepath.Join(folder, entry.Name())))
		}
	}
	return err
}

func runOf(entry fs.DirEntry) (uint64, error) {
	return strconv.ParseUint(strings.TrimSuffix(strings.TrimSuffix(entry.Name(), actionsSuffix), contentSuffix), 10, 64)
}

// Record is what one run did.
type Record struct {
	Origin  Origin
	Applied []converger.Deed
	// Cut means that the end of the record is missing.
	Cut bool
}

// Read returns nil if the run has no backups.
func Read(sys resource.System, stateDir string, run uint64) (*Record, error) {
	base := basePath(stateDir, run)
	text, err := sys.ReadFile(base + actionsSuffix)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	content, contentErr := sys.ReadFile(base + contentSuffix)
	record := new(Record)
	origin, actions, _ := bytes.Cut(text, []byte("\n"))
	if err := cmp.Or(err, contentErr, event.Unmarshal(origin, &record.Origin)); err != nil {
		return nil, fmt.Errorf("cannot read the backups of run %d: %w", run, err)
	}
	for line := range bytes.Lines(actions) {
		var stored storedAction
		if record.Cut = event.Unmarshal(line, &stored) != nil || len(stored.Sizes) != len(stored.Effects); record.Cut {
			break
		}
		for i, size := range stored.Sizes {
			size = min(max(size, 0), len(content))
			stored.Effects[i].Old, content = string(content[:size]), content[size:]
			if bytes.Contains(line, []byte(`\ufffd`)) {
				restoreNames(sys, &stored.Effects[i])
			}
		}
		record.Applied = append(record.Applied, stored.Deed)
	}
	return record, nil
}

// restoreNames finds the real names for an effect that an older build stored. If one cannot be found,
// it marks the effect as lost, so that no file or link is made under a wrong name.
func restoreNames(sys resource.System, effect *converger.Effect) {
	effect.Path = paths.Real(sys, effect.Path)
	effect.After.Target = paths.RealTarget(sys, effect.Path, effect.After.Target)
	if _, err := sys.Lstat(effect.Path); err != nil && paths.MayBeLossy(effect.Path) || paths.MayBeLossy(effect.Before.Target) {
		effect.Lost = "its name or target is not UTF-8, and the agent that changed it did not record those bytes"
	}
}
