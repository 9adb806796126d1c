package simulate

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"agentd/converger/command"
	"agentd/converger/resource"
	"agentd/converger/value"
)

func TestMistakesThatNeedNoRealHostStillFail(t *testing.T) {
	refuse := func(c command.Command) (*command.Result, error) {
		if c.Line == "refuse" && c.Purpose != command.Question {
			return &command.Result{Status: 3}, nil
		}
		return nil, nil
	}
	for recipe, want := range map[string]string{
		`shell("uname")`:                               `no answer for the command "uname"`,
		`file("/a", {not_if: "test -e /b"})`:           `no answer for the command "test -e /b"`,
		`lookup("url", "https://example.com/a")`:       "no network",
		`execute("refuse")`:                            "exited with status 3",
		`file("/a", {content: "x", verify: "refuse"})`: "verify refused",
		`file("/a", {content: "x", verify: func(path) { return shell("refuse", {check: false}).status == 0 }})`: "verify refused",
		`file("/a", {content: "x", verify: func(path) { return read_file(path) == "y" }})`:                      "verify refused",
		`file("/a"); file("/a/b")`:                                                         "not a folder",
		`file("/a", {owner: "unlisted"})`:                                                  `there is no user "unlisted"`,
		`service("a", {action: ["mask", "start"]})`:                                        "is masked",
		`group("a", {gid: 500}); group("a", {action: "remove"}); file("/a", {group: "a"})`: `there is no group "a"`,
	} {
		options := recipeOptions(t, "", recipe, nil)
		options.Answer, options.Files = refuse, map[string]string{"/etc/passwd": "ann:x:1000:1000::/home/ann:/bin/sh\n"}
		if _, _, err := converge(t, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %s", recipe, err, want)
		}
	}
}

func TestAnAssumedUserOwnsTheFolderOfItsKeys(t *testing.T) {
	r, _, err := converge(t, recipeOptions(t, "", `ssh_authorized_key("k", {user: "git", key: "`+publicKey+`"})`, nil))
	if err != nil {
		t.Fatal(err)
	}
	folder, err := resource.OpenOnHost(r.Host, "/home/git/.ssh", unix.O_PATH)
	if err != nil {
		t.Fatal(err)
	}
	if info, _ := folder.Info(); info.UID == 0 || info.Mode&0o777 != 0o700 {
		t.Errorf(".ssh is %+v", info)
	}
}

func TestStockFacts(t *testing.T) {
	for name, want := range map[string]string{
		"debian-12": "debian debian 12 bookworm", "debian-13": "debian debian 13 trixie",
		"ubuntu-22.04": "ubuntu debian 22.04 jammy", "ubuntu-24.04": "ubuntu debian 24.04 noble",
		"rocky-9": "rocky rhel 9.6 ", "almalinux-8": "almalinux rhel 8.10 ", "rhel-10": "redhat rhel 10.0 ",
		"centos-stream-9": "centos rhel 9 ", "fedora-42": "fedora fedora 42 ", "amazon-2023": "amazon amazon 2023 ",
	} {
		r, acted, err := converge(t, recipeOptions(t, name, `package("a")`, nil))
		f := r.Facts
		got := strings.Join([]string{textAt(f, "platform"), textAt(f, "platform_family"), textAt(f, "platform_version"), textAt(f, "lsb", "codename")}, " ")
		if got != want || err != nil || len(acted) != 1 {
			t.Errorf("%s is %q, did %q and failed with %v", name, got, acted, err)
		}
		for fact, v := range f {
			if v == nil {
				t.Errorf("%s lacks the fact %s", name, fact)
			}
		}
	}
	if err := CheckPlatform("debian"); err == nil || !strings.Contains(err.Error(), "debian-11, debian-12, debian-13") {
		t.Errorf("an unknown platform gives %v", err)
	}
}

