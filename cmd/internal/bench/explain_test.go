package bench

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
)

// mostExplaining bounds the cost of explaining a run, as a multiple of the repo's first run.
const mostExplaining = 3

// listed is 1,000 templates that each print an attribute, and a file that prints them all. So many attributes change.
func listed(changing int, list string) func(*site) {
	return func(s *site) {
		var values []string
		for i := range s.n {
			values = append(values, `"k`+strconv.Itoa(i)+`": "`+map[bool]string{true: "$V", false: "fixed"}[i < changing]+`"`)
		}
		s.file("roles/all.json", `{"run_list": ["bench"], "default_attributes": {"m": {`+strings.Join(values, ",\n")+`}}}`)
		s.file("cookbooks/bench/templates/one.j2", "{{ node.m[k] }}\n")
		s.file("cookbooks/bench/templates/all.j2", list)
		s.recipe(`for k, _ in node.m { template("$ROOT/" + k, {source: "one.j2", variables: {k: k}}) }
template("$ROOT/all", {source: "all.j2"})`)
		s.runList = "role[all]"
	}
}

const lineForEach = "{% for k, v in node.m.items() %}{{ k }} {{ v }}\n{% endfor %}"

var explained = []dimension{
	{"100-listed", 1000, listed(100, lineForEach)},
	{"1000-listed", 1000, listed(1000, lineForEach)},
	{"1000-on-one-line", 1000, listed(1000, "{{ node.m | tojson }}")},
	{"remote-directory", 1000, func(s *site) {
		s.files("cookbooks/bench/files/tree/f$I", "$V $I\n")
		s.recipe(`remote_directory("$ROOT/tree")`)
	}},
	{"lines", 200, func(s *site) {
		if s.version == "a" {
			s.file("root/f", strings.Repeat(strings.Repeat("0", 9999)+"\n", 100))
		}
		s.file("cookbooks/bench/attributes/default.tengo", `for i in range(0, $N) { default.m["k" + i] = "$V" }`)
		s.recipe(`for k, v in node.m { line(k, {path: "$ROOT/f", pattern: "^" + k + " ", line: k + " " + v}) }`)
	}},
	{"data-bag", 1000, func(s *site) {
		s.files("data_bags/people/p$I.json", `{"id": "p$I", "desk": "$V"}`)
		s.recipe(`for p in search("people", "*:*") { file("$ROOT/" + p.id, {content: p.desk}) }`)
	}},
	{"recipes", 200, func(s *site) {
		s.files("cookbooks/bench/recipes/r$I.tengo", `for i in range(0, 5) { file("$ROOT/f$I-" + i, {content: "$V"}) }`)
		s.recipe(s.repeat(`include_recipe("bench::r$I")` + "\n"))
	}},
}

// BenchmarkExplaining compares the CPU time of a first run with the time that a later one takes to find its causes.
// That is the phase record, which runs on one core and also stores the run.
func BenchmarkExplaining(b *testing.B) {
	binary := buildAgent(b)
	for _, d := range explained {
		b.Run(d.name, func(b *testing.B) {
			all := samples{}
			for b.Loop() {
				measureExplaining(&site{b: b, binary: binary, folder: b.TempDir(), n: d.n, version: "a", runList: "bench"}, d, all)
			}
			all.report(b)
			if ratio := all.median("explaining-ms") / all.median("first-ms"); ratio > mostExplaining {
				b.Errorf("explaining takes %.1f times as long as the first run", ratio)
			}
		})
	}
}

func measureExplaining(s *site, d dimension, into samples) {
	must(s.b, os.Mkdir(s.folder+"/root", 0o755))
	d.write(s)
	into.add("first-ms", s.converge(true).milliseconds)

	s.version = "b"
	d.write(s)
	changed := s.converge(true, "--profile", s.folder+"/profile.json")
	into.add("changed-ms", changed.milliseconds)
	into.add("changed-MB", changed.megabytes)

	var profile struct{ Phases []struct{ Seconds float64 } }
	text, err := os.ReadFile(s.folder + "/profile.json")
	must(s.b, errors.Join(err, json.Unmarshal(text, &profile)))
	into.add("explaining-ms", 1000*profile.Phases[len(profile.Phases)-1].Seconds)

	answers, err := exec.Command(s.binary, "why-changed", "--run", "2", "--json", "--state-dir", s.folder+"/state").Output()
	if must(s.b, err); bytes.Contains(answers, []byte(`"certain": false`)) {
		s.b.Error("some answers are uncertain")
	}
}
