package agent_test

import (
	"fmt"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"agentd/agent"
)

// BenchmarkPlan has nodes of 300 resources. One of ten roles changes an attribute, which reaches 30 templates.
func BenchmarkPlan(b *testing.B) {
	const nodes = 200
	var versions [2]agent.Settings
	for i := range versions {
		repo := b.TempDir()
		versions[i].Repo = repo
		write(b, filepath.Join(repo, "cookbooks/app/templates/site.j2"), "site {{ i }}\nlisten {{ node.app.port }}\n")
		write(b, filepath.Join(repo, recipeFile), `peers := len(search("node", "role:r0"))
for i in range(0, 30) {
  dir := "/srv/site" + i
  directory(dir)
  template(dir + "/site.conf", {source: "site.j2", variables: {i: i}})
  for j in range(0, 8) { file(dir + "/f" + j, {content: format("%s %d\n", node.hostname, peers)}) }
}`)
		for role := range 10 {
			write(b, filepath.Join(repo, fmt.Sprintf("roles/r%d.json", role)),
				fmt.Sprintf(`{"run_list": ["app"], "default_attributes": {"app": {"port": %d}}}`, 80+i*(role/9)))
		}
		for n := range nodes {
			write(b, filepath.Join(repo, fmt.Sprintf("nodes/n%d.json", n)), fmt.Sprintf(`{"run_list": ["role[r%d]"]}`, n%10))
		}
	}
	measurePlan(b, versions, nodes, 30, nodes/10)
}

// BenchmarkPlanBundled has nodes that run bundled cookbooks. Those ask the host much, so they need many trials.
// Nodes that are alike share one result, and distinct ones each have an attribute of their own.
func BenchmarkPlanBundled(b *testing.B) {
	for _, fleet := range []struct {
		name, recipes string
		nodes         int
		distinct      bool
	}{
		{"distinct", `"std_nginx"`, 10, true},
		{"distinct-postgresql", `"std_nginx", "std_postgresql"`, 10, true},
		{"alike", `"std_nginx"`, 100, false},
	} {
		b.Run(fleet.name, func(b *testing.B) {
			var versions [2]agent.Settings
			for i := range versions {
				repo := b.TempDir()
				versions[i].Repo = repo
				write(b, filepath.Join(repo, "roles/web.json"), fmt.Sprintf(`{"run_list": ["std_base", "std_sshd", %s],
					"default_attributes": {"std_nginx": {"sites": {"shop": {"port": %d}}}}}`, fleet.recipes, 80+i))
				for n := range fleet.nodes {
					own := ""
					if fleet.distinct {
						own = fmt.Sprintf(`, "normal": {"rack": %d}`, n)
					}
					write(b, filepath.Join(repo, fmt.Sprintf("nodes/n%d.json", n)), `{"run_list": ["role[web]"]`+own+`}`)
					write(b, filepath.Join(repo, fmt.Sprintf("facts/n%d.json", n)), fmt.Sprintf(`{"platform": "debian", "ipaddress": "10.0.0.%d"}`, n))
				}
			}
			measurePlan(b, versions, fleet.nodes, 1, fleet.nodes)
		})
	}
}

// measurePlan reports the CPU time for each node, which other work on the machine disturbs less than the time on the clock.
// The plan must have so many changes, the first of them on so many nodes.
func measurePlan(b *testing.B, versions [2]agent.Settings, nodes, changes, affected int) {
	used := func() time.Duration {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			b.Fatal(err)
		}
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	start := used()
	for b.Loop() {
		result, err := agent.Plan(b.Context(), agent.PlanOptions{From: versions[0], To: versions[1]})
		if err != nil || len(result.Errors) > 0 || len(result.Changes) != changes || len(result.Changes[0].Nodes) != affected {
			b.Fatalf("the plan is wrong: %v %+v", err, result)
		}
	}
	b.ReportMetric((used()-start).Seconds()*1000/float64(b.N*nodes), "cpu-ms/node")
}

// BenchmarkPlanPeers has nodes that each search for the others of their cluster, which has five.
func BenchmarkPlanPeers(b *testing.B) {
	for _, nodes := range []int{200, 2000} {
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			var versions [2]agent.Settings
			for i := range versions {
				repo := b.TempDir()
				versions[i].Repo = repo
				write(b, filepath.Join(repo, recipeFile), `file("/peers", {content: format("%v %d", search("node", "cluster:" + node.cluster, ["ipaddress"]), node.port)})`)
				write(b, filepath.Join(repo, "roles/web.json"), fmt.Sprintf(`{"run_list": ["app"], "default_attributes": {"port": %d}}`, 80+i))
				for n := range nodes {
					write(b, filepath.Join(repo, fmt.Sprintf("nodes/n%d.json", n)), fmt.Sprintf(`{"run_list": ["role[web]"], "normal": {"cluster": "c%d"}}`, n/5))
					write(b, filepath.Join(repo, fmt.Sprintf("facts/n%d.json", n)), fmt.Sprintf(`{"platform": "debian", "ipaddress": "10.0.%d.%d"}`, n/250, n%250))
				}
			}
			measurePlan(b, versions, nodes, nodes/5, 5)
		})
	}
}
