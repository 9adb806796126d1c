name: std_nginx
version: 1.0.0
description: nginx and its sites.
dependencies: {std_base: "~> 1.0"}
attribute_schema:
  package: {type: [string, list], description: The package to install.}
  default_site: {type: bool, description: Whether Debian's welcome site stays.}
  main:
    type: map
    description: Directives at the top of nginx.conf. With null, one is left out. Outside the Debian family, the user is nginx.
    each: {type: [string, float, bool, list]}
  events:
    type: map
    description: Directives of the events block.
    each: {type: [string, float, bool, list]}
  http:
    type: map
    description: Directives of the http block. ssl_protocols is TLS 1.2 and 1.3 unless it is given.
    each: {type: [string, float, bool, list]}
  sites:
    type: map
    description: The sites, by name.
    each: {resource: nginx_site}
