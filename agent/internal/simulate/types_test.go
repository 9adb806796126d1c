package simulate

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"agentd/converger"
	"agentd/converger/command"
)

const publicKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"

var families = []string{"debian-12", "rocky-9"}

func TestEveryTypesExampleConvergesOnBothFamilies(t *testing.T) {
	otherFamily := map[string]*regexp.Regexp{"debian-12": regexp.MustCompile(`^(dnf|yum)_`), "rocky-9": regexp.MustCompile(`^(apt|dpkg)_`)}
	sources := map[string]string{"files/backup.sh": "x", "files/site/index.html": "x", "templates/app.conf.j2": "{{ port }}"}
	answer := func(c command.Command) (*command.Result, error) {
		return map[string]*command.Result{"uname -r": {Stdout: "6.1"}}[c.Line], nil
	}
	for _, platform := range families {
		for _, kind := range converger.Types() {
			if otherFamily[platform].MatchString(kind.Name) {
				continue
			}
			t.Run(platform+"/"+kind.Name, func(t *testing.T) {
				// Any warning would fail the test.
				options := recipeOptions(t, platform, strings.Replace(kind.Example, `level: "warn"`, `level: "info"`, 1), sources)
				options.Answer = answer
				r, acted, err := converge(t, options)
				if len(r.Messages) > 0 {
					// A log counts as no change.
					acted = append(acted, "write log[]")
				}
				if !slices.ContainsFunc(acted, func(action string) bool { return strings.Contains(action, " "+kind.Name+"[") }) || err != nil {
					t.Errorf("%s\ndid %q, and failed with %v", kind.Example, acted, err)
				}
			})
		}
	}
}

// Each line is a recipe and, after "=>", what acts in it. It may begin with the only platform that it is for.
const assumedCases = `
file("/etc/a/b/c", {content: "x", owner: "app", group: "ops", verify: "app --check %{path}"}) => create file[/etc/a/b/c]
file("/etc/a/b", {action: "delete"}); directory("/etc/a") => create directory[/etc/a]
file("/a", {content: "x", verify: func(path) { return shell("check").stdout == "ok" }}) => create file[/a]
directory("/srv/a/b", {owner: 1234}); link("/opt/x/y", {to: "/srv/a/b"}) => create directory[/srv/a/b], create link[/opt/x/y]
link("/opt/hard", {to: "/usr/bin/tool", link_type: "hard"}) => create link[/opt/hard]
line("/etc/pkg/a.conf", {line: "x", ignore_missing: false}) => present line[/etc/pkg/a.conf]
config_file("/etc/pkg/a.json", {configure: func(doc) { doc.a = 1 }}) => create config_file[/etc/pkg/a.json]
config_file("/etc/pkg/a.xml", {configure: func(doc) { doc / "a" << 1 }}) => create config_file[/etc/pkg/a.xml]
execute("make", {cwd: "/usr/src/app", user: "builder", group: "src"}); execute("x", {command: ["useradd", "-m", "x"]}) => run execute[make], run execute[x]
execute("check", {returns: [1, 2]}) => run execute[check]
file("/a", {owner: "x", group: "x"}); user("x", {manage_home: true}) => create file[/a], create user[x]
file("/a", {group: "ops"}); group("ops", {gid: 500}); group("ops", {gid: 500}) => create file[/a], create group[ops]
user("x", {gid: "staff", uid: 1500, password: "$6$a$b", expire_date: "2030-01-01"}); user("y", {gid: 4321}) => create user[x], create user[y]
user("a", {action: "lock"}); user("b", {action: "modify", shell: "/bin/zsh"}); user("c", {action: ["remove", "remove"], manage_home: true}) => lock user[a], modify user[b], remove user[c]
group("docker", {action: "modify", members: ["a", "b"], append: true}); group("old", {action: "remove"}) => modify group[docker], remove group[old]
ssh_authorized_key("k", {user: "git", key: "KEY"}) => create ssh_authorized_key[k]
cron("job", {user: "backup", command: "x", hour: 1}); cron_d("job", {user: "backup", command: "x"}) => create cron[job], create cron_d[job]
sudo("ops", {groups: "ops", commands: ["/bin/ls"], nopasswd: true}) => create sudo[ops]
service("a", {action: ["enable", "start", "enable", "start"]}) => enable service[a], start service[a]
service("a", {action: ["disable", "stop", "reload", "stop", "mask"]}) => disable service[a], stop service[a], mask service[a]
service("a", {action: ["reload", "start"]}); service("b@1", {action: "restart", user: "app"}) => reload service[a], start service[a], restart service[b@1]
service("a"); file("/a", {notifies: "reload service[a]"}) => create file[/a], reload service[a]
service("a", {init_command: "/etc/init.d/a", action: ["start", "start", "reload", "stop", "stop"]}) => start service[a], reload service[a], stop service[a]
service("my app", {start_command: "a", pattern: "^a", action: "start"}); service("b", {status_command: "b", action: "start"}) => start service[my app], start service[b]
systemd_unit("a.service", {content: {Service: {ExecStart: "/bin/a"}, Install: {WantedBy: "multi-user.target"}}, action: ["create", "enable", "start"]}) => create systemd_unit[a.service], enable systemd_unit[a.service], start systemd_unit[a.service]
systemd_unit("b.service", {drop_in: "limits", content: {Service: {LimitNOFILE: 5}}, action: ["create", "try_restart"]}) => create systemd_unit[b.service], try_restart systemd_unit[b.service]
package("a", {version: "1:2.3-4", options: "--anything"}); package("a", {action: ["install", "upgrade", "lock", "unlock", "purge"]}) => install package[a], lock package[a], unlock package[a], purge package[a]
package("a", {version: "1.*"}); package("b", {action: "remove"}); package("c", {action: "lock"}) => install package[a], lock package[c]
gem_package("a", {version: "> 1.2, < 2", source: "https://gems.example.com"}); gem_package("a", {gem_binary: "/opt/gem", version: "~> 1.2"}) => install gem_package[a], install gem_package[a]
gem_package("/tmp/a-1.gem") => install gem_package[/tmp/a-1.gem]
debian-12 package("a", {default_release: "bookworm-backports"}); dpkg_package("b", {source: "/tmp/b_2_amd64.deb", version: "2"}) => install package[a], install dpkg_package[b]
debian-12 apt_repository("a", {uri: "ppa:a/b", key: ["0123456789ABCDEF", "/usr/share/keyrings/a.gpg"]}); apt_update("now") => add apt_repository[a], periodic apt_update[now]
debian-12 apt_preference("a", {pin: "release a=stable", pin_priority: 900}); package("a") => add apt_preference[a], install package[a]
rocky-9 package("a", {source: "/tmp/a.rpm"}); package("b", {arch: "i686"}); apt_update("ignored") => install package[a], install package[b]
rocky-9 yum_repository("a", {mirrorlist: "https://example.com/m", gpgkey: "https://example.com/k", action: ["create", "makecache"]}) => create yum_repository[a], makecache yum_repository[a]
remote_file("/opt/a/a.tgz", {source: "https://example.com/a.tgz", checksum: "SUM"}); archive_file("/opt/a/a.tgz", {destination: "/usr/local", overwrite: true}) => create remote_file[/opt/a/a.tgz], extract archive_file[/opt/a/a.tgz]
remote_file("/a", {source: "file:///usr/share/a", checksum: "SUM"}) => create remote_file[/a]
git("/srv/a/b", {repository: "git@example.com:a", user: "app", enable_submodules: true, additional_remotes: {up: "https://example.com/b"}, action: ["sync", "sync"]}) => sync git[/srv/a/b]
git("/a", {repository: "https://example.com/a", revision: "SUM"}); git("/b", {repository: "https://example.com/a", revision: "refs/tags/v1", action: "export"}) => sync git[/a], export git[/b]
git("/a", {repository: "https://example.com/a", revision: "v1", checkout_branch: "deploy"}); git("/a", {repository: "https://example.com/a", revision: "v2"}) => sync git[/a], sync git[/a]
mount("/data", {device: "/dev/sdb1", fstype: "xfs", action: ["mount", "enable", "remount", "umount"]}) => mount mount[/data], enable mount[/data], remount mount[/data], umount mount[/data]
mount("/a", {device: "nfs:/a", fstype: "nfs"}); mount("/b", {device: "12-34", device_type: "uuid"}); mount("/c", {device: "/srv/c", fstype: "none", options: "bind"}) => mount mount[/a], mount mount[/b], mount mount[/c]
sysctl("net.ipv4.tcp_rmem", {value: "1 2 3"}); sysctl("kernel.core_pattern", {value: "core.%p"}) => apply sysctl[net.ipv4.tcp_rmem], apply sysctl[kernel.core_pattern]
kernel_module("a", {options: ["b=1"]}); kernel_module("c", {action: "blacklist"}); kernel_module("d", {action: "disable"}) => install kernel_module[a], blacklist kernel_module[c], disable kernel_module[d]
`

