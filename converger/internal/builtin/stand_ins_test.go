package builtin

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"agentd/converger/internal/system"
)

// toolSessions are commands in order, each after the status that the real tool gave on Debian.
var toolSessions = map[string]string{
	"users": `0 useradd --create-home a
		0 useradd --system --no-create-home s
		9 useradd a
		4 useradd --uid 1000 b
		6 useradd --gid 4444 b
		9 useradd users
		3 useradd --comment a:b b
		6 usermod --shell /bin/sh nope
		4 usermod --uid 0 a
		0 usermod --unlock a
		0 mkdir -p /srv/taken
		12 usermod --home /srv/taken --move-home a
		12 usermod --home /srv/no/parent --move-home a
		0 usermod --home /srv/taken a
		12 userdel --remove a
		6 userdel a
		0 userdel --remove s
		1 printf 'nope:*\n' | chpasswd --encrypted
		0 getent -- passwd 2
		2 getent -- group nope`,
	"groups": `9 groupadd users
		4 groupadd --gid 100 g
		0 groupadd --gid 100 --non-unique g
		6 groupmod --gid 4444 nope
		4 groupmod --gid 1 g
		8 groupdel bin
		6 groupdel nope
		3 gpasswd --add nope g
		3 gpasswd --add bin nope
		3 gpasswd --delete bin g
		3 gpasswd --members bin,nope g`,
	"cron": `1 crontab -u bin -l
		1 crontab -u nope -l
		1 printf '* * * * * no line break' | crontab -u bin -
		1 printf 'bad\n' | crontab -u bin -
		0 printf '# a\nA=1\n\n@daily x\n1 2 * * mon y\n' | crontab -u bin -
		0 crontab -u bin -l`,
	"sudo": `0 printf 'Cmnd_Alias WEB = /bin/true\nbin ALL=(ALL) NOPASSWD: WEB, DB\n' > /etc/sudoers.d/a
		0 visudo --check --file /etc/sudoers.d/a
		0 printf 'Cmnd_Alias WEB = /bin/ls\n' > /etc/sudoers.d/b
		1 visudo --check --file /etc/sudoers
		0 printf 'nonsense\n' > /etc/sudoers.d/b
		1 visudo --check --file /etc/sudoers.d/b
		0 rm -r /etc/sudoers.d/b
		0 printf 'nonsense\n' > /etc/sudoers.d/b.old
		0 visudo --check --file /etc/sudoers
		1 visudo --check --file /etc/nope`,
	"kernel": `1 sysctl -w -- net.absent=1
		1 sysctl -w -- net.ipv4.ip_forward=x
		0 sysctl -w -- 'net.ipv4.ip_local_port_range=2000 3000'
		0 sysctl -w -- net/ipv4/ip_local_port_range=0x800
		1 modprobe -- agentd_nope
		1 modprobe --remove -- agentd_nope`,
	"mounts": `32 mount --types tmpfs --options defaults --source tmpfs --target /mnt/a
		0 mkdir -p /mnt/a
		32 umount -- /mnt/a
		32 mount --types tmpfs --options remount --source tmpfs --target /mnt/a
		32 mount --types ext4 --options defaults --source /dev/nope --target /mnt/a
		0 printf 'hidden' > /mnt/a/f
		0 mount --types tmpfs --options noexec --source tmpfs --target /mnt/a
		0 mkdir -p /mnt/a/b
		0 mount --types auto --options bind --source /etc --target /mnt/a/b
		32 umount -- /mnt/a
		0 umount -- /mnt/a/b
		0 umount -- /mnt/a
		0 printf 'tmpfs /mnt/nope tmpfs noauto 0 0\n' > /etc/fstab
		0 findmnt --verify
		0 printf 'tmpfs /mnt/nope tmpfs nofail 0 0\n' > /etc/fstab
		1 findmnt --verify`,
}

// isInTestHost reports whether the test runs in a test host. If it does not, it is run again in one.
func isInTestHost(t *testing.T) bool {
	if os.Getenv("IN_TESTHOST") != "" {
		return true
	} else if os.Getenv("TESTHOST_DIR") != "" {
		output, err := exec.Command("../../../.ci/testhost", "run", os.Args[0], "-test.v", "-test.run", "^"+t.Name()+"$").CombinedOutput()
		if err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
			t.Fatalf("%v\n%s", err, output)
		}
	}
	return false
}

func runRealLine(line string) (status int, output string) {
	process := exec.Command("sh", "-c", line)
	data, _ := process.CombinedOutput() // the status tells of a failure
	return process.ProcessState.ExitCode(), string(data)
}

// textsOf gives the content of each file, and says which are missing.
func textsOf(files system.Files, paths ...string) (texts []string) {
	for _, path := range paths {
		text, err := files.ReadFile(path)
		texts = append(texts, fmt.Sprint(path, err == nil, string(text)))
	}
	return texts
}

