name: "NAME"
version: 0.1.0
description: Writes a greeting.
dependencies: {}
# `agent check` holds roles and nodes to this, and `agent docs NAME` shows it.
attribute_schema:
  greeting: {type: string, description: The first word of the greeting.}
  folder: {type: string, pattern: ^/, description: Where the cookbook writes.}
