package builtin

import (
	"strings"
	"testing"

	"agentd/converger/internal/pretend"
)

func init() {
	addCases(map[string][]conformance{"ohai": {{about: "reload", name: "facts", repeats: true}}})
	addSystemCases(onBothHosts(map[string][]conformance{
		"cron": {
			{
				about: "first job", name: "a job", props: props{"command": "date +%F", "minute": int64(5), "mailto": "", "user": "daemon"}, watch: "ls /var/spool/cron/crontabs",
				pretendCheck: fileMatches("/var/spool/cron/crontabs/daemon", `\A# Chef Name: a job\nMAILTO=""\n5 \* \* \* \* date \+\\%F\n\z`),
				check:        `is "$(crontab -lu daemon | tr '\n' '|')" '# Chef Name: a job|MAILTO=""|5 * * * * date +\%F|'`,
			},
			{
				about: "takes over from Chef", name: "a", props: props{"command": "new", "time": "daily"}, watch: "crontab -l",
				setup:        `printf '# Chef Name: a\nA=1\n1 * * * * old\n2 * * * * mine\n# Chef Name: ab\n@hourly other\n' | crontab -u root -`,
				pretendCheck: fileMatches("/var/spool/cron/crontabs/root", `\A# Chef Name: a\n@daily new\n2 .* mine\n# Chef Name: ab\n`),
				check:        `is "$(crontab -l | tr '\n' '|')" '# Chef Name: a|@daily new|2 * * * * mine|# Chef Name: ab|@hourly other|'`,
			},
			{
				about: "a bare percent", name: "a", props: props{"command": "mail root%text", "escape_percent": false}, watch: "crontab -l",
				setup:        `printf '# mine\n' | crontab -u root -`,
				pretendCheck: fileMatches("/var/spool/cron/crontabs/root", `mail root%text$`),
				check:        `crontab -l | grep 'mail root%text$'`,
			},
			{
				about: "commented out", name: "a", props: props{"command": "new"}, watch: "crontab -l",
				setup: `printf '# Chef Name: a\n#1 * * * * old\n2 * * * * mine\n' | crontab -u root -`,
				check: `is "$(crontab -l | tr '\n' '|')" '# Chef Name: a|* * * * * new|#1 * * * * old|2 * * * * mine|'`,
			},
			{
				about: "delete the last", name: "a", props: props{"action": "delete"}, watch: "crontab -l",
				setup:        `printf '# Chef Name: a\n@daily old\n' | crontab -u root -`,
				pretendCheck: fileMatches("/var/spool/cron/crontabs/root", `\A\z`),
				check:        `is "$(crontab -l)" ""`,
			},
		},
		"cron_d": {
			{
				about: "create", name: "job", props: props{"command": `date +%F\%T`, "minute": int64(5), "weekday": "Monday-fri", "mailto": ""}, watch: "ls /etc/cron.d",
				check: `grep -Fx '5 * * * mon-fri root date +\%F\%T' /etc/cron.d/job; grep -x 'MAILTO=""' /etc/cron.d/job; crontab -n /etc/cron.d/job`,
			},
			{about: "missing", name: "other", props: props{"action": "create_if_missing", "command": "true", "predefined_value": "@daily"},
				pretendCheck: fileMatches("/etc/cron.d/other", "^@daily root true$"),
				check:        "grep -x '@daily root true' /etc/cron.d/other"},
			{about: "delete", name: "old", setup: "printf '' > /etc/cron.d/old", props: props{"action": "delete"}, check: "test ! -e /etc/cron.d/old"},
		},
		"sysctl": {
			{
				about: "apply", name: "net.ipv4.ip_local_port_range", props: props{"value": []any{int64(2000), int64(3000)}},
				watch:        "sysctl net.ipv4.ip_local_port_range; ls /etc/sysctl.d",
				pretendCheck: fileMatches("/proc/sys/net/ipv4/ip_local_port_range", "^2000\t3000$"),
				check:        `is "$(echo $(sysctl -n net.ipv4.ip_local_port_range))" "2000 3000"; sysctl -p /etc/sysctl.d/99-agentd-net.ipv4.ip_local*`,
			},
			{about: "unknown", name: "net.absent", props: props{"value": "1", "ignore_error": true}, check: "grep -x -e '-net.absent = 1' /etc/sysctl.d/*"},
			{about: "remove", name: "net.x", setup: "printf '' > /etc/sysctl.d/99-agentd-net.x.conf", props: props{"action": "remove"}, check: "test ! -e /etc/sysctl.d/99-agentd-net.x.conf"},
		},
		"hostname": {{
			about: "set", name: "web1.example.com", setup: `printf '127.0.0.1 localhost\n127.0.1.1 old' > /etc/hosts`,
			pretend: func(t *testing.T, m *pretend.Machine) {
				m.Kernel.Hostname = "testhost"
				runScript(t, m, `printf 'testhost\n' > /etc/hostname; printf '127.0.0.1 localhost\n127.0.1.1 old' > /etc/hosts`)
			},
			watch:        "hostname; cat /etc/hostname /etc/hosts",
			pretendCheck: fileMatches("/etc/hosts", `\A127.0.0.1 localhost\n127.0.1.1 web1.example.com web1\n\z`),
			check:        "is $(hostnamectl --static) web1.example.com; is $(hostname) web1.example.com; is $(hostname -f) web1.example.com; grep localhost /etc/hosts; ! grep old /etc/hosts",
		}},
		"timezone": {
			{about: "set", name: "Asia/Tokyo", setup: `printf 'Etc/UTC\n' > /etc/timezone`, watch: "date +%Z",
				pretendCheck: fileMatches("/etc/timezone", "^Asia/Tokyo$"),
				check:        "is $(timedatectl show --value -p Timezone) Asia/Tokyo; is $(cat /etc/timezone) Asia/Tokyo"},
			{about: "over a copy", name: "UTC", setup: "cp --remove-destination /usr/share/zoneinfo/Asia/Tokyo /etc/localtime; echo Asia/Tokyo >/etc/timezone",
				pretend: func(t *testing.T, m *pretend.Machine) {
					m.WithTimeZones()
					runScript(t, m, "printf 'a copy' > /etc/localtime; printf 'Asia/Tokyo' > /etc/timezone")
				},
				check: "is $(date +%Z) UTC"},
		},
		"reboot": {
			{about: "request", name: "r", props: props{"action": "request_reboot"}, repeats: true},
			{about: "now", name: "r", props: props{"action": "reboot_now"}, repeats: true},
			{about: "cancel", name: "r", props: props{"action": "cancel"}, repeats: true},
		},
		"mount":         mountCases(),
		"kernel_module": kernelModuleCases(),
	}))
}

