package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"agentd/agent/fleet"
	"agentd/cmd/internal/report"
	"agentd/compiler"
	"agentd/compiler/document"
)

// hostFacts is what a host says of itself. Neither its name nor its facts are trusted.
type hostFacts struct {
	Node, JSON string
	err        error
}

// savedFile is one line of what --save prints.
type savedFile struct {
	Node    string `json:"node"`
	File    string `json:"file"`
	Changed bool   `json:"changed"`
}

func fleetFactsCommand() *cobra.Command {
	var roles []string
	var save bool
	cmd := &cobra.Command{
		Use:     "facts [NODE...]",
		Short:   "Show the facts that nodes have reported, or save them in the repo",
		Long:    "Show the facts that nodes have reported, or save them in the repo. NODE may be a glob.",
		Example: "  agent fleet facts web1\n  agent fleet facts --save",
	}
	cmd.Flags().StringSliceVar(&roles, "role", nil, "only nodes with this `ROLE`; repeats")
	cmd.Flags().BoolVar(&save, "save", false, "write facts/NODE.json in the repo, for each node")
	return withFleet(addJSONFlag(cmd), func(ctx context.Context, client *fleet.Client, names []string) error {
		s, err := loadSettings(cmd, nil)
		if err != nil {
			return err
		}
		nodes, err := selectNodes(ctx, client, names, roles)
		if err != nil {
			return err
		}
		reported, err := client.Facts(ctx, nodes)
		if err != nil {
			return err
		}
		var gathered []hostFacts
		var lacking []string
		for _, n := range nodes {
			if facts, has := reported[n.Name]; has {
				gathered = append(gathered, hostFacts{Node: n.Name, JSON: string(facts)})
			} else {
				lacking = append(lacking, n.Name)
			}
		}
		const advice = "a node sends them after a run, unless its agent is older than this one; `agent facts --save --host HOST` fetches them"
		if len(gathered) == 0 {
			return failure("the server has no facts of these nodes; " + advice)
		} else if len(lacking) > 0 {
			warn(fmt.Sprintf("the server has no facts of %d of %d nodes, such as %s; %s", len(lacking), len(nodes), lacking[0], advice))
		}
		return deliverFacts(s.Repo, gathered, save, wantsJSON(cmd))
	})
}

// deliverFacts saves or prints the facts of each host. One that fails does not hold up the others.
func deliverFacts(repo string, hosts []hostFacts, save, asJSON bool) error {
	known, bearers := compiler.Open(compiler.Options{}).FactNames(), map[string]int{}
	for _, host := range hosts {
		bearers[host.Node]++
	}
	byNode, files := map[string]any{}, []savedFile{}
	var failures []error
	for _, host := range hosts {
		facts, err := host.parse(known)
		switch {
		case err != nil:
		case bearers[host.Node] > 1:
			err = errors.New("several hosts have this name; give each a name of its own in a stage")
		case save:
			var file savedFile
			if file, err = saveFacts(repo, host.Node, facts); err == nil {
				files = append(files, file)
			}
		default:
			byNode[host.Node] = facts
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", host.Node, err))
		}
	}
	p := newPrinter(asJSON)
	var err error
	if save {
		err = p.show(files, func(out *report.Output) {
			for _, file := range files {
				if file.Changed {
					out.Say("Saved " + file.File + ".")
				} else {
					out.Say(file.File + " is up to date.")
				}
			}
		})
	} else if len(byNode) > 0 || asJSON {
		err = p.out.Value(byNode, asJSON)
	}
	if err = cmp.Or(err, p.out.Flush()); len(failures) > 0 {
		return failure(errors.Join(append(failures, err)...).Error())
	}
	return err
}

// parse keeps only the known names, so that a host cannot replace the attributes that search finds for it.
func (h hostFacts) parse(known []string) (map[string]any, error) {
	if h.err != nil {
		return nil, h.err
	}
	root, err := document.ParseJSON("its facts", []byte(h.JSON))
	if err != nil {
		return nil, err
	}
	facts, _ := root.Plain().(map[string]any)
	if maps.DeleteFunc(facts, func(name string, _ any) bool { return !slices.Contains(known, name) }); len(facts) == 0 {
		return nil, errors.New("what it sent holds no facts")
	}
	return facts, nil
}

func saveFacts(repo, node string, facts map[string]any) (savedFile, error) {
	// The repo's readers pass over a name that starts with a dot or #.
	isOdd := func(r rune) bool { return r == '/' || r == '\\' || !unicode.IsPrint(r) }
	if node == "" || node[0] == '.' || node[0] == '#' || !utf8.ValidString(node) || strings.ContainsFunc(node, isOdd) {
		return savedFile{}, errors.New("its name cannot be that of a file in facts/; give it a node_name with no slash and no leading dot")
	}
	file := savedFile{Node: node, File: "facts/" + node + ".json"}
	text, err := document.ToJSON(facts, "  ")
	if err != nil {
		return file, err
	}
	path := filepath.Join(repo, file.File)
	// A checkout may have changed the ends of lines.
	if old, err := os.ReadFile(path); err == nil && strings.ReplaceAll(string(old), "\r\n", "\n") == text+"\n" {
		return file, nil
	}
	if err := os.Mkdir(filepath.Dir(path), 0o755); err != nil && !errors.Is(err, os.ErrExist) {
		return file, fmt.Errorf("%w; name the repo with --repo", err)
	}
	file.Changed = true
	return file, renameio.WriteFile(path, []byte(text+"\n"), 0o644, renameio.WithTempDir(filepath.Dir(path)))
}
