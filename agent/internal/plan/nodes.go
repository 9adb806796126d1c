package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"path"
	"slices"
	"strings"

	"agentd/agent/internal/stage"
	"agentd/compiler"
	"agentd/converger/diag"
	"agentd/converger/value"
)

// node says how to compile one node. from or to is nil at a version that lacks it.
type node struct {
	name     string
	from, to *compiler.Options
}

// chooseNodes lists, in name order, the nodes of either version that the patterns match.
func (o *Options) chooseNodes() ([]node, error) {
	after, err := nodesOf(o.To, o.Stage)
	if err != nil {
		return nil, err
	}
	// The edit may add the stage, or mend it.
	before, _ := nodesOf(o.From, o.Stage)
	if o.Stage == "" && len(before)+len(after) == 0 {
		name := cmp.Or(o.To.NodeName, "localhost")
		o.From.NodeName, o.To.NodeName = cmp.Or(o.From.NodeName, name), name
		before, after = map[string]*compiler.Options{name: &o.From}, map[string]*compiler.Options{name: &o.To}
		if len(o.From.RunList)+len(o.From.JSON)+len(o.To.RunList)+len(o.To.JSON) == 0 {
			return nil, errors.New("there are no nodes to compare; add files to nodes/, give --stage, or set run_list in agentd.yaml")
		}
	}
	either := maps.Clone(after)
	maps.Copy(either, before)
	names, err := matching(value.Keys(either), o.Nodes)
	nodes := make([]node, len(names))
	for i, name := range names {
		nodes[i] = node{name, before[name], after[name]}
	}
	return nodes, err
}

func nodesOf(version compiler.Options, stageName string) (map[string]*compiler.Options, error) {
	nodes := map[string]*compiler.Options{}
	if stageName == "" {
		names, err := compiler.Open(version).NodeNames()
		for _, name := range names {
			nodes[name] = new(version)
			nodes[name].NodeName = name
		}
		return nodes, err
	}
	read, err := stage.Read(version.Trust.FS(version.Repo), version.Repo, stageName, func(stage.Host) error { return nil })
	if err != nil {
		return nil, err
	}
	version.Environment = cmp.Or(read.Environment, version.Environment)
	for _, h := range read.Hosts {
		version.NodeName, version.Pushed = cmp.Or(h.Name, hostIn(h.Address)), compiler.Pushed{Stage: read.File, RunList: h.RunList}
		nodes[cmp.Or(h.Name, h.Address)] = new(version)
	}
	return nodes, nil
}

// hostIn stands for the name that the host at an address would give itself.
func hostIn(address string) string {
	name := address[strings.LastIndexAny(address, "@/")+1:]
	if bare, _, err := net.SplitHostPort(name); err == nil {
		return bare
	}
	return name
}

func matching(names, patterns []string) ([]string, error) {
	if len(patterns) == 0 {
		return names, nil
	}
	chosen := map[string]bool{}
	for _, pattern := range patterns {
		found := false
		for _, name := range names {
			matches, err := path.Match(pattern, name)
			if err != nil && !slices.Contains(names, pattern) {
				return nil, fmt.Errorf("%q is not a valid pattern for nodes; close each [ with ]", pattern)
			}
			if matches || name == pattern {
				chosen[name], found = true, true
			}
		}
		if !found {
			return nil, fmt.Errorf("no node matches %q%s", pattern, diag.SuggestOrList(strings.Trim(pattern, "*"), names))
		}
	}
	return value.Keys(chosen), nil
}
