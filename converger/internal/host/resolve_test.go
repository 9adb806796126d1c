package host

import (
	"os"
	"testing"

	"agentd/converger/internal/system"

	"golang.org/x/sys/unix"
)

func TestPathsResolveAsTheKernelResolvesThem(t *testing.T) {
	onAnyKernel(t, func(t *testing.T) {
		h := sandbox(t, `mkdir -p a/b; touch a/f; ln -s a/b deep; ln -s "$PWD/deep" absolute; ln -s ../f a/b/up; ln -s / root`)
		for _, path := range []string{"/", ".", "..", "a//b/", "./a/./f", "deep/../f", "absolute/up", "absolute/..", "root", "root/../etc", "/proc/self/stat"} {
			want, err := os.Stat(path)
			must(t, err)
			got, err := h.Follow(inspect(t, h, path))
			if err != nil || got.Inode != system.InfoOf(want).Inode {
				t.Errorf("%s: got %+v, %v", path, got, err)
			}
		}
	})
}

func TestAProcessRootIsNotMistakenForOurs(t *testing.T) {
	_, err := New(system.Local()).Inspect("/proc/self/root/etc")
	wantError(t, err, "a process's own view")
}

const victim = `mkdir -m 700 private; echo secret > private/f; chmod 600 private/f; mkdir home; chown 65534 home; `

const victimIsIntact = `is "$(ls -A private) $(cat private/f) $(stat -c %u:%a private/f) $(stat -c %u:%a private)" "f secret 0:600 0:700"`

func TestAnotherUsersSymlinkIsNotFollowed(t *testing.T) {
	needRoot(t)
	onAnyKernel(t, func(t *testing.T) {
		h := sandbox(t, victim+`ln -s ../private home/d; ln -s ../private/f home/f; chown -h 65534 home/*; ln -s home/d ours`)
		for _, path := range []string{"home/d/f", "home/d/new", "home/f", "ours/f", "home/d/../private"} {
			entry, matches, err := h.InspectFile(path, Text("secret\n"))
			if err == nil {
				_, err = h.Follow(entry)
			}
			wantError(t, err, "refusing to follow")
			if matches {
				t.Errorf("%s was read", path)
			}
		}
		h.PretendDirectory(inspect(t, h, "other"), Access{})
		if exists, err := h.Exists("home/d/f"); !exists || err != nil {
			t.Errorf("Exists gives %t, %v", exists, err)
		}
	})
}

// operations are the ways to read or change an existing file.
func operations(h *Host) map[string]func(Entry) error {
	loose := Access{UID: To(nobody), Mode: To(0o666)}
	return map[string]func(Entry) error{
		"read":     func(e Entry) error { _, err := h.Read(e, 100); return err },
		"replace":  func(e Entry) error { return h.WriteFile(e, Write{Content: Text("x"), Access: loose}) },
		"in place": func(e Entry) error { return h.WriteFile(e, Write{Content: Text("x"), Access: loose, InPlace: true}) },
		"access":   func(e Entry) error { return h.SetAccess(e, loose) },
		"touch":    h.Touch,
	}
}

func TestWhatIsSwappedInAfterThePlanIsRefused(t *testing.T) {
	needRoot(t)
	onAnyKernel(t, func(t *testing.T) {
		for swap, want := range map[string]string{
			`mv home/d home/was; ln -s ../private home/d`: "meanwhile",
			`ln -sf ../../private/f home/d/f`:             "meanwhile",
			`rm home/d/f; mkfifo home/d/f`:                "meanwhile",
			`ln -f private/f home/d/f`:                    "hard links",
		} {
			h := sandbox(t, victim+`mkdir home/d; touch home/d/f; chown -R 65534 home`)
			planned := inspect(t, h, "home/d/f")
			sh(t, swap)
			for name, operation := range operations(h) {
				t.Log(swap, name)
				wantError(t, operation(planned), want)
			}
			sh(t, victimIsIntact)
		}
	})
}

func TestHardLinksAreRefusedOnlyWhereOthersCouldPlantThem(t *testing.T) {
	needRoot(t)
	for setup, refused := range map[string]bool{
		`true`:                           false,
		`chown 65534 d d/f`:              false,
		`chown 65534 d`:                  true,
		`chmod 1777 d`:                   true,
		`chown 65534 d d/f; chmod g+w d`: true,
	} {
		h := sandbox(t, `mkdir d; touch f; ln f d/f; `+setup)
		if err := h.SetAccess(inspect(t, h, "d/f"), Access{Mode: To(0o600)}); (err != nil) != refused {
			t.Errorf("%s: got %v", setup, err)
		}
	}
}

func TestAHardLinkThatIsWithdrawnOnceOpenedIsRefused(t *testing.T) {
	needRoot(t)
	h := sandbox(t, victim+`ln private/f home/f`)
	opened, err := os.Open("home/f")
	must(t, err)
	defer opened.Close()
	sh(t, `rm home/f; touch home/f`)
	stat, err := opened.Stat()
	must(t, err)
	p, err := h.openPlace("home/f")
	must(t, err)
	defer p.close()
	wantError(t, h.refusePlanted(p, system.InfoOf(stat)), "meanwhile")
}

func TestPipesAndDevicesAreNotRead(t *testing.T) {
	h := sandbox(t, `mkfifo pipe`)
	for path, want := range map[string]Kind{"pipe": Pipe, "/dev/zero": Device} {
		if entry, matches, err := h.InspectFile(path, Text("")); entry.Kind != want || matches || err != nil {
			t.Errorf("%s: got %q, %t, %v", path, entry.Kind, matches, err)
		}
	}
}

func TestRemoveTreeStopsAtAMount(t *testing.T) {
	privateMounts(t)
	h := sandbox(t, `mkdir -p tree/sub/mounted data; touch data/keep`)
	mount(t, "data", "tree/sub/mounted", "", unix.MS_BIND, "")
	for _, path := range []string{"tree", "tree/sub/mounted"} {
		wantError(t, h.RemoveTree(inspect(t, h, path)), "mounted is a mount point")
	}
	sh(t, `test -f data/keep`)
}

func TestRemoveTreeEmptiesALargeFolder(t *testing.T) {
	h := sandbox(t, `mkdir d; cd d; seq 2500 | xargs touch`)
	must(t, h.RemoveTree(inspect(t, h, "d")))
	sh(t, `test ! -e d`)
}
