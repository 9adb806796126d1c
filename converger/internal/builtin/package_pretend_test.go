package builtin

import (
	"slices"
	"strings"
	"testing"

	"agentd/converger/internal/packages"
	"agentd/converger/internal/pretend"
)

type onMachine = func(*testing.T, *pretend.Machine)

// packageFamily is a method such as WithApt.
type packageFamily func(*pretend.Machine) *pretend.Packages

// with is a case's pretend that gives the host this family's tools, and then any further state.
func (family packageFamily) with(states ...packageState) onMachine {
	return func(t *testing.T, m *pretend.Machine) {
		database := family(m)
		for _, state := range states {
			state(t, m, database)
		}
	}
}

// shows is a pretendCheck for a package's status and versions, followed by "held" if it is.
func (family packageFamily) shows(name, want string) onMachine {
	return func(t *testing.T, m *pretend.Machine) {
		state := family(m).Look(name)
		words := append([]string{state.Status}, state.Versions...)
		if family(m).IsHeld(name) {
			words = append(words, "held")
		}
		if got := strings.TrimSpace(strings.Join(words, " ")); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

var aptFamily, dnfFamily, gemFamily packageFamily = (*pretend.Machine).WithApt, (*pretend.Machine).WithDnf, (*pretend.Machine).WithGem

type packageState = func(*testing.T, *pretend.Machine, *pretend.Packages)

func offering(list ...pretend.Package) packageState {
	return func(_ *testing.T, _ *pretend.Machine, d *pretend.Packages) {
		d.Offered = pretend.NewRepository(list...)
	}
}

func offeringAt(address string, list ...pretend.Package) packageState {
	return func(_ *testing.T, _ *pretend.Machine, d *pretend.Packages) {
		d.Remote = map[string]pretend.Repository{address: pretend.NewRepository(list...)}
	}
}

func installedPackage(name, version string) packageState {
	return func(_ *testing.T, _ *pretend.Machine, d *pretend.Packages) {
		d.Add(pretend.Package{Name: name, Version: version, HasConfig: true})
	}
}

func heldPackage(name string) packageState {
	return func(_ *testing.T, _ *pretend.Machine, d *pretend.Packages) { d.SetHold(name, true) }
}

func removedPackage(name string) packageState {
	return func(_ *testing.T, _ *pretend.Machine, d *pretend.Packages) { d.Drop(name, "", false) }
}

func packageFile(path, name, version string) packageState {
	return func(t *testing.T, m *pretend.Machine, _ *pretend.Packages) {
		must(t, m.PutPackageFile(path, pretend.Package{Name: name, Version: version}))
	}
}

func sourceText(path, text string) packageState {
	return func(t *testing.T, m *pretend.Machine, _ *pretend.Packages) { must(t, m.Put(path, text, 0o644)) }
}

// wouldInstall is a pretendCheck that the sources now lead to this version of a package, or to none for "".
func wouldInstall(kind packages.Kind, name, version string) onMachine {
	return func(t *testing.T, m *pretend.Machine) {
		found, err := m.PackageManager(kind, packages.Call{}).Candidates([]packages.Package{{Name: name}})
		if version == "" && err == nil || version != "" && !slices.Equal(found, []packages.Package{{Name: name, Version: version}}) {
			t.Errorf("the candidate is %v (%v), want version %q", found, err, version)
		}
	}
}

func lacksFiles(paths ...string) onMachine {
	return func(t *testing.T, m *pretend.Machine) {
		for _, path := range paths {
			if _, err := m.Lstat(path); err == nil {
				t.Errorf("%s is still there", path)
			}
		}
	}
}

// lastRan is a pretendCheck that the last command has these words in it.
func lastRan(words string) onMachine {
	return func(t *testing.T, m *pretend.Machine) {
		if last := strings.Join(m.Ran[len(m.Ran)-1].Args, " "); !strings.Contains(last, words) {
			t.Errorf("the last command is %q, which lacks %q", last, words)
		}
	}
}
