package builtin

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"agentd/converger/resource"
)

// pathCase gives one property of a type a path, whose clean spelling is path.
type pathCase struct {
	kind, property, path string
	props                props
	setup                string
	// isSystem marks what would change this machine, so that only its wants are compared.
	isSystem bool
}

const tarSetup = "mkdir s; echo x >s/x; tar cf d/a.tar s"

var pathCases = []pathCase{
	{kind: "archive_file", property: "path", path: "d/a.tar", props: props{"destination": "out", "overwrite": true}, setup: tarSetup},
	{kind: "archive_file", property: "destination", path: "d/out", props: props{"path": "d/a.tar", "overwrite": true}, setup: tarSetup},
	{kind: "config_file", property: "path", path: "d/c.json", props: props{"content": "{}"}},
	{kind: "cookbook_file", property: "path", path: "d/blob"},
	{kind: "directory", property: "path", path: "d/a/b", props: props{"recursive": true}},
	{kind: "directory", property: "path", path: "d/a", props: props{"recursive": true, "action": "delete"}, setup: "mkdir -p d/a/b"},
	{kind: "execute", property: "creates", path: "d/made", props: props{"command": "touch d/made"}},
	{kind: "execute", property: "cwd", path: "d/a", props: props{"command": "touch made", "creates": "made"}, setup: "mkdir d/a"},
	{kind: "bash", property: "interpreter", path: "d/sh", props: props{"code": "touch made", "creates": "made"}, setup: "ln -s /bin/sh d/sh"},
	{kind: "script", property: "interpreter", path: "d/sh", props: props{"code": "touch made", "creates": "made"}, setup: "ln -s /bin/sh d/sh"},
	{kind: "file", property: "path", path: "d/f", props: props{"content": "x"}},
	{kind: "file", property: "path", path: "d/f", props: props{"content": "x", "action": "create_if_missing"}},
	{kind: "git", property: "destination", path: "d/clone", props: props{"repository": "up"}, setup: gitOrigin},
	{kind: "git", property: "repository", path: "d/up", setup: gitOrigin + "mv up d"},
	{kind: "line", property: "path", path: "d/f", props: props{"line": "x"}},
	{kind: "link", property: "target_file", path: "d/l", props: props{"to": "f"}, setup: "echo x >d/f"},
	{kind: "link", property: "to", path: "d/f", setup: "echo x >d/f"},
	{kind: "link", property: "to", path: "d/f", setup: "echo x >d/f; ln -s d/f/ it"},
	{kind: "link", property: "to", path: "d/f", props: props{"link_type": "hard"}, setup: "echo x >d/f"},
	{kind: "remote_directory", property: "path", path: "d/site"},
	{kind: "remote_file", property: "path", path: "d/f", props: props{"source": "file:///etc/passwd"}},
	{kind: "ssh_authorized_key", property: "path", path: "d/keys", props: props{"user": "root", "key": firstSSHKey}},
	{kind: "template", property: "path", path: "d/app.conf"},
	{kind: "text_block", property: "path", path: "d/f", props: props{"content": "x"}},

	{isSystem: true, kind: "apt_repository", property: "signed_by", path: "/etc/k.gpg", props: props{"uri": "file:/repo", "distribution": "stable", "components": "main"}},
	{isSystem: true, kind: "cron", property: "shell", path: "/bin/sh", props: props{"command": "true"}},
	{isSystem: true, kind: "cron_d", property: "shell", path: "/bin/sh", props: props{"command": "true"}},
	{isSystem: true, kind: "dpkg_package", property: "source", path: "/srv/a.deb"},
	{isSystem: true, kind: "gem_package", property: "gem_binary", path: "/opt/gem"},
	{isSystem: true, kind: "kernel_module", property: "load_dir", path: "/etc/load"},
	{isSystem: true, kind: "kernel_module", property: "unload_dir", path: "/etc/probe", props: props{"action": "blacklist"}},
	{isSystem: true, kind: "mount", property: "mount_point", path: "/srv/a", props: props{"device": "/dev/vdb", "action": "enable"}},
	{isSystem: true, kind: "mount", property: "device", path: "/dev/vdb", props: props{"mount_point": "/srv/a", "action": "enable"}},
	{isSystem: true, kind: "sudo", property: "config_prefix", path: "/opt/etc", props: props{"users": "root"}},
	{isSystem: true, kind: "sysctl", property: "conf_dir", path: "/run/sysctl.d", props: props{"value": "1"}},
	{isSystem: true, kind: "user", property: "home", path: "/home/a"},
	{isSystem: true, kind: "user", property: "shell", path: "/bin/sh"},
	{isSystem: true, kind: "yum_repository", property: "reposdir", path: "/etc/repos", props: props{"baseurl": "file:///repo"}},
	{isSystem: true, kind: "yum_repository", property: "sslcacert", path: "/etc/ca.pem", props: props{"baseurl": "file:///repo"}},
}