func mountCases() []conformance {
	tmpfs := func(action, setup, check string) conformance {
		point := "/mnt/" + action + " it"
		return conformance{
			about: action, name: point, props: props{"action": action, "device": "tmpfs", "fstype": "tmpfs", "options": []any{"size=1m", "noexec"}},
			setup: "mkdir -p '" + point + "'; " + strings.ReplaceAll(setup, "POINT", point), check: "P='" + point + "'; " + check,
			watch: "cat /proc/mounts /etc/fstab", repeats: action == "remount",
		}
	}
	const up, isUp, isDown = `mount --types tmpfs --options defaults --source tmpfs --target 'POINT'`, `findmnt "$P" | grep noexec`, `! findmnt "$P"`
	return []conformance{
		tmpfs("mount", "", isUp), tmpfs("umount", up, isDown), tmpfs("unmount", up, isDown), tmpfs("remount", up, isUp),
		tmpfs("enable", `printf '# mine\nnone /mnt/enable\\040it/ tmpfs ro 0 0' > /etc/fstab`, `mount "$P"; is $(wc -l </etc/fstab) 2; `+isUp),
		tmpfs("disable", `printf '# mine\ntmpfs /mnt/disable\\040it tmpfs ro\n' > /etc/fstab`, `is "$(cat /etc/fstab)" "# mine"`),
		{about: "bind", name: "/mnt/bound", setup: "mkdir -p /mnt/bound", props: props{"device": "/etc", "options": "bind"},
			pretendCheck: fileMatches("/mnt/bound/passwd", "^root:"),
			check:        "test -e /mnt/bound/passwd"},
	}
}

// A test host cannot load modules. So modprobe is told, by its own install and remove settings, to
// make and delete a folder in a /sys/module that is only an ordinary folder.
func kernelModuleCases() []conformance {
	module := func(action, setup, check string) conformance {
		name := "M=agentd_" + action + "; "
		setup = strings.ReplaceAll(setup, "$M", "agentd_"+action)
		return conformance{
			about: action, name: "agentd_" + action, props: props{"action": action, "options": "depth=2"},
			setup: name + `[ -e /run/sys ] || { mkdir -p /run/sys/module /run/sys/fs /run/modprobe.d; mount --rbind /sys/fs /run/sys/fs; mount --rbind /run/sys /sys; }
				printf 'install %s mkdir /sys/module/%s\nremove %s rmdir /sys/module/%s\n' $M $M $M $M >/run/modprobe.d/z$M.conf; ` + setup,
			check: name + check, watch: "ls /sys/module /etc/modprobe.d /etc/modules-load.d",
			pretend: func(t *testing.T, m *pretend.Machine) {
				m.WithKernel("agentd_" + action)
				runScript(t, m, setup)
			},
		}
	}
	const load, loaded, unloaded = "mkdir -p /sys/module/$M; ", "test -e /sys/module/$M; ", "test ! -e /sys/module/$M; "
	return []conformance{
		module("install", "", loaded+`grep -x $M /etc/modules-load.d/$M.conf; modprobe -c | grep -x "options $M depth=2"`),
		module("uninstall", load+"printf '' > /etc/modules-load.d/$M.conf", unloaded+"test ! -e /etc/modules-load.d/$M.conf"),
		module("blacklist", load, unloaded+`modprobe -c | grep -x "blacklist $M"`),
		module("disable", load, unloaded+"! modprobe $M"),
		module("enable", `printf 'install $M /bin/false\n' > /etc/modprobe.d/disable_$M.conf`, "modprobe $M"),
		module("load", "", loaded), module("unload", load, unloaded),
	}
}
