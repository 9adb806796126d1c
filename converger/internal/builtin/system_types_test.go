package builtin

import (
	"errors"
	"strings"
	"testing"

	"agentd/converger/command"
	"agentd/converger/internal/pretend"
	"agentd/converger/internal/system"
)

// These tests give the types that drive the system's tools a pretend host on which something is wrong.

const mountTmpfs = "mkdir -p /mnt/a; mount --types tmpfs --options defaults --source tmpfs --target /mnt/a"

// errorText includes the output of a tool.
func errorText(err error) string {
	if failure, ok := errors.AsType[*command.Error](err); ok {
		return failure.Reason + "\n" + failure.Output
	} else if err != nil {
		return err.Error()
	}
	return ""
}

// answerWith gives every command that begins with start this result, and does none of its work.
func answerWith(m *pretend.Machine, start string, result command.Result) {
	m.Answer = func(p system.Process) (command.Result, bool) {
		return result, strings.HasPrefix(strings.Join(p.Args, " "), start)
	}
}

func TestSystemTypesRefuseAndChangeNothing(t *testing.T) {
	key := props{"user": "a", "key": firstSSHKey}
	for _, c := range []struct {
		setup string
		declared
		want string
	}{
		{"groupadd a", declared{"user", "a", nil}, "a group named a exists already"},
		{"", declared{"user", "a", props{"gid": "nope"}}, `there is no group "nope"`},
		{"useradd a", declared{"user", "a", props{"action": "unlock"}}, "unlocking would let anyone in"},
		{"useradd a; mkdir -p /home/a", declared{"user", "a", props{"action": "remove", "manage_home": true}}, "belongs to root, not to a"},
		{"printf '' > /etc/shadow", declared{"user", "bin", props{"password": "$6$a"}}, "/etc/shadow has no entry for bin"},
		{"", declared{"group", "a", props{"gid": int64(100)}}, "the number 100 belongs to users"},
		{"", declared{"group", "a", props{"action": "modify"}}, `there is no group "a" to modify`},
		{"useradd a", declared{"ssh_authorized_key", "k", key}, "the home /home/a does not exist"},
		{"useradd --home-dir '' a", declared{"ssh_authorized_key", "k", key}, "a has no home"},
		{"useradd a; mkdir -p /home/a/.ssh/authorized_keys", declared{"ssh_authorized_key", "k", key}, "delete it first"},
		{"rm -r /etc/sudoers.d", declared{"sudo", "a", props{"users": "bin"}}, "install sudo first"},
		{"", declared{"sudo", "a", props{"template": "other.j2"}}, "syntax error"},
		{"", declared{"cron", "a", props{"command": "true", "user": "nope"}}, `there is no user "nope"`},
		{"", declared{"cron", "a", nil}, "command is missing"},
		{"", declared{"sysctl", "net.absent", props{"value": "1"}}, "this kernel has no parameter net.absent"},
		{"", declared{"sysctl", "vm.swappiness", props{"value": "high"}}, "Invalid argument"},
		{"", declared{"kernel_module", "nope", nil}, "Module nope not found"},
		{`printf '1\n' > /sys/module/loop/refcnt`, declared{"kernel_module", "loop", props{"action": "unload"}}, "is in use"},
		{"", declared{"mount", "/mnt/a", props{"device": "tmpfs"}}, "the mount point /mnt/a does not exist"},
		{mountTmpfs, declared{"mount", "/mnt/a", props{"device": "/dev/sdb1", "action": "umount"}}, "tmpfs is mounted at /mnt/a, not /dev/sdb1"},
		{"", declared{"mount", "none", props{"device": "/swapfile", "fstype": "swap"}}, "swap is not mounted"},
		{"", declared{"timezone", "Europe/Nowhere", nil}, "there is no time zone"},
		{"printf 'text' > /usr/share/zoneinfo/leapseconds", declared{"timezone", "leapseconds", nil}, "is not a time zone"},
	} {
		m := debianAfter(t, c.setup)
		r, before := newRunOn(t, m), machineSnapshot(t, m)
		if _, err := r.apply(c.declared); !strings.Contains(errorText(err), c.want) {
			t.Errorf("%v: got %q, want %q", c.declared, errorText(err), c.want)
		}
		if machineSnapshot(t, m) != before {
			t.Errorf("%v changed the host", c.declared)
		}
	}
}

