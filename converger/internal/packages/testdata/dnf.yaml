# The real tools' answers in a test host. go test -record writes this file.
- command: rpm --query --all --nodigest --nosignature --queryformat %{name} %{arch} %{epochnum}:%{version}-%{release}\n
  stdout: |
    before noarch 0:1-1
    one noarch 0:1-1
- command: |-
    dnf -q -y repoquery --queryformat %{name} %{arch} %{epoch}:%{version}-%{release}
     nope
  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
- command: rpm --query --whatprovides --queryformat %{name} %{arch} %{epochnum}:%{version}-%{release}\n -- nope
  stdout: |
    no package provides nope
  status: 1
- command: dnf install --assumeno --setopt=debuglevel=2 --setopt=color=never nope
  stdout: |
    Last metadata expiration check: 0:00:01 ago on Tue Dec 29 05:59:41 2026.
    No match for argument: nope
  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
    Error: Unable to find a match: nope
  status: 1
- command: |-
    dnf -q -y repoquery --queryformat %{name} %{arch} %{epoch}:%{version}-%{release}
     one
  stdout: |+
    one noarch 0:1-1

    one noarch 0:2-1

  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
- command: dnf install --assumeno --setopt=debuglevel=2 --setopt=color=never one-3
  stdout: |
    Last metadata expiration check: 0:00:02 ago on Tue Dec 29 05:59:41 2026.
    No match for argument: one-3
  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
    Error: Unable to find a match: one-3
  status: 1
- command: dnf -q --disablerepo=* versionlock list
  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
- command: |-
    dnf -q -y repoquery --queryformat %{name} %{arch} %{epoch}:%{version}-%{release}
     broken
  stdout: |+
    broken noarch 0:1-1

  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
- command: dnf install --assumeno --setopt=debuglevel=2 --setopt=color=never broken
  stdout: |
    Last metadata expiration check: 0:00:03 ago on Tue Dec 29 05:59:41 2026.
    (try to add '--skip-broken' to skip uninstallable packages)
  stderr: "Unable to detect release version (use '--releasever' to specify release version)\nError: \n Problem: conflicting requests\n  - nothing provides nowhere needed by broken-1-1.noarch\n"
  status: 1
- command: dnf install --assumeno --setopt=debuglevel=2 --setopt=color=never broken
  stdout: |
    Last metadata expiration check: 0:00:04 ago on Tue Dec 29 05:59:41 2026.
    (try to add '--skip-broken' to skip uninstallable packages)
  stderr: "Unable to detect release version (use '--releasever' to specify release version)\nError: \n Problem: conflicting requests\n  - nothing provides nowhere needed by broken-1-1.noarch\n"
  status: 1
- command: dnf -y versionlock add one
  stdout: |
    Last metadata expiration check: 0:00:04 ago on Tue Dec 29 05:59:41 2026.
    Adding versionlock on: one-0:1-1.*
  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
- command: dnf -q --disablerepo=* versionlock list
  stdout: |
    one-0:1-1.*
  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
- command: rpm --query --all --nodigest --nosignature --queryformat %{name} %{arch} %{epochnum}:%{version}-%{release}\n
  stdout: |
    before noarch 0:1-1
    one noarch 0:1-1
- command: |-
    dnf -q -y repoquery --queryformat %{name} %{arch} %{epoch}:%{version}-%{release}
     one
  stdout: |+
    one noarch 0:1-1

    one noarch 0:2-1

  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
- command: dnf upgrade --assumeno --setopt=debuglevel=2 --setopt=color=never one
  stdout: |
    Last metadata expiration check: 0:00:06 ago on Tue Dec 29 05:59:41 2026.
    Dependencies resolved.
    Nothing to do.
    Complete!
  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
- command: dnf install --assumeno --setopt=debuglevel=2 --setopt=color=never one-2-1
  stdout: |
    Last metadata expiration check: 0:00:07 ago on Tue Dec 29 05:59:41 2026.
    All matches were filtered out by exclude filtering for argument: one-2-1
  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
    Error: Unable to find a match: one-2-1
  status: 1
- command: |-
    dnf -q -y repoquery --queryformat %{name} %{arch} %{epoch}:%{version}-%{release}
     one
  stdout: |+
    one noarch 0:1-1

    one noarch 0:2-1

  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
