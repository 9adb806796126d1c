package systemd_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"agentd/converger/command"
	"agentd/converger/internal/host"
	"agentd/converger/internal/initsys"
	"agentd/converger/internal/pretend"
	"agentd/converger/internal/system"
	"agentd/converger/internal/systemd"
)

// The tools' output in these tests is that of systemd 252 on Debian 12.
const (
	cronShown    = "Id=cron.service\nLoadState=loaded\nActiveState=active\nFragmentPath=/lib/systemd/system/cron.service\nDropInPaths=\nNeedDaemonReload=no\n"
	missingShown = "Id=none.service\nLoadState=not-found\nActiveState=inactive\nFragmentPath=\nDropInPaths=\nNeedDaemonReload=no\n"
	maskedShown  = "Id=hidden.service\nLoadState=masked\nActiveState=inactive\nFragmentPath=/etc/systemd/system/hidden.service\nDropInPaths=\nNeedDaemonReload=no\n"
	aliasShown   = "Id=ssh.service\nLoadState=loaded\nActiveState=active\nFragmentPath=/lib/systemd/system/ssh.service\nDropInPaths=\nNeedDaemonReload=no\n"

	showUnit, showStart, showProcess = "--property=Id,", "--property=ActiveState,SubState", "--property=ActiveState,MainPID"
)

// script maps a piece of a command line to its results, in order. The last one repeats.
type script map[string][]command.Result

func prints(outputs ...string) (results []command.Result) {
	for _, output := range outputs {
		results = append(results, command.Result{Stdout: output})
	}
	return results
}

// scripted returns the system's manager on a machine with these files, where any other command succeeds in silence.
func scripted(t *testing.T, answers script, files ...string) (systemd.Manager, *pretend.Machine) {
	m := pretend.New()
	for _, file := range files {
		if err := m.Put(file, "", 0o755); err != nil {
			t.Fatal(err)
		}
	}
	m.Answer = func(p system.Process) (command.Result, bool) {
		for piece, results := range answers {
			if strings.Contains(strings.Join(p.Args, " "), piece) {
				answers[piece] = results[min(1, len(results)-1):]
				return results[0], true
			}
		}
		return command.Result{}, true
	}
	return systemd.Manager{Host: host.New(m)}, m
}

