package query

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"agentd/compiler/internal/cookbook"
	"agentd/compiler/internal/hostfs"
	"agentd/compiler/internal/lookup"
	"agentd/compiler/internal/repo"
	"agentd/compiler/internal/script"
	"agentd/compiler/internal/world"
	"agentd/compiler/trust"
	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// answer runs a lookup so that a replay can do without the host. A failure that the caller will
// excuse is recorded too, since the run goes on and what it makes depends on that.
func (l *Lookups) answer(s *cookbook.Sources, p plugin, q request, lenient bool) ([]any, error) {
	run := func() ([]any, error) {
		if p.script != nil {
			return runScript(p.script, q)
		}
		return l.runBuiltin(s, p.Builtin, q, &lookup.Call{})
	}
	if p.Source == lookup.Run && !lenient {
		return run()
	}
	args := append([]any{q.name}, q.terms...)
	if len(q.options) > 0 {
		args = append(args, q.options)
	}
	call := world.CallText("lookup", args...)
	if p.Source == lookup.Files {
		call += " in " + displays(s)
	}
	if p.Source == lookup.Run {
		return l.World.Attempt(call, q.at, run)
	}
	return l.recordResult(call, q.at, lenient, func(m world.Machine) ([]any, error) {
		return l.runBuiltin(s, p.Builtin, q, &lookup.Call{
			System: m.System, Output: m.Output, Folders: l.lookupFolders(s), Repo: l.Repo, StateDir: l.StateDir, DryRun: l.DryRun,
		})
	})
}

// recordResult is for a lookup that reads the host itself. null stands for a failure.
func (l *Lookups) recordResult(call string, at diag.Pos, lenient bool, run func(world.Machine) ([]any, error)) ([]any, error) {
	failure := world.ErrFailedThen
	v, err := l.World.Look(call, at, func(m world.Machine) (any, error) {
		items, err := run(m)
		if err != nil && lenient && l.excusable(err) {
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

func runScript(f value.Func, q request) ([]any, error) {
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

// runBuiltin takes a call that holds as much of the machine as the lookup may see, and fills in the rest.
func (l *Lookups) runBuiltin(s *cookbook.Sources, builtin lookup.Builtin, q request, call *lookup.Call) ([]any, error) {
	if value.IsLate(q.terms) || value.IsLate(q.options) {
		return nil, lookup.Misuse{Err: fmt.Errorf("lookup %q takes values, not functions; to look up at converge, put the whole call in a function", q.name)}
	}
	call.Terms, call.Options, call.Context, call.Secrets = q.terms, q.options, l.Context, l.Secrets
	call.Variable = func(name string) (any, bool, error) { return l.variable(name, q) }
	call.Render = func(name string, extra map[string]any) (string, error) {
		variables := map[string]any{}
		maps.Copy(variables, q.variables())
		maps.Copy(variables, extra)
		uses := l.Secrets.Uses()
		text, err := s.RenderWith(func(name, from string) (string, []byte, error) { return l.loadAnywhere(s, name, from) }, name, variables)
		if l.Secrets.Uses() != uses && !l.Secrets.Contains(text) {
			l.Secrets.Derive(text)
		}
		return text, err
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
func (l *Lookups) lookupFolders(s *cookbook.Sources) (folders []lookup.Folder) {
	for _, b := range s.Cookbooks {
		for _, inner := range []string{"files", "files/default"} {
			switch {
			case b.Embedded:
				folders = append(folders, lookup.Folder{Path: inner, Embedded: b.FS})
			case b.Name == "":
				folders = append(folders, lookup.Folder{
					System: hostfs.Source, Path: filepath.Join(hostfs.Chosen(hostfs.Source, b.Display), inner), Trust: l.Books.Trust,
				})
			default:
				folders = append(folders, lookup.Folder{
					System: hostfs.Source, Path: filepath.Join(hostfs.Chosen(hostfs.Source, l.Repo), b.Path(inner)), Trust: l.Books.Trust, InRepo: true,
				})
			}
		}
	}
	return append(slices.Clip(folders), lookup.Folder{System: l.System, Path: hostfs.Chosen(l.System, ".")})
}

// loadAnywhere is Sources.Load that also takes an absolute path, such as first_found gives.
func (l *Lookups) loadAnywhere(s *cookbook.Sources, name, from string) (display string, text []byte, err error) {
	if !filepath.IsAbs(name) || from != "" {
		return s.Load(name, from)
	}
	if l.Books.Trust.Excludes(name) {
		return "", nil, fmt.Errorf("cannot read %s: %w", name, trust.ErrOutside)
	}
	var files fs.FS = hostfs.Dir{System: lookup.SystemOf(name, l.lookupFolders(s), l.System), Path: filepath.Dir(name)}
	if inRepo := hostfs.Holds(l.Repo, name); inRepo && l.Books.Trust != nil {
		files = l.Books.Trust.FS(filepath.Dir(name))
	} else if inRepo {
		files = hostfs.Dir{System: hostfs.Source, Path: filepath.Dir(name)}
	}
	folder := l.Books.Wrap(&repo.Cookbook{FS: files, Display: filepath.Dir(name)})
	content, err := l.Books.ReadText(event.CauseSource, folder, filepath.Base(name))
	return name, []byte(content), err
}

// variable finds a template's variable, or else the attribute at a dotted path.
func (l *Lookups) variable(name string, q request) (v any, found bool, err error) {
	if v, found = q.variables()[name]; !found {
		path, depth := strings.Split(name, "."), 0
		if v, depth, err = l.Node.Find(path, q.at); err != nil || depth < len(path) {
			return nil, false, err
		}
	}
	v, err = value.Resolve(v)
	return v, true, err
}