- command: dnf install --assumeno --setopt=debuglevel=2 --setopt=color=never one-2
  stdout: |
    Last metadata expiration check: 0:00:08 ago on Tue Dec 29 05:59:41 2026.
    All matches were filtered out by exclude filtering for argument: one-2
  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
    Error: Unable to find a match: one-2
  status: 1
- command: dnf install --assumeno --setopt=debuglevel=2 --setopt=color=never one-2
  stdout: |
    Last metadata expiration check: 0:00:08 ago on Tue Dec 29 05:59:41 2026.
    All matches were filtered out by exclude filtering for argument: one-2
  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
    Error: Unable to find a match: one-2
  status: 1
- command: dnf install --assumeno --setopt=debuglevel=2 --setopt=color=never one-2-1
  stdout: |
    Last metadata expiration check: 0:00:09 ago on Tue Dec 29 05:59:41 2026.
    All matches were filtered out by exclude filtering for argument: one-2-1
  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
    Error: Unable to find a match: one-2-1
  status: 1
- command: dnf -y versionlock delete one
  stdout: |
    Last metadata expiration check: 0:00:09 ago on Tue Dec 29 05:59:41 2026.
    Deleting versionlock for: one-0:1-1.*
  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
- command: dnf -q --disablerepo=* versionlock list
  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
- command: rpm --query --all --nodigest --nosignature --queryformat %{name} %{arch} %{epochnum}:%{version}-%{release}\n
  stdout: |
    before noarch 0:1-1
    one noarch 0:1-1
- command: |-
    dnf -q -y repoquery --queryformat %{name} %{arch} %{epoch}:%{version}-%{release}
     one
  stdout: |+
    one noarch 0:1-1

    one noarch 0:2-1

  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
- command: dnf upgrade --assumeno --setopt=debuglevel=2 --setopt=color=never one
  stdout: |
    Last metadata expiration check: 0:00:11 ago on Tue Dec 29 05:59:41 2026.
    Dependencies resolved.
    ================================================================================
     Package           Architecture         Version           Repository       Size
    ================================================================================
    Upgrading:
     one               noarch               2-1               t               5.4 k

    Transaction Summary
    ================================================================================
    Upgrade  1 Package

    Total size: 5.4 k
  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
    Operation aborted.
  status: 1
- command: dnf -y install one-2-1
  stdout: "Last metadata expiration check: 0:00:12 ago on Tue Dec 29 05:59:41 2026.\nDependencies resolved.\n================================================================================\n Package           Architecture         Version           Repository       Size\n================================================================================\nUpgrading:\n one               noarch               2-1               t               5.4 k\n\nTransaction Summary\n================================================================================\nUpgrade  1 Package\n\nTotal size: 5.4 k\nDownloading Packages:\nRunning transaction check\nTransaction check succeeded.\nRunning transaction test\nTransaction test succeeded.\nRunning transaction\n  Preparing        :                                                        1/1 \n  Upgrading        : one-2-1.noarch                                         1/2 \n  Cleanup          : one-1-1.noarch                                         2/2 \n  Verifying        : one-2-1.noarch                                         1/2 \n  Verifying        : one-1-1.noarch                                         2/2 \n\nUpgraded:\n  one-2-1.noarch                                                                \n\nComplete!\n"
  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
- command: rpm --query --all --nodigest --nosignature --queryformat %{name} %{arch} %{epochnum}:%{version}-%{release}\n
  stdout: |
    before noarch 0:1-1
    one noarch 0:2-1
- command: |-
    dnf -q -y repoquery --queryformat %{name} %{arch} %{epoch}:%{version}-%{release}
     one
  stdout: |+
    one noarch 0:1-1

    one noarch 0:2-1

  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
- command: dnf install --assumeno --setopt=debuglevel=2 --setopt=color=never one-1-1
  stdout: |
    Last metadata expiration check: 0:00:14 ago on Tue Dec 29 05:59:41 2026.
    Dependencies resolved.
    ================================================================================
     Package           Architecture         Version           Repository       Size
    ================================================================================
    Downgrading:
     one               noarch               1-1               t               5.4 k

    Transaction Summary
    ================================================================================
    Downgrade  1 Package

    Total size: 5.4 k
  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
    Operation aborted.
  status: 1
- command: dnf -q --disablerepo=* versionlock list
  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
