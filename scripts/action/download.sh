# shellcheck shell=bash
# Installs the release of the action's own tag, if there is one, and then sets the output "installed".
set -eo pipefail

[[ $INPUT_REF =~ ^v[0-9]+\.[0-9]+\.[0-9]+ ]] || exit 0
platform=$(echo "${RUNNER_OS}_$RUNNER_ARCH" | tr '[:upper:]' '[:lower:]' | sed 's/macos/darwin/; s/x64/amd64/')
archive="assay_${INPUT_REF#v}_$platform.tar.gz"
if [ "$RUNNER_OS" = Windows ]; then archive=${archive%.tar.gz}.zip; fi
release="$GITHUB_SERVER_URL/$INPUT_REPOSITORY/releases/download/$INPUT_REF"
mkdir -p "$RUNNER_TEMP/assay-bin"
cd "$(mktemp -d "$RUNNER_TEMP/assay.XXXXXX")"

status=$(curl -sSL --retry 3 -o checksums.txt -w '%{http_code}' "$release/checksums.txt")
if [ "$status" != 200 ] && [ "$status" != 404 ]; then
  echo "::error title=assay::The release $INPUT_REF could not be read: HTTP $status."
  exit 1
fi
wanted=$(awk -v name="$archive" '$2 == name { print $1 }' checksums.txt)
if [ -z "$wanted" ]; then
  echo "The release $INPUT_REF has no $archive, so assay is built from source."
  exit 0
fi

curl -fsSL --retry 3 -o "$archive" "$release/$archive"
found=$(if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi <"$archive")
if [ "${found%% *}" != "$wanted" ]; then
  echo "::error title=assay::$archive does not match its checksum."
  exit 1
fi
if [ "$RUNNER_OS" = Windows ]; then unzip -qo "$archive" assay.exe; else tar -xzf "$archive" assay; fi
rm "$archive"
mv assay* "$RUNNER_TEMP/assay-bin/"
echo "installed=true" >>"$GITHUB_OUTPUT"
