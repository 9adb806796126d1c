# The real tools' answers in a test host. go test -record writes this file.
- command: dpkg-query --show --showformat ${Package} ${Architecture} ${Status} ${Version}\n *
  stdout: "awk  unknown ok not-installed \ndpkg amd64 install ok installed 1.21.23\nkept all install ok installed 1\nlibc6 amd64 install ok installed 2.36-9+deb12u15\nrival all install ok installed 1\n"
- command: apt-cache -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= policy -- nope
- command: apt-cache -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= policy -- app
  stdout: |
    app:
      Installed: (none)
      Candidate: 2.0-1
      Version table:
         3.0-1 50
            500 file:/srv/own ./ Packages
         2.0-1 500
            500 file:/srv/own ./ Packages
         1.0-1 500
            500 file:/srv/own ./ Packages
- command: apt-cache -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= policy -- banned
  stdout: |
    banned:
      Installed: (none)
      Candidate: (none)
      Version table:
         1 -1
            500 file:/srv/own ./ Packages
- command: apt-cache -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= showpkg -- banned
  stdout: "Package: banned\nVersions: \n1 (/var/lib/apt/lists/_srv_own_._Packages)\n Description Language: \n                 File: /var/lib/apt/lists/_srv_own_._Packages\n                  MD5: d8e8fca2dc0f896fd7cb4cb0031ba249\n\n\nReverse Depends: \nDependencies: \n1 - \nProvides: \n1 - \nReverse Provides: \n"
- command: apt-cache -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= policy -- broken
  stdout: |
    broken:
      Installed: (none)
      Candidate: 1
      Version table:
         1 500
            500 file:/srv/own ./ Packages
- command: apt-get -q -y -o DPkg::Lock::Timeout=3600 -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= --simulate --allow-downgrades install -- broken=1
  stdout: |
    Reading package lists...
    Building dependency tree...
    Reading state information...
    Some packages could not be installed. This may mean that you have
    requested an impossible situation or if you are using the unstable
    distribution that some required packages have not yet been created
    or been moved out of Incoming.
    The following information may help to resolve the situation:

    The following packages have unmet dependencies:
     broken : Depends: nowhere but it is not installable
  stderr: |
    E: Unable to correct problems, you have held broken packages.
  status: 100
- command: apt-cache -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= policy -- app
  stdout: |
    app:
      Installed: (none)
      Candidate: 2.0-1
      Version table:
         3.0-1 50
            500 file:/srv/own ./ Packages
         2.0-1 500
            500 file:/srv/own ./ Packages
         1.0-1 500
            500 file:/srv/own ./ Packages
- command: apt-get -q -y -o DPkg::Lock::Timeout=3600 -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= --simulate --allow-downgrades install -- app=1.0-1
  stdout: |
    Reading package lists...
    Building dependency tree...
    Reading state information...
    The following additional packages will be installed:
      libapp
    The following NEW packages will be installed:
      app libapp
    0 upgraded, 2 newly installed, 0 to remove and 1 not upgraded.
    Inst libapp (1 localhost [all])
    Inst app (1.0-1 localhost [all])
    Conf libapp (1 localhost [all])
    Conf app (1.0-1 localhost [all])
- command: apt-get -q -y -o DPkg::Lock::Timeout=3600 -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= --allow-downgrades install -- app=1.0-1
  stdout: "Reading package lists...\nBuilding dependency tree...\nReading state information...\nThe following additional packages will be installed:\n  libapp\nThe following NEW packages will be installed:\n  app libapp\n0 upgraded, 2 newly installed, 0 to remove and 1 not upgraded.\nNeed to get 0 B/41.3 kB of archives.\nAfter this operation, 0 B of additional disk space will be used.\nGet:1 file:/srv/own ./ libapp 1 [20.7 kB]\nGet:2 file:/srv/own ./ app 1.0-1 [20.7 kB]\nSelecting previously unselected package libapp.\r\n(Reading database ... \r(Reading database ... 5%\r(Reading database ... 10%\r(Reading database ... 15%\r(Reading database ... 20%\r(Reading database ... 25%\r(Reading database ... 30%\r(Reading database ... 35%\r(Reading database ... 40%\r(Reading database ... 45%\r(Reading database ... 50%\r(Reading database ... 55%\r(Reading database ... 60%\r(Reading database ... 65%\r(Reading database ... 70%\r(Reading database ... 75%\r(Reading database ... 80%\r(Reading database ... 85%\r(Reading database ... 90%\r(Reading database ... 95%\r(Reading database ... 100%\r(Reading database ... 17019 files and directories currently installed.)\r\nPreparing to unpack /srv/own/./libapp_1.deb ...\r\nUnpacking libapp (1) ...\r\nSelecting previously unselected package app.\r\nPreparing to unpack /srv/own/./app_1.0-1.deb ...\r\nUnpacking app (1.0-1) ...\r\nSetting up libapp (1) ...\r\nSetting up app (1.0-1) ...\r\n"
