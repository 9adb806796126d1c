package bench

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// mostGrowth bounds what ten times the work may cost.
const mostGrowth = 15

// dimension is one thing of which a user can have more.
type dimension struct {
	name string
	// n is large enough that the work outweighs starting the program.
	n     int
	write func(r *site)
}

// site is a repo of one size, with its state and the folder that it manages.
type site struct {
	b              *testing.B
	binary, folder string
	n              int
	// version is part of every value, so that a new one changes everything.
	version string
	// task is run in place of the run list, if it is set.
	runList, task string
	// earlierRuns counts those that a dimension makes as it is written.
	earlierRuns int
}

// expand fills in $N, $V for the version, and $ROOT for the managed folder.
func (s *site) expand(text string) string {
	return strings.NewReplacer("$N", strconv.Itoa(s.n), "$V", s.version, "$ROOT", s.folder+"/root").Replace(text)
}

func (s *site) file(path, text string) { write(s.b, s.folder+"/"+path, s.expand(text)) }
func (s *site) recipe(text string)     { s.file("cookbooks/bench/recipes/default.tengo", text) }

// repeat joins n copies of text, each with its number for $I.
func (s *site) repeat(text string) string {
	var all strings.Builder
	for i := range s.n {
		all.WriteString(numbered(text, i))
	}
	return all.String()
}

// files writes n files, each with its number for $I.
func (s *site) files(path, text string) {
	text = s.expand(text)
	for i := range s.n {
		write(s.b, s.folder+"/"+numbered(path, i), numbered(text, i))
	}
}

func numbered(text string, i int) string { return strings.ReplaceAll(text, "$I", strconv.Itoa(i)) }

// agent gives the CPU time and peak RSS of one command, which must end with that exit code.
func (s *site) agent(code int, args ...string) cost {
	var output bytes.Buffer
	cmd := exec.Command(s.binary, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "AGENTD_REPO="+s.folder, "AGENTD_STATE_DIR="+s.folder+"/state"), &output
	forgetPeak(s.b)
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != code {
		s.b.Fatalf("%v at %d: %v, want exit code %d\n%.2000s", args, s.n, err, code, &output)
	}
	usage, _ := cmd.ProcessState.SysUsage().(*syscall.Rusage)
	took := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return cost{float64(took) / float64(time.Millisecond), float64(usage.Maxrss) / 1024}
}

// forgetPeak keeps the memory that this program once used out of the peak of its next child.
func forgetPeak(b *testing.B) {
	debug.FreeOSMemory()
	must(b, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))
}

// converge fails unless the run changes something, or nothing, as expected.
func (s *site) converge(changes bool, flags ...string) cost {
	if s.task != "" {
		return s.agent(0, append([]string{"task", s.task}, flags...)...)
	}
	code := 0
	if changes {
		code = 2
	}
	return s.agent(code, append([]string{"run", "--once", "-o", s.runList, "--detailed-exitcode"}, flags...)...)
}

// kindsOfRun are made in this order, on one site.
var kindsOfRun = []struct {
	name string
	run  func(s *site, d dimension) cost
}{
	{"first", func(s *site, d dimension) cost {
		s.version, s.runList = "a", "bench"
		must(s.b, os.Mkdir(s.folder+"/root", 0o755))
		d.write(s)
		return s.converge(true)
	}},
	{"quiet", func(s *site, _ dimension) cost { return s.converge(false) }},
	{"dry", func(s *site, d dimension) cost {
		s.version = "b"
		d.write(s)
		return s.converge(true, "--dry-run")
	}},
	{"changed", func(s *site, _ dimension) cost { return s.converge(true) }},
	{"rollback", func(s *site, _ dimension) cost { return s.agent(0, "rollback", strconv.Itoa(s.earlierRuns+3)) }},
	{"prune", func(s *site, _ dimension) cost {
		// What has been rolled back is not pruned, so it is made again first.
		s.agent(0, "run", "--once", "-o", s.runList)
		s.recipe("")
		s.file("roles/all.yaml", "run_list: [bench]")
		return s.agent(0, "run", "--once", "-o", s.runList, "--prune")
	}},
}

// BenchmarkGrowth makes each kind of run at N and at 10 N, in every dimension. It reports the worst
// ratios of CPU time and of peak RSS, logs them all, and fails if one is above mostGrowth.
func BenchmarkGrowth(b *testing.B) {
	binary := buildAgent(b)
	// Both sizes must collect garbage. The agent's own setting spares a small run that work, which would look like growth.
	b.Setenv("GOGC", "100")
	for _, d := range dimensions() {
		b.Run(d.name, func(b *testing.B) {
			small, large := samples{}, samples{}
			for b.Loop() {
				measureGrowth(b, binary, d, small, large)
			}
			reportGrowth(b, d, small, large)
		})
	}
}

// measureGrowth lets the two sizes take turns, since a machine's speed wanders.
func measureGrowth(b *testing.B, binary string, d dimension, small, large samples) {
	sites := []*site{{b: b, binary: binary, folder: b.TempDir(), n: d.n}, {b: b, binary: binary, folder: b.TempDir(), n: 10 * d.n}}
	for _, kind := range kindsOfRun {
		for i, into := range []samples{small, large} {
			c := kind.run(sites[i], d)
			into.add(kind.name+" ms", c.milliseconds)
			into.add(kind.name+" MB", c.megabytes)
		}
	}
}

func reportGrowth(b *testing.B, d dimension, small, large samples) {
	worst := map[string]float64{}
	for _, kind := range kindsOfRun {
		line, tooMuch := fmt.Sprintf("%-8s N=%d", kind.name, d.n), false
		for _, unit := range []string{"ms", "MB"} {
			from, to := small.median(kind.name+" "+unit), large.median(kind.name+" "+unit)
			line += fmt.Sprintf("  %5.0f to %5.0f %s %5.1fx", from, to, unit, to/from)
			worst[unit], tooMuch = max(worst[unit], to/from), tooMuch || to/from > mostGrowth
		}
		if tooMuch {
			b.Errorf("%s  is more than %dx", line, mostGrowth)
		} else {
			b.Log(line)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(worst["ms"], "x-time")
	b.ReportMetric(worst["MB"], "x-memory")
}
