version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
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
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: '^os\.(Chdir|Ch(mod|own|times)|Clearenv|CopyFS|Create|CreateTemp|DirFS|Environ|Executable|ExpandEnv|FindProcess|Get\w+|Hostname|L(chown|ink|ookupEnv|stat)|Mkdir\w*|NewFile|Open\w*|Pipe|Read\w+|Remove\w*|Rename|Setenv|StartProcess|Stat|Symlink|TempDir|Truncate|Unsetenv|User\w+Dir|WriteFile)$'
          msg: &system recipes also run on hosts that are not there, so go through the System
        - {pattern: '^filepath\.(Abs|EvalSymlinks|Glob|Walk|WalkDir)$', msg: *system}
        - {pattern: '^(exec|renameio|user)\.', pkg: '^(os/exec|os/user|github\.com/google/renameio/v2)$', msg: *system}
        - {pattern: '^(unix|syscall)\.(Access|Exec|F[a-z]\w+|Get\w+|Kill|L[a-z]\w+|Mk\w+|Mount|Open\w*|Read\w*|Rename\w*|Set\w+|Stat|Statfs|Statx|Sys\w+|Uname|Unlink\w*|Unmount|Write)$', msg: *system}
        - {pattern: '^time\.(Now|Since|Until|Sleep)$', msg: *system}
        - {pattern: '^(net\.(Dial\w*|Interfaces|InterfaceAddrs|Listen\w*|Lookup\w+)|http\.(Client|Default\w+|Get|Head|Post\w*|Transport))$', msg: *system}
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
        compiletest-is-not-shipped:
          files: ["!$test"]
          deny:
            - pkg: agentd/compiler/internal/compiletest
              desc: it is for tests only
        compiler-knows-no-engine:
          files: ["**/compiler/**", "!$test", "!**/compiletest/**"]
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
    rules:
      # The rule is for what recipes can reach. The rest drives runs on this machine.
      - {linters: [forbidigo], path: '^(agent|cmd|state)/|_test\.go$'}
      # These are the local System.
      - {linters: [forbidigo], path: '^converger/internal/(system|web)/'}
      # The repo and its secrets are the program's source, and are on this machine whichever host it runs against.
      - {linters: [forbidigo], path: '^compiler/(secrets|trust|internal/(repo|check|compiletest))/'}
      # A script's time limit bounds real time on any host.
      - {linters: [forbidigo], path: '^compiler/internal/limit/'}
formatters:
  enable: [gofmt]