// wantChanges compares the calls of systemctl that do more than read.
func wantChanges(t *testing.T, m *pretend.Machine, want ...string) {
	t.Helper()
	var got []string
	for _, p := range m.Ran {
		if strings.HasSuffix(p.Args[0], "systemctl") && !slices.Contains(p.Args, "show") && !slices.Contains(p.Args, "is-enabled") {
			got = append(got, strings.Join(p.Args[1:], " "))
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("systemctl was asked %q, want %q", got, want)
	}
}

// wantError demands no error if want is empty. Otherwise its text or its command's output must hold want.
func wantError(t *testing.T, err error, want string) {
	t.Helper()
	var got string
	if failed, ok := errors.AsType[*command.Error](err); ok {
		got = failed.Reason + "\n" + failed.Output
	} else if err != nil {
		got = err.Error()
	}
	if (err == nil) != (want == "") || !strings.Contains(got, want) {
		t.Errorf("the error is %q, want %q", got, want)
	}
}

func TestUnit(t *testing.T) {
	cron := initsys.Unit{ID: "cron.service", Active: "active", File: "/lib/systemd/system/cron.service", Found: true}
	staleCron := cron
	staleCron.Stale = true
	unread := initsys.Unit{ID: "none.service", Active: "inactive", Found: true, Stale: true}
	for _, c := range []struct {
		about, name, shown string
		files              []string
		want               initsys.Unit
	}{
		{"running", "cron.service", cronShown, nil, cron},
		{"first drop-in", "cron.service", cronShown, []string{"/etc/systemd/system/cron.service.d/a.conf"}, staleCron},
		{"editor's file", "cron.service", cronShown, []string{"/etc/systemd/system/cron.service.d/.a.conf"}, cron},
		{"new override", "cron.service", cronShown, []string{"/etc/systemd/system/cron.service"}, staleCron},
		{"alias", "sshd.service", aliasShown, nil, initsys.Unit{ID: "ssh.service", Active: "active", File: "/lib/systemd/system/ssh.service", Found: true}},
		{"masked", "hidden.service", maskedShown, nil, initsys.Unit{ID: "hidden.service", Active: "inactive", File: "/etc/systemd/system/hidden.service", Found: true, Masked: true}},
		{"missing", "none.service", missingShown, nil, initsys.Unit{ID: "none.service", Active: "inactive"}},
		{"new file", "none.service", missingShown, []string{"/usr/lib/systemd/system/none.service"}, unread},
		{"new SysV script", "none.service", missingShown, []string{"/etc/init.d/none", "/lib/systemd/system-generators/systemd-sysv-generator"}, unread},
		{"template", "a@.service", "", []string{"/etc/systemd/system/a@.service"}, initsys.Unit{ID: "a@.service", Active: "inactive", Found: true}},
	} {
		manager, _ := scripted(t, script{showUnit: prints(c.shown)}, c.files...)
		if got, err := manager.Unit(t.Context(), c.name); got != c.want || err != nil {
			t.Errorf("%s: got %+v, %v; want %+v", c.about, got, err, c.want)
		}
	}
	manager, _ := scripted(t, nil)
	_, err := manager.Unit(t.Context(), "cron.service")
	wantError(t, err, "gave no state for cron.service")
}

func TestFileState(t *testing.T) {
	for want, answer := range map[string]command.Result{
		"enabled":   {Stdout: "enabled\n"},
		"masked":    {Stdout: "masked\n", Status: 1},
		"static":    {Stdout: "static\n"},
		"not-found": {Stderr: "Failed to get unit file state for none.service: No such file or directory\n", Status: 1},
	} {
		manager, _ := scripted(t, script{"is-enabled": {answer}})
		if got, err := manager.FileState(t.Context(), initsys.Unit{ID: "none.service", Found: true}); got != want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestStartIsChecked(t *testing.T) {
	const up = "Type=simple\nResult=success\nActiveState=active\nSubState=running\nConditionResult=yes\n"
	for _, c := range []struct {
		shown []string
		want  string
	}{
		{[]string{up}, ""},
		{[]string{"Type=oneshot\nResult=success\nActiveState=inactive\nSubState=dead\nConditionResult=no\n"}, ""},
		{[]string{up, "Type=simple\nResult=exit-code\nActiveState=failed\nSubState=failed\nConditionResult=yes\n"}, "did not stay up: it is failed (failed)"},
		{[]string{"Type=simple\nResult=success\nActiveState=inactive\nSubState=dead\nConditionResult=no\n"}, "a Condition of its unit is not met"},
	} {
		manager, m := scripted(t, script{showUnit: prints(cronShown), showStart: prints(c.shown...)}, "/etc/systemd/system/cron.service")
		wantError(t, manager.RunJob(t.Context(), initsys.TryRestart, "cron.service"), c.want)
		wantChanges(t, m, "daemon-reload", "try-restart -- cron.service")
	}
}

func TestFailedJobShowsTheJournal(t *testing.T) {
	const line = "Dec 29 05:43:54 testhost sh[97]: bad port"
	manager, _ := scripted(t, script{
		showUnit: prints(cronShown), "--unit=cron.service": prints(line + "\n"),
		"start --": {{Status: 1, Stderr: "Job for cron.service failed because the control process exited with error code.\n"}},
	})
	wantError(t, manager.RunJob(t.Context(), initsys.Start, "cron.service"), "the journal of cron.service ends:\n"+line)
	wantError(t, manager.RunJob(t.Context(), initsys.Stop, "cron.service"), "is active again after it was stopped")
}

func TestConfigureChecksItsEffect(t *testing.T) {
	cron := initsys.Unit{ID: "cron.service", Active: "inactive", Found: true}
	manager, m := scripted(t, script{showUnit: prints(cronShown), "is-enabled": prints("enabled-runtime\n", "disabled\n")})
	wantError(t, manager.Configure(t.Context(), initsys.Disable, cron), "")
	wantError(t, manager.Configure(t.Context(), initsys.Enable, cron), "cron.service is disabled after systemctl enable")
	wantError(t, manager.Configure(t.Context(), initsys.Preset, cron), "")
	wantChanges(t, m, "disable -- cron.service", "disable --runtime -- cron.service", "enable -- cron.service", "preset -- cron.service")

	cron.Active = "active"
	lost := strings.Replace(cronShown, "=active", "=inactive", 1)
	manager, _ = scripted(t, script{showUnit: prints(cronShown, lost), showProcess: prints("MainPID=32\nActiveState=active\n")}, "/proc/32/cmdline")
	wantError(t, manager.Configure(t.Context(), initsys.Enable, cron), "its process 32 still runs")
}

func TestQueuedRestartDoesNotCancelAStop(t *testing.T) {
	manager, m := scripted(t, script{
		showUnit:     prints(strings.Replace(cronShown, "=active", "=deactivating", 1)),
		"--no-block": {{Status: 128 + 15}},
	})
	wantError(t, manager.QueueJob(t.Context(), initsys.Restart, "cron.service"), "")
	wantError(t, manager.QueueJob(t.Context(), initsys.Stop, "cron.service"), "")
	wantChanges(t, m, "--no-block stop -- cron.service")
}

func TestUserNeedsARunningManager(t *testing.T) {
	manager, m := scripted(t, nil)
	manager.User = "root"
	wantError(t, manager.Reload(t.Context()), "loginctl enable-linger root")
	wantError(t, m.Put("/run/user/0/systemd/private", "", 0o600), "")
	wantError(t, manager.Reload(t.Context()), "")
	wantChanges(t, m, "--user daemon-reload")
}

func TestVerify(t *testing.T) {
	const scratch = "/tmp/agentd-unit-1"
	for _, c := range []struct {
		unit, said, warning, err string
		status                   int
	}{
		{unit: "a.service", said: scratch + "/a.service:3: Unknown key 'Nicee' in section [Service], ignoring.\n",
			warning: "/etc/systemd/system/a.service:3: Unknown key 'Nicee' in section [Service], ignoring."},
		{unit: "b.service", said: "b.service: Command /no/such is not executable: No such file or directory\n", status: 1, err: "/no/such is not executable"},
		// This complaint is only about the instance name that was made up for the check.
		{unit: "c@.service", said: "c@i54917.service: Command /opt/i54917/run is not executable: No such file or directory\n", status: 1},
	} {
		manager, m := scripted(t, script{"verify": {{Status: c.status, Stderr: c.said}}})
		warnings, err := manager.Verify(t.Context(), c.unit, c.unit, "[Service]\n")
		wantError(t, err, c.err)
		if left, _ := m.ReadDir("/tmp"); strings.Join(warnings, "\n") != c.warning || len(left) > 0 {
			t.Errorf("%s: warns %q and leaves %v; want %q and nothing", c.unit, warnings, left, c.warning)
		}
	}
}

func TestCheckName(t *testing.T) {
	for name, valid := range map[string]bool{`a-b_c:d\x2d@1.service`: true, "a*.service": false, "a/b.service": false, "@a.service": false, ".service": false} {
		if err := systemd.CheckName(name); (err == nil) != valid {
			t.Errorf("%s: %v", name, err)
		}
	}
}