func TestSystemTypesNoticeAToolThatFailsOrDoesNothing(t *testing.T) {
	tmpfs := func(action string) props { return props{"action": action, "device": "tmpfs", "fstype": "tmpfs"} }
	for _, c := range []struct {
		tool, setup string
		declared
		want string
	}{
		{"useradd", "", declared{"user", "a", nil}, "useradd reported success, but exists is not as asked"},
		{"usermod", "useradd a", declared{"user", "a", props{"shell": "/bin/false"}}, "but shell is not as asked"},
		{"chpasswd", "useradd a", declared{"user", "a", props{"password": "$6$a"}}, "but password is not as asked"},
		{"gpasswd", "", declared{"group", "users", props{"members": "bin"}}, "but members is not as asked"},
		{"crontab -u root -", "", declared{"cron", "a", props{"command": "true"}}, "the job is not as declared"},
		{"sysctl", "", declared{"sysctl", "vm.swappiness", props{"value": "10"}}, `is "60" after the change, not "10"`},
		{"modprobe", "", declared{"kernel_module", "loop", props{"action": "load"}}, `is "unloaded" after the change`},
		{"umount", mountTmpfs, declared{"mount", "/mnt/a", tmpfs("umount")}, `is "mounted" after the change`},
		{"mount", mountTmpfs, declared{"mount", "/mnt/a", tmpfs("remount")}, "nothing is mounted at /mnt/a after the remount"},
	} {
		for want, result := range map[string]command.Result{c.want: {}, "exited with status 7\nno luck": {Status: 7, Stderr: "no luck"}} {
			m := debianAfter(t, c.setup)
			answerWith(m, c.tool, result)
			if _, err := newRunOn(t, m).apply(c.declared); !strings.Contains(errorText(err), want) {
				t.Errorf("%v: got %q, want %q", c.declared, errorText(err), want)
			}
		}
	}
}

func TestSystemTypesWarnOfOtherFiles(t *testing.T) {
	swappiness := declared{"sysctl", "vm.swappiness", props{"value": "10"}}
	rule := declared{"sudo", "m", props{"users": "bin", "commands": "/bin/ls", "nopasswd": true}}
	module := func(action string) declared {
		return declared{"kernel_module", "loop", props{"action": action, "options": "max_loop=8"}}
	}
	for _, c := range []struct {
		path, text string
		declared
		// want is part of the only warning, or "" for none.
		want string
	}{
		{"/etc/sysctl.d/zz.conf", "vm/swappiness = 20", swappiness, "/etc/sysctl.d/zz.conf:1 sets vm.swappiness differently, and wins"},
		{"/etc/sysctl.conf", "# a\nvm.swappiness=20", swappiness, "/etc/sysctl.conf:2 sets vm.swappiness differently, and wins"},
		{"/etc/sysctl.d/10-a.conf", "vm.swappiness = 20", swappiness, "overrides /etc/sysctl.d/10-a.conf:1"},
		{"/etc/sysctl.d/zz.conf", "vm.swap* = 20", swappiness, "overrides /etc/sysctl.d/zz.conf:1"},
		{"/etc/sysctl.d/zz.conf", "vm.swappiness = 0xa", swappiness, ""},
		{"/usr/lib/sysctl.d/10-a.conf", "vm.swappiness = 20", swappiness, ""},
		{"/etc/sudoers.d/z", "bin ALL=(ALL) ALL", rule, "/etc/sudoers.d/z:1 sets the rule for bin differently, and wins"},
		{"/etc/sudoers.d/a", "bin ALL=(ALL) !/bin/ls", rule, "overrides /etc/sudoers.d/a:1"},
		{"/etc/sudoers.d/a", "bin ALL=(ALL) ALL", rule, ""},
		{"/etc/sudoers.d/z.old", "bin ALL=(ALL) ALL", rule, ""},
		{"/etc/sudoers.d/a", "nonsense", rule, "a fault that is not this resource's"},
		{"/etc/sudoers", "root ALL=(ALL) ALL", rule, "sudo does not read /etc/sudoers.d/m"},
		{"", "", declared{"sudo", "m", props{"users": "bin", "commands": "WEB"}}, `"WEB" referenced but not defined`},
		{"", "", declared{"sudo", "m", props{"users": "bin", "commands": "/bin/echo a, /bin/sh"}}, "is taken for one command"},
		{"/etc/modprobe.d/a.conf", "blacklist loop", module("install"), "a.conf:1 keeps loop from being loaded at boot"},
		{"/etc/modprobe.d/z.conf", "options loop max-loop=4", module("install"), "z.conf:1 sets loop's parameter max_loop differently, and wins"},
		{"/etc/modprobe.d/z.conf", "options loop max_loop=8 max_part=2", module("install"), ""},
		{"/etc/modprobe.d/a.conf", "install loop /bin/true", module("enable"), "a.conf:1 still disables loop"},
		{"/etc/modprobe.d/a.conf", "install loop /opt/load", module("disable"), "a.conf:1 sets the install command of loop differently, and wins"},
		{"/etc/modules-load.d/a.conf", "loop", module("uninstall"), "a.conf:1 still loads loop at boot"},
		{"", "", declared{"mount", "/mnt/b", props{"action": "enable", "device": "tmpfs"}}, "for /mnt/b: unreachable on boot"},
		{"", "", declared{"mount", "/mnt/a", props{"device": "tmpfs", "options": "ro,rw,noexec"}}, "/mnt/a is mounted without noexec;"},
		{"", "", declared{"cron_d", "a", props{"command": "true", "user": "nope"}}, "cron ignores /etc/cron.d/a"},
	} {
		m := debianAfter(t, mountTmpfs)
		if c.path != "" {
			must(t, m.Put(c.path, c.text+"\n", 0o644))
		}
		r := newRunOn(t, m)
		_, err := r.apply(c.declared)
		if err != nil || len(r.logged) != min(1, len(c.want)) || !strings.Contains(strings.Join(r.logged, ""), c.want) {
			t.Errorf("%v beside %q: got %v and %q, want %q", c.declared, c.text, err, r.logged, c.want)
		}
	}
}

