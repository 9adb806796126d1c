// Package stage reads the files that name sets of hosts, for a push and for a plan.
package stage

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"agentd/compiler/document"
	"agentd/converger/diag"
	"agentd/converger/value"
)

// Stage is a set of hosts. File is relative to the repo.
type Stage struct {
	File, Environment string
	Hosts             []Host
}

// Host is remote.Host, which describes its fields.
type Host struct {
	Address        string
	Name           string
	Roles, RunList []string
	Secrets        []string
	Confirm        bool
	ConfirmPort    string
}

// IsFile reports whether a file in the folder stages is one.
func IsFile(name string) bool {
	return slices.Contains([]string{".json", ".yaml", ".yml"}, path.Ext(name))
}

// Read reads stages/NAME.json, .yaml or .yml. admit is asked about each host in turn.
func Read(files fs.FS, repo, name string, admit func(Host) error) (*Stage, error) {
	entries, err := fs.ReadDir(files, "stages")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var known, found []string
	for _, entry := range entries {
		if extension := path.Ext(entry.Name()); IsFile(entry.Name()) {
			if known = append(known, strings.TrimSuffix(entry.Name(), extension)); entry.Name() == name+extension {
				found = append(found, "stages/"+entry.Name())
			}
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("there is no stage %q in %s/stages%s", name, repo, diag.SuggestOrList(name, known))
	} else if len(found) > 1 {
		return nil, fmt.Errorf("%s are the same stage; keep one", strings.Join(found, " and "))
	}
	data, err := fs.ReadFile(files, found[0])
	if err != nil {
		return nil, err
	}
	root, err := document.Parse(found[0], data)
	if err != nil {
		return nil, err
	}
	r := reader{admit: admit}
	stage := r.stage(root)
	if r.err != nil {
		return nil, r.err.Quote(data)
	}
	stage.File = found[0]
	return stage, nil
}

// reader keeps the first mistake.
type reader struct {
	admit func(Host) error
	err   *diag.Error
}

func (r *reader) fail(n *document.Node, format string, args ...any) {
	if r.err == nil {
		r.err = diag.Errorf(n.At, format, args...)
	}
}

func (r *reader) stage(root *document.Node) *Stage {
	fields := r.fields(root, "a stage", "hosts", "environment", "attributes", "secrets", "description", "confirm", "confirm_port")
	stage := &Stage{Environment: r.text(fields["environment"], "environment")}
	if n := fields["attributes"]; n != nil && n.Fields == nil {
		r.fail(n, "attributes must be a map, not %s", value.Kind(n.Plain()))
	}
	shared := r.secrets(fields["secrets"])
	var defaults Host
	r.confirmation(fields, &defaults)
	if fields["hosts"] == nil || len(fields["hosts"].Items) == 0 {
		r.fail(root, "a stage needs a list of hosts, as in hosts: [{host: web1, roles: [web]}]")
		return nil
	}
	for _, n := range fields["hosts"].Items {
		h := r.host(n, defaults)
		h.Secrets = append(h.Secrets, shared...)
		stage.Hosts = append(stage.Hosts, h)
		if err := r.admit(h); err != nil {
			r.fail(n, "%w", err)
		}
	}
	return stage
}

func (r *reader) host(n *document.Node, h Host) Host {
	if n.Fields == nil {
		h.Address = r.text(n, "a host")
		return h
	}
	fields := r.fields(n, "a host", "host", "name", "roles", "run_list", "secrets", "confirm", "confirm_port")
	if fields["host"] == nil {
		r.fail(n, "this host has no address; add host: USER@NAME:PORT")
	}
	h.Address, h.Name = r.text(fields["host"], "host"), r.text(fields["name"], "name")
	h.Roles, h.RunList, h.Secrets = r.texts(fields["roles"], "roles"), r.texts(fields["run_list"], "run_list"), r.secrets(fields["secrets"])
	r.confirmation(fields, &h)
	return h
}

// confirmation reads the keys that a stage gives all its hosts, and that each may give for itself.
func (r *reader) confirmation(fields map[string]*document.Node, h *Host) {
	if n := fields["confirm_port"]; n != nil {
		text, _ := value.Scalar(n.Plain())
		if port, err := strconv.ParseUint(text, 10, 16); err != nil || port == 0 {
			r.fail(n, "confirm_port must be a port from 1 to 65535, not %s", value.Show(n.Plain()))
		}
		h.Confirm, h.ConfirmPort = true, text
	}
	if n := fields["confirm"]; n != nil {
		var isBool bool
		if h.Confirm, isBool = n.Plain().(bool); !isBool {
			r.fail(n, "confirm must be true or false, not %s", value.Show(n.Plain()))
		}
	}
}

// fields leaves out those that are null.
func (r *reader) fields(n *document.Node, what string, known ...string) map[string]*document.Node {
	if n.Fields == nil {
		r.fail(n, "%s must be a map, not %s", what, value.Kind(n.Plain()))
	}
	given := map[string]*document.Node{}
	for _, key := range value.Keys(n.Fields) {
		if field := n.Fields[key]; !slices.Contains(known, key) {
			r.fail(field, "%s has no key %q%s", what, key, diag.SuggestOrList(key, known))
		} else if field.Plain() != nil {
			given[key] = field
		}
	}
	return given
}

func (r *reader) text(n *document.Node, what string) string {
	if n == nil {
		return ""
	}
	text, isScalar := value.Scalar(n.Plain())
	if !isScalar || text == "" {
		r.fail(n, "%s must be a name, not %s", what, value.Show(n.Plain()))
	}
	return text
}

func (r *reader) texts(n *document.Node, what string) []string {
	if n == nil {
		return nil
	} else if n.Items == nil {
		r.fail(n, "%s must be a list, not %s; put it in [ ]", what, value.Kind(n.Plain()))
	}
	texts := []string{}
	for _, item := range n.Items {
		texts = append(texts, r.text(item, "an entry of "+what))
	}
	return texts
}

func (r *reader) secrets(n *document.Node) []string {
	patterns := r.texts(n, "secrets")
	if err := CheckSecretPatterns(patterns); err != nil {
		r.fail(n, "%w", err)
	}
	return patterns
}

// CheckSecretPatterns refuses a name, folder or glob of secrets that is malformed.
func CheckSecretPatterns(patterns []string) error {
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" {
			return fmt.Errorf("%q matches no secret; give a name, a folder or a glob, such as db/password, web or 'tls/*.key'", pattern)
		}
	}
	return nil
}
