package builtin

import (
	"cmp"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"agentd/converger/event"
	"agentd/converger/internal/pretend"
	"agentd/converger/internal/system"
	"agentd/converger/resource"
)

// conformance is one piece of work for a type. It runs on the pretend host and on a real one, and the
// two must report the same changes.
type conformance struct {
	about, name string
	props       props
	// repeats is for what acts every time by its nature, and has no guard of its own.
	repeats bool

	// setup and check are scripts for sh, which run on the real host. Unless the type is a system type,
	// the pretend host gets a copy of the files that setup makes, and must end with the same files.
	setup, check string
	needsRoot    bool
	// rootSetup is the part of setup that needs root. Its work is not copied.
	rootSetup string
	// watch prints the state outside the working folder that planning must leave as it is.
	watch string

	// pretend gives the pretend host its programs, and the rest of the state that setup gives the real one.
	pretend func(*testing.T, *pretend.Machine)
	// pretendCheck is check for the pretend host.
	pretendCheck func(*testing.T, *pretend.Machine)
	// onlyReal says why the case cannot run on the pretend host.
	onlyReal string
}

// conformanceCases is by type. Each family's file adds its own.
var conformanceCases = map[string][]conformance{}

// systemTypes change the machine outside the working folder, so each is tested in a throw-away host.
var systemTypes = map[string]bool{}

func addCases(cases map[string][]conformance) { maps.Copy(conformanceCases, cases) }

func addSystemCases(cases map[string][]conformance) {
	addCases(cases)
	for name := range cases {
		systemTypes[name] = true
	}
}

// runInTestHost runs the cases of one type again, in a host of their own.
func runInTestHost(t *testing.T, typeName string) {
	if os.Getenv("TESTHOST_DIR") == "" {
		t.Skip("needs a test host; see docs/testing.md")
	}
	output, err := exec.Command("../../../.ci/testhost", "run", os.Args[0], "-test.v", "-test.run", "^TestConformance$/^"+typeName+"$").CombinedOutput()
	if err != nil || !strings.Contains(string(output), "--- PASS: TestConformance/"+typeName+"/") {
		t.Fatalf("%v\n%s", err, output)
	}
}

func TestConformance(t *testing.T) {
	for _, kind := range Types() {
		t.Run(kind.Name, func(t *testing.T) {
			cases := conformanceCases[kind.Name]
			for _, action := range kind.Actions {
				tries := func(c conformance) bool {
					return c.onlyReal == "" && cmp.Or[any](c.props["action"], kind.Actions[0].Name) == action.Name
				}
				if action.Name != resource.Nothing && !slices.ContainsFunc(cases, tries) {
					t.Errorf("conformanceCases has no case for the action %s that runs on the pretend host", action.Name)
				}
			}
			needsTestHost := systemTypes[kind.Name] && os.Getenv("IN_TESTHOST") == ""
			for _, c := range cases {
				t.Run(c.about, func(t *testing.T) { conformOnBoth(t, kind, c, !needsTestHost && (!c.needsRoot || os.Geteuid() == 0)) })
			}
			if needsTestHost {
				t.Run("test host", func(t *testing.T) { runInTestHost(t, kind.Name) })
			}
		})
	}
}

// conformOnBoth runs a case on the pretend host and, if canUseReal, on this one too.
func conformOnBoth(t *testing.T, kind *resource.Type, c conformance, canUseReal bool) {
	if c.onlyReal != "" && !canUseReal {
		t.Skip(c.onlyReal)
	}
	isSystem := systemTypes[kind.Name]
	if isSystem && !canUseReal {
		c.setup = "" // it would change this machine
	}
	sandbox(t, c.setup)
	machine := newMachine(t, !isSystem)

	var onPretend, onReal []event.Change
	passed := c.onlyReal == "" && t.Run("pretend", func(t *testing.T) {
		if c.pretend != nil {
			c.pretend(t, machine)
		}
		onPretend = conform(t, kind, c, machine, func() string { return machineSnapshot(t, machine) }, func() {
			if c.pretendCheck != nil {
				c.pretendCheck(t, machine)
			}
		})
	})
	passed = canUseReal && t.Run("real", func(t *testing.T) {
		if c.rootSetup != "" {
			sh(t, c.rootSetup)
		}
		onReal = conform(t, kind, c, system.Local(), func() string { return snapshot(t) + sh(t, c.watch) }, func() { sh(t, c.check) })
	}) && passed
	if !passed {
		return
	}
	if !slices.Equal(onPretend, onReal) {
		t.Errorf("the pretend host reports\n%v\nbut the real one reports\n%v", onPretend, onReal)
	}
	if !isSystem {
		if got, want := describeTree(t, machine), describeTree(t, system.Local()); got != want {
			t.Errorf("the pretend host ends with\n%s\nbut the real one ends with\n%s", got, want)
		}
	}
}

// hostUnderTest is for the parts of a case that are Go code, and that have effects.
var hostUnderTest system.System

// conform holds a case to the rules for every type, on one host, and returns the changes of the real run.
// observe describes the host's state, and check tests the result.
func conform(t *testing.T, kind *resource.Type, c conformance, on system.System, observe func() string, check func()) []event.Change {
	hostUnderTest = on
	d, before := declared{kind.Name, c.name, c.props}, observe()

	dry := newRunOn(t, on)
	wants, steps, err := dry.plan(d)
	must(t, err)
	if len(steps) == 0 {
		t.Fatal("the plan is empty")
	}
	if observe() != before {
		t.Fatal("planning changed the host")
	}
	for _, change := range changesOf(steps) {
		for _, want := range wants {
			if want.Property == change.Property && want.Value != change.To {
				t.Errorf("%s: wants %q, but changes to %q", want.Property, want.Value, change.To)
			}
		}
	}

	pretended, err := dry.pretend(d)
	must(t, err)
	if observe() != before {
		t.Fatal("pretending changed the host")
	}
	if again, err := dry.pretend(d); !kind.Imperative && !c.repeats && (err != nil || again != nil) {
		t.Errorf("after pretending, the plan is still %v, %v", again, err)
	}

	live := newRunOn(t, on)
	applied, err := live.apply(d)
	must(t, err)
	check()
	if !c.repeats && !slices.Equal(applied, pretended) {
		t.Errorf("the dry run said %v, but the run did %v", pretended, applied)
	}
	if strings.Contains(observe(), ".agentd~") {
		t.Error("a temporary file is left")
	}

	_, steps, err = newRunOn(t, on).plan(d)
	must(t, err)
	if again := len(steps) > 0; again != c.repeats {
		t.Errorf("planning again finds %v", changesOf(steps))
	}
	for i, change := range applied {
		if change.Property == "mtime" {
			applied[i].To = "now" // each host has its own clock
		}
	}
	return applied
}

func TestTypesAreDocumented(t *testing.T) {
	if !slices.IsSortedFunc(Types(), func(a, b *resource.Type) int { return cmp.Compare(a.Name, b.Name) }) {
		t.Error("Types is not in name order")
	}
	for _, kind := range Types() {
		texts := map[string]string{"the type": kind.Description}
		for _, action := range kind.Actions {
			texts["action "+action.Name] = action.Description
		}
		for _, property := range kind.Properties() {
			texts["property "+property.Name] = property.Description
		}
		for what, text := range texts {
			if !strings.HasSuffix(text, ".") {
				t.Errorf("%s: %s needs a sentence, not %q", kind.Name, what, text)
			}
		}
		if !strings.Contains(kind.Example, kind.Name+"(") {
			t.Errorf("%s: its example does not use it", kind.Name)
		}
	}
}
