package agent_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"agentd/agent"
)

// editMark finds «old¦new» in the files of a case.
var editMark = regexp.MustCompile(`(?s)«(.*?)¦(.*?)»`)

// Each file of testdata/plan is a repo in which «old¦new» marks the edits, with the plan that it must give as
// the file want. A file that comes out empty is missing at that version.
func TestPlan(t *testing.T) {
	cases, _ := filepath.Glob("testdata/plan/*.txtar")
	if len(cases) == 0 {
		t.Fatal("there are no cases")
	}
	for _, name := range cases {
		t.Run(strings.TrimSuffix(filepath.Base(name), ".txtar"), func(t *testing.T) {
			text, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			var want string
			versions := [2]agent.Settings{{Repo: t.TempDir(), RunList: []string{"app"}}, {Repo: t.TempDir(), RunList: []string{"app"}}}
			for _, file := range txtar.Parse(text).Files {
				if file.Name == "want" {
					want = string(file.Data)
				}
				for i, version := range versions {
					if content := editMark.ReplaceAllString(string(file.Data), fmt.Sprintf("${%d}", i+1)); strings.TrimSpace(content) != "" {
						write(t, filepath.Join(version.Repo, file.Name), content)
					}
				}
			}
			if got := spellPlan(t, versions[0], versions[1]); got != want {
				t.Errorf("the plan is\n%s\nand should be\n%s", got, want)
			}
			if got := spellPlan(t, versions[0], versions[0]); got != "" && !strings.HasPrefix(got, "error") {
				t.Errorf("with no edit, the plan is\n%s", got)
			}
		})
	}
}

func spellPlan(t *testing.T, from, to agent.Settings) string {
	result, err := agent.Plan(t.Context(), agent.PlanOptions{From: from, To: to})
	if err != nil {
		t.Fatal(err)
	}
	if text, _ := json.Marshal(result); regexp.MustCompile(`(unknown|standin)[0-9a-f]{9}|hunter2`).Match(text) {
		t.Errorf("a stand-in or a secret got out: %s", text)
	}
	var out strings.Builder
	for _, c := range result.Changes {
		fmt.Fprintf(&out, "%s %s on %s\n", c.Kind, strings.Join(append(c.Within, c.Resource), " > "), strings.Join(c.Nodes, ", "))
		for _, change := range c.Changes {
			if _, lines, found := strings.Cut(change.Diff, "\n"); found {
				fmt.Fprintf(&out, "  %s: %q\n", change.Property, lines)
			} else {
				fmt.Fprintf(&out, "  %s: %.40q -> %.40q\n", change.Property, change.From, change.To)
			}
		}
		for _, cause := range inWords(c.Causes, false) {
			fmt.Fprintf(&out, "  because %s\n", strings.Join(strings.Fields(strings.NewReplacer("  ->  ", " ", ", certain: true", "").Replace(cause)), " "))
		}
		if len(c.Notifies) > 0 {
			fmt.Fprintf(&out, "  notifies %s\n", strings.Join(c.Notifies, ", "))
		}
		if c.Note != "" {
			fmt.Fprintf(&out, "  note: %s\n", c.Note)
		}
	}
	for _, failed := range result.Errors {
		reason, _, _ := strings.Cut(failed.Error, "\n")
		fmt.Fprintf(&out, "error on %s: %s\n", failed.Node, reason)
	}
	return out.String()
}
