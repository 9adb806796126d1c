package packages_test

import (
	"testing"

	"agentd/converger/internal/packages"
	"agentd/converger/internal/pretend"
)

var aptScenario = scenario{
	name: "apt", kind: packages.Apt,
	setup: `mkdir /srv/own
		deb() { mkdir -p $1/DEBIAN $1/etc; echo $2 >$1/etc/$1.conf; echo /etc/$1.conf >$1/DEBIAN/conffiles
			printf "Package: $1\nVersion: $2\nArchitecture: all\nMaintainer: root\nDescription: test\n$3" >$1/DEBIAN/control
			dpkg-deb -Znone -b $1 /srv/own/$1_$2.deb; }
		deb app 1.0-1 'Depends: libapp\n'; deb app 2.0-1 'Depends: libapp\nConflicts: rival\n'; deb app 3.0-1; deb libapp 1; deb rival 1
		deb kept 1; deb kept 2; deb exim 4 'Provides: mta, mailer\n'; deb postfix 3 'Provides: mta\n'; deb broken 1 'Depends: nowhere\n'
		deb banned 1; (cd /srv/own; apt-ftparchive packages . >Packages); deb tool 5
		echo 'deb [trusted=yes] file:/srv/own ./' >/etc/apt/sources.list; printf '` + aptPins + `' >/etc/apt/preferences; apt-get -qq update
		dpkg -i /srv/own/{rival_1,kept_1}.deb`,
	files: map[string]pretend.Package{"/srv/own/tool_5.deb": {Name: "tool", Version: "5", HasConfig: true}},
	model: func(m *pretend.Machine) {
		apt := m.WithApt()
		apt.Offered = pretend.NewRepository(
			pretend.Package{Name: "app", Version: "1.0-1", Depends: []string{"libapp"}, HasConfig: true},
			pretend.Package{Name: "app", Version: "2.0-1", Depends: []string{"libapp"}, Conflicts: []string{"rival"}, HasConfig: true},
			pretend.Package{Name: "app", Version: "3.0-1"},
			pretend.Package{Name: "libapp", Version: "1"},
			pretend.Package{Name: "kept", Version: "2"},
			pretend.Package{Name: "exim", Version: "4", Provides: []string{"mta", "mailer"}},
			pretend.Package{Name: "postfix", Version: "3", Provides: []string{"mta"}},
			pretend.Package{Name: "broken", Version: "1", Depends: []string{"nowhere"}},
			pretend.Package{Name: "banned", Version: "1"},
		)
		apt.Add(pretend.Package{Name: "rival", Version: "1"}, pretend.Package{Name: "kept", Version: "1"})
		_ = m.Put("/etc/apt/preferences", aptPins, 0o644) // the jobs would show a failure
	},
	jobs: []job{
		{action: "install", requests: "kept, rival:all", want: ""},
		{action: "install", requests: "nope", want: "missing: apt knows no package nope;"},
		{action: "install", requests: "app=9", want: "missing: no source has version 9 of app; choose from 3.0-1, 2.0-1, 1.0-1"},
		{action: "install", requests: "banned", want: "missing: apt has no candidate for banned,"},
		{action: "install", requests: "broken", want: "missing: apt-get refuses: broken : Depends: nowhere but it is not installable"},
		{action: "install", requests: "app=1.*", want: "app: >installed; app version: >1.0-1; also installs: >libapp"},
		{action: "upgrade", requests: "app", want: "app version: 1.0-1>2.0-1; also removes: >rival"},
		{action: "upgrade", requests: "app", want: ""},
		{action: "remove", requests: "app=1.*", want: ""},
		{action: "remove", requests: "libapp", want: "libapp: installed>; libapp version: 1>; also removes: >app"},
		{action: "purge", requests: "app", want: "app: config-files>"},

		{action: "install", requests: "mta", want: "missing: mta is a virtual package; name one of its providers: exim, postfix"},
		{action: "lock", requests: "mailer", want: "missing: mailer is a virtual package; lock exim instead"},
		{action: "install", requests: "mailer", want: "mailer: >installed; mailer version: >4"},
		{action: "install", requests: "mta", want: ""},

		{action: "lock", requests: "kept", want: "kept lock: >locked"},
		{action: "upgrade", requests: "kept", want: "kept is locked at 1, so it is not upgraded to 2"},
		{action: "install", requests: "kept=2", want: "error: kept is locked,"},
		{action: "remove", requests: "kept", want: "error: kept is locked,"},
		{action: "unlock", requests: "kept", want: "kept lock: locked>"},

		{action: "install", requests: "tool", file: "/srv/own/none.deb", want: "missing: stat /srv/own/none.deb:"},
		{action: "install", requests: "tool=6", file: "/srv/own/tool_5.deb", want: "error: /srv/own/tool_5.deb holds version 5, not 6;"},
		{action: "install", requests: "tool", file: "/srv/own/tool_5.deb", want: "tool: >installed; tool version: >5"},
		{action: "purge", requests: "/srv/own/tool_5.deb", file: "/srv/own/tool_5.deb", want: "tool: installed>; tool version: 5>"},
	},
}

const aptPins = "Package: app\nPin: version 3.*\nPin-Priority: 50\n\nPackage: banned\nPin: version *\nPin-Priority: -1\n"

func TestAptAndDpkg(t *testing.T) { aptScenario.test(t) }

