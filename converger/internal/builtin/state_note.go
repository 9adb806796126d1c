package builtin

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

// stateNote is a small file in the state folder, in which a type remembers something about a path.
type stateNote[T any] string

func noteOn[T any](ctx *resource.Context, folder, path string) (stateNote[T], error) {
	path, err := filepath.Abs(path)
	return stateNote[T](filepath.Join(ctx.StateDir, folder, strings.TrimPrefix(host.Text(path).Digest, "sha256:"))), err
}

// read gives the zero value for a note that is missing or damaged.
func (n stateNote[T]) read() (T, error) {
	var content, none T
	text, err := os.ReadFile(string(n))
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
		err = os.MkdirAll(filepath.Dir(string(n)), 0o700)
	}
	if err != nil {
		return err
	}
	return renameio.WriteFile(string(n), text, 0o600, renameio.WithTempDir(filepath.Dir(string(n))))
}

func (n stateNote[T]) remove() error {
	if err := os.Remove(string(n)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
