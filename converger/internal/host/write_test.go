package host

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"agentd/converger/internal/system"

	"golang.org/x/sys/unix"
)

func write(h *Host, path string, w Write) error {
	entry, err := h.Inspect(path)
	if err != nil {
		return err
	}
	return h.WriteFile(entry, w)
}

// watched is content that calls look at the moment before its first byte is written.
func watched(text string, look func()) Content {
	return Stream(Text(text).Digest, int64(len(text)), func() (io.ReadCloser, error) {
		look()
		return io.NopCloser(strings.NewReader(text)), nil
	})
}

func TestContentIsNeverUnderALooserMode(t *testing.T) {
	h := sandbox(t, `echo old > f; chmod 666 f`)
	must(t, write(h, "f", Write{
		Access:  Access{Mode: To(0o640)},
		Content: watched("secret", func() { sh(t, `is "$(stat -c %a .f.agentd~) $(cat f)" "600 old"`) }),
		Verify:  func(path string) error { sh(t, `is "$(stat -c %a '`+path+`') $(cat f)" "640 old"`); return nil },
	}))
	must(t, write(h, "f", Write{
		Access: Access{Mode: To(0o600)}, InPlace: true,
		Content: watched("more", func() { sh(t, `is $(stat -c %a f) 600`) }),
	}))
	sh(t, `is $(cat f) more`)
}

func TestANewFileIsPrivateUntilItHasItsGroup(t *testing.T) {
	needRoot(t)
	h := sandbox(t, "")
	defer unix.Umask(unix.Umask(0o027))
	must(t, write(h, "f", Write{
		Access:  Access{GID: To(nobody)},
		Content: watched("secret", func() { sh(t, `is $(stat -c %a .f.agentd~) 600`) }),
	}))
	sh(t, `is $(stat -c %g:%a f) 65534:640`)
}

// acl grants the user nobody and the mask these rights, and others none.
func acl(rights uint16) []byte {
	const none = 1<<32 - 1
	data, _ := binary.Append([]byte{2, 0, 0, 0}, binary.LittleEndian, []struct {
		Tag, Rights uint16
		ID          uint32
	}{{0x01, 6, none}, {0x02, rights, nobody}, {0x04, 0, none}, {0x10, rights, none}, {0x20, 0, none}})
	return data
}

func setXattr(t *testing.T, path, name string, data []byte) {
	t.Helper()
	err := unix.Setxattr(path, name, data, 0)
	if errors.Is(err, unix.ENOTSUP) {
		t.Skip("the temporary folder's file system lacks ", name)
	}
	must(t, err)
}

func attributesOf(t *testing.T, path string) attributes {
	t.Helper()
	file, err := system.Local().OpenFile(path, os.O_RDONLY, 0)
	must(t, err)
	defer file.Close()
	found, err := readAttributes(file, New(system.Local()).scratch())
	must(t, err)
	return found
}

func TestExtendedAttributesSurvive(t *testing.T) {
	for _, inPlace := range []bool{false, true} {
		h := sandbox(t, `echo old > f`)
		setXattr(t, "f", "user.note", []byte("kept"))
		setXattr(t, "f", aclAttribute, acl(4))
		sh(t, `chmod u+s f`)
		if os.Geteuid() == 0 {
			bindLowPorts := append([]byte{0, 0, 0, 2, 0, 4}, make([]byte, 14)...)
			setXattr(t, "f", capabilityAttribute, bindLowPorts)
		}
		before := attributesOf(t, "f")
		must(t, write(h, "f", Write{Content: Text("new"), InPlace: inPlace}))
		if after := attributesOf(t, "f"); len(after) < 2 || !maps.EqualFunc(before, after, bytes.Equal) {
			t.Errorf("in place %t: had %q, has %q", inPlace, before, after)
		}
		sh(t, `is $(stat -c %a f) 4640`)
	}
}

func TestCopyingAnACLDoesNotOpenTheFile(t *testing.T) {
	sandbox(t, `touch f; chmod 600 f`)
	setXattr(t, "f", aclAttribute, acl(0))
	file, err := system.Local().OpenFile("f", os.O_RDONLY, 0)
	must(t, err)
	defer file.Close()
	must(t, attributes{aclAttribute: acl(6)}.copyTo(file))
	sh(t, `is $(stat -c %a f) 600`)
}

func TestADefaultACLReachesOnlyNewFiles(t *testing.T) {
	h := sandbox(t, `echo old > old`)
	setXattr(t, ".", "system.posix_acl_default", acl(6))
	for _, name := range []string{"old", "new"} {
		must(t, write(h, name, Write{Content: Text("x")}))
		if inherited := attributesOf(t, name)[aclAttribute] != nil; inherited != (name == "new") {
			t.Errorf("%s has an ACL: %t", name, inherited)
		}
	}
	sh(t, `is "$(stat -c %a old) $(stat -c %a new)" "644 660"`)
}

