package agent_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentd/agent"
)

// waysToTell are the ways in which a recipe's change can come to differ between nodes of one role.
var waysToTell = []string{
	`file("/plain", {content: port})`,
	`file("/name", {content: this_run.node_name + port})`,
	`file("/run", {content: to_json(this_run) + port})`,
	`file("/host", {content: func() { return node.hostname + port }})`,
	`file("/address", {content: node.ipaddress + port})`,
	`file("/late", {content: (exists("/flag") ? "" : node.ipaddress) + port})`,
	`file("/old", {content: node.port == 80 ? node.ipaddress : port})`,
	`file("/rack", {content: attr("rack", "none") + port})`,
	`file("/serial", {content: attr("facts.dmi.serial", "none") + port})`,
	`file("/size", {content: attr("size", "none") + port})`,
	`template("/zone", {source: "zone.j2"})`,
	`apt_repository("shop", {uri: "https://example.com/" + port, components: ["main"]})`,
}

// Nodes share a result where the recipes cannot tell them apart, which must never show.
func TestPlanOfFleetIsThatOfEachNode(t *testing.T) {
	const nodes = 8
	for seed := range uint64(max(*plans, len(waysToTell))) {
		random := rand.New(rand.NewPCG(seed, 0))
		recipe := []string{`port := string(node.port)`, waysToTell[seed%uint64(len(waysToTell))]}
		if other := waysToTell[random.IntN(len(waysToTell))]; seed >= uint64(len(waysToTell)) && other != recipe[1] {
			recipe = append(recipe, other)
		}
		files := map[string]string{
			recipeFile:                        strings.Join(recipe, "\n"),
			"cookbooks/app/templates/zone.j2": "{{ node.port }} {{ node.network.zone is defined }}\n",
			"roles/web.json":                  `{"run_list": ["app"], "default_attributes": {"port": «80¦81»}}`,
		}
		rarely := func(usual, rare string) string { return []string{usual, usual, usual, rare}[random.IntN(4)] }
		for n := range nodes {
			files[fmt.Sprintf("nodes/n%d.json", n)] = `{"run_list": ["role[web]"]` + rarely("", rarely(`, "normal": {"size": "big"}`, `«, "normal": {"port": 1}¦»`)) + `}`
			files[fmt.Sprintf("facts/n%d.json", n)] = fmt.Sprintf(`{"ipaddress": "10.0.0.%s", "lsb": {"codename": %q}, "network": {%s}, "facts": {"dmi": {"serial": %q}}%s}`,
				rarely("1", rarely("2", "«1¦3»")), rarely("bookworm", "trixie"), rarely("", `"zone": {}`), rarely("a", "b"), rarely("", `, "rack": "r1"`))
		}
		options := agent.PlanOptions{From: agent.Settings{Repo: t.TempDir()}, To: agent.Settings{Repo: t.TempDir()}}
		for name, text := range files {
			write(t, filepath.Join(options.From.Repo, name), editMark.ReplaceAllString(text, "$1"))
			write(t, filepath.Join(options.To.Repo, name), editMark.ReplaceAllString(text, "$2"))
		}
		together := changesByNode(t, options)
		for n := range nodes {
			name := fmt.Sprint("n", n)
			options.Nodes = []string{name}
			if alone := changesByNode(t, options)[name]; len(alone) == 0 || !slices.Equal(together[name], alone) {
				t.Errorf("seed %d, %s\nin the fleet: %s\nalone:        %s", seed, name, together[name], alone)
			}
		}
	}
}

func changesByNode(t *testing.T, options agent.PlanOptions) map[string][]string {
	result, err := agent.Plan(t.Context(), options)
	if err != nil || len(result.Errors) > 0 {
		t.Fatalf("the plan failed: %v %+v", err, result)
	}
	byNode := map[string][]string{}
	for _, c := range result.Changes {
		names := c.Nodes
		c.Nodes = nil
		text, _ := json.Marshal(c)
		for _, name := range names {
			byNode[name] = append(byNode[name], string(text))
			slices.Sort(byNode[name])
		}
	}
	return byNode
}
