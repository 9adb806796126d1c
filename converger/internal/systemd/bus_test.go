package systemd

import (
	"os"
	"testing"

	"agentd/converger/internal/host"
	"agentd/converger/internal/system"
)

func TestOnlyRootOnThisMachineUsesTheBus(t *testing.T) {
	inTask, err := system.LocalWith(map[string]string{"STAGE": "production"})
	if err != nil {
		t.Fatal(err)
	}
	isRoot := os.Geteuid() == 0
	for name, c := range map[string]struct {
		sys    system.System
		usable bool
	}{
		"a run":                 {system.Local(), isRoot},
		"a task with variables": {inTask, isRoot},
		"a replay":              {system.Recorded(system.Local()), false},
	} {
		if usable := !(Manager{Host: host.New(c.sys)}).bus().unusable; usable != c.usable {
			t.Errorf("in %s, usable is %t; want %t", name, usable, c.usable)
		}
	}
}
