package converger

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"agentd/converger/command"
	"agentd/converger/diag"
	"agentd/converger/internal/pretend"
	"agentd/converger/internal/system"
	"agentd/converger/resource"
)

// This file draws the hosts and recipes on which dryrun_test.go compares a dry run with a real one.

type props = map[string]any

// drawn is a declaration. Its properties are made anew for each run, since its closures look through that run's engine.
type drawn struct {
	kind, name string
	plain      props
	// closures maps a property to the way in which its function looks at the host.
	closures map[string]look
	// inner is what a custom resource or a transaction declares, if the look in closures["if"] finds anything.
	inner []drawn
}

// look is a read of the host by recipe code.
type look struct{ how, what string }

func (l look) at(e *Engine) string {
	switch view := cmp.Or(e.View(), e.System); l.how {
	case "exists":
		if _, err := view.Stat(l.what); err == nil {
			return "yes"
		}
	case "list":
		entries, _ := view.ReadDir(l.what)
		var names []string
		for _, entry := range entries {
			// A transaction keeps hidden copies beside the files that it has changed.
			if !resource.IsSetAside(entry.Name()) {
				names = append(names, entry.Name())
			}
		}
		return strings.Join(names, " ")
	case "read":
		if file, err := resource.OpenOnHost(view, l.what, 0); err == nil {
			defer file.Close()
			text, _ := io.ReadAll(file)
			return string(text)
		}
	case "shell":
		result, _ := e.Shell(command.Command{Line: "show " + l.what})
		return result.Stdout
	case "shell with reads":
		result, _ := e.Shell(command.Command{Line: "show " + l.what, Reads: []string{l.what}})
		return result.Stdout
	}
	return ""
}

type closure func() any

func (c closure) Call(...any) (any, error) { return c(), nil }

