package agent_test

import (
	"cmp"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentd/agent"
	"agentd/converger/event"
	"agentd/state"
)

var plans = flag.Int("plans", 8, "how many repos TestPlanIsWhatRunsRecord generates")

// told is what a plan or a run says about one file.
type told struct {
	kind, diff string
	causes     []string
}

// inWords spells causes with their values and places. A run gives a new resource neither its recipe nor doubts.
func inWords(causes []event.Cause, isNew bool) (words []string) {
	for _, c := range causes {
		if c.Kind != event.CauseNew && (!isNew || c.Kind != event.CauseRecipe && c.Certain == nil) {
			words = append(words, fmt.Sprintf("%s %s %s -> %s at %s, certain: %t", c.Kind, c.Name, c.From, c.To, c.At, c.Certain == nil))
		}
	}
	slices.Sort(words)
	return words
}

func contentDiff(changes []event.Change) string {
	for _, c := range changes {
		if c.Property == "content" {
			return c.Diff
		}
	}
	return ""
}

// planned writes the two versions of a model to folders of their own, and plans the edit.
func (m *model) planned(t *testing.T) map[string]told {
	var versions [2]agent.Settings
	for run := range versions {
		repo := t.TempDir()
		m.save(t, repo, run)
		versions[run] = agent.Settings{
			Repo: repo, RunList: []string{"role[web]"}, JSON: []string{filepath.Join(repo, "node.json")}, Environment: "live", NodeName: "test",
		}
	}
	result, err := agent.Plan(t.Context(), agent.PlanOptions{From: versions[0], To: versions[1]})
	if err != nil || len(result.Errors) > 0 {
		t.Fatalf("the plan failed: %v %+v", err, result)
	}
	byResource := map[string]told{}
	for _, c := range result.Changes {
		// Blocks are shuffled and run other commands, and a plan cannot know that those only read. No run records either.
		unrecorded := func(c event.Change) bool { return !m.noHost && (c.Property == "order" || c.Property == "calls") }
		if c.Changes = slices.DeleteFunc(c.Changes, unrecorded); len(c.Changes) == 0 && c.Kind == "changed" {
			continue
		}
		// A resource that is no longer declared leaves no record.
		if c.Kind != "removed" {
			byResource[c.Resource] = told{string(c.Kind), contentDiff(c.Changes), inWords(c.Causes, c.Kind == "added")}
		} else if path := strings.TrimSuffix(strings.TrimPrefix(c.Resource, "file["), "]"); m.outputs[path].value[1] != "" {
			t.Errorf("%s is not removed", c.Resource)
		}
	}
	return byResource
}

// recorded really runs the two versions of a model, and reads the second run's history.
func (m *model) recorded(t *testing.T) map[string]told {
	for run := range 2 {
		m.save(t, m.root, run)
		converge(t, m.root)
	}
	changes, err := state.Open(filepath.Join(m.root, "state"), func(text string) { t.Error(text) }).Changes(state.Query{Run: 2})
	if err != nil {
		t.Fatal(err)
	}
	byResource := map[string]told{}
	for _, c := range changes {
		if c.Path == "" {
			continue
		}
		for i := range c.Causes {
			c.Causes[i].At = strings.TrimPrefix(c.Causes[i].At, m.root+"/")
		}
		isNew := slices.ContainsFunc(c.Causes, func(cause event.Cause) bool { return cause.Kind == event.CauseNew })
		byResource[c.Resource] = told{map[bool]string{true: "added", false: "changed"}[isNew], contentDiff(c.Changes), inWords(c.Causes, isNew)}
	}
	return byResource
}

// Half of the repos also read files and run commands on the host, which stays as it is. There a plan may call a
// change unknown, but must list the same resources, and be right about all that it calls sure.
func TestPlanIsWhatRunsRecord(t *testing.T) {
	sure, unknown := 0, 0
	for seed := range uint64(*plans) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			m := newModel(t.TempDir(), seed)
			m.steadyHost, m.noHost = true, seed%2 == 0
			m.generate(seed)
			planned, recorded := m.planned(t), m.recorded(t)
			for resource, want := range recorded {
				got := planned[resource]
				delete(planned, resource)
				if !m.noHost && (got.kind == "unknown" || got.kind == want.kind && strings.Contains(cmp.Or(got.diff, "(unknown)"), "(unknown)")) {
					unknown++
					got.kind, got.diff = want.kind, want.diff
				} else {
					sure++
				}
				if got.kind != want.kind || got.diff != want.diff || !slices.Equal(got.causes, want.causes) {
					t.Errorf("%s\nplanned:  %q\nrecorded: %q", resource, got, want)
				}
			}
			for resource, extra := range planned {
				t.Errorf("%s did not change, but the plan says %q", resource, extra)
			}
		})
	}
	t.Logf("%d changes were planned exactly, and %d more hang on the host", sure, unknown)
	if sure <= unknown {
		t.Error("most changes should be sure")
	}
}
