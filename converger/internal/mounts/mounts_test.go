package mounts

import (
	"errors"
	"slices"
	"testing"

	"agentd/converger/internal/pretend"
)

// table has the form that Linux gives, with and without optional fields.
const table = `1535 1399 0:206 / /mnt/a\040b rw,noexec,relatime shared:656 - tmpfs tmpfs rw,size=1024k
1536 1399 8:1 / /srv rw,relatime - ext4 /dev/sda1 rw
1537 1536 8:2 / /srv ro,relatime shared:2 master:1 - ext4 /dev/sda2 ro
1538 1399 7:0 / /opt ro,relatime - squashfs /dev/loop0 ro
1539 1399 0:50 / /home rw,relatime - nfs4 files:/export rw,vers=4.2
`

func newMachine(t *testing.T) *pretend.Machine {
	m := pretend.New()
	err := errors.Join(
		m.Put("/proc/self/mountinfo", table, 0o444), m.MkdirAll("/mnt/a b", 0o755), m.Symlink("srv", "/data"),
		m.Put("/dev/sda2", "", 0o600), m.MkdirAll("/dev/disk/by-label", 0o755), m.Symlink("../../sda2", `/dev/disk/by-label/my\x20disk`),
		m.Put("/sys/dev/block/7:0/loop/backing_file", "/var/app.img\n", 0o444),
	)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestAtFindsTheUppermostMount(t *testing.T) {
	m := newMachine(t)
	found, err := At(m, "/data")
	if err != nil || found.Source != "/dev/sda2" || !slices.Equal(found.Options, []string{"ro", "relatime", "ro"}) {
		t.Errorf("got %+v, %v", found, err)
	}
	for _, point := range []string{"/mnt", "/nowhere"} {
		if found, err := At(m, point); found != nil || err != nil {
			t.Errorf("%s: got %+v, %v", point, found, err)
		}
	}
}

func TestIsOfKnowsEachNameOfASource(t *testing.T) {
	m := newMachine(t)
	for _, c := range []struct {
		point, source string
		bind, want    bool
	}{
		{"/srv", "/dev/sda2", false, true}, {"/srv", "/dev/sda1", false, false},
		{"/srv", `LABEL="my disk"`, false, true}, {"/srv", "LABEL=other", false, false},
		{"/opt", "/var/app.img", false, true}, {"/opt", "/var/other.img", false, false},
		{"/home", "files:/export/", false, true}, {"/home", "files:/other", false, false},
		{"/mnt/a b", "none", false, true}, {"/mnt/a b", "UUID=1", false, false},
		{"/srv", "/data", true, true}, {"/srv", "/opt", true, false},
	} {
		if found, err := At(m, c.point); err != nil || found.IsOf(m, c.source, c.bind) != c.want {
			t.Errorf("%+v: got the opposite, or %v", c, err)
		}
	}
}

func TestCleanLine(t *testing.T) {
	m := newMachine(t)
	for line, want := range map[string]string{
		"/srv//\t/mnt/./a/  none bind": "/srv /mnt/a none bind",
		"//files/share/ /mnt cifs":     "//files/share/ /mnt cifs",
		"/dev/sda2/ /mnt ext4":         "/dev/sda2/ /mnt ext4",
	} {
		if got := CleanLine(m, line); got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}

func TestEscapeAndUnescape(t *testing.T) {
	for text, field := range map[string]string{"a b\t": `a\040b\011`, "#a#": `\043a#`, `\040`: `\134040`, "ü": "ü"} {
		if Escape(text) != field || Unescape(field) != text {
			t.Errorf("%q is escaped as %q, and %q is read as %q", text, Escape(text), field, Unescape(field))
		}
	}
}
