package builtin

import (
	"agentd/converger/internal/packages"
	"agentd/converger/internal/pretend"
)

// debs defines "deb NAME VERSION", which builds NAME.deb with one configuration file.
const debs = `deb() { mkdir -p $1/DEBIAN $1/etc; echo $2 >$1/etc/$1.conf; echo /etc/$1.conf >$1/DEBIAN/conffiles
	printf 'Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: root\nDescription: test\n' $1 $2 >$1/DEBIAN/control
	dpkg-deb -Znone -b $1 $1.deb; }; `

// aptOffers puts three packages of known versions in a source of their own, since Debian's versions change.
const aptOffers = debs + `test -e /srv/own || (mkdir /srv/own; cd /srv/own; deb one 2; deb two 1; deb three 1
	echo 'Depends: three' >>two/DEBIAN/control; dpkg-deb -Znone -b two two.deb; apt-ftparchive packages . >Packages
	echo 'deb [trusted=yes] file:/srv/own ./' >/etc/apt/sources.list.d/own.list; apt-get -qq update); `

func aptCases() []conformance {
	const watch = "cksum /var/lib/dpkg/status"
	offers := offering(
		pretend.Package{Name: "one", Version: "2"},
		pretend.Package{Name: "two", Version: "1", Depends: []string{"three"}},
		pretend.Package{Name: "three", Version: "1"},
	)
	return []conformance{
		{
			about: "install", setup: aptOffers, name: "x", props: props{"package_name": []any{"one", "two"}}, check: "ls /etc/one.conf /etc/two.conf /etc/three.conf", watch: watch,
			pretend: aptFamily.with(offers), pretendCheck: aptFamily.shows("three", "installed 1"),
		},
		{
			about: "upgrade", setup: aptOffers + "deb one 1; dpkg -i one.deb", name: "one", props: props{"action": "upgrade"}, check: "is $(cat /etc/one.conf) 2", watch: watch,
			pretend: aptFamily.with(offers, installedPackage("one", "1")), pretendCheck: aptFamily.shows("one", "installed 2"),
		},
		{
			about: "lock", setup: aptOffers + "dpkg -i /srv/own/one.deb", name: "one", props: props{"action": "lock"}, check: `is "$(apt-mark showhold)" one`, watch: watch,
			pretend: aptFamily.with(installedPackage("one", "2")), pretendCheck: aptFamily.shows("one", "installed 2 held"),
		},
		{
			about: "unlock", setup: aptOffers + "apt-mark hold one", name: "one", props: props{"action": "unlock"}, check: `is "$(apt-mark showhold)" ""`, watch: watch,
			pretend: aptFamily.with(heldPackage("one")), pretendCheck: aptFamily.shows("one", ""),
		},
		{
			about: "remove", setup: debs + "deb a1 1; dpkg -i a1.deb", name: "a1", props: props{"action": "remove"}, check: "dpkg -s a1 | grep config-files", watch: watch,
			pretend: aptFamily.with(installedPackage("a1", "1")), pretendCheck: aptFamily.shows("a1", "config-files"),
		},
		{
			about: "purge", setup: debs + "deb a2 1; dpkg -i a2.deb; dpkg -r a2", name: "a2", props: props{"action": "purge"}, check: "test ! -e /etc/a2.conf", watch: watch,
			pretend: aptFamily.with(installedPackage("a2", "1"), removedPackage("a2")), pretendCheck: aptFamily.shows("a2", ""),
		},
	}
}

// rpms defines "rpm_of NAME VERSION", which adds a package to the repository in /srv/rpms.
const rpms = `rpm_of() { printf 'Name: %s\nVersion: %s\nRelease: 1\nSummary: t\nLicense: MIT\nBuildArch: noarch\n%%description\n%%files\n' $1 $2 >spec
	rpmbuild --quiet -bb -D '_rpmdir /srv/rpms' spec; createrepo_c -q /srv/rpms; }; `

