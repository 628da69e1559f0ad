version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gocritic, lll, misspell, revive, unconvert, unparam, usestdlibvars]
  settings:
    gocritic:
      disabled-checks: [appendAssign]
    lll: {line-length: 140, tab-width: 4}
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: _test\.go, linters: [misspell, unparam]} # tests type the slips that users do
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
