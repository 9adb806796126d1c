package converger

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentd/converger/event"
	"agentd/converger/internal/system"
)

func TestKilledRunsStoreALongRunListOnce(t *testing.T) {
	options, want := Options{System: system.Local(), StateDir: t.TempDir()}, map[string][]string{}
	for _, run := range []string{"a", "b"} {
		options.RunList = nil
		for i := range mostRepeated + 1 {
			options.RunList = append(options.RunList, fmt.Sprint(run, "::r", i))
		}
		log := openChangeLog(options)
		for _, key := range []string{run + "1", run + "2", run + "3"} {
			if _, err := log.add(event.Sender{Key: key}, nil); err != nil {
				t.Fatal(err)
			}
			want[key] = options.RunList
		}
		_ = log.file.Close()
	}
	log := openChangeLog(options)
	for key, recipes := range want {
		if got := log.last(key).Recipes; !slices.Equal(got, recipes) {
			t.Errorf("%s waits for %v, want %v", key, got, recipes)
		}
	}
	if text, _ := os.ReadFile(filepath.Join(options.StateDir, changeLogName)); strings.Count(string(text), "::r0") != 2 {
		t.Errorf("the log is\n%s", text)
	}
}
