package source

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"agentd/converger/resource"
)

const mostSelections = 16

type good struct {
	Selection string `json:"selection"`
	Version   string `json:"version"`
}

// goodList holds the last version that compiled for each selection, the latest first.
type goodList struct {
	path    string
	entries []good
}

func readGood(stateDir string, warn func(string)) *goodList {
	l := &goodList{path: filepath.Join(filepath.Dir(Repo(stateDir)), "good.json")}
	data, err := os.ReadFile(l.path)
	if err == nil {
		err = json.Unmarshal(data, &l.entries)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		l.entries = nil
		warn(fmt.Sprintf("the last good commit is not known until one compiles: %s: %v", l.path, err))
	}
	return l
}

// last is the selection's own version or, for a selection that is new here, the latest of any.
func (l *goodList) last(selection string) string {
	if len(l.entries) == 0 {
		return ""
	}
	return l.entries[max(0, slices.IndexFunc(l.entries, func(g good) bool { return g.Selection == selection }))].Version
}

func (l *goodList) add(selection, version string) (changed bool) {
	entry := good{selection, version}
	if len(l.entries) > 0 && l.entries[0] == entry {
		return false
	}
	others := slices.DeleteFunc(l.entries, func(g good) bool { return g.Selection == selection })
	l.entries = append([]good{entry}, others[:min(len(others), mostSelections-1)]...)
	return true
}

func (l *goodList) versions() (versions []string) {
	for _, g := range l.entries {
		versions = append(versions, g.Version)
	}
	slices.Sort(versions)
	return slices.Compact(versions)
}

func (l *goodList) save() error {
	data, err := json.Marshal(l.entries)
	if err != nil {
		return err
	}
	return resource.LocalSystem().ReplaceFile(l.path, data, 0o600)
}