func dnfCases() []conformance {
	const watch = "rpm -qa; cat /etc/dnf/plugins/versionlock.list"
	const setup = rpms + `test -e /srv/rpms || { rpm_of one 1; rpm_of one 2; mkdir /etc/yum.repos.d
		rm /usr/lib/python3/dist-packages/dnf-plugins/local.py # Debian turns it on, and it adds a repository without a key
		printf '[t]\nbaseurl=file:///srv/rpms\ngpgcheck=0\n' >/etc/yum.repos.d/t.repo; }; `
	const old = setup + "rpm -U --force /srv/rpms/noarch/one-1-1.noarch.rpm"
	const locks = "/etc/dnf/plugins/versionlock.list"
	offers := offering(pretend.Package{Name: "one", Version: "1-1"}, pretend.Package{Name: "one", Version: "2-1"})
	hasOld := dnfFamily.with(offers, installedPackage("one", "1-1"))
	return []conformance{
		{
			about: "install", setup: setup, name: "one", props: props{"version": "1-1"}, check: "rpm -q one-1", watch: watch,
			pretend: dnfFamily.with(offers), pretendCheck: dnfFamily.shows("one", "installed 1-1"),
		},
		{
			about: "upgrade", setup: old, name: "one", props: props{"action": "upgrade"}, check: "rpm -q one-2", watch: watch,
			pretend: hasOld, pretendCheck: dnfFamily.shows("one", "installed 2-1"),
		},
		{
			about: "lock", setup: old, name: "one", props: props{"action": "lock"}, check: "grep one-0:1 " + locks, watch: watch,
			pretend: hasOld, pretendCheck: dnfFamily.shows("one", "installed 1-1 held"),
		},
		{
			about: "unlock", setup: "echo 'one-0:1-1.*' >" + locks, name: "one", props: props{"action": "unlock"}, check: "! grep one- " + locks, watch: watch,
			pretend: dnfFamily.with(heldPackage("one")), pretendCheck: dnfFamily.shows("one", ""),
		},
		{
			about: "remove", setup: old, name: "one", props: props{"action": "remove"}, check: "! rpm -q one", watch: watch,
			pretend: hasOld, pretendCheck: dnfFamily.shows("one", ""),
		},
		{
			about: "purge", setup: old, name: "one", props: props{"action": "purge"}, check: "! rpm -q one", watch: watch,
			pretend: hasOld, pretendCheck: dnfFamily.shows("one", ""),
		},
	}
}

func dpkgCases() []conformance {
	const watch = "cksum /var/lib/dpkg/status"
	const old = debs + "deb one 1; dpkg -i one.deb; deb one 2"
	hasOld := aptFamily.with(installedPackage("one", "1"), packageFile("one.deb", "one", "2"))
	return []conformance{
		{
			about: "install", setup: debs + "deb new 1", name: "new.deb", check: "test -e /etc/new.conf", watch: watch,
			pretend: aptFamily.with(packageFile("new.deb", "new", "1")), pretendCheck: aptFamily.shows("new", "installed 1"),
		},
		{
			about: "upgrade", setup: old, name: "one", props: props{"action": "upgrade", "source": "one.deb"}, check: "is $(cat /etc/one.conf) 2", watch: watch,
			pretend: hasOld, pretendCheck: aptFamily.shows("one", "installed 2"),
		},
		{
			about: "remove", setup: old, name: "one.deb", props: props{"action": "remove"}, check: "dpkg -s one | grep config-files", watch: watch,
			pretend: hasOld, pretendCheck: aptFamily.shows("one", "config-files"),
		},
		{
			about: "purge", setup: old, name: "one", props: props{"action": "purge"}, check: "test ! -e /etc/one.conf", watch: watch,
			pretend: hasOld, pretendCheck: aptFamily.shows("one", ""),
		},
	}
}

func gemCases() []conformance {
	const watch = "find /var/lib/gems"
	const gems = `gem_of() { echo "Gem::Specification.new('$1', '$2') { |s| s.summary = 't'; s.authors = ['t'] }" >spec; gem build --silent spec -o $1.gem; }; `
	const old = gems + "gem uninstall --all one; gem_of one 1; gem install --local one.gem; "
	const gone = "! ls /var/lib/gems/*/specifications/one-*"
	hasOld := gemFamily.with(installedPackage("one", "1"), packageFile("one.gem", "one", "2"))
	return []conformance{
		{
			about: "install", setup: gems + "gem_of new 1", name: "new.gem", props: props{"options": "--local"}, check: "ls /var/lib/gems/*/specifications/new-1.gemspec", watch: watch,
			pretend: gemFamily.with(packageFile("new.gem", "new", "1")), pretendCheck: gemFamily.shows("new", "installed 1"),
		},
		{
			about: "upgrade", setup: old + "gem_of one 2", name: "one", props: props{"action": "upgrade", "source": "one.gem", "options": "--local"},
			check: "ls /var/lib/gems/*/specifications/one-2.gemspec", watch: watch,
			pretend: hasOld, pretendCheck: gemFamily.shows("one", "installed 2 1"),
		},
		{
			about: "remove", setup: old, name: "one", props: props{"action": "remove"}, check: gone, watch: watch,
			pretend: hasOld, pretendCheck: gemFamily.shows("one", ""),
		},
		{
			about: "purge", setup: old, name: "one", props: props{"action": "purge"}, check: gone, watch: watch,
			pretend: hasOld, pretendCheck: gemFamily.shows("one", ""),
		},
	}
}

