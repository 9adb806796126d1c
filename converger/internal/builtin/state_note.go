package builtin

import (
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"agentd/converger/internal/host"
	"agentd/converger/internal/system"
	"agentd/converger/resource"
)

// stateNote is a small file in the state folder, in which a type remembers something about a path.
type stateNote[T any] struct {
	files system.Files
	path  string
}

func noteOn[T any](ctx *resource.Context, folder, path string) (stateNote[T], error) {
	path, err := system.Abs(ctx.Host.System, path)
	return stateNote[T]{ctx.Host.System, filepath.Join(ctx.StateDir, folder, strings.TrimPrefix(host.Text(path).Digest, "sha256:"))}, err
}

// read gives the zero value for a note that is missing or damaged.
func (n stateNote[T]) read() (T, error) {
	var content, none T
	text, err := n.files.ReadFile(n.path)
	if errors.Is(err, fs.ErrNotExist) {
		return none, nil
	} else if err == nil && json.Unmarshal(text, &content) == nil {
		return content, nil
	}
	return none, err
}

func (n stateNote[T]) write(content T) error {
	text, err := json.Marshal(content)
	if err == nil {
		err = n.files.MkdirAll(filepath.Dir(n.path), 0o700)
	}
	if err != nil {
		return err
	}
	return n.files.ReplaceFile(n.path, text, 0o600)
}

func (n stateNote[T]) remove() error {
	if err := n.files.Remove(n.path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
