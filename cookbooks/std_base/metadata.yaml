name: std_base
version: 1.0.0
description: Packages, the time zone and the message of the day.
attribute_schema:
  packages: {type: [list, string], description: "Packages to install, in one transaction."}
  remove_packages: {type: [list, string], description: "Packages to remove, in one transaction."}
  timezone: {type: string, description: "A name below /usr/share/zoneinfo. With null, the time zone is left alone."}
  motd: {type: string, description: "The text of /etc/motd. With null, the file is left alone."}
  apt_update_seconds:
    type: [float, string]
    description: How old apt's lists may be, for every bundled cookbook. With null, they are never updated.
  ignore_warnings:
    type: [list, string]
    description: Texts, such as 50-cloud-init.conf. std_sshd, std_nginx and std_postgresql leave out each warning about a server's other files that contains one.
