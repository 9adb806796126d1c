name: std_users
version: 1.0.0
description: People's accounts, with their groups, SSH keys and sudo.
dependencies: {std_base: "~> 1.0"}
attribute_schema:
  users:
    type: map
    description: The accounts, by login name.
    each:
      resource: std_users_account
      keys:
        password_secret: {type: string, description: The name of a secret to use as password.}
  groups:
    type: map
    description: The groups, by name.
    each: {resource: group}
  data_bag:
    type: string
    description: A data bag whose items are users too. Attributes win over them.
    bag_items: {resource: std_users_account, keys: {password_secret: string}}
  shell: {type: string, description: The login shell of users who name none.}