- command: dnf -y install one-1-1
  stdout: "Last metadata expiration check: 0:00:17 ago on Tue Dec 29 05:59:41 2026.\nDependencies resolved.\n================================================================================\n Package           Architecture         Version           Repository       Size\n================================================================================\nDowngrading:\n one               noarch               1-1               t               5.4 k\n\nTransaction Summary\n================================================================================\nDowngrade  1 Package\n\nTotal size: 5.4 k\nDownloading Packages:\nRunning transaction check\nTransaction check succeeded.\nRunning transaction test\nTransaction test succeeded.\nRunning transaction\n  Preparing        :                                                        1/1 \n  Downgrading      : one-1-1.noarch                                         1/2 \n  Cleanup          : one-2-1.noarch                                         2/2 \n  Verifying        : one-1-1.noarch                                         1/2 \n  Verifying        : one-2-1.noarch                                         2/2 \n\nDowngraded:\n  one-1-1.noarch                                                                \n\nComplete!\n"
  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
- command: rpm --query --all --nodigest --nosignature --queryformat %{name} %{arch} %{epochnum}:%{version}-%{release}\n
  stdout: |
    before noarch 0:1-1
    one noarch 0:1-1
- command: |-
    dnf -q -y repoquery --queryformat %{name} %{arch} %{epoch}:%{version}-%{release}
     before
  stdout: |+
    before noarch 0:1-1

  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
- command: dnf upgrade --assumeno --setopt=debuglevel=2 --setopt=color=never before
  stdout: |
    Last metadata expiration check: 0:00:19 ago on Tue Dec 29 05:59:41 2026.
    Dependencies resolved.
    ================================================================================
     Package            Architecture        Version            Repository      Size
    ================================================================================
    Installing:
     after              noarch              2-1                t              5.4 k
         replacing  before.noarch 1-1

    Transaction Summary
    ================================================================================
    Install  1 Package

    Total size: 5.4 k
  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
    Operation aborted.
  status: 1
- command: dnf -q --disablerepo=* versionlock list
  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
- command: dnf -y install after-2-1
  stdout: "Last metadata expiration check: 0:00:21 ago on Tue Dec 29 05:59:41 2026.\nDependencies resolved.\n================================================================================\n Package            Architecture        Version            Repository      Size\n================================================================================\nInstalling:\n after              noarch              2-1                t              5.4 k\n     replacing  before.noarch 1-1\n\nTransaction Summary\n================================================================================\nInstall  1 Package\n\nTotal size: 5.4 k\nDownloading Packages:\nRunning transaction check\nTransaction check succeeded.\nRunning transaction test\nTransaction test succeeded.\nRunning transaction\n  Preparing        :                                                        1/1 \n  Installing       : after-2-1.noarch                                       1/2 \n  Obsoleting       : before-1-1.noarch                                      2/2 \n  Verifying        : after-2-1.noarch                                       1/2 \n  Verifying        : before-1-1.noarch                                      2/2 \nNew leaves:\n  after.noarch\n\nInstalled:\n  after-2-1.noarch                                                              \n\nComplete!\n"
  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
- command: rpm --query --all --nodigest --nosignature --queryformat %{name} %{arch} %{epochnum}:%{version}-%{release}\n
  stdout: |
    one noarch 0:1-1
    after noarch 0:2-1
- command: |-
    dnf -q -y repoquery --queryformat %{name} %{arch} %{epoch}:%{version}-%{release}
     webapp
  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
- command: rpm --query --whatprovides --queryformat %{name} %{arch} %{epochnum}:%{version}-%{release}\n -- webapp
  stdout: |
    no package provides webapp
  status: 1
- command: dnf install --assumeno --setopt=debuglevel=2 --setopt=color=never webapp
  stdout: "Last metadata expiration check: 0:00:23 ago on Tue Dec 29 05:59:41 2026.\nDependencies resolved.\n================================================================================\n Package             Architecture        Version           Repository      Size\n================================================================================\nInstalling:\n app                 noarch              1-1               t              5.4 k\nInstalling dependencies:\n libapp              noarch              1-1               t              5.4 k\n\nTransaction Summary\n================================================================================\nInstall  2 Packages\n\nTotal size: 11 k\nInstalled size: 0  \n"
  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
    Operation aborted.
  status: 1
- command: dnf -q --disablerepo=* versionlock list
  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