// The values are those of the distributions' own files, as collected in github.com/which-distro/os-release.
func TestOSReleaseIsTheDistributions(t *testing.T) {
	for name, want := range map[string]string{
		"ubuntu-24.04": `UBUNTU_CODENAME=noble`,
		"rocky-10":     `PRETTY_NAME="Rocky Linux 10.0 (Red Quartz)"`,
		"almalinux-9":  `PRETTY_NAME="AlmaLinux 9.6 (Sage Margay)"`,
		"rhel-9":       `ID_LIKE="fedora"`,
		"rhel-10":      `ID_LIKE="centos fedora"`,
		"fedora-42":    `VERSION_CODENAME=""`,
	} {
		if p, err := findPlatform(name); err != nil || !strings.Contains(p.osRelease, want) {
			t.Errorf("%s lacks %s: %v", name, want, err)
		}
	}
}

func TestFactsThatAreFoundByNameHaveStockValues(t *testing.T) {
	recipe := `file("/seen", {content: to_json([node.facts.dmi.system.manufacturer, node.facts.keys.ssh.host_ecdsa_type, node.facts.packages,
  node.facts.macaddress, node.facts.ip6address, node.facts.etc.passwd.root.uid, node.facts.arch.debian])})`
	for manufacturer, saved := range map[string]map[string]any{
		"QEMU": nil, "Dell": {"facts": map[string]any{"dmi": map[string]any{"system": map[string]any{"manufacturer": "Dell"}}}},
	} {
		options := recipeOptions(t, "", recipe, nil)
		options.SavedFacts = saved
		r, _, err := converge(t, options)
		want := `["` + manufacturer + `","ecdsa-sha2-nistp256",{},"00:00:5E:00:53:0A","2001:db8::10",0,"amd64"]`
		if seen, _ := r.Host.ReadFile("/seen"); string(seen) != want {
			t.Errorf("the recipe saw %s, and failed with %v", seen, err)
		}
	}
}

func TestPartialFactsAreCompletedFromTheNearestPlatform(t *testing.T) {
	type facts = map[string]any
	for _, c := range []struct {
		saved, changes facts
		want           string
	}{
		{nil, nil, `["web1", "debian", "12", "debian", "192.0.2.10", 2, "4194304kB"] apt`},
		{facts{"platform": "rocky", "platform_version": "8.4", "hostname": "db"}, nil, `["db", "rhel", "8.4", "rocky", "192.0.2.10", 2, "4194304kB"] dnf`},
		{facts{"platform_family": "rhel", "fqdn": "a.example.com"}, nil, `["a", "rhel", "9.6", "rocky", "192.0.2.10", 2, "4194304kB"] dnf`},
		{nil, facts{"platform_version": "11"}, `["web1", "debian", "11", "debian", "192.0.2.10", 2, "4194304kB"] apt`},
		{nil, facts{"platform": "ubuntu", "cpu": facts{"real": int64(4)}, "memory": facts{"total": "1kB"}}, `["web1", "debian", "24.04", "ubuntu", "192.0.2.10", 2, "1kB"] apt`},
	} {
		options := recipeOptions(t, "", "", nil)
		options.SavedFacts, options.FactChanges = c.saved, c.changes
		r, err := Node(t.Context(), options)
		if err != nil {
			t.Fatal(err)
		}
		var values []any
		for _, path := range []string{"hostname", "platform_family", "platform_version", "facts.os_release.id", "ipaddress", "cpu.total", "memory.total"} {
			v, _ := r.Compilation.Attribute(strings.Split(path, "."))
			values = append(values, v)
		}
		manager := "apt"
		if _, hasDnf := r.Host.FindProgram("dnf", ""); hasDnf {
			manager = "dnf"
		}
		if got := value.Show(values) + " " + manager; got != c.want {
			t.Errorf("%v and %v give\n     %s\nwant %s", c.saved, c.changes, got, c.want)
		}
	}
}

func BenchmarkNode(b *testing.B) {
	for name, recipe := range map[string]string{
		"empty": "",
		"300 files": `for i in range(0, 30) {
  dir := "out/site" + i
  directory(dir, {recursive: true})
  template(dir + "/site.conf", {source: "site.j2", variables: {i: i}})
  for j in range(0, 8) { file(dir + "/f" + j, {content: format("%d %d\n", i, j)}) }
}`,
		"30 servers": `for i in range(0, 30) { package("p" + i); user("u" + i); service("s" + i, {action: ["enable", "start"]}) }`,
	} {
		options := recipeOptions(b, "", recipe, map[string]string{"templates/site.j2": "site {{ i }}\non {{ node.hostname }}\n"})
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Node(b.Context(), options); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