func TestSystemTypesLeaveTheseFiles(t *testing.T) {
	for about, c := range map[string]struct {
		setup string
		declared
		check func(*testing.T, *pretend.Machine)
	}{
		"a missing home gets the skeleton's folders": {
			"useradd a; printf 'text' > /etc/skel/.config/app", declared{"user", "a", props{"manage_home": true}}, fileMatches("/home/a/.config/app", "text"),
		},
		"a mount goes above those inside it": {
			`printf 'a /srv/a/b auto defaults 0 0\n' > /etc/fstab`, declared{"mount", "/srv/a", props{"action": "enable", "device": "L", "device_type": "label"}},
			fileMatches("/etc/fstab", `\ALABEL=L /srv/a auto defaults 0 2\na /srv/a/b `),
		},
		"swap areas differ by their devices": {
			`printf '/a none swap sw 0 0\n/b none swap sw 0 0\n' > /etc/fstab`, declared{"mount", "none", props{"action": "disable", "device": "/a", "fstype": "swap"}},
			fileMatches("/etc/fstab", `\A/b none swap sw 0 0\n\z`),
		},
		"a remount in place keeps the files": {
			mountTmpfs + "; printf 'kept' > /mnt/a/f", declared{"mount", "/mnt/a", props{"action": "remount", "device": "tmpfs", "supports": props{"remount": true}}},
			fileMatches("/mnt/a/f", "kept"),
		},
		"Chef's file goes": {
			"printf '' > /etc/sysctl.d/99-chef-vm.swappiness.conf", declared{"sysctl", "vm.swappiness", props{"value": "60"}},
			pathIsGone("/etc/sysctl.d/99-chef-vm.swappiness.conf"),
		},
		"a write-only parameter is set with its file": {
			"printf '' > /proc/sys/net/ipv4/route/flush; chmod 200 /proc/sys/net/ipv4/route/flush", declared{"sysctl", "net.ipv4.route.flush", props{"value": true}},
			fileMatches("/proc/sys/net/ipv4/route/flush", "^1$"),
		},
		"a module's options are separate arguments": {
			"", declared{"kernel_module", "loop", props{"options": "max_loop=8 max_part=2"}}, fileMatches("/sys/module/loop/parameters/max_loop", "^8$"),
		},
		"a built-in module counts as loaded": {
			`printf 'kernel/fs/a-b.ko\n' > /lib/modules/6.1.0/modules.builtin`, declared{"kernel_module", "a_b", nil}, fileMatches("/etc/modules-load.d/a_b.conf", "^a_b$"),
		},
		"a file goes into its new folder however that is spelled": {
			"", declared{"kernel_module", "loop", props{"load_dir": "/etc//./load"}}, fileMatches("/etc/load/loop.conf", "^loop$"),
		},
		"localhost keeps its line": {
			`printf '127.0.0.1 localhost\n' > /etc/hosts`, declared{"hostname", "a", props{"ipaddress": "127.0.0.1", "fqdn": "a.example.com"}},
			fileMatches("/etc/hosts", `\A127.0.0.1 localhost\n127.0.0.1 a.example.com a\n\z`),
		},
		"a job gets its variables and its time limit": {
			"", declared{"cron_d", "a", props{"command": "job", "environment": props{"A": " b"}, "time_out": props{"duration": "5m", "signal": "KILL", "foreground": true}}},
			fileMatches("/etc/cron.d/a", `^A=" b"\n\* \* \* \* \* root timeout --foreground --signal=KILL 5m job$`),
		},
	} {
		t.Run(about, func(t *testing.T) {
			m := debianAfter(t, c.setup)
			_, err := newRunOn(t, m).apply(c.declared)
			must(t, err)
			c.check(t, m)
		})
	}
}

