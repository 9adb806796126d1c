package builtin

import (
	"slices"
	"testing"

	"agentd/converger/command"
	"agentd/converger/internal/host"
	"agentd/converger/internal/initsys"
	"agentd/converger/internal/pretend"
	"agentd/converger/internal/system"
)

const sleeperUnit = "[Service]\nExecStart=/bin/sleep 999\nExecReload=/bin/touch /run/%N.reloaded\n[Install]\nWantedBy=multi-user.target\n"

// unitState is a state of the unit $U: how a script brings it about and tests for it on a real host,
// and what it is on the pretend host.
type unitState struct {
	setup, check string
	// verb is for the pretend systemctl.
	verb string
	// overrides means that the unit has a file in /etc, and replaces that it has no other.
	overrides, replaces bool
	// reads is what the pretend host says: the file state, and whether the process is the old one.
	reads string
}

// unitCase is a case for a unit of its own.
func unitCase(action string, from, to unitState, repeats bool) conformance {
	name := "c-" + action + ".service"
	invocation := func(m *pretend.Machine) string {
		id, _ := m.Readlink("/run/systemd/units/invocation:" + name)
		return id
	}
	var before string
	return conformance{
		about: action, name: name, props: props{"action": action}, repeats: repeats,
		setup: "U=" + name + "; cat >/usr/lib/systemd/system/$U <<'E'\n" + sleeperUnit + "E\n" + from.setup,
		check: "U=" + name + "; " + to.check,
		watch: "systemctl show -p ActiveState,MainPID " + name + "; ls -R /etc/systemd/system",
		pretend: func(t *testing.T, m *pretend.Machine) {
			if m.WithUnits(); !from.replaces {
				must(t, m.Put("/usr/lib/systemd/system/"+name, sleeperUnit, 0o644))
			}
			if from.overrides {
				must(t, m.Put("/etc/systemd/system/"+name, sleeperUnit, 0o644))
			}
			if from.verb != "" {
				_, err := m.Run(t.Context(), system.Process{Command: command.Command{Args: []string{"systemctl", from.verb, "--", name}}})
				must(t, err)
			}
			before = invocation(m)
		},
		pretendCheck: func(t *testing.T, m *pretend.Machine) {
			manager := initSystem(host.New(m), "", 0)
			unit, err := manager.Unit(t.Context(), name)
			must(t, err)
			got, err := manager.FileState(t.Context(), unit)
			must(t, err)
			if unit.Running() && invocation(m) == before {
				got += ", old process"
			} else if unit.Running() {
				got += ", new process"
			}
			if got != to.reads || unit.File == "/etc/systemd/system/"+name {
				t.Errorf("the unit is %q, from the file %q; want %q, and no file in /etc", got, unit.File, to.reads)
			}
		},
	}
}

func init() {
	var (
		disabled = unitState{check: "is $(systemctl is-enabled $U) disabled", reads: initsys.Disabled}
		enabled  = unitState{
			setup: "systemctl enable --no-reload $U; systemctl enable --no-reload --runtime $U", verb: "enable",
			check: "is $(systemctl is-enabled $U) enabled", reads: initsys.Enabled,
		}
		masked  = unitState{setup: "systemctl mask $U", verb: "mask", check: "is $(systemctl is-enabled $U) masked", reads: initsys.Masked}
		running = unitState{
			setup: "systemctl start $U; systemctl show -p MainPID $U >pid", verb: "start",
			check: "systemctl is-active $U", reads: "disabled, new process",
		}
		stopped    = unitState{check: "is $(systemctl is-active $U) inactive", reads: initsys.Disabled}
		restarted  = unitState{check: `systemctl is-active $U; [ "$(systemctl show -p MainPID $U)" != "$(cat pid)" ]`, reads: "disabled, new process"}
		reloaded   = unitState{check: "test -e /run/${U%.*}.reloaded", reads: "disabled, old process"}
		inEtc      = unitState{setup: "mv /usr/lib/systemd/system/$U /etc/systemd/system", overrides: true, replaces: true}
		gone       = unitState{check: "is $(systemctl show --value -p LoadState $U) not-found", reads: initsys.NotFound}
		overridden = unitState{setup: "cp /usr/lib/systemd/system/$U /etc/systemd/system", overrides: true}
		reverted   = unitState{check: "test ! -e /etc/systemd/system/$U", reads: initsys.Disabled}
	)
	shared := []conformance{
		unitCase("enable", disabled, enabled, false),
		unitCase("disable", enabled, disabled, false),
		unitCase("start", stopped, running, false),
		unitCase("stop", running, stopped, false),
		unitCase("restart", running, restarted, true),
		unitCase("reload", running, reloaded, true),
		unitCase("mask", disabled, masked, false),
		unitCase("unmask", masked, disabled, false),
	}
	const files = "ls -R /etc/systemd/system"
	booted := func(t *testing.T, m *pretend.Machine) {
		must(t, m.WithUnits().Put("/usr/lib/systemd/system/cron.service", sleeperUnit, 0o644))
		must(t, m.MkdirAll("/etc/systemd/system", 0o755))
	}
	reloads := func(t *testing.T, m *pretend.Machine) {
		if !slices.ContainsFunc(m.Ran, func(p system.Process) bool { return slices.Contains(p.Args, "daemon-reload") }) {
			t.Error("the unit files were not read again")
		}
	}
	addSystemCases(map[string][]conformance{
		"service": append([]conformance{{
			about: "own commands", name: "my daemon", check: "test -e up",
			props: props{"action": "start", "start_command": "touch up", "status_command": "test -e up"},
			pretend: func(_ *testing.T, m *pretend.Machine) {
				status := 1
				m.Answer = func(p system.Process) (command.Result, bool) {
					if p.Line == "touch up" {
						status = 0
					}
					return command.Result{Status: status}, true
				}
			},
		}, {
			about: "pattern", name: "sleeper", setup: "setsid sleep 4321 >/dev/null 2>&1 & echo $! >pid; sleep 0.1", check: "! pgrep -fx 'sleep 4321'",
			props: props{"action": "stop", "start_command": "false", "stop_command": "kill $(cat pid)", "pattern": "^sleep 4321$"},
			pretend: func(t *testing.T, m *pretend.Machine) {
				must(t, m.Put("/proc/77/cmdline", "sleep\x004321\x00", 0o444))
				answers("kill", func(t *testing.T, m *pretend.Machine, _ system.Process) { must(t, m.RemoveAll("/proc/77")) })(t, m)
			},
		}}, shared...),
		"systemd_unit": append([]conformance{
			{
				about: "create", name: "made.service", props: props{"action": "create", "content": sleeperUnit}, watch: files,
				check: "is $(systemctl show --value -p LoadState made) loaded", pretend: booted, pretendCheck: reloads,
			},
			{
				about: "drop-in", name: "cron.service", watch: files, check: "is $(systemctl show --value -p Nice cron) 5",
				props:   props{"action": "create", "drop_in": "nice", "content": props{"Service": props{"Nice": int64(5)}}},
				pretend: booted, pretendCheck: reloads,
			},
			unitCase("delete", inEtc, gone, false),
			unitCase("try_restart", running, restarted, true),
			unitCase("reload_or_restart", stopped, running, true),
			unitCase("reload_or_try_restart", running, reloaded, true),
			unitCase("reenable", disabled, enabled, true),
			unitCase("preset", disabled, enabled, true),
			unitCase("revert", overridden, reverted, true),
		}, shared...),
	})
}
