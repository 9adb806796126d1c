# packaging/build sets the variables.
name: agentd
version: ${VERSION}
version_schema: none
arch: ${ARCH}
section: admin
maintainer: agentd maintainers
description: |-
  Configuration agent that explains every change
  It converges this host to its recipes, on a schedule, and records why each
  resource changed.
recommends: [ca-certificates]
suggests: [git]
umask: 0o022

contents:
  - {src: "${PROGRAMS}/agent", dst: /usr/bin/agent, expand: true, file_info: {mode: 0755}}
  # Without a mode, nfpm would take that of the source folder named agent, and pack a folder.
  - {src: agent, dst: /usr/bin/agentd, type: symlink, file_info: {mode: 0777}}
  - {src: packaging/systemd/*, dst: /usr/lib/systemd/system/, file_info: {mode: 0644}}
  # The first install copies this to /etc/agentd. As a conffile, it would make an upgrade stop and ask.
  - {src: "${STAGE}/agentd.yaml", dst: /usr/share/agentd/agentd.yaml, expand: true}
  # Slim images tell dpkg and rpm to leave out /usr/share/doc, but the notices must stay with the program.
  - {src: "${PROGRAMS}/THIRD-PARTY-NOTICES", dst: /usr/share/agentd/THIRD-PARTY-NOTICES, expand: true, file_info: {mode: 0644}}
  - {dst: /usr/share/agentd, type: dir}
  - {src: "${STAGE}/man/man1/*", dst: /usr/share/man/man1/, expand: true}
  - {src: "${STAGE}/man/man5/*", dst: /usr/share/man/man5/, expand: true}
  - {src: "${STAGE}/man/man8/*", dst: /usr/share/man/man8/, expand: true}
  - {src: "${STAGE}/bash/*", dst: /usr/share/bash-completion/completions/, expand: true}
  - {src: "${STAGE}/fish/*", dst: /usr/share/fish/vendor_completions.d/, expand: true}
  - {src: "${STAGE}/zsh/*", dst: /usr/share/zsh/vendor-completions/, expand: true, packager: deb}
  - {src: "${STAGE}/zsh/*", dst: /usr/share/zsh/site-functions/, expand: true, packager: rpm}
  - {src: docs, dst: /usr/share/doc/agentd, type: tree}

scripts:
  preinstall: packaging/scripts/preinstall
  postinstall: packaging/scripts/postinstall
  preremove: packaging/scripts/preremove
  postremove: packaging/scripts/postremove
