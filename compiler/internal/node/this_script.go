package node

import (
	"errors"
	"path/filepath"

	"agentd/compiler/internal/world"
	"agentd/converger/diag"
	"agentd/converger/value"
)

// ThisScript is the global this_script of one file.
type ThisScript struct {
	// Name is how messages spell the file. Path is "" if it is embedded in the program.
	Name, Path string
	World      world.World
}

// Read implements script.Attributes.
func (s ThisScript) Read(path []string, at diag.Pos) (any, error) {
	v, depth, err := s.Find(path, at)
	if err == nil && depth < len(path) {
		return nil, missing("this_script", path, depth, v)
	}
	return v, err
}

// Find implements script.Attributes. What it gives is an input of the run, since a repo may move.
func (s ThisScript) Find(path []string, at diag.Pos) (v any, depth int, err error) {
	if s.Path == "" {
		return nil, 0, errors.New("this script is embedded in the program, so it has no path; read its cookbook's files with lookup")
	}
	fields := map[string]any{"path": s.Path, "dir": filepath.Dir(s.Path)}
	for _, key := range value.Keys(fields) {
		if len(path) == 0 || path[0] == key {
			current := fields[key]
			if fields[key], err = s.World.Data("this_script."+key+" of "+s.Name, at, func() (any, error) { return current, nil }); err != nil {
				return nil, 0, err
			}
		}
	}
	v, depth = descend(fields, path)
	return v, depth, nil
}
