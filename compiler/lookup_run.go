package compiler

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"agentd/compiler/internal/hostfs"
	"agentd/compiler/internal/lookup"
	"agentd/compiler/internal/repo"
	"agentd/compiler/internal/script"
	"agentd/converger/command"
	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/resource"
	"agentd/converger/value"
)

var errFailedThen = errors.New("the lookup failed in the run that is replayed")

// answer runs a lookup so that a replay can do without the host. A failure that the caller will
// excuse is recorded too, since the run goes on and what it makes depends on that.
func (s *sources) answer(p plugin, q question, lenient bool) ([]any, error) {
	run := func() ([]any, error) { return s.runScript(p.script, q) }
	if p.script == nil {
		run = func() ([]any, error) { return s.runBuiltin(p.Builtin, q) }
	}
	if p.Source == lookup.Run && !lenient {
		return run()
	}
	args := append([]any{q.name}, q.terms...)
	if len(q.options) > 0 {
		args = append(args, q.options)
	}
	call := callText("lookup", args...)
	if p.Source == lookup.Files {
		call += " in " + s.displays()
	}
	if p.Source == lookup.Run {
		return s.c.recordFailure(call, q.at, run)
	}
	return s.c.recordResult(call, q.at, lenient, run)
}

// recordResult is for a lookup that reads the host itself. null stands for a failure.
func (c *Compilation) recordResult(call string, at diag.Pos, lenient bool, run func() ([]any, error)) ([]any, error) {
	failure := errFailedThen
	v, err := c.look(call, at, func() (any, error) {
		items, err := run()
		if err != nil && lenient && c.excusable(err) {
			failure = err
			return nil, nil
		}
		return items, err
	})
	if misuse := new(lookup.Misuse); errors.As(err, misuse) {
		// No earlier resource can mend this, so a dry run must not take it for a HostError.
		return nil, errors.Unwrap(err)
	}
	items, ok := v.([]any)
	if err == nil && !ok {
		err = &resource.HostError{Err: failure}
	}
	return items, err
}

// recordFailure is for a lookup whose own reads are recorded, unless they fail. A replay runs it
// again, so that a change is traced to the attribute, command or script behind it.
func (c *Compilation) recordFailure(call string, at diag.Pos, run func() ([]any, error)) (items []any, err error) {
	if c.journal.replay == nil {
		items, err = run()
	}
	_, unread := errors.AsType[*resource.HostError](err)
	failed, _ := c.journal.data("the failure of "+call, at, func() (any, error) { return unread, nil })
	switch {
	case c.journal.replay == nil:
		return items, err
	case failed == true:
		return nil, errFailedThen
	}
	return run()
}

func (s *sources) runScript(f value.Func, q question) ([]any, error) {
	result, err := f.Call(q.terms, q.variables(), q.options)
	if errors.Is(err, value.ErrNoResult) {
		return nil, lookup.Misuse{Err: err}
	}
	items, isList := result.([]any)
	if err == nil && (!isList || value.IsLate(result)) {
		at, _ := script.DefinedAt(f)
		return nil, lookup.Misuse{Err: diag.Errorf(at, "a lookup must return a list without functions, not %s; end it with return [...]", value.Kind(result))}
	}
	return items, err
}

func (s *sources) runBuiltin(builtin lookup.Builtin, q question) ([]any, error) {
	c := s.c
	if value.IsLate(q.terms) || value.IsLate(q.options) {
		return nil, lookup.Misuse{Err: fmt.Errorf("lookup %q takes values, not functions; to look up at converge, put the whole call in a function", q.name)}
	}
	call := &lookup.Call{
		Terms: q.terms, Options: q.options, Context: c.ctx, Secrets: c.secrets, Folders: s.lookupFolders(),
		Repo: c.options.Repo, StateDir: c.options.StateDir, DryRun: c.options.DryRun, Output: c.outputOf,
		Variable: func(name string) (any, bool, error) { return c.variable(name, q) },
		Render: func(name string, extra map[string]any) (string, error) {
			variables := map[string]any{}
			maps.Copy(variables, q.variables())
			maps.Copy(variables, extra)
			uses := c.secrets.Uses()
			text, err := c.templates.Render(s.loadAnywhere, name, variables, s.templateGlobals())
			if c.secrets.Uses() != uses && !c.secrets.Contains(text) {
				c.secrets.Derive(text)
			}
			return text, err
		},
	}
	items, err := builtin.Find(call)
	if _, placed := errors.AsType[*diag.Error](err); placed && builtin.Source == lookup.Run {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("lookup %q: %w", q.name, err)
	}
	return items, nil
}

// lookupFolders lists the files folder of each cookbook, and then the working folder.
func (s *sources) lookupFolders() (folders []lookup.Folder) {
	for _, b := range s.cookbooks {
		for _, inner := range []string{"files", "files/default"} {
			switch {
			case b.Embedded:
				folders = append(folders, lookup.Folder{Path: inner, Embedded: b.FS})
			case b.Name == "":
				folders = append(folders, lookup.Folder{Path: filepath.Join(hostfs.Chosen(b.Display), inner), Trust: s.c.options.Trust})
			default:
				folders = append(folders, lookup.Folder{
					Path: filepath.Join(hostfs.Chosen(s.c.options.Repo), b.display(inner)), Trust: s.c.options.Trust, InRepo: true,
				})
			}
		}
	}
	return append(slices.Clip(folders), lookup.Folder{Path: hostfs.Chosen(".")})
}

// loadAnywhere is load that also takes an absolute path, such as first_found gives.
func (s *sources) loadAnywhere(name, from string) (display string, text []byte, err error) {
	if !filepath.IsAbs(name) || from != "" {
		return s.load(name, from)
	}
	var files fs.FS = hostfs.Dir{Path: filepath.Dir(name)}
	if inner, err := filepath.Rel(s.c.options.Repo, name); err == nil && filepath.IsLocal(inner) && s.c.options.Trust != nil {
		files = s.c.options.Trust.FS(filepath.Dir(name))
	}
	folder := s.c.newCookbook(&repo.Cookbook{FS: files, Display: filepath.Dir(name)})
	content, err := s.c.readText(event.CauseSource, folder, filepath.Base(name))
	return name, []byte(content), err
}

func (c *Compilation) outputOf(cmd command.Command) (string, error) {
	result, err := c.host.Shell(cmd)
	if err == nil && result.Status != 0 {
		err = c.commandFailed(result, "")
	}
	return result.Stdout, err
}

// variable finds a template's variable, or else the attribute at a dotted path.
func (c *Compilation) variable(name string, q question) (v any, found bool, err error) {
	if v, found = q.variables()[name]; !found {
		path, depth := strings.Split(name, "."), 0
		if v, depth, err = c.read(path, q.at); err != nil || depth < len(path) {
			return nil, false, err
		}
	}
	v, err = value.Resolve(v)
	return v, true, err
}
