version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, misspell, revive, unconvert, unparam, usestdlibvars]
  settings:
    gocritic:
      disabled-checks: [appendAssign]
    # Imports point down the list of packages in docs/architecture.md.
    depguard:
      rules:
        foundations:
          files: ["**/internal/eval/**", "**/internal/stats/**", "**/monitor/**", "!$test"]
          deny:
            - {pkg: github.com/assay/assay, desc: this package imports nothing of ours}
        below-metrics:
          files: ["**/internal/llm/**", "**/internal/store/**", "**/internal/encoder/**", "**/internal/sandbox/**", "**/internal/template/**", "**/internal/yamltree/**", "!$test"]
          deny:
            - {pkg: github.com/assay/assay/internal/metric, desc: imports point down}
            - {pkg: github.com/assay/assay/internal/target, desc: imports point down}
            - {pkg: github.com/assay/assay/internal/dataset, desc: imports point down}
        suite:
          files: ["**/internal/{model,store,encoder,sandbox,template,document,metric,target,dataset,runfile}/**", "!$test"]
          deny:
            - {pkg: github.com/assay/assay/internal/suite, desc: imports point down}
        runner:
          files: ["**/internal/{model,store,encoder,sandbox,template,document,metric,target,dataset,runfile,suite}/**", "!$test"]
          deny:
            - {pkg: github.com/assay/assay/internal/runner, desc: imports point down}
        verdicts:
          files: ["**/internal/{model,store,encoder,sandbox,template,document,metric,target,dataset,runfile,suite,runner}/**", "!$test"]
          deny:
            - {pkg: github.com/assay/assay/internal/gate, desc: imports point down}
            - {pkg: github.com/assay/assay/internal/pairwise, desc: imports point down}
            - {pkg: github.com/assay/assay/internal/calibrate, desc: imports point down}
        machines:
          files: ["**/internal/**", "!**/internal/{cli,web,online,distribute}/**", "!$test"]
          deny:
            - {pkg: github.com/assay/assay/internal/cluster, desc: imports point down}
            - {pkg: github.com/assay/assay/internal/cluster, desc: imports point down}
            - {pkg: github.com/assay/assay/internal/cluster, desc: imports point down}
        reports:
          files: ["**/internal/**", "!**/internal/{cli,web,online,report,notify}/**", "!$test"]
          deny:
            - {pkg: github.com/assay/assay/internal/report, desc: imports point down}
            - {pkg: github.com/assay/assay/internal/notify, desc: imports point down}
        online:
          files: ["**/internal/**", "!**/internal/{cli,web,online}/**", "!$test"]
          deny:
            - {pkg: github.com/assay/assay/internal/production, desc: imports point down}
        top:
          files: ["**/internal/**", "!**/internal/{cli,web}/**", "!$test"]
          deny:
            - {pkg: github.com/assay/assay/internal/web, desc: imports point down}
            - {pkg: github.com/assay/assay/internal/cli, desc: imports point down}
        providers:
          files: ["**/internal/**", "!**/internal/llm/provider/**"]
          deny:
            - {pkg: github.com/aws/aws-sdk-go-v2/config, desc: credential libraries stay in provider/host}
            - {pkg: github.com/Azure/azure-sdk-for-go, desc: credential libraries stay in provider/host}
            - {pkg: golang.org/x/oauth2, desc: credential libraries stay in provider/host}
            - {pkg: github.com/assay/assay/internal/llm/provider, desc: only cmd/assay links the providers}
        fakes:
          files: ["!$test", "!**/internal/testkit/**"]
          deny:
            - {pkg: github.com/assay/assay/internal/testkit, desc: fakes live in tests}
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: _test\.go, linters: [misspell, unparam]} # tests type the slips that users do
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
