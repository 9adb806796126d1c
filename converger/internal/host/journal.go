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

// Header says whose transaction a journal is for.
type Header struct {
	Author
	Run uint64 `json:"run"`
}

// entry is written before the change that it is about.
type entry struct {
	Author `json:"by,omitzero"`
	// Path is bytes, and so is stored in base64.
	Path   []byte `json:"path,omitempty"`
	Before Image  `json:"before,omitzero"`
	// Kept is the name, in the same folder, of what was there.
	Kept string `json:"kept,omitempty"`
	// Committed marks the last line of a transaction that succeeded.
	Committed bool `json:"committed,omitempty"`

	offset int64
}

// journal is a file of JSON lines: a Header, then entries. It exists only once there is an entry.
type journal struct {
	Header
	files   system.Files
	path    string
	file    system.File
	size    int64
	entries []entry
}

func (j *journal) append(e entry) error {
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
	j.size, j.entries = j.size+int64(lines.Len()), append(j.entries, e)
	return nil
}

func (j *journal) create() (err error) {
	if j.file != nil {
		return nil
	}
	// A journal that is still there is of a transaction that could not be put back.
	if j.file, err = j.files.OpenFile(j.path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
		return err
	}
	return j.syncFolder()
}

func (j *journal) syncFolder() error {
	folder, err := j.files.OpenFile(filepath.Dir(j.path), os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	return syncAndClose(folder)
}

func (j *journal) dropLast() error {
	last := len(j.entries) - 1
	j.size, j.entries = j.entries[last].offset, j.entries[:last]
	return errors.Join(j.file.Truncate(j.size), j.file.Sync())
}

func (j *journal) remove() error {
	if j.file == nil {
		return nil
	}
	return errors.Join(j.file.Close(), j.files.Remove(j.path), j.syncFolder())
}

// readJournal returns nil if there is none. A last line without its end was never acted on.
func readJournal(files system.Files, path string) (*journal, error) {
	text, err := files.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	j := &journal{files: files, path: path}
	for line := range bytes.Lines(text[:bytes.LastIndexByte(text, '\n')+1]) {
		if e := (entry{offset: j.size}); j.size == 0 {
			err = exactjson.Unmarshal(line, &j.Header)
		} else if err = exactjson.Unmarshal(line, &e); err == nil {
			j.entries = append(j.entries, e)
		}
		if err != nil {
			return nil, fmt.Errorf("%s is damaged: %w", path, err)
		}
		j.size += int64(len(line))
	}
	j.file, err = j.files.OpenFile(path, os.O_RDWR, 0)
	return j, err
}
