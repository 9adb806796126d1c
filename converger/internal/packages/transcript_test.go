package packages_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"agentd/converger/command"
	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/internal/packages"
	"agentd/converger/internal/pretend"
	"agentd/converger/internal/system"
	"agentd/converger/resource"
)

var record = flag.Bool("record", false, "write the transcripts in testdata anew, from the real tools in a test host")

// exchange is a command, and what the real tool answered.
type exchange struct {
	Command string
	Stdout  string `yaml:",omitempty"`
	Stderr  string `yaml:",omitempty"`
	Status  int    `yaml:",omitempty"`
}

// scenario is a series of jobs on one host. The real Manager does them against a transcript of its real
// tools, and the pretend host's Manager must then report the same.
type scenario struct {
	name string
	kind packages.Kind
	call packages.Call
	// setup is a script for bash that prepares the test host, and model gives a pretend host the same state.
	setup string
	model func(*pretend.Machine)
	files map[string]pretend.Package
	jobs  []job
}

type job struct {
	action string
	// requests are separated by ", ", and each is NAME or NAME=VERSION.
	requests string
	// want has the warnings and the changes, or else "error: " or "missing: " and the start of the message.
	want string
	// file is the package file, for which apt's place is taken by dpkg.
	file string
	// unmodelled says why the pretend host's Manager is not given the job.
	unmodelled string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newContext(t *testing.T, on system.System, said *[]string) *resource.Context {
	return &resource.Context{
		Context: t.Context(), Host: host.New(on), Follows: func(resource.Upstream) {},
		Progress: func(text string) { *said = append(*said, text) },
		Log:      func(_ event.Level, text string) { *said = append(*said, text) },
	}
}

// do plans a job and either applies or pretends it. It returns the result in the form of job.want.
func (s scenario) do(ctx *resource.Context, said *[]string, j job, dryRun bool) string {
	work := packages.Job{Call: s.call, Kind: s.kind, AllowDowngrade: true}
	work.Context, *said = ctx, nil
	for request := range strings.SplitSeq(j.requests, ", ") {
		name, version, _ := strings.Cut(request, "=")
		work.Requests = append(work.Requests, packages.Package{Name: name, Version: version})
	}
	if j.file != "" {
		work.Files = map[string]string{work.Requests[0].Name: j.file}
		if s.kind.Name == packages.Apt.Name {
			work.Kind = packages.Dpkg
		}
	}
	steps, err := work.Plan(j.action)
	for _, step := range steps {
		for _, change := range step.Changes {
			*said = append(*said, fmt.Sprintf("%s: %s>%s", change.Property, change.From, change.To))
		}
		if dryRun {
			step.Pretend()
		} else {
			err = step.Apply()
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return "missing: " + err.Error()
	} else if err != nil {
		return "error: " + err.Error()
	}
	return strings.Join(*said, "; ")
}

// play does all jobs in one run. The pretend host's own Manager may put its errors in other words.
func (s scenario) play(t *testing.T, on system.System, isModel bool) {
	var said []string
	ctx := newContext(t, on, &said)
	for _, j := range s.jobs {
		if isModel && j.unmodelled != "" {
			continue
		}
		got, want := s.do(ctx, &said, j, false), j.want
		if class, _, _ := strings.Cut(want, ": "); class == "error" || class == "missing" {
			if isModel {
				want = class
			}
			if strings.HasPrefix(got, want) {
				continue
			}
		}
		if got != want {
			t.Errorf("%s %s\n got %s\nwant %s", j.action, j.requests, got, want)
		}
	}
}

func (s scenario) newMachine(t *testing.T) *pretend.Machine {
	m := pretend.New()
	for path, content := range s.files {
		must(t, m.PutPackageFile(path, content))
	}
	return m
}

func (s scenario) test(t *testing.T) {
	path := "testdata/" + s.name + ".yaml"
	if *record && os.Getenv("IN_TESTHOST") != "" {
		s.recordHere(t)
		return
	} else if *record {
		output, err := exec.Command("../../../.ci/testhost", "run", os.Args[0], "-record", "-test.run", "^"+t.Name()+"$").CombinedOutput()
		parts := strings.Split(string(output), transcriptMark)
		if len(parts) != 3 {
			t.Fatalf("%v\n%s", err, output)
		}
		must(t, os.WriteFile(path, []byte("# The real tools' answers in a test host. go test -record writes this file.\n"+parts[1]), 0o644))
	}
	t.Run("real tools", func(t *testing.T) {
		var transcript []exchange
		data, err := os.ReadFile(path)
		must(t, errors.Join(err, yaml.Unmarshal(data, &transcript)))
		m := s.newMachine(t)
		m.Answer = func(p system.Process) (command.Result, bool) {
			if got := strings.Join(p.Args, " "); len(transcript) == 0 || got != transcript[0].Command {
				t.Fatalf("%q is not the next command of %s; if it is right, run the test with -record", got, path)
			}
			next := transcript[0]
			transcript = transcript[1:]
			return command.Result{Stdout: next.Stdout, Stderr: next.Stderr, Status: next.Status}, true
		}
		s.play(t, m, false)
		if len(transcript) > 0 {
			t.Errorf("%q was not run", transcript[0].Command)
		}
	})
	t.Run("pretend manager", func(t *testing.T) {
		m := s.newMachine(t)
		s.model(m)
		s.play(t, m, true)
	})
}

const transcriptMark = "=== transcript\n"

// recordHere prints the transcript, since a test host cannot write to the project.
func (s scenario) recordHere(t *testing.T) {
	setup := exec.Command("bash", "-ec", s.setup)
	setup.Dir = t.TempDir()
	if output, err := setup.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	on := &recorder{System: system.Local()}
	s.play(t, on, false)
	data, err := yaml.Marshal(on.transcript)
	must(t, err)
	fmt.Print(transcriptMark, string(data), transcriptMark)
}

type recorder struct {
	system.System
	transcript []exchange
}

// ofInterest picks the scenarios' own packages, and a few others, out of the list of all that a host has.
var ofInterest = regexp.MustCompile(`(?m)^(app|libapp|rival|kept|exim|tool|awk|dpkg|libc6|one|json) .*\n`)

func (r *recorder) Run(ctx context.Context, p system.Process) (command.Result, error) {
	result, err := r.System.Run(ctx, p)
	line := strings.Join(p.Args, " ")
	kept := exchange{line, result.Stdout, result.Stderr, result.Status}
	if p.Args[0] == "dpkg-query" || line == "gem list --local" {
		kept.Stdout = strings.Join(ofInterest.FindAllString(result.Stdout, -1), "")
	}
	r.transcript = append(r.transcript, kept)
	return result, err
}
