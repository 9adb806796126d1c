package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"agentd/agent/bundle"
	"agentd/agent/internal/plan"
	"agentd/agent/internal/private"
	"agentd/agent/internal/versions"
	"agentd/compiler/document"
	"agentd/compiler/trust"
	"agentd/converger/value"
)

// PlanRefs is Plan for host.Repo as it is at two git refs, which take the place of options.From and options.To.
// An empty from is HEAD, and an empty to is the working tree. Neither version has to be trusted.
func PlanRefs(ctx context.Context, host Settings, from, to string, options PlanOptions, warn func(string)) (*PlanResult, error) {
	secret := private.Named(host.StateDir, host.Identity, host.Fleet.Credentials, host.Fleet.Key)
	pair, err := versions.OfGit(ctx, host.Repo, from, to, secret, warn)
	if err != nil {
		return nil, err
	}
	defer pair.Close()
	return planPair(ctx, pair, host, options)
}

// PlanBundles is Plan for two bundles, which take the place of options.From and options.To. A nil from is an
// empty repo. The result is nil if the newer one names no nodes.
func PlanBundles(ctx context.Context, host Settings, from, to bundle.Archive, options PlanOptions, warn func(string)) (*PlanResult, error) {
	pair, err := versions.OfBundles(from, to, warn)
	if err != nil {
		return nil, err
	}
	defer pair.Close()
	if err := pair.WithholdEncrypted(ctx, host.Repo); err != nil {
		return nil, err
	}
	if nodes, _ := os.ReadDir(filepath.Join(pair.To, "nodes")); len(nodes) == 0 {
		if s, err := versionSettings(pair, pair.To, Settings{}); err != nil || len(s.RunList)+len(s.JSON) == 0 {
			return nil, err
		}
	}
	// Nodes take their run list and environment from the bundle, and not from this machine.
	return planPair(ctx, pair, Settings{NodeName: host.NodeName, StateDir: host.StateDir}, options)
}

func planPair(ctx context.Context, pair *versions.Pair, host Settings, options PlanOptions) (result *PlanResult, err error) {
	if options.To, err = versionSettings(pair, pair.To, host); err != nil {
		// No node could run with these settings.
		return &PlanResult{Changes: []PlanChange{}, Errors: []plan.NodeError{{Node: "*", Error: pair.Relative(err.Error())}}}, nil
	}
	if options.From, err = versionSettings(pair, pair.From, host); err != nil {
		// The edit may be what mends them.
		pair.Warn("the older version is compared without its settings: " + err.Error())
	}
	if result, err = Plan(ctx, options); err != nil {
		return nil, errors.New(pair.Relative(err.Error()))
	}
	for i := range result.Errors {
		result.Errors[i].Error = pair.Relative(result.Errors[i].Error)
	}
	for i := range result.Changes {
		c := &result.Changes[i]
		c.At, c.Note = pair.Relative(c.At), pair.Relative(c.Note)
		for j := range c.Causes {
			c.Causes[j].Name, c.Causes[j].At = pair.Relative(c.Causes[j].Name), pair.Relative(c.Causes[j].At)
		}
	}
	return result, nil
}

// versionSettings takes from a version's agentd.yaml only what says what to compile, and no path outside that version.
func versionSettings(pair *versions.Pair, repo string, host Settings) (Settings, error) {
	s := Settings{Repo: repo, Named: []string{repo}, StateDir: host.StateDir, NodeName: host.NodeName, RunList: host.RunList, Environment: host.Environment}
	confined := trust.Confined(repo)
	if confined.Excludes(filepath.Join(repo, settingsFile)) {
		// The copy has warned of it.
		return s, nil
	}
	s, err := withPulledSettings(s, func(string) {})
	if err != nil {
		return s, err
	}
	leaves := func(path string) bool {
		excluded := confined.Excludes(path)
		if excluded {
			pair.Warn(fmt.Sprintf("the plan does not read %s, which %s names: it is outside the repo", path, settingsFile))
		}
		return excluded
	}
	s.JSON, s.LookupPath = slices.DeleteFunc(s.JSON, leaves), slices.DeleteFunc(s.LookupPath, leaves)
	if name := ownNodeName(repo); name != "" {
		s.NodeName = name
	}
	return s, nil
}

// ownNodeName is the setting node_name, which chooses the facts of a repo that has no folder of nodes.
func ownNodeName(repo string) (name string) {
	data, _ := os.ReadFile(filepath.Join(repo, settingsFile)) // withPulledSettings has reported any fault
	if root, err := document.Parse(settingsFile, data); err == nil && root.Fields["node_name"] != nil {
		name, _ = value.Scalar(root.Fields["node_name"].Plain())
	}
	return name
}