- command: dpkg-query --show --showformat ${Package} ${Architecture} ${Status} ${Version}\n *
  stdout: "app all install ok installed 1.0-1\nawk  unknown ok not-installed \ndpkg amd64 install ok installed 1.21.23\nkept all install ok installed 1\nlibapp all install ok installed 1\nlibc6 amd64 install ok installed 2.36-9+deb12u15\nrival all install ok installed 1\n"
- command: apt-cache -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= policy -- app
  stdout: |
    app:
      Installed: 1.0-1
      Candidate: 2.0-1
      Version table:
         3.0-1 50
            500 file:/srv/own ./ Packages
         2.0-1 500
            500 file:/srv/own ./ Packages
     *** 1.0-1 500
            500 file:/srv/own ./ Packages
            100 /var/lib/dpkg/status
- command: dpkg --compare-versions 1.0-1 lt 2.0-1
- command: apt-get -q -y -o DPkg::Lock::Timeout=3600 -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= --simulate --allow-downgrades install -- app=2.0-1
  stdout: |
    Reading package lists...
    Building dependency tree...
    Reading state information...
    The following packages will be REMOVED:
      rival
    The following packages will be upgraded:
      app
    1 upgraded, 0 newly installed, 1 to remove and 1 not upgraded.
    Remv rival [1]
    Inst app [1.0-1] (2.0-1 localhost [all])
    Conf app (2.0-1 localhost [all])
- command: apt-get -q -y -o DPkg::Lock::Timeout=3600 -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= --allow-downgrades install -- app=2.0-1
  stdout: "Reading package lists...\nBuilding dependency tree...\nReading state information...\nThe following packages will be REMOVED:\n  rival\nThe following packages will be upgraded:\n  app\n1 upgraded, 0 newly installed, 1 to remove and 1 not upgraded.\nNeed to get 0 B/20.7 kB of archives.\nAfter this operation, 0 B of additional disk space will be used.\nGet:1 file:/srv/own ./ app 2.0-1 [20.7 kB]\n(Reading database ... \r(Reading database ... 5%\r(Reading database ... 10%\r(Reading database ... 15%\r(Reading database ... 20%\r(Reading database ... 25%\r(Reading database ... 30%\r(Reading database ... 35%\r(Reading database ... 40%\r(Reading database ... 45%\r(Reading database ... 50%\r(Reading database ... 55%\r(Reading database ... 60%\r(Reading database ... 65%\r(Reading database ... 70%\r(Reading database ... 75%\r(Reading database ... 80%\r(Reading database ... 85%\r(Reading database ... 90%\r(Reading database ... 95%\r(Reading database ... 100%\r(Reading database ... 17021 files and directories currently installed.)\r\nRemoving rival (1) ...\r\n(Reading database ... \r(Reading database ... 5%\r(Reading database ... 10%\r(Reading database ... 15%\r(Reading database ... 20%\r(Reading database ... 25%\r(Reading database ... 30%\r(Reading database ... 35%\r(Reading database ... 40%\r(Reading database ... 45%\r(Reading database ... 50%\r(Reading database ... 55%\r(Reading database ... 60%\r(Reading database ... 65%\r(Reading database ... 70%\r(Reading database ... 75%\r(Reading database ... 80%\r(Reading database ... 85%\r(Reading database ... 90%\r(Reading database ... 95%\r(Reading database ... 100%\r(Reading database ... 17021 files and directories currently installed.)\r\nPreparing to unpack /srv/own/./app_2.0-1.deb ...\r\nUnpacking app (2.0-1) over (1.0-1) ...\r\nSetting up app (2.0-1) ...\r\nInstalling new version of config file /etc/app.conf ...\r\n"
- command: dpkg-query --show --showformat ${Package} ${Architecture} ${Status} ${Version}\n *
  stdout: "app all install ok installed 2.0-1\nawk  unknown ok not-installed \ndpkg amd64 install ok installed 1.21.23\nkept all install ok installed 1\nlibapp all install ok installed 1\nlibc6 amd64 install ok installed 2.36-9+deb12u15\nrival all deinstall ok config-files 1\n"