func TestStandInConformance(t *testing.T) {
	hasRealTools := isInTestHost(t)
	// The words of visudo's complaints vary with its version, but their places do not.
	sudoFault := regexp.MustCompile(`(?m)^/etc/sudoers\S*\d: `)
	for name, session := range toolSessions {
		m := debianAfter(t, "")
		for step := range strings.Lines(session) {
			want, line, _ := strings.Cut(strings.TrimSpace(step), " ")
			got := runLine(t, m, line)
			if strconv.Itoa(got.Status) != want {
				t.Errorf("%s: the stand-in gave %d, not %s: %s", line, got.Status, want, got.Stderr)
			}
			if !hasRealTools {
				continue
			}
			status, output := runRealLine(line)
			if status != got.Status || !slices.Equal(sudoFault.FindAllString(output, -1), sudoFault.FindAllString(got.Stderr, -1)) {
				t.Errorf("%s: the real tool gave %d: %s\nbut the stand-in %d: %s", line, status, output, got.Status, got.Stderr)
			}
			if path := map[string]string{"mounts": "/mnt/a/f", "kernel": "/proc/sys/net/ipv4/ip_local_port_range"}[name]; path != "" {
				if got, want := textsOf(m, path), textsOf(system.Local(), path); !slices.Equal(got, want) {
					t.Errorf("%s: the stand-in left %q, but the real tool %q", line, got, want)
				}
			}
		}
	}
}

func randomAccountCommand(random *rand.Rand) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	name, id := func() string { return pick("ra", "rb", "rc", "rd") }, pick("500", "1000", "1001", "1200", "60000")
	unique := pick("", "", " --non-unique")
	return pick(
		"useradd "+pick("--create-home", "--no-create-home")+pick("", " --system")+pick("", "", " --uid "+id+unique)+pick("", "", " --gid "+name()),
		"useradd --create-home", "usermod --uid "+id+unique, "usermod --gid "+pick(name(), id), "usermod --move-home --home /home/"+name(),
		"usermod "+pick("--lock", "--unlock", "--inactive 3", "--inactive -1", "--expiredate 2030-01-02", "--expiredate ''"),
		"userdel"+pick("", " --remove", " --remove --force"),
		"groupadd"+pick("", " --system", " --gid "+id+unique), "groupmod --gid "+id+unique, "groupdel",
		"gpasswd "+pick("--add ", "--delete ", "--members bin,")+name(),
	) + " -- " + name()
}

// accountsOn describes the accounts that randomAccountCommand works on, and their homes.
func accountsOn(files system.Files) (lines []string) {
	for _, path := range []string{"/etc/passwd", "/etc/group", "/etc/shadow"} {
		text, _ := files.ReadFile(path)
		for _, line := range regexp.MustCompile(`(?m)^r[a-d]:.*`).FindAllString(string(text), -1) {
			fields := strings.Split(line, ":")
			if path == "/etc/shadow" {
				fields = slices.Delete(fields, 2, 6) // the stand-ins leave out the ageing of passwords
			}
			lines = append(lines, strings.Join(fields, ":"))
		}
	}
	for _, name := range []string{"ra", "rb", "rc", "rd"} {
		for _, path := range []string{"/home/" + name, "/home/" + name + "/.bashrc"} {
			if found, err := files.Stat(path); err == nil {
				info := system.InfoOf(found)
				lines = append(lines, fmt.Sprintf("%s %d:%d %o", path, info.UID, info.GID, info.Mode))
			}
		}
	}
	return lines
}

func TestAccountStandInConformanceOnRandomCommands(t *testing.T) {
	if os.Getenv("TESTHOST_DIR")+os.Getenv("IN_TESTHOST") == "" {
		t.Skip("needs a test host; see docs/testing.md")
	} else if !isInTestHost(t) {
		return
	}
	m, random := debianAfter(t, ""), rand.New(rand.NewPCG(1, 2))
	for _, path := range []string{"/etc/passwd", "/etc/group", "/etc/shadow", "/etc/login.defs", "/etc/default/useradd"} {
		text, err := os.ReadFile(path)
		must(t, err)
		must(t, m.Put(path, string(text), 0o644))
	}
	for range 400 {
		line, before := randomAccountCommand(random), accountsOn(m)
		got := runLine(t, m, line)
		status, output := runRealLine(line)
		if (status == 0) != (got.Status == 0) || !slices.Equal(accountsOn(m), accountsOn(system.Local())) {
			t.Fatalf("%s, on\n%q\ngave %d %s%q\nbut the real tool gave %d %s%q", line, before, got.Status, got.Stderr, accountsOn(m), status, output, accountsOn(system.Local()))
		}
	}
}
