version: "2"
run:
  build-tags: [interop, console, deploy, soak, upgrade, host]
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
    - gosec
    - intrange
    - lll
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^sync\.(Mutex|RWMutex|Map|Cond|Locker)$
          msg: state belongs to one actor, or is immutable
    depguard:
      rules:
        actors:
          files: ["**/actors/**"]
          deny: [{pkg: github.com/actor-namesrv/namesrv/remoting, desc: imports run one way}]
        all:
          deny:
            - {pkg: github.com/hashicorp/raft-boltdb, desc: "it ties a host to one generation of Raft's metrics"}
            - {pkg: github.com/hashicorp/go-metrics, desc: "Raft 1.7 and 1.8 need different packages of it"}
        persistence:
          files: ["**/persistence/**", "**/messages/**"]
          deny:
            - {pkg: github.com/actor-namesrv/namesrv/actors, desc: imports run one way}
            - {pkg: github.com/actor-namesrv/namesrv/remoting, desc: imports run one way}
    lll:
      line-length: 120
      tab-width: 4
    gocognit:
      min-complexity: 30
    gosec:
      excludes:
        - G115 # A codec converts integers on purpose; the fuzz targets check their ranges.
        - G304 # The operator names the files.
        - G703 # Likewise.
        - G404 # Randomness is seeded on purpose, and guards nothing.
  exclusions:
    rules:
      - path: ^bench/|_test\.go$
        linters: [forbidigo, gosec]
      - path: _test\.go$
        linters: [errcheck]
        source: ^\s*defer
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
