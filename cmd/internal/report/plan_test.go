package report

import (
	"strings"
	"testing"

	"agentd/agent"
	"agentd/converger/event"
)

func TestPlanCountsNodesUpAndLabelsDiffs(t *testing.T) {
	var text strings.Builder
	out := NewOutput(&text)
	out.Plan(&agent.PlanResult{Nodes: 5, Changes: []agent.PlanChange{{
		Resource: "remote_directory[/srv]", Kind: "changed", Nodes: []string{"web1", "web10", "web100", "web2", "web3"},
		Changes: []event.Change{{Property: "content of leaf", Diff: "@@ -1 +1 @@\n-a\n+b\n"}},
	}}})
	if err := out.Flush(); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"on web1, web2, web3 and 2 more\n", "content of leaf:\n"} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("the plan lacks %q:\n%s", want, &text)
		}
	}
}
