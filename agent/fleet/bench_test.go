package fleet

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// BenchmarkFleet gives each node a state folder and a connection of its own, and then asks the real agent.
func BenchmarkFleet(b *testing.B) {
	const nodes, atOnce = 10_000, 64
	s, operator := newFleet(b, "")
	dir := b.TempDir()
	agent := filepath.Join(dir, "agent")
	check(b, exec.Command("go", "build", "-o", agent, "agentd/cmd/agent").Run())
	hosts := make([]*host, nodes)
	for i := range hosts {
		name := fmt.Sprintf("web%d.example.com", i)
		hosts[i] = &host{name: name, dir: filepath.Join(dir, name)}
	}
	everyHost := func(work func(*host)) {
		var workers sync.WaitGroup
		for first := range atOnce {
			workers.Go(func() {
				for i := first; i < nodes; i += atOnce {
					work(hosts[i])
				}
			})
		}
		workers.Wait()
	}
	ask := func(command, want string) {
		began := time.Now()
		output, err := exec.Command(agent, append([]string{"fleet", "--repo", dir}, strings.Fields(command+" --nats-url "+s.URL)...)...).CombinedOutput()
		if err != nil || !strings.Contains(string(output), want) {
			b.Fatalf("%v: %.1000s", err, output)
		}
		b.ReportMetric(time.Since(began).Seconds(), "s/"+strings.Fields(command)[0])
	}
	for b.Loop() {
		everyHost(func(h *host) { h.run(b, 500) })
		began := time.Now()
		everyHost(func(h *host) {
			if err := h.deliver(b.Context(), s, Patience); err != nil {
				b.Error(err)
			}
		})
		b.ReportMetric(time.Since(began).Seconds(), "s/all-reported")
		ask("status", "10,000 healthy")
		ask("show web5000.example.com", "Run 1 succeeded")
		ask("runs", "There are earlier runs")
		ask("why-changed", "10,000 hosts: nginx.port 80 -> 8080")
	}
	for _, name := range []string{RunsStream, NodesStream} {
		stream, err := operator.JetStream.Stream(b.Context(), name)
		check(b, err)
		stored := stream.CachedInfo().State
		b.ReportMetric(float64(stored.Bytes)/float64(stored.Msgs), "B/"+name)
	}
}
