package packages

import (
	"slices"
	"testing"
)

// No test host has dnf 5, so this output is laid out as its source code prints it.
func TestDnf5Table(t *testing.T) {
	plan := parseDnfPlan(`Package             Arch   Version       Repository      Size
Upgrading:
 app                x86_64 2:1.9-1.fc42  updates      1.2 MiB
   replacing app    x86_64 2:1.8-1.fc42  fedora       1.1 MiB
Installing:
 after              noarch 0:1-1         updates      0.0   B
   replacing before noarch 0:1-1         fedora       0.0   B
Installing dependencies:
 libold             i686   0:3-1         fedora      10.0 KiB
Skipping packages with broken dependencies:
 broken             noarch 0:2-1         updates      0.0   B

Transaction Summary:
 Installing:         2 packages
Package "there-too-0:1.0-2.fc42.noarch" is already installed.
Operation aborted by the user.
`)
	for name, want := range map[string]Package{
		"app": {"app", "2:1.9-1.fc42"}, "app.x86_64": {"app.x86_64", "2:1.9-1.fc42"}, "app.i686": {},
		"before": {"after", "1-1"}, "libold": {"libold.i686", "3-1"}, "broken": {},
	} {
		if got, _ := plan.find(name); got != want {
			t.Errorf("%s gave %v, want %v", name, got, want)
		}
	}
	if want := []rpm{{"there-too", "noarch", "1.0-2.fc42"}}; !slices.Equal(plan.present, want) {
		t.Errorf("installed already: %v, want %v", plan.present, want)
	}
}

func TestAnExcludeIsNoLock(t *testing.T) {
	for _, listing := range []string{
		"a-b-0:1-1.*\n!c-0:2-1.*\n",
		"# Added by 'versionlock add' command on 2026-01-02 03:04:05\nPackage name: a-b\nevr = 1-1\n\nPackage name: c\nevr != 2-1\n",
	} {
		if got := parseVersionLocks(listing); !slices.Equal(got, []string{"a-b"}) {
			t.Errorf("%q locks %q, want only a-b", listing, got)
		}
	}
}

func TestRepositoryOptions(t *testing.T) {
	d := dnf{Call{Options: []string{"--allowerasing", "--enable-repo", "crb", "--nobest", "--disable-repo=*", "--enablerepo=epel", "--refresh"}}}
	if got, want := d.repositoryOptions(), []string{"--enable-repo", "crb", "--disable-repo=*", "--enablerepo=epel", "--refresh"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