func (d drawn) declare(t tester, e *Engine) *resource.Declaration {
	properties := props{}
	for name, v := range d.plain {
		properties[name] = v
	}
	for name, l := range d.closures {
		switch name {
		case "content":
			properties[name] = closure(func() any { return l.at(e) })
		case "only_if":
			properties[name] = closure(func() any { return l.at(e) != "" })
		}
	}
	kind := resource.Custom(resource.Type{
		Name: d.kind, Actions: []resource.Action{{Name: "run"}}, Atomic: d.kind == "atomic",
		Body: func(_ *resource.Declaration, _ string, _ []resource.Given, into resource.Declarer) error {
			for i, inner := range d.inner {
				if l, asks := d.closures["if"]; asks && i > 0 && l.at(e) == "" {
					break
				}
				if err := into.Declare(inner.declare(t, e)); err != nil {
					return err
				}
			}
			return nil
		},
	}, nil)
	if i := slices.IndexFunc(Types(), func(known *resource.Type) bool { return known.Name == d.kind }); i >= 0 {
		kind = Types()[i]
	}
	declaration, err := kind.Declare(d.name, properties, diag.Pos{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return declaration
}

var drawnPaths = []string{"/srv/a", "/srv/a/x", "/srv/b", "/srv/b/x", "/etc/app.conf", "/home/al", "/home/al/x", "/home/note"}

// drawer names each resource differently, so that a result can be found in both runs.
type drawer struct {
	*rapid.T
	count int
	// exact leaves out all whose effects or inputs a dry run cannot know.
	exact bool
}

func (d *drawer) pick(choices ...any) any { return rapid.SampledFrom(choices).Draw(d.T, "choice") }
func (d *drawer) word(choices ...string) string {
	return rapid.SampledFrom(choices).Draw(d.T, "word")
}

func (d *drawer) look() look {
	hows := []string{"exists", "read", "list", "shell", "shell with reads"}
	if d.exact {
		hows = hows[:3]
	}
	l := look{d.word(hows...), d.word(drawnPaths...)}
	switch {
	case l.how == "read" && !d.exact:
		l.what = d.word(l.what, l.what, "/etc/passwd", "/etc/group", "/proc/sys/vm/swappiness")
	case l.how == "read":
		l.what = d.word(l.what, "/etc/passwd", "/etc/group")
	case l.how == "list":
		l.what = d.word(l.what, "/srv", "/home")
	}
	return l
}

func (d *drawer) resource(depth int) drawn {
	d.count++
	kinds := []string{"file", "file", "directory", "link", "line", "user", "group", "custom", "atomic", "execute", "package", "service", "sysctl", "mount"}
	if d.exact {
		kinds = kinds[:9]
	}
	r := drawn{kind: d.word(kinds...), name: fmt.Sprint("r", d.count), closures: map[string]look{}}
	path, action := d.word(drawnPaths...), d.pick("create", "create", "create", "delete")
	switch r.kind {
	case "file":
		r.plain = props{"path": path, "action": action, "content": d.pick("one\n", "two\n"), "owner": d.pick(nil, nil, "al"), "mode": d.pick(nil, "600")}
		if d.pick(true, false) == true {
			r.closures["content"] = d.look()
		}
	case "directory":
		r.plain = props{"path": path, "action": action, "recursive": true, "mode": d.pick(nil, "700")}
	case "link":
		r.plain = props{"target_file": path, "action": action, "to": d.pick("/srv/a", "/srv/b", "/home/note")}
	case "line":
		r.plain = props{"path": path, "line": d.pick("one", "three")}
	case "user":
		r.plain = props{"username": d.pick("al", "bo"), "action": d.pick("create", "create", "remove"), "manage_home": d.pick(true, false), "shell": d.pick(nil, "/bin/bash")}
	case "group":
		r.plain = props{"group_name": "crew", "action": d.pick("create", "create", "remove"), "members": d.pick(nil, "al", "bo"), "append": d.pick(true, false)}
	case "execute":
		r.plain = props{"command": d.word("put ", "drop ") + path, "creates": d.pick(nil, d.word(drawnPaths...))}
	case "package":
		r.plain = props{"package_name": d.pick("app", "lib"), "action": d.pick("install", "install", "remove")}
	case "service":
		r.plain = props{"service_name": "web", "action": d.pick("start", "stop", "enable", "reload")}
	case "sysctl":
		r.plain = props{"key": "vm.swappiness", "value": d.pick("10", "20")}
	case "mount":
		r.plain = props{"mount_point": "/srv/a", "device": "tmpfs", "fstype": "tmpfs", "action": d.pick("mount", "umount")}
	default:
		r.plain = props{}
		for i := 0; i < 2 && depth < 2; i++ {
			r.inner = append(r.inner, d.resource(depth+1))
		}
		if d.pick(true, false) == true {
			r.closures["if"] = d.look()
		}
	}
	switch guard := d.word("", "", "", "function", "command"); {
	case guard == "function":
		r.closures["only_if"] = d.look()
	case guard == "command" && !d.exact:
		r.plain["not_if"] = d.word("test -e ", "show ") + d.word(drawnPaths...)
	}
	if depth == 0 && !d.exact {
		r.plain["notifies"] = d.pick(nil, nil, "reload service[handler]", "restart service[handler] immediately")
	}
	// A refusal is an answer like any other, and the run goes on.
	r.plain["ignore_failure"] = depth == 0
	return r
}

func (d *drawer) recipe(least, most int) []drawn {
	list := []drawn{{kind: "service", name: "handler", plain: props{"service_name": "web"}}}
	for range rapid.IntRange(least, most).Draw(d.T, "length") {
		list = append(list, d.resource(0))
	}
	return list
}

// newMachine returns a host whose package app brings a file, and whose shell knows put, drop, show and test.
func newMachine(t tester) *pretend.Machine {
	m := pretend.New().WithUnits()
	m.WithAccounts()
	m.WithMounts()
	m.WithKernel()
	m.WithApt().Offered = pretend.NewRepository(
		pretend.Package{Name: "app", Version: "1", Depends: []string{"lib"}}, pretend.Package{Name: "lib", Version: "1"})
	if err := m.Put("/etc/systemd/system/web.service", "[Service]\nExecStart=/bin/web\n[Install]\nWantedBy=multi-user.target\n", 0o644); err != nil {
		t.Fatal(err)
	}
	// As in a shell line that ends in "|| true", a change that is refused is no failure.
	m.Answer = func(p system.Process) (result command.Result, answered bool) {
		if _, err := m.Lstat("/etc/app.conf"); err != nil && slices.Contains(p.Args, "install") && strings.Contains(p.Args[len(p.Args)-1], "app") {
			_ = m.Put("/etc/app.conf", "stock\n", 0o644)
		}
		verb, _, _ := strings.Cut(p.Line, " ")
		path := p.Line[strings.LastIndex(p.Line, " ")+1:]
		var err error
		switch verb {
		case "put":
			_ = m.MkdirAll(filepath.Dir(path), 0o755)
			_ = m.ReplaceFile(path, []byte("put\n"), 0o644)
		case "drop":
			_ = m.RemoveAll(path)
		case "show":
			text, _ := m.ReadFile(path)
			if result.Stdout = string(text); len(text) == 0 && p.Reads == nil {
				result.Status = 1
			}
		case "test":
			if _, err = m.Stat(path); err != nil {
				result.Status = 1
			}
		default:
			return result, false
		}
		return result, true
	}
	return m
}
