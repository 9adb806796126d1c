package agent_test

import (
	"fmt"
	"path/filepath"
	"testing"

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
	for b.Loop() {
		result, err := agent.Plan(b.Context(), agent.PlanOptions{From: versions[0], To: versions[1]})
		if err != nil || len(result.Changes) != 30 || len(result.Changes[0].Nodes) != nodes/10 {
			b.Fatalf("the plan is wrong: %v %+v", err, result)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*nodes), "µs/node")
}

// BenchmarkPlanBundled has one node that runs bundled cookbooks. They ask the host much, so it needs many trials.
func BenchmarkPlanBundled(b *testing.B) {
	var versions [2]agent.Settings
	for i := range versions {
		versions[i] = agent.Settings{Repo: b.TempDir(), RunList: []string{"role[web]"}}
		write(b, filepath.Join(versions[i].Repo, "roles/web.json"), fmt.Sprintf(`{"run_list": ["std_base", "std_sshd", "std_nginx"],
			"default_attributes": {"std_nginx": {"sites": {"shop": {"port": %d}}}}}`, 80+i))
	}
	for b.Loop() {
		if result, err := agent.Plan(b.Context(), agent.PlanOptions{From: versions[0], To: versions[1]}); err != nil || len(result.Changes) != 1 {
			b.Fatalf("the plan is wrong: %v %+v", err, result)
		}
	}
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
			for b.Loop() {
				result, err := agent.Plan(b.Context(), agent.PlanOptions{From: versions[0], To: versions[1]})
				if err != nil || len(result.Changes) != nodes/5 {
					b.Fatalf("the plan is wrong: %v %+v", err, result)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*nodes), "µs/node")
		})
	}
}
