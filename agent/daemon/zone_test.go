package daemon

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// writeZone writes a zone file, as tzfile(5) describes it, with one fixed offset from UTC.
func writeZone(t *testing.T, path string, hours uint32) {
	t.Helper()
	data := append([]byte("TZif"), make([]byte, 16)...)
	for _, number := range []uint32{0, 0, 0, 0, 1, 4, hours * 3600} {
		data = binary.BigEndian.AppendUint32(data, number)
	}
	if err := os.WriteFile(path, append(data, "\x00\x00ABC\x00"...), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestScheduleFollowsTheHostsZone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "localtime")
	t.Setenv("TZ", ":"+path)
	start := time.Date(2026, 6, 1, 2, 59, 30, 0, time.UTC)
	for _, c := range []struct {
		schedule  string
		hours     uint32
		why, next string
	}{
		{"0 12 * * *", 2, "", "06-01 10:00:00"},
		{"0 12 * * *", 9, "schedule", "06-02 03:00:00"},
		{"0 12 * * *", 10, "", "06-02 02:00:00"},
		{"CRON_TZ=UTC 0 12 * * *", 2, "", "06-01 12:00:00"},
		{"@every 1h", 2, "", "06-01 03:59:30"},
	} {
		schedule, err := ParseSchedule(c.schedule)
		if err != nil {
			t.Fatal(err)
		}
		writeZone(t, path, 0)
		table := timetable{schedule: schedule, start: start}
		table.followZone(start)
		table.slot = table.slotAfter(start)
		writeZone(t, path, c.hours)
		why := table.take(start.Add(time.Minute))
		if next := table.next().UTC().Format("01-02 15:04:05"); why != c.why || next != c.next {
			t.Errorf("%+v: due for %q, and next at %s", c, why, next)
		}
	}
}
