package pretend

import (
	"cmp"
	"strings"
	"testing"

	"agentd/converger/internal/packages"
)

// dpkg --compare-versions gives this order.
func TestDebianVersionOrder(t *testing.T) {
	versions := strings.Fields("1~~ 1~ 1~rc 1 1-1 1-1+b1 1-10 1a 1+ 1-2-1 1.0 1.9 1.010 9 1:0.1")
	for i, a := range versions {
		for j, b := range versions {
			if got := compareDebianVersions(a, b); got != cmp.Compare(i, j) {
				t.Errorf("%s against %s gives %d", a, b, got)
			}
		}
	}
	if compareDebianVersions("1", "0:01-0") != 0 {
		t.Error("zeros make a difference")
	}
}

func TestPackagesRefuseWhatTheyDoNotModel(t *testing.T) {
	for want, c := range map[string]struct {
		call packages.Call
		pin  string
	}{
		"the option --only-upgrade": {call: packages.Call{Options: []string{"--only-upgrade"}}},
		"cannot prefer testing":     {call: packages.Call{Release: "testing"}},
		"cannot follow the pin":     {pin: "Package: on*\nPin: release a=testing\nPin-Priority: 900\n"},
	} {
		m := New()
		m.WithApt().Offered = NewRepository(Package{Name: "one", Version: "1"})
		m.putDefaults(map[string]string{"/etc/apt/preferences": c.pin})
		if _, err := m.PackageManager(packages.Apt, c.call).Candidates([]packages.Package{{Name: "one"}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
