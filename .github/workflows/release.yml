# Builds, checks and publishes the packages of a tag. PyPI and npm must trust this workflow as a publisher.
name: release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions: {contents: read}

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with: {fetch-depth: 0}
      - uses: actions/setup-go@v6
        with: {go-version-file: go.mod}
      - run: go test -short ./...
      - uses: goreleaser/goreleaser-action@v6
        with: {version: v2.11.2, args: release --clean --skip=publish}
      - uses: actions/upload-artifact@v7
        with:
          name: packages
          path: |
            dist/*.tar.gz
            dist/*.zip
            dist/*.whl
            dist/*.tgz
            dist/checksums.txt

  check:
    needs: build
    strategy:
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, macos-15-intel, windows-latest, windows-11-arm]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with: {name: packages, path: dist}
      - uses: actions/setup-python@v6
        with: {python-version: "3.13"}
      - shell: bash
        run: |
          pip install --no-index --find-links dist --pre assay-eval
          npm install --no-save --omit=optional dist/assay-eval-[0-9]*.tgz \
            dist/assay-eval-"$(node -p 'process.platform + "-" + process.arch')"-*.tgz
          for assay in assay node_modules/.bin/assay; do
            "$assay" --version | grep -F "${GITHUB_REF_NAME#v}"
            "$assay" run --config examples/support/suite.yaml
          done

  publish:
    needs: check
    runs-on: ubuntu-latest
    environment: release
    permissions: {contents: write, id-token: write}
    steps:
      - uses: actions/download-artifact@v8
        with: {name: packages, path: dist}
      - uses: actions/setup-node@v6
        with: {node-version: 24}
      - name: GitHub
        env: {GH_TOKEN: "${{ github.token }}", GH_REPO: "${{ github.repository }}"}
        run: |
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes --prerelease="${{ contains(github.ref_name, '-') }}" dist/*
          mkdir wheels
          cp dist/*.whl wheels
      - uses: pypa/gh-action-pypi-publish@release/v1
        with: {packages-dir: wheels}
      # The package that depends on the others goes last.
      - name: npm
        env: {TAG: "${{ contains(github.ref_name, '-') && 'next' || 'latest' }}"}
        run: for tarball in ./dist/assay-eval-[a-z]*.tgz ./dist/assay-eval-[0-9]*.tgz; do npm publish --tag "$TAG" "$tarball"; done