func TestSudoTakesBackAFileThatBreaksTheWhole(t *testing.T) {
	m := debianAfter(t, `printf 'Cmnd_Alias WEB = /bin/ls\n' > /etc/sudoers.d/a`)
	_, err := newRunOn(t, m).apply(declared{"sudo", "b", props{"command_aliases": props{"name": "web", "command_list": "/bin/true"}}})
	if !strings.Contains(errorText(err), `Alias "WEB" already defined`) {
		t.Errorf("got %q", errorText(err))
	}
	pathIsGone("/etc/sudoers.d/b")(t, m)
}

func TestMountWarnsOfAUnitAndReloadsSystemd(t *testing.T) {
	m := debianAfter(t, `mkdir -p /run/systemd/system; printf '[Mount]\nWhere=/srv/\n' > /etc/systemd/system/srv.mount`)
	answerWith(m, "systemctl", command.Result{})
	r := newRunOn(t, m)
	_, err := r.apply(declared{"mount", "/srv", props{"action": "enable", "device": "tmpfs"}})
	must(t, err)
	if len(r.logged) != 1 || !strings.Contains(r.logged[0], "srv.mount also mounts /srv") {
		t.Errorf("logged %q", r.logged)
	}
	if last := strings.Join(m.Ran[len(m.Ran)-1].Args, " "); !strings.Contains(last, "daemon-reload") {
		t.Errorf("the last command was %s", last)
	}
}

func TestFailedRebuildOfTheInitramfsIsTriedAgain(t *testing.T) {
	m, d := debianAfter(t, ""), declared{"kernel_module", "loop", props{"action": "blacklist"}}
	answerWith(m, "update-initramfs", command.Result{Status: 1})
	if _, err := newRunOn(t, m).apply(d); !strings.Contains(errorText(err), "update-initramfs -u exited with status 1") {
		t.Fatalf("got %v", err)
	}
	answerWith(m, "update-initramfs", command.Result{})
	if changes, err := newRunOn(t, m).apply(d); err != nil || len(changes) != 1 || changes[0].Property != "initramfs" {
		t.Errorf("the second run gave %v, %v", changes, err)
	}
	if changes, err := newRunOn(t, m).apply(d); err != nil || changes != nil {
		t.Errorf("the third run gave %v, %v", changes, err)
	}
}

func TestRebootWaitsForTheEndOfTheRun(t *testing.T) {
	const scheduled = "/run/systemd/shutdown/scheduled"
	for actions, check := range map[string]func(*testing.T, *pretend.Machine){
		"request_reboot":            fileMatches(scheduled, "^WALL_MESSAGE=request_reboot$"),
		"reboot_now request_reboot": fileMatches(scheduled, "^WALL_MESSAGE=reboot_now$"),
		"request_reboot cancel":     pathIsGone(scheduled),
	} {
		m := debianAfter(t, "")
		r := newRunOn(t, m)
		for action := range strings.FieldsSeq(actions) {
			_, err := r.apply(declared{"reboot", "r", props{"action": action, "reason": action}})
			must(t, err)
		}
		pathIsGone(scheduled)(t, m)
		for _, work := range r.Host.Postponed() {
			must(t, work.Do(t.Context()))
		}
		check(t, m)
	}
}
