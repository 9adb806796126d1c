package host

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"agentd/converger/internal/exactjson"
	"agentd/converger/internal/system"
)

// Header is a journal's first line, which says whose transaction it is.
type Header struct {
	Author
	Run uint64 `json:"run"`
}

// undoRecord says how to take back one change. It is written before the change is made.
type undoRecord struct {
	Author `json:"by,omitzero"`
	// Path is bytes, and so is stored in base64.
	Path   []byte `json:"path,omitempty"`
	Before Image  `json:"before,omitzero"`
	// Kept is the name, in the same folder, of what was there.
	Kept string `json:"kept,omitempty"`
	// AlsoKept is the Name under which the Keeper has the same change.
	AlsoKept string `json:"also_kept,omitempty"`
	// Committed marks the last line of a transaction that succeeded.
	Committed bool `json:"committed,omitempty"`

	offset int64
}

// undoJournal lets the next run roll back the transaction of a run that was killed. It is a file of
// JSON lines: a Header, then records. It exists only once there is a record.
type undoJournal struct {
	Header
	files   system.Files
	path    string
	file    system.File
	size    int64
	records []undoRecord
}

func (j *undoJournal) append(e undoRecord) error {
	var lines bytes.Buffer
	encode := func(v any) error {
		line, err := exactjson.Marshal(v)
		lines.Write(append(line, '\n'))
		return err
	}
	var err error
	if j.size == 0 {
		err = errors.Join(j.create(), encode(j.Header))
	}
	e.offset = j.size + int64(lines.Len())
	if err = errors.Join(err, encode(e)); err == nil {
		_, err = j.file.WriteAt(lines.Bytes(), j.size)
	}
	if err == nil {
		err = j.file.Sync()
	}
	if err != nil {
		return fmt.Errorf("the transaction cannot keep its journal: %w", err)
	}
	j.size, j.records = j.size+int64(lines.Len()), append(j.records, e)
	return nil
}

func (j *undoJournal) create() (err error) {
	if j.file != nil {
		return nil
	}
	// A journal that is still there is of a transaction that could not be put back.
	if j.file, err = j.files.OpenFile(j.path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
		return err
	}
	return j.syncFolder()
}

func (j *undoJournal) syncFolder() error {
	folder, err := j.files.OpenFile(filepath.Dir(j.path), os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	return syncAndClose(folder)
}

func (j *undoJournal) dropLast() error {
	last := len(j.records) - 1
	j.size, j.records = j.records[last].offset, j.records[:last]
	return errors.Join(j.file.Truncate(j.size), j.file.Sync())
}

func (j *undoJournal) remove() error {
	if j.file == nil {
		return nil
	}
	return errors.Join(j.file.Close(), j.files.Remove(j.path), j.syncFolder())
}

// readJournal returns nil if there is none. A last line without its end was never acted on.
func readJournal(files system.Files, path string) (*undoJournal, error) {
	text, err := files.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	j := &undoJournal{files: files, path: path}
	for line := range bytes.Lines(text[:bytes.LastIndexByte(text, '\n')+1]) {
		if e := (undoRecord{offset: j.size}); j.size == 0 {
			err = exactjson.Unmarshal(line, &j.Header)
		} else if err = exactjson.Unmarshal(line, &e); err == nil {
			j.records = append(j.records, e)
		}
		if err != nil {
			return nil, fmt.Errorf("%s is damaged: %w", path, err)
		}
		j.size += int64(len(line))
	}
	j.file, err = j.files.OpenFile(path, os.O_RDWR, 0)
	return j, err
}