- command: apt-cache -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= policy -- app
  stdout: |
    app:
      Installed: 2.0-1
      Candidate: 2.0-1
      Version table:
         3.0-1 50
            500 file:/srv/own ./ Packages
     *** 2.0-1 500
            500 file:/srv/own ./ Packages
            100 /var/lib/dpkg/status
         1.0-1 500
            500 file:/srv/own ./ Packages
- command: apt-get -q -y -o DPkg::Lock::Timeout=3600 -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= --simulate remove -- libapp
  stdout: |
    Reading package lists...
    Building dependency tree...
    Reading state information...
    The following packages will be REMOVED:
      app libapp
    0 upgraded, 0 newly installed, 2 to remove and 1 not upgraded.
    Remv app [2.0-1]
    Remv libapp [1]
- command: apt-get -q -y -o DPkg::Lock::Timeout=3600 -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= remove -- libapp
  stdout: "Reading package lists...\nBuilding dependency tree...\nReading state information...\nThe following packages will be REMOVED:\n  app libapp\n0 upgraded, 0 newly installed, 2 to remove and 1 not upgraded.\nAfter this operation, 0 B of additional disk space will be used.\n(Reading database ... \r(Reading database ... 5%\r(Reading database ... 10%\r(Reading database ... 15%\r(Reading database ... 20%\r(Reading database ... 25%\r(Reading database ... 30%\r(Reading database ... 35%\r(Reading database ... 40%\r(Reading database ... 45%\r(Reading database ... 50%\r(Reading database ... 55%\r(Reading database ... 60%\r(Reading database ... 65%\r(Reading database ... 70%\r(Reading database ... 75%\r(Reading database ... 80%\r(Reading database ... 85%\r(Reading database ... 90%\r(Reading database ... 95%\r(Reading database ... 100%\r(Reading database ... 17021 files and directories currently installed.)\r\nRemoving app (2.0-1) ...\r\nRemoving libapp (1) ...\r\n"
- command: dpkg-query --show --showformat ${Package} ${Architecture} ${Status} ${Version}\n *
  stdout: "app all deinstall ok config-files 2.0-1\nawk  unknown ok not-installed \ndpkg amd64 install ok installed 1.21.23\nkept all install ok installed 1\nlibapp all deinstall ok config-files 1\nlibc6 amd64 install ok installed 2.36-9+deb12u15\nrival all deinstall ok config-files 1\n"
- command: apt-get -q -y -o DPkg::Lock::Timeout=3600 -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= --simulate purge -- app
  stdout: |
    Reading package lists...
    Building dependency tree...
    Reading state information...
    The following packages will be REMOVED:
      app*
    0 upgraded, 0 newly installed, 1 to remove and 1 not upgraded.
    Purg app
- command: apt-get -q -y -o DPkg::Lock::Timeout=3600 -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= purge -- app
  stdout: "Reading package lists...\nBuilding dependency tree...\nReading state information...\nThe following packages will be REMOVED:\n  app*\n0 upgraded, 0 newly installed, 1 to remove and 1 not upgraded.\nAfter this operation, 0 B of additional disk space will be used.\n(Reading database ... \r(Reading database ... 5%\r(Reading database ... 10%\r(Reading database ... 15%\r(Reading database ... 20%\r(Reading database ... 25%\r(Reading database ... 30%\r(Reading database ... 35%\r(Reading database ... 40%\r(Reading database ... 45%\r(Reading database ... 50%\r(Reading database ... 55%\r(Reading database ... 60%\r(Reading database ... 65%\r(Reading database ... 70%\r(Reading database ... 75%\r(Reading database ... 80%\r(Reading database ... 85%\r(Reading database ... 90%\r(Reading database ... 95%\r(Reading database ... 100%\r(Reading database ... 17021 files and directories currently installed.)\r\nPurging configuration files for app (2.0-1) ...\r\n"
- command: dpkg-query --show --showformat ${Package} ${Architecture} ${Status} ${Version}\n *
  stdout: "awk  unknown ok not-installed \ndpkg amd64 install ok installed 1.21.23\nkept all install ok installed 1\nlibapp all deinstall ok config-files 1\nlibc6 amd64 install ok installed 2.36-9+deb12u15\nrival all deinstall ok config-files 1\n"
- command: apt-cache -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= policy -- mta
  stdout: |
    mta:
      Installed: (none)
      Candidate: (none)
      Version table:
- command: apt-cache -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= showpkg -- mta
  stdout: "Package: mta\nVersions: \n\nReverse Depends: \nDependencies: \nProvides: \nReverse Provides: \npostfix 3 (= )\nexim 4 (= )\n"
- command: apt-cache -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= policy -- postfix exim
  stdout: |
    postfix:
      Installed: (none)
      Candidate: 3
      Version table:
         3 500
            500 file:/srv/own ./ Packages
    exim:
      Installed: (none)
      Candidate: 4
      Version table:
         4 500
            500 file:/srv/own ./ Packages
- command: apt-cache -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= policy -- mailer
  stdout: |
    mailer:
      Installed: (none)
      Candidate: (none)
      Version table:
- command: apt-cache -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= showpkg -- mailer
  stdout: "Package: mailer\nVersions: \n\nReverse Depends: \nDependencies: \nProvides: \nReverse Provides: \nexim 4 (= )\n"
- command: apt-cache -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= policy -- exim
  stdout: |
    exim:
      Installed: (none)
      Candidate: 4
      Version table:
         4 500
            500 file:/srv/own ./ Packages
- command: apt-cache -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= policy -- exim
  stdout: |
    exim:
      Installed: (none)
      Candidate: 4
      Version table:
         4 500
            500 file:/srv/own ./ Packages
- command: apt-cache -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= policy -- mailer
  stdout: |
    mailer:
      Installed: (none)
      Candidate: (none)
      Version table:
- command: apt-cache -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= showpkg -- mailer
  stdout: "Package: mailer\nVersions: \n\nReverse Depends: \nDependencies: \nProvides: \nReverse Provides: \nexim 4 (= )\n"
- command: apt-cache -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= policy -- exim
  stdout: |
    exim:
      Installed: (none)
      Candidate: 4
      Version table:
         4 500
            500 file:/srv/own ./ Packages
- command: apt-cache -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= policy -- exim
  stdout: |
    exim:
      Installed: (none)
      Candidate: 4
      Version table:
         4 500
            500 file:/srv/own ./ Packages
- command: apt-get -q -y -o DPkg::Lock::Timeout=3600 -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= --simulate --allow-downgrades install -- exim=4
  stdout: |
    Reading package lists...
    Building dependency tree...
    Reading state information...
    The following NEW packages will be installed:
      exim
    0 upgraded, 1 newly installed, 0 to remove and 1 not upgraded.
    Inst exim (4 localhost [all])
    Conf exim (4 localhost [all])
- command: apt-get -q -y -o DPkg::Lock::Timeout=3600 -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= --allow-downgrades install -- exim=4
  stdout: "Reading package lists...\nBuilding dependency tree...\nReading state information...\nThe following NEW packages will be installed:\n  exim\n0 upgraded, 1 newly installed, 0 to remove and 1 not upgraded.\nNeed to get 0 B/20.7 kB of archives.\nAfter this operation, 0 B of additional disk space will be used.\nGet:1 file:/srv/own ./ exim 4 [20.7 kB]\nSelecting previously unselected package exim.\r\n(Reading database ... \r(Reading database ... 5%\r(Reading database ... 10%\r(Reading database ... 15%\r(Reading database ... 20%\r(Reading database ... 25%\r(Reading database ... 30%\r(Reading database ... 35%\r(Reading database ... 40%\r(Reading database ... 45%\r(Reading database ... 50%\r(Reading database ... 55%\r(Reading database ... 60%\r(Reading database ... 65%\r(Reading database ... 70%\r(Reading database ... 75%\r(Reading database ... 80%\r(Reading database ... 85%\r(Reading database ... 90%\r(Reading database ... 95%\r(Reading database ... 100%\r(Reading database ... 17020 files and directories currently installed.)\r\nPreparing to unpack /srv/own/./exim_4.deb ...\r\nUnpacking exim (4) ...\r\nSetting up exim (4) ...\r\n"
- command: dpkg-query --show --showformat ${Package} ${Architecture} ${Status} ${Version}\n *
  stdout: "awk  unknown ok not-installed \ndpkg amd64 install ok installed 1.21.23\nexim all install ok installed 4\nkept all install ok installed 1\nlibapp all deinstall ok config-files 1\nlibc6 amd64 install ok installed 2.36-9+deb12u15\nrival all deinstall ok config-files 1\n"
- command: apt-cache -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= policy -- mta
  stdout: |
    mta:
      Installed: (none)
      Candidate: (none)
      Version table:
- command: apt-cache -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= showpkg -- mta
  stdout: "Package: mta\nVersions: \n\nReverse Depends: \nDependencies: \nProvides: \nReverse Provides: \npostfix 3 (= )\nexim 4 (= )\n"
- command: apt-cache -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= policy -- postfix exim
  stdout: |
    postfix:
      Installed: (none)
      Candidate: 3
      Version table:
         3 500
            500 file:/srv/own ./ Packages
    exim:
      Installed: 4
      Candidate: 4
      Version table:
     *** 4 500
            500 file:/srv/own ./ Packages
            100 /var/lib/dpkg/status
- command: apt-cache -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= policy -- exim
  stdout: |
    exim:
      Installed: 4
      Candidate: 4
      Version table:
     *** 4 500
            500 file:/srv/own ./ Packages
            100 /var/lib/dpkg/status
- command: apt-mark hold -- kept
  stdout: |
    kept set on hold.
- command: dpkg-query --show --showformat ${Package} ${Architecture} ${Status} ${Version}\n *
  stdout: "awk  unknown ok not-installed \ndpkg amd64 install ok installed 1.21.23\nexim all install ok installed 4\nkept all hold ok installed 1\nlibapp all deinstall ok config-files 1\nlibc6 amd64 install ok installed 2.36-9+deb12u15\nrival all deinstall ok config-files 1\n"
- command: apt-cache -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= policy -- kept
  stdout: |
    kept:
      Installed: 1
      Candidate: 2
      Version table:
         2 500
            500 file:/srv/own ./ Packages
     *** 1 500
            500 file:/srv/own ./ Packages
            100 /var/lib/dpkg/status
- command: dpkg --compare-versions 1 lt 2
- command: apt-cache -o APT::Cmd::Pattern-Only=true -o Dir::Cache::pkgcache= policy -- kept
  stdout: |
    kept:
      Installed: 1
      Candidate: 2
      Version table:
         2 500
            500 file:/srv/own ./ Packages
     *** 1 500
            500 file:/srv/own ./ Packages
            100 /var/lib/dpkg/status
- command: apt-mark unhold -- kept
  stdout: |
    Canceled hold on kept.
- command: dpkg-query --show --showformat ${Package} ${Architecture} ${Status} ${Version}\n *
  stdout: "awk  unknown ok not-installed \ndpkg amd64 install ok installed 1.21.23\nexim all install ok installed 4\nkept all install ok installed 1\nlibapp all deinstall ok config-files 1\nlibc6 amd64 install ok installed 2.36-9+deb12u15\nrival all deinstall ok config-files 1\n"
- command: dpkg-deb --show --showformat ${Package}:${Architecture} ${Version} -- /srv/own/tool_5.deb
  stdout: tool:all 5
- command: dpkg-deb --show --showformat ${Package}:${Architecture} ${Version} -- /srv/own/tool_5.deb
  stdout: tool:all 5
- command: dpkg --force-confdef --force-confold --install -- /srv/own/tool_5.deb
  stdout: |
    Selecting previously unselected package tool.
    (Reading database ... 17021 files and directories currently installed.)
    Preparing to unpack /srv/own/tool_5.deb ...
    Unpacking tool (5) ...
    Setting up tool (5) ...
- command: dpkg-query --show --showformat ${Package} ${Architecture} ${Status} ${Version}\n *
  stdout: "awk  unknown ok not-installed \ndpkg amd64 install ok installed 1.21.23\nexim all install ok installed 4\nkept all install ok installed 1\nlibapp all deinstall ok config-files 1\nlibc6 amd64 install ok installed 2.36-9+deb12u15\nrival all deinstall ok config-files 1\ntool all install ok installed 5\n"
- command: dpkg-deb --show --showformat ${Package}:${Architecture} ${Version} -- /srv/own/tool_5.deb
  stdout: tool:all 5
- command: dpkg --purge -- tool
  stdout: |
    (Reading database ... 17022 files and directories currently installed.)
    Removing tool (5) ...
    Purging configuration files for tool (5) ...
- command: dpkg-query --show --showformat ${Package} ${Architecture} ${Status} ${Version}\n *
  stdout: "awk  unknown ok not-installed \ndpkg amd64 install ok installed 1.21.23\nexim all install ok installed 4\nkept all install ok installed 1\nlibapp all deinstall ok config-files 1\nlibc6 amd64 install ok installed 2.36-9+deb12u15\nrival all deinstall ok config-files 1\n"