- command: dnf -y install app-1-1
  stdout: "Last metadata expiration check: 0:00:26 ago on Tue Dec 29 05:59:41 2026.\nDependencies resolved.\n================================================================================\n Package             Architecture        Version           Repository      Size\n================================================================================\nInstalling:\n app                 noarch              1-1               t              5.4 k\nInstalling dependencies:\n libapp              noarch              1-1               t              5.4 k\n\nTransaction Summary\n================================================================================\nInstall  2 Packages\n\nTotal size: 11 k\nInstalled size: 0  \nDownloading Packages:\nRunning transaction check\nTransaction check succeeded.\nRunning transaction test\nTransaction test succeeded.\nRunning transaction\n  Preparing        :                                                        1/1 \n  Installing       : libapp-1-1.noarch                                      1/2 \n  Installing       : app-1-1.noarch                                         2/2 \n  Verifying        : app-1-1.noarch                                         1/2 \n  Verifying        : libapp-1-1.noarch                                      2/2 \nNew leaves:\n  app.noarch\n\nInstalled:\n  app-1-1.noarch                        libapp-1-1.noarch                       \n\nComplete!\n"
  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
- command: rpm --query --all --nodigest --nosignature --queryformat %{name} %{arch} %{epochnum}:%{version}-%{release}\n
  stdout: |
    one noarch 0:1-1
    after noarch 0:2-1
    libapp noarch 0:1-1
    app noarch 0:1-1
- command: |-
    dnf -q -y repoquery --queryformat %{name} %{arch} %{epoch}:%{version}-%{release}
     webapp
  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
- command: rpm --query --whatprovides --queryformat %{name} %{arch} %{epochnum}:%{version}-%{release}\n -- webapp
  stdout: |
    app noarch 0:1-1
- command: dnf -q --disablerepo=* versionlock list
  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
- command: dnf -y remove app-1-1
  stdout: "Dependencies resolved.\n================================================================================\n Package             Architecture        Version          Repository       Size\n================================================================================\nRemoving:\n app                 noarch              1-1              @t                0  \nRemoving unused dependencies:\n libapp              noarch              1-1              @t                0  \n\nTransaction Summary\n================================================================================\nRemove  2 Packages\n\nFreed space: 0  \nRunning transaction check\nTransaction check succeeded.\nRunning transaction test\nTransaction test succeeded.\nRunning transaction\n  Preparing        :                                                        1/1 \n  Erasing          : app-1-1.noarch                                         1/2 \n  Erasing          : libapp-1-1.noarch                                      2/2 \n  Verifying        : app-1-1.noarch                                         1/2 \n  Verifying        : libapp-1-1.noarch                                      2/2 \n\nRemoved:\n  app-1-1.noarch                        libapp-1-1.noarch                       \n\nComplete!\n"
  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
- command: rpm --query --all --nodigest --nosignature --queryformat %{name} %{arch} %{epochnum}:%{version}-%{release}\n
  stdout: |
    one noarch 0:1-1
    after noarch 0:2-1
- command: rpm --query --package --nomanifest --queryformat %{name} %{arch} %{epochnum}:%{version}-%{release}\n -- /srv/rpms/noarch/tool-5-1.noarch.rpm
  stdout: |
    tool noarch 0:5-1
- command: dnf -q --disablerepo=* versionlock list
  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
- command: dnf -y install /srv/rpms/noarch/tool-5-1.noarch.rpm
  stdout: "Last metadata expiration check: 0:00:32 ago on Tue Dec 29 05:59:41 2026.\nDependencies resolved.\n================================================================================\n Package         Architecture      Version        Repository               Size\n================================================================================\nInstalling:\n tool            noarch            5-1            @commandline            5.4 k\n\nTransaction Summary\n================================================================================\nInstall  1 Package\n\nTotal size: 5.4 k\nInstalled size: 0  \nDownloading Packages:\nRunning transaction check\nTransaction check succeeded.\nRunning transaction test\nTransaction test succeeded.\nRunning transaction\n  Preparing        :                                                        1/1 \n  Installing       : tool-5-1.noarch                                        1/1 \n  Verifying        : tool-5-1.noarch                                        1/1 \nNew leaves:\n  tool.noarch\n\nInstalled:\n  tool-5-1.noarch                                                               \n\nComplete!\n"
  stderr: |
    Unable to detect release version (use '--releasever' to specify release version)
- command: rpm --query --all --nodigest --nosignature --queryformat %{name} %{arch} %{epochnum}:%{version}-%{release}\n
  stdout: |
    one noarch 0:1-1
    after noarch 0:2-1
    tool noarch 0:5-1
