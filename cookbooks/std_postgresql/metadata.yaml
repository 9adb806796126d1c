name: std_postgresql
version: 1.0.0
description: A PostgreSQL server, with its roles and databases.
dependencies: {std_base: "~> 1.0"}
attribute_schema:
  version: {type: [int, string], pattern: '^\d+$', description: "A major version that apt offers. With null, it is the distribution's own."}
  settings:
    type: map
    description: Parameters of postgresql.conf, which postgres checks first. ALTER SYSTEM and later files in conf.d outrank them, and each run warns if one does.
    each: {type: [string, float, bool, list]}
  on_change:
    one_of: [restart, reload, restart_if_needed]
    description: What new settings do. A reload cannot change the port. restart_if_needed reloads, unless the server says that a setting needs a restart.
  access:
    description: Rules for pg_hba.conf. The whole file is written, with these first and then peer and loopback access.
    each:
      keys:
        type: {one_of: [local, host, hostssl, hostnossl], description: "The kind of connection, by default host."}
        database: {type: [string, float, list], required: true, description: "A name, a list of names, or all."}
        user: {type: [string, float, list], required: true, description: "A name, a list of names, or all. +role means that role's members."}
        address: {type: string, description: "A range such as 10.0.0.0/8, a host name, or all. Only a local rule has none."}
        method:
          one_of: [scram-sha-256, md5, trust, reject, peer, cert]
          description: By default scram-sha-256. peer is for local rules, and cert for hostssl ones.
  roles:
    type: map
    description: The roles, by name.
    each:
      resource: postgresql_role
      keys:
        password_secret: {type: string, description: The name of a secret to use as password.}
  databases:
    type: map
    description: The databases, by name.
    each: {resource: postgresql_database}
