package bench

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// BenchmarkSystem times a check of 50 installed packages and 20 running services, beside an empty run.
func BenchmarkSystem(b *testing.B) {
	if os.Getenv("IN_TESTHOST") == "" {
		b.Skip("needs to run in a test host; see docs/maintainers/benchmarks.md")
	}
	binary, full, bare, s := buildAgent(b), b.TempDir(), b.TempDir(), samples{}
	installed, err := exec.Command("dpkg-query", "--show", "--showformat", "${Package}\n").Output()
	must(b, err)
	var recipe strings.Builder
	for _, name := range strings.Fields(string(installed))[:50] {
		fmt.Fprintf(&recipe, "package(%q)\n", name)
	}
	for i := range 20 {
		write(b, fmt.Sprintf("/etc/systemd/system/bench%d.service", i), "[Service]\nExecStart=/bin/sleep 1000\n[Install]\nWantedBy=multi-user.target\n")
		fmt.Fprintf(&recipe, `service("bench%d", {action: ["enable", "start"]})`+"\n", i)
	}
	write(b, full+"/cookbooks/bench/recipes/default.tengo", recipe.String())
	write(b, bare+"/cookbooks/bench/recipes/default.tengo", "")
	measure(b, runArgs(binary, full)...)
	for b.Loop() {
		s.add("empty-ms", measure(b, runArgs(binary, bare)...).milliseconds)
		s.add("checked-ms", measure(b, append(runArgs(binary, full), "--detailed-exitcode")...).milliseconds)
	}
	s.report(b)
}
