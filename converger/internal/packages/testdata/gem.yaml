# The real tools' answers in a test host. go test -record writes this file.
- command: gem list --local
  stdout: |
    json (default: 2.6.1)
- command: gem list --remote --all --exact nope --clear-sources --source=file:///srv/gems
  stdout: |4+

- command: gem list --remote --all --exact one --clear-sources --source=file:///srv/gems
  stdout: |
    one (2.0, 1.5, 1.0)
- command: gem list --remote --all --exact one --clear-sources --source=file:///srv/gems
  stdout: |
    one (2.0, 1.5, 1.0)
- command: gem install --explain one --version < 1.2 --clear-sources --source=file:///srv/gems
  stdout: |
    Gems to install:
      one-1.0
- command: gem install --no-document one:1.0 --clear-sources --source=file:///srv/gems
  stdout: |
    Successfully installed one-1.0
    1 gem installed
- command: gem list --local
  stdout: |
    json (default: 2.6.1)
    one (1.0)
- command: gem list --remote --all --exact one --clear-sources --source=file:///srv/gems
  stdout: |
    one (2.0, 1.5, 1.0)
- command: gem install --explain one --clear-sources --source=file:///srv/gems
  stdout: |
    Gems to install:
      one-1.5
- command: gem install --no-document one:1.5 --clear-sources --source=file:///srv/gems
  stdout: |
    Successfully installed one-1.5
    1 gem installed
- command: gem list --local
  stdout: |
    json (default: 2.6.1)
    one (1.5, 1.0)
- command: gem uninstall --executables --ignore-dependencies one:1.0
  stdout: |
    Successfully uninstalled one-1.0
- command: gem list --local
  stdout: |
    json (default: 2.6.1)
    one (1.5)
- command: gem uninstall --executables --ignore-dependencies one:1.5
  stdout: |
    Successfully uninstalled one-1.5
- command: gem list --local
  stdout: |
    json (default: 2.6.1)
- command: gem specification --ruby /srv/gems/gems/tool-5.gem
  stdout: |+
    # -*- encoding: utf-8 -*-
    # stub: tool 5 ruby lib

    Gem::Specification.new do |s|
      s.name = "tool".freeze
      s.version = "5"

      s.required_rubygems_version = Gem::Requirement.new(">= 0".freeze) if s.respond_to? :required_rubygems_version=
      s.require_paths = ["lib".freeze]
      s.authors = ["t".freeze]
      s.date = "2026-12-29"
      s.rubygems_version = "3.3.15".freeze
      s.summary = "t".freeze
    end

- command: gem install --no-document /srv/gems/gems/tool-5.gem --clear-sources --source=file:///srv/gems
  stdout: |
    Successfully installed tool-5
    1 gem installed
- command: gem list --local
  stdout: |
    json (default: 2.6.1)
    tool (5)