func TestWhatAPackageCouldBringIsAssumed(t *testing.T) {
	for line := range strings.Lines(strings.TrimSpace(assumedCases)) {
		line = strings.NewReplacer("KEY", publicKey, "SUM", strings.Repeat("ab", 32), "\n", "").Replace(line)
		recipe, want, _ := strings.Cut(line, " => ")
		platforms := families
		if first, rest, _ := strings.Cut(recipe, " "); slices.Contains(families, first) {
			platforms, recipe = []string{first}, rest
		}
		for _, platform := range platforms {
			_, acted, err := converge(t, recipeOptions(t, platform, recipe, nil))
			if got := strings.Join(acted, ", "); got != want || err != nil {
				t.Errorf("%s: %s\n did %s\nwant %s\n%v", platform, recipe, got, want, err)
			}
		}
	}
}

func TestNothingReachesThisMachine(t *testing.T) {
	folder := t.TempDir()
	options := recipeOptions(t, "", strings.ReplaceAll(`
file("HERE/file", {content: lookup("password", "HERE/password") + lookup("password", "relative")})
execute("touch HERE/ran")
remote_file("HERE/download", {source: "https://example.com/a"})
archive_file("HERE/download", {destination: "HERE/unpacked"})
git("HERE/checkout", {repository: "https://example.com/a"})
transaction("t", func() { file("HERE/inside", {content: "x", verify: "touch HERE/verified"}) })
`, "HERE", folder), nil)
	options.Compiler.StateDir = folder + "/state"
	t.Setenv("TMPDIR", folder)
	t.Chdir(folder)
	r, _, err := converge(t, options)
	if err != nil {
		t.Fatal(err)
	}
	if text, _ := r.Host.ReadFile(folder + "/download"); string(text) != "(unknown content of https://example.com/a)\n" {
		t.Errorf("the download holds %q", text)
	}
	for path, want := range map[string]int{folder: 0, options.Compiler.Repo: 1, options.Compiler.Repo + "/cookbooks/app": 1} {
		if found, err := os.ReadDir(path); len(found) != want || err != nil {
			t.Errorf("%s holds %v, %v", path, found, err)
		}
	}
}
