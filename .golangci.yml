version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - misspell
    - revive
    - unparam
  settings:
    # Imports run one way: plugins -> internal -> pkg -> the leaves, internal/{manifest,cluster,trust,expr}.
    # In lax mode, the longer of an allowed and a denied prefix wins.
    depguard:
      rules:
        internal:
          list-mode: lax
          # dist packs the plugins, and is no part of them.
          files: ["${base-path}/internal/**", "!$test", "!${base-path}/internal/lab/cmd/dist/**"]
          deny:
            - pkg: github.com/releaseproof/releaseproof/plugins
              desc: plugins import internal, never the reverse
        pkg:
          list-mode: lax
          files: ["${base-path}/pkg/**", "!$test"]
          allow:
            - github.com/releaseproof/releaseproof/pkg/
            - github.com/releaseproof/releaseproof/internal/cluster
            - github.com/releaseproof/releaseproof/internal/expr
            - github.com/releaseproof/releaseproof/internal/manifest
            - github.com/releaseproof/releaseproof/internal/trust
          deny:
            - pkg: github.com/releaseproof/releaseproof/
              desc: pkg imports only pkg and the leaves, internal/{manifest,cluster,trust,expr}
        leaves:
          list-mode: lax
          files: ["${base-path}/internal/{cluster,expr,manifest,trust}/**", "!$test"]
          allow:
            - github.com/releaseproof/releaseproof/internal/cluster
            - github.com/releaseproof/releaseproof/internal/expr
            - github.com/releaseproof/releaseproof/internal/manifest
            - github.com/releaseproof/releaseproof/internal/trust
          deny:
            - pkg: github.com/releaseproof/releaseproof/
              desc: a leaf imports only other leaves
        lab:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/internal/lab/**"]
          deny:
            - pkg: github.com/releaseproof/releaseproof/internal/lab
              desc: the lab is for tests and the demo, and must stay out of the shipped programs
  exclusions:
    presets:
      # Close on what was only read, and printing to a terminal.
      - std-error-handling

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/releaseproof/releaseproof
