package builtin

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"agentd/converger/diag"
	"agentd/converger/internal/host"
	"agentd/converger/value"
)

// sourceNames are the candidates for a template or cookbook file. They are nil when not given.
type sourceNames []nonEmpty

func (*sourceNames) Kind() string { return "string or list" }

func (names *sourceNames) Set(v any) error {
	items := value.List(v)
	if len(items) == 0 {
		return errors.New("is an empty list; give at least one name, or leave it out")
	}
	*names = make(sourceNames, len(items))
	for i, item := range items {
		if err := (*names)[i].Set(item); err != nil {
			return err
		}
	}
	return nil
}

// first loads the first source that exists. The default is the path's last component and suffix.
func (names sourceNames) first(path nonEmpty, suffix string, load func(name string) (host.Content, error)) (*host.Content, error) {
	if names == nil {
		names = sourceNames{nonEmpty(filepath.Base(string(path)) + suffix)}
	}
	var absent []string
	for _, name := range names {
		content, err := load(string(name))
		if err == nil {
			return &content, nil
		}
		// A template that includes a missing one is broken, not absent.
		if _, isInside := errors.AsType[*diag.Error](err); isInside || !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		absent = append(absent, err.Error())
	}
	// This does not wrap fs.ErrNotExist, because no earlier resource could have made the source.
	return nil, errors.New(strings.Join(absent, "; "))
}
