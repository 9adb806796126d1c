package pretend

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"agentd/converger/command"
	"agentd/converger/internal/system"
)

// Options describe the machine on which recipes are tried.
type Options struct {
	// Family is a platform_family, which chooses the package manager. With one, the machine has the system's
	// tools, and takes for granted what a package could have brought. Without one, it is bare and assumes nothing.
	Family string
	// Kernel names the machine and its kernel. Empty fields keep their defaults.
	Kernel system.Uname
	// Files holds the text of files by their paths. The folders that lead to them are made too.
	Files map[string]string
	// Env adds to the environment, which has only PATH and HOME.
	Env map[string]string
	// Web, if set, answers every HTTP request.
	Web func(*http.Request) *http.Response
	// Answer, if set, is asked first about each command. If it returns neither a result nor an error, a
	// command.Question fails, a command.Check or command.Action succeeds, and a tool's stand-in runs.
	Answer func(command.Command) (*command.Result, error)
}

// From returns the machine that the options describe.
func From(o Options) (*Machine, error) {
	m := New()
	k, given := &m.Kernel, o.Kernel
	k.Hostname, k.Release = cmp.Or(given.Hostname, k.Hostname), cmp.Or(given.Release, k.Release)
	k.Version, k.Machine = cmp.Or(given.Version, k.Version), cmp.Or(given.Machine, k.Machine)
	maps.Copy(m.Env, o.Env)
	m.Web, m.script = o.Web, o.Answer
	for _, path := range slices.Sorted(maps.Keys(o.Files)) {
		if err := m.Put(path, o.Files[path], 0o644); err != nil {
			return nil, fmt.Errorf("cannot give the pretend host the file %s: %w", path, err)
		}
	}
	if o.Family != "" {
		m.assume(o.Family, o.Files)
	}
	return m, nil
}
