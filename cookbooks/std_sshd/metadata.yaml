name: std_sshd
version: 1.0.0
description: A hardened OpenSSH server.
dependencies: {std_base: "~> 1.0"}
attribute_schema:
  settings:
    type: map
    description: Keywords of sshd_config. With null, one is left to sshd.
    each: {type: [string, float, bool, list]}
  match:
    type: map
    description: Criteria, such as "Group backup", each with the settings for connections that meet them. They are written in key order.
    each:
      type: map
      each: {type: [string, float, bool, list]}
