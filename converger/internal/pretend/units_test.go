package pretend

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"agentd/converger/internal/host"
	"agentd/converger/internal/initsys"
)

func TestUnitsFollowTheirFiles(t *testing.T) {
	const daemon = "[Service]\nExecStart=/bin/sleep 9\n[Install]\nWantedBy=multi-user.target\n"
	for _, c := range []struct{ user, actions, name, want string }{
		{"", "", "none.service", "none.service not-found inactive"},
		{"", "start", "none.service", "fails"},
		{"", "enable start", "web.service", "web.service enabled active"},
		{"", "mask start", "web.service", "fails"},
		{"", "start reload", "web.service", "fails"}, // it has no ExecReload
		{"", "try_restart", "web.service", "web.service disabled inactive"},
		{"", "start", "www.service", "web.service disabled active"},
		{"", "enable start", "once.service", "once.service static inactive"},
		{"", "mask", "once.service", "fails"}, // its own file is where the link would go
		{"", "enable start", "worker@1.service", "worker@1.service enabled active"},
		{"", "start", "worker@.service", "fails"},
		{"", "freeze", "web.service", "fails"},
		{"app", "enable start", "sync.service", "sync.service enabled active"},
		{"app", "", "web.service", "web.service not-found inactive"},
	} {
		m := New().WithUnits()
		err := errors.Join(
			m.Put("/usr/lib/systemd/system/web.service", daemon, 0o644),
			m.Put("/usr/lib/systemd/system/worker@.service", daemon, 0o644),
			m.Put("/etc/systemd/user/sync.service", daemon, 0o644),
			m.Put("/etc/systemd/system/once.service", "[Service]\nType=oneshot\nExecStart=/bin/true\n", 0o644),
			m.Symlink("/usr/lib/systemd/system/web.service", "/etc/systemd/system/www.service"))
		if err != nil {
			t.Fatal(err)
		}
		manager := m.InitSystem(host.New(m), c.user)
		for action := range strings.FieldsSeq(c.actions) {
			err = errors.Join(err, manager.RunJob(t.Context(), action, c.name))
		}
		got := "fails"
		if err == nil {
			got = describeUnit(t, manager, c.name)
		}
		if got != c.want {
			t.Errorf("%+v: got %s (%v)", c, got, err)
		}
	}
}

func describeUnit(t *testing.T, manager initsys.Manager, name string) string {
	unit, err := manager.Unit(t.Context(), name)
	state, stateErr := manager.FileState(t.Context(), unit)
	if err = errors.Join(err, stateErr); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprint(unit.ID, " ", state, " ", unit.Active)
}
