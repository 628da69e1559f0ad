version: 2
project_name: assay

builds:
  - main: ./cmd/assay
    env: [CGO_ENABLED=0]
    # A snapshot is CI's check that every target builds. For this machine it reuses what the tests
    # compiled; for the others it skips optimisation, which saves much of the compile time.
    flags: ["{{ if not .IsSnapshot }}-trimpath{{ end }}"]
    gcflags: ["{{ if and .IsSnapshot (or (ne .Os .Runtime.Goos) (ne .Arch .Runtime.Goarch)) }}all=-N -l -dwarf=false{{ end }}"]
    ldflags: ["-s -w -X main.version={{ .Version }} -X {{ .ModulePath }}/internal/version.commit={{ .FullCommit }}"]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    mod_timestamp: "{{ .CommitTimestamp }}"
    hooks:
      post:
        - cmd: python3 scripts/packages/package.py "{{ .Path }}"
          env: ["ASSAY_BUILD_VERSION={{ .Version }}", "ASSAY_BUILD_PLATFORM={{ .Os }}_{{ .Arch }}"]

archives:
  - formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    # The examples' patterns leave out the results and the store that running them makes.
    files: [LICENSE, licenses, README.md, docs, "examples/*/*.{md,py,yaml,json,jsonl}", "examples/*/*/*.md"]

checksum:
  name_template: checksums.txt
  extra_files: [{glob: dist/*.whl}, {glob: dist/*.tgz}]

snapshot:
  version_template: "0.0.0-g{{ .ShortCommit }}"

changelog:
  use: git