func TestABindMountedFileIsWrittenInPlace(t *testing.T) {
	privateMounts(t)
	h := sandbox(t, `echo the old text > real; mkdir etc; touch etc/hosts`)
	mount(t, "etc", "etc", "", unix.MS_BIND, "")
	mount(t, "real", "etc/hosts", "", unix.MS_BIND, "")
	must(t, write(h, "etc/hosts", Write{Content: Text("new"), Access: Access{Mode: To(0o600)}}))
	sh(t, `is "$(cat real) $(stat -c %a real) $(ls -A etc)" "new 600 hosts"`)

	must(t, unix.Mount("", "etc", "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY, ""))
	must(t, write(h, "etc/hosts", Write{Content: Text("newer")}))
	sh(t, `is $(cat real) newer`)
}

func TestAFullDiskLeavesTheOldFileAndNoOther(t *testing.T) {
	privateMounts(t)
	h := sandbox(t, `mkdir small`)
	mount(t, "tmpfs", "small", "tmpfs", 0, "size=256k")
	sh(t, `echo old > small/f`)
	large := Text(strings.Repeat("x", 1<<20))
	for _, path := range []string{"small/f", "small/new"} {
		for _, inPlace := range []bool{false, true} {
			if err := write(h, path, Write{Content: large, InPlace: inPlace}); !errors.Is(err, unix.ENOSPC) {
				t.Errorf("got %v", err)
			}
			sh(t, `is "$(ls -A small) $(cat small/f)" "f old"`)
		}
	}
}

func TestTheNextWriteClearsAKilledOnesFile(t *testing.T) {
	for _, name := range []string{"site.conf", strings.Repeat("n", 247), strings.Repeat("n", 255)} {
		h := sandbox(t, `echo keep > other; ln -s other '`+temporaryName(name)+`'; is "$(echo *)" other`)
		must(t, write(h, name, Write{Content: Text("new")}))
		sh(t, `is "$(cat other) $(ls -A | wc -l)" "keep 2"`)
	}
}

func TestASquatterOnTheTemporaryNameBlocksNothing(t *testing.T) {
	h := sandbox(t, `mkdir .f.agentd~`)
	must(t, write(h, "f", Write{Content: Text("new")}))
	sh(t, `is "$(cat f) $(ls -A | wc -l)" "new 2"`)
}

func TestAnotherWritersUnfinishedFileIsNotInstalled(t *testing.T) {
	h := sandbox(t, `echo old > f`)
	err := write(h, "f", Write{Content: watched("new", func() { sh(t, `rm .f.agentd~; echo half > .f.agentd~`) })})
	wantError(t, err, "meanwhile")
	sh(t, `is $(cat f) old`)
}

func TestASourceThatChangedIsNotInstalled(t *testing.T) {
	h := sandbox(t, `echo old > f`)
	content := watched("edited", func() {})
	content.Digest = Text("planned").Digest
	wantError(t, write(h, "f", Write{Content: content}), "changed while")
	sh(t, `is "$(ls -A) $(cat f)" "f old"`)
}

func TestAFolderIsKeptUntilItsReplacementIsVerified(t *testing.T) {
	h := sandbox(t, `mkdir -p f/sub`)
	wantError(t, write(h, "f", Write{Content: Text("x"), Verify: func(string) error { return errors.New("refused") }}), "refused")
	sh(t, `test -d f/sub`)
}

func TestComparisonSeesEveryByte(t *testing.T) {
	h := sandbox(t, "")
	for _, size := range []int{1, len(h.scratch()), len(h.scratch()) + 1, 2 * len(h.scratch())} {
		text := strings.Repeat("a", size)
		must(t, os.WriteFile("f", []byte(text), 0o600))
		for _, other := range []string{text, text[1:], text + "a", text[1:] + "b", "b" + text[1:]} {
			for _, want := range []Content{Text(other), watched(other, func() {})} {
				if _, matches, err := h.InspectFile("f", want); matches != (other == text) || err != nil {
					t.Errorf("%d bytes against %d: got %t, %v", size, len(other), matches, err)
				}
			}
		}
	}
}

func TestAHugeFileStreams(t *testing.T) {
	h := sandbox(t, `truncate -s 32M source`)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	content, err := h.Read(inspect(t, h, "source"), 1<<10)
	must(t, err)
	must(t, write(h, "copy", Write{Content: content}))
	_, matches, err := h.InspectFile("copy", content)
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 1<<20 || !matches || err != nil {
		t.Errorf("allocated %d bytes; matches: %t, %v", used, matches, err)
	}
	sh(t, `cmp source copy`)
}

func TestAnOrdinaryUserMendsAModeThatShutsThemOut(t *testing.T) {
	h := sandbox(t, `touch -d 2020-01-01 f; touch -d 2021-01-01 later; mkdir d; chmod 0 f d`)
	must(t, h.Touch(inspect(t, h, "f")))
	for _, name := range []string{"f", "d"} {
		path, err := filepath.Abs(name)
		must(t, err)
		must(t, h.SetAccess(inspect(t, h, path), Access{Mode: To(0o700)}))
	}
	sh(t, `is "$(stat -c %a f) $(stat -c %a d)" "700 700"; test f -nt later`)
}

func TestANewFileHasAndRecordsItsModeUnderAnyUmask(t *testing.T) {
	defer unix.Umask(unix.Umask(0o022))
	for _, umask := range []int{0, 0o022, 0o077} {
		for _, mode := range []uint32{0, 0o400, 0o644, 0o666, 0o4755} {
			h := sandbox(t, `true`)
			unix.Umask(umask)
			must(t, write(h, "f", Write{Access: Access{Mode: To(mode)}, Content: Text("new")}))
			found, err := h.Look("f", false)
			must(t, err)
			found.Digest = Text("new").Digest
			if recorded := h.TakeEffects()[0].After; found.Mode != mode || recorded != found {
				t.Errorf("mode %o under umask %o left %+v and recorded %+v", mode, umask, found, recorded)
			}
		}
	}
}

func TestAFolderThatGoesAfterAChangeInItIsMissed(t *testing.T) {
	h := sandbox(t, `mkdir d`)
	must(t, write(h, "d/f", Write{Content: Text("new")}))
	sh(t, `rm -r d`)
	if err := write(h, "d/g", Write{Content: Text("new")}); err == nil {
		t.Error("a write to a folder that is gone succeeded")
	}
	if entry, err := h.Inspect("d/g"); err != nil || !entry.LacksFolder() {
		t.Errorf("a second look found %+v, %v", entry, err)
	}
}