func TestDnf(t *testing.T) {
	scenario{
		name: "dnf", kind: packages.Dnf,
		setup: `rpm_of() { printf "Name: $1\nVersion: $2\nRelease: 1\nSummary: t\nLicense: MIT\nBuildArch: noarch\n$3%%description\n%%files\n" >spec
				rpmbuild --quiet -bb -D '_rpmdir /srv/rpms' spec; }
			rpm_of one 1; rpm_of one 2; rpm_of app 1 'Requires: libapp\nProvides: webapp\n'; rpm_of libapp 1
			rpm_of before 1; rpm_of after 2 'Obsoletes: before < 2\n'; rpm_of broken 1 'Requires: nowhere\n'
			createrepo_c -q /srv/rpms; rpm_of tool 5; mkdir /etc/yum.repos.d
			rm /usr/lib/python3/dist-packages/dnf-plugins/local.py # Debian turns it on, and it adds a repository without a key
			printf '[t]\nname=t\nbaseurl=file:///srv/rpms\ngpgcheck=0\n' >/etc/yum.repos.d/t.repo
			rpm -U --force /srv/rpms/noarch/{one,before}-1-1.noarch.rpm`,
		files: map[string]pretend.Package{"/srv/rpms/noarch/tool-5-1.noarch.rpm": {Name: "tool", Version: "5-1"}},
		model: func(m *pretend.Machine) {
			dnf := m.WithDnf()
			dnf.Offered = pretend.NewRepository(
				pretend.Package{Name: "one", Version: "1-1"},
				pretend.Package{Name: "one", Version: "2-1"},
				pretend.Package{Name: "app", Version: "1-1", Depends: []string{"libapp"}, Provides: []string{"webapp"}},
				pretend.Package{Name: "libapp", Version: "1-1"},
				pretend.Package{Name: "broken", Version: "1-1", Depends: []string{"nowhere"}},
			)
			dnf.Add(pretend.Package{Name: "one", Version: "1-1"})
		},
		jobs: []job{
			{action: "install", requests: "one.noarch=1", want: ""},
			{action: "install", requests: "nope", want: "missing: dnf knows no package nope;"},
			{action: "install", requests: "one=3", want: "missing: no source has version 3 of one; choose from 2-1, 1-1"},
			{action: "install", requests: "broken", want: "missing: dnf refuses to install broken:"},

			{action: "lock", requests: "one", want: "one lock: >locked"},
			{action: "upgrade", requests: "one", want: "one is locked at 1-1, so it is not upgraded to 2-1"},
			{action: "install", requests: "one=2", want: "error: one is locked,"},
			{action: "unlock", requests: "one", want: "one lock: locked>"},
			{action: "upgrade", requests: "one", want: "one version: 1-1>2-1"},
			{action: "install", requests: "one=1-1", want: "one version: 2-1>1-1"},
			{action: "upgrade", requests: "before", want: "before: >installed; before version: >2-1", unmodelled: "no package makes another obsolete"},

			{action: "install", requests: "webapp", want: "webapp: >installed; webapp version: >1-1"},
			{action: "install", requests: "webapp, libapp", want: ""},
			{action: "purge", requests: "app", want: "app: installed>; app version: 1-1>"},
			// dnf has removed the dependency too.
			{action: "remove", requests: "libapp", want: ""},
			{action: "install", requests: "tool", file: "/srv/rpms/noarch/tool-5-1.noarch.rpm", want: "tool: >installed; tool version: >5-1"},
		},
	}.test(t)
}

func TestGem(t *testing.T) {
	scenario{
		name: "gem", kind: packages.Gem,
		call: packages.Call{GemBinary: "gem", GemSources: []string{"--clear-sources", "--source=file:///srv/gems"}},
		setup: `mkdir -p /srv/gems/gems
			gem_of() { echo "Gem::Specification.new('$1', '$2') { |s| s.summary = 't'; s.authors = ['t']; $3 }" >spec; gem build --silent spec -o /srv/gems/gems/$1-$2.gem; }
			gem_of one 1.0; gem_of one 1.5; gem_of one 2.0 "s.required_ruby_version = '>= 9'"; gem generate_index -d /srv/gems; gem_of tool 5`,
		files: map[string]pretend.Package{"/srv/gems/gems/tool-5.gem": {Name: "tool", Version: "5"}},
		model: func(m *pretend.Machine) {
			offered := pretend.NewRepository(pretend.Package{Name: "one", Version: "1.0"}, pretend.Package{Name: "one", Version: "1.5"})
			m.WithGem().Remote = map[string]pretend.Repository{"file:///srv/gems": offered}
		},
		jobs: []job{
			{action: "install", requests: "nope", want: "missing: gem finds no nope;"},
			{action: "install", requests: "one=> 3", want: "missing: no source has version > 3 of one; choose from 2.0, 1.5, 1.0"},
			{action: "install", requests: "one=< 1.2", want: "one: >installed; one version: >1.0"},
			// Version 2.0 needs a newer Ruby.
			{action: "upgrade", requests: "one", want: "one version: 1.0>1.5"},
			{action: "remove", requests: "one=1.0", want: "one version: 1.0>"},
			{action: "purge", requests: "one", want: "one: installed>; one version: 1.5>"},
			{action: "install", requests: "tool", file: "/srv/gems/gems/tool-5.gem", want: "tool: >installed; tool version: >5"},
		},
	}.test(t)
}