func (c pathCase) spelled(path string) declared {
	given := props{c.property: path}
	maps.Copy(given, c.props)
	return declared{c.kind, "it", given}
}

func TestEverySpellingOfAPathGivesOneResult(t *testing.T) {
	for _, kind := range Types() {
		for _, p := range kind.Properties() {
			if p.IsPath && !slices.ContainsFunc(pathCases, func(c pathCase) bool { return c.kind == kind.Name && c.property == p.Name }) {
				t.Errorf("pathCases has no case for %s of %s", p.Name, kind.Name)
			}
		}
	}
	for _, c := range pathCases {
		t.Run(c.kind+" "+c.property, func(t *testing.T) {
			if c.isSystem {
				compareWants(t, c)
			} else {
				compareResults(t, c)
			}
		})
	}
}

func compareWants(t *testing.T, c pathCase) {
	clean := wantsOf(t, c.spelled(c.path))
	for _, path := range []string{c.path + "/", c.path + "//", c.path + "/."} {
		if got := wantsOf(t, c.spelled(path)); !slices.Equal(got, clean) {
			t.Errorf("%s wants %v, but %s wants %v", path, got, c.path, clean)
		}
	}
}

func compareResults(t *testing.T, c pathCase) {
	// Links are followed, since their text keeps a "./" and means the same.
	const listing = `find -L . -name .git -prune -o -printf '%p %y %m\n' -type f -exec cat {} ';' | LC_ALL=C sort`
	spellings := []string{c.path, c.path + "/", "./" + strings.ReplaceAll(c.path, "/", "//./") + "//."}
	var clean string
	for i, path := range spellings {
		sandbox(t, "mkdir d; "+c.setup)
		changes, err := newRun(t).apply(c.spelled(path))
		must(t, err)
		if changes == nil {
			t.Fatalf("%s changes nothing", path)
		}
		for _, again := range []string{path, spellings[(i+1)%len(spellings)]} {
			if changes, err := newRun(t).apply(c.spelled(again)); changes != nil || err != nil {
				t.Errorf("after %s, %s changes %v, %v", path, again, changes, err)
			}
		}
		must(t, os.RemoveAll("d/a.tar"))
		if got := sh(t, listing); i == 0 {
			clean = got
		} else if got != clean {
			t.Errorf("%s leaves\n%s\nbut %s leaves\n%s", path, got, c.path, clean)
		}
	}
}

func TestALinkThatIsRightKeepsItsSpelling(t *testing.T) {
	sandbox(t, "mkdir -p releases/42; ln -s ./releases//42/ current")
	for _, to := range []string{"releases/42", "releases/42/", "./releases//42/"} {
		if changes, err := newRun(t).apply(declared{"link", "current", props{"to": to}}); changes != nil || err != nil {
			t.Errorf("%s changes %v, %v", to, changes, err)
		}
	}
}

func wantsOf(t *testing.T, d declared) []resource.Want {
	t.Helper()
	declaration, err := d.declare()
	must(t, err)
	resolved, err := declaration.Resolve()
	must(t, err)
	wants, err := resolved.Planner.(resource.Wanter).Wants(newRun(t).Context, declaration.Actions[0])
	must(t, err)
	return wants
}
