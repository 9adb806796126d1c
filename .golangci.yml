version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocognit
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    gocritic:
      # It takes a search in a constant list of letters for swapped arguments.
      disabled-checks: [argOrder]
    gocognit:
      min-complexity: 30
    depguard:
      rules:
        tengo-stays-in-script:
          files: ["$all", "!**/compiler/internal/script/**"]
          deny:
            - pkg: github.com/d5/tengo
              desc: only compiler/internal/script knows Tengo's insides
        bbolt-stays-in-state:
          files: ["$all", "!**/state/**"]
          deny:
            - pkg: go.etcd.io/bbolt
              desc: only state opens the history file
        compiler-knows-no-engine:
          files: ["**/compiler/**", "!$test"]
          deny:
            - pkg: agentd/converger$
              desc: the compiler hands over a collection and never imports the engine
            - pkg: agentd/state
              desc: data flows from the compiler to state, not back
            - pkg: agentd/agent
              desc: agent drives the compiler, not the reverse
        engine-knows-no-compiler:
          files: ["**/converger/**"]
          deny:
            - pkg: agentd/compiler
              desc: closures reach the engine as Go functions
            - pkg: agentd/state
              desc: the engine stores through its Ledger interface
            - pkg: agentd/agent
              desc: agent drives the engine, not the reverse
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
