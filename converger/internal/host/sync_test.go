package host

import (
	"os"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"

	"agentd/converger/command"
	"agentd/converger/internal/system"
)

// unsavedPages asks the page cache how much of a file is not on disk yet.
func unsavedPages(t *testing.T, path string) uint64 {
	t.Helper()
	file, err := os.Open(path)
	must(t, err)
	defer file.Close()
	var stat unix.Cachestat_t
	if err := unix.Cachestat(uint(file.Fd()), &unix.CachestatRange{}, &stat, 0); err != nil {
		t.Skip("needs cachestat: ", err)
	}
	return stat.Dirty + stat.Writeback
}

func needDisk(t *testing.T) {
	t.Helper()
	file, err := system.Local().OpenFile("probe", os.O_RDWR|os.O_CREATE, 0o666)
	must(t, err)
	_, err = file.Write([]byte("x"))
	must(t, err)
	before := unsavedPages(t, "probe")
	must(t, syncAndClose(file))
	if before == 0 || unsavedPages(t, "probe") != 0 {
		t.Skip("the temporary folder's file system does not show what is unsaved")
	}
}

func TestAReplacementIsOnDiskAtOnce(t *testing.T) {
	h := sandbox(t, `touch replaced overwritten`)
	needDisk(t)
	for name, w := range map[string]Write{"replaced": {}, "overwritten": {InPlace: true}, "new": {SyncFirst: true}} {
		w.Content = Text("x")
		must(t, write(h, name, w))
		if unsavedPages(t, name) != 0 {
			t.Errorf("%s is not on disk", name)
		}
	}
}

func TestNewFilesAreOnDiskForACommandAndAtTheEnd(t *testing.T) {
	h := sandbox(t, "")
	needDisk(t)
	runCommand := func() error { _, err := h.Run(t.Context(), command.Command{Line: "true"}); return err }
	for prefix, barrier := range map[string]func() error{"run": runCommand, "close": h.Close} {
		for i := range 20 {
			must(t, write(h, prefix+strconv.Itoa(i), Write{Content: Text("x")}))
		}
		must(t, barrier())
		for i := range 20 {
			if unsavedPages(t, prefix+strconv.Itoa(i)) != 0 {
				t.Errorf("%s: file %d is not on disk", prefix, i)
			}
		}
	}
}

func TestWaitingDescriptorsAreBoundedAndReleased(t *testing.T) {
	h := sandbox(t, "")
	open := func() int {
		entries, err := os.ReadDir("/proc/self/fd")
		must(t, err)
		return len(entries)
	}
	before := open()
	for i := range mostSyncs {
		folder := strconv.Itoa(i)
		must(t, h.MakeDirectory(inspect(t, h, folder), Access{}))
		must(t, write(h, folder+"/f", Write{Content: Text("x")}))
		if held := open() - before; held > mostSyncs+mostHeldFolders {
			t.Fatalf("%d descriptors are held", held)
		}
	}
	must(t, h.Close())
	if left := open() - before; left > 0 {
		t.Errorf("%d descriptors are left", left)
	}
}

func TestAFailedSyncStopsCommandsAndFailsTheRun(t *testing.T) {
	sandbox(t, `touch f`)
	unsyncable, err := system.Local().OpenDirect("f", unix.O_PATH)
	must(t, err)
	h := New(system.Local())
	h.unsynced.add(unsyncable)
	_, err = h.Run(t.Context(), command.Command{Line: "touch ran"})
	wantError(t, err, "cannot save to disk f")
	wantError(t, h.Close(), "cannot save to disk f")
	sh(t, `test ! -e ran`)
}

func TestAFolderThatIsMadeAgainIsSyncedAgain(t *testing.T) {
	h := sandbox(t, "")
	must(t, h.MakeDirectory(inspect(t, h, "d"), Access{}))
	must(t, h.Remove(inspect(t, h, "d")))
	must(t, h.MakeDirectory(inspect(t, h, "d"), Access{}))
	must(t, write(h, "d/f", Write{Content: Text("x")}))
	folder := inspect(t, h, "d")
	held, err := describe(h.unsynced.folders[folder.Path])
	must(t, err)
	if held.Inode != folder.Inode {
		t.Error("the folder that waits to be synced is the deleted one")
	}
	must(t, h.Close())
}