func sourceCases() map[string][]conformance {
	const apt, yum = "find /etc/apt /var/lib/apt -type f | xargs cksum", "cat /etc/yum.repos.d/* 2>&1 || true"
	const repo, there = "mkdir -p /srv/rpms; createrepo_c -q /srv/rpms", "mkdir -p /etc/yum.repos.d; printf '[t]\nbaseurl=file:///srv/rpms\n' >/etc/yum.repos.d/t.repo"
	const url, gone = "file:///srv/rpms", "test ! -e /etc/yum.repos.d/t.repo"
	hello := pretend.Package{Name: "hello", Version: "2.1"}
	unfetched := aptFamily.with(offeringAt("file:/srv/debs", hello), sourceText("/etc/apt/sources.list", "deb [trusted=yes] file:/srv/debs ./\n"))
	hellos := offering(hello, pretend.Package{Name: "hello", Version: "3"})
	reachable := dnfFamily.with(offeringAt(url, hello))
	listed := dnfFamily.with(offeringAt(url, hello), sourceText("/etc/yum.repos.d/t.repo", "[t]\nbaseurl="+url+"\n"))
	return map[string][]conformance{
		"apt_update": {
			{
				about: "periodic", setup: "rm /var/lib/apt/lists/*Packages*", name: "x", check: "apt-cache show hello", watch: apt,
				pretend: unfetched, pretendCheck: wouldInstall(packages.Apt, "hello", "2.1"),
			},
			{
				about: "update", setup: "rm /var/lib/apt/lists/*Packages*", name: "x", props: props{"action": "update"}, check: "apt-cache show hello", watch: apt, repeats: true,
				pretend: unfetched, pretendCheck: wouldInstall(packages.Apt, "hello", "2.1"),
			},
		},
		"apt_preference": {
			{
				about: "add", name: "hello", props: props{"pin": "version 2.*", "pin_priority": int64(701)}, check: "apt-cache policy hello | grep ' 701$'", watch: apt,
				pretend: aptFamily.with(hellos), pretendCheck: wouldInstall(packages.Apt, "hello", "2.1"),
			},
			{
				about: "remove", setup: "touch /etc/apt/preferences.d/a_b.pref", name: "a.b", props: props{"action": "remove"}, check: "test ! -e /etc/apt/preferences.d/a_b.pref", watch: apt,
				pretend: aptFamily.with(sourceText("/etc/apt/preferences.d/a_b.pref", "")), pretendCheck: lacksFiles("/etc/apt/preferences.d/a_b.pref"),
			},
		},
		"apt_repository": {
			{
				about: "add", setup: debs + "mkdir /srv/more; cd /srv/more; deb extra 1; apt-ftparchive packages . >Packages", name: "more",
				props: props{"uri": "file:/srv/more", "distribution": "./", "trusted": true}, check: "apt-cache show extra; apt-cache show hello", watch: apt,
				pretend: aptFamily.with(offeringAt("file:/srv/more", hello)), pretendCheck: wouldInstall(packages.Apt, "hello", "2.1"),
			},
			{
				about: "remove", setup: "cd /etc/apt; touch sources.list.d/old.list keyrings/old.gpg", name: "old", props: props{"action": "remove"},
				check: `is "$(find /etc/apt -name 'old.*')" ""`, watch: apt,
				pretend: aptFamily.with(sourceText("/etc/apt/sources.list.d/old.list", ""), sourceText("/etc/apt/keyrings/old.gpg", "")), pretendCheck: lacksFiles("/etc/apt/sources.list.d/old.list", "/etc/apt/keyrings/old.gpg"),
			},
		},
		"yum_repository": {
			{
				about: "create", setup: repo, name: "new", props: props{"baseurl": url}, check: "ls /var/cache/dnf/new-*/repodata/repomd.xml", watch: yum,
				pretend: reachable, pretendCheck: wouldInstall(packages.Dnf, "hello", "2.1"),
			},
			{
				about: "add", name: "off", props: props{"action": "add", "baseurl": url, "enabled": false}, check: "grep -x enabled=0 /etc/yum.repos.d/off.repo", watch: yum,
				pretend: reachable, pretendCheck: wouldInstall(packages.Dnf, "hello", ""),
			},
			{
				about: "makecache", setup: repo + ";" + there, name: "t", props: props{"action": "makecache"}, check: "ls /var/cache/dnf/t-*/repodata/repomd.xml", watch: yum, repeats: true,
				pretend: listed, pretendCheck: lastRan("--repo=t --refresh makecache"),
			},
			{
				about: "delete", setup: there, name: "t", props: props{"action": "delete"}, check: gone, watch: yum,
				pretend: listed, pretendCheck: wouldInstall(packages.Dnf, "hello", ""),
			},
			{
				about: "remove", setup: there, name: "t", props: props{"action": "remove"}, check: gone, watch: yum,
				pretend: listed, pretendCheck: wouldInstall(packages.Dnf, "hello", ""),
			},
		},
	}
}

func init() {
	addSystemCases(sourceCases())
	addSystemCases(map[string][]conformance{
		"package": aptCases(), "apt_package": aptCases(), "dpkg_package": dpkgCases(),
		"dnf_package": dnfCases(), "yum_package": dnfCases(), "gem_package": gemCases(),
	})
}
