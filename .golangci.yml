version: "2"
run:
  timeout: 15m
  build-tags: [kubernetes, platforms, slow]
linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - misspell
    - nolintlint
    - revive
    - unconvert
  settings:
    misspell:
      ignore-rules:
        - rela # ELF's relocations
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: error-strings
        - name: indent-error-flow
  exclusions:
    presets:
      - std-error-handling
    rules:
      # The fields of a stat have other types on macOS.
      - path: internal/share/
        linters: [unconvert]
formatters:
  enable:
    - gofmt
