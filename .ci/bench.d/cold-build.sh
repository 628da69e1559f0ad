# shellcheck shell=bash
# ColdBuild builds this checkout beside the last commit that linked the provider SDKs, each with an empty
# build cache. It reports the ratios of the builds' CPU, the stripped sizes and the time that --version takes.

# cold_build NAME SOURCE leaves the build's CPU seconds in $scratch/NAME.cpu, and a stripped binary at $scratch/NAME.
cold_build() (
  cd "$2" || exit
  export GOCACHE=$scratch/$1.cache
  go list -deps ./cmd/assay >/dev/null # downloads the modules, which is not counted
  command time --format '%U %S' --output "$scratch/$1.cpu" go build -o "$scratch/$1" ./cmd/assay
  go build -ldflags '-s -w' -o "$scratch/$1" ./cmd/assay
  rm -rf "$GOCACHE"
)

# ratio LABEL OLD NEW
ratio() { awk -v label="$1" -v old="$2" -v new="$3" 'BEGIN { printf "%-28s %9.1f %9.1f %7.2f\n", label, old, new, new / old }'; }

compare_builds() (
  reference=9b862896fceaf99ddd63680a36498ccc5f531253
  if ! git cat-file -e "$reference^{commit}" 2>/dev/null; then
    echo "skipped: commit ${reference:0:7} is not in this checkout's history; in a shallow clone, run git fetch --unshallow"
    exit 0
  fi
  apt_install hyperfine
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  mkdir "$scratch/source"
  git archive "$reference" | tar -x -C "$scratch/source"
  cold_build old "$scratch/source"
  cold_build new .

  cd "$scratch" || exit
  # The two take turns, so that other work on the machine slows both alike.
  commands=()
  for _ in {1..30}; do commands+=("./old --version" "./new --version"); done
  hyperfine --shell none --warmup 1 --runs 10 --style none --export-json version.json "${commands[@]}" 2>hyperfine.log ||
    { cat hyperfine.log >&2 && exit 1; }
  # median_ms NAME FILTER is the median of what a jq filter picks from that binary's turns.
  median_ms() { jq "[.results[] | select(.command == \"./$1 --version\") | $2] | sort | .[length / 2 | floor] * 1000" version.json; }
  cpu_seconds() { awk '{ print $1 + $2 }' "$1.cpu"; }
  megabytes() { stat --format %s "$1" | awk '{ print $1 / 1e6 }'; }

  printf '%-28s %9s %9s %7s\n' "" "${reference:0:7}" checkout ratio
  ratio "cold build, CPU seconds" "$(cpu_seconds old)" "$(cpu_seconds new)"
  ratio "stripped binary, MB" "$(megabytes old)" "$(megabytes new)"
  ratio "--version, median ms" "$(median_ms old '.times[]')" "$(median_ms new '.times[]')"
  ratio "--version, median CPU ms" "$(median_ms old '.user + .system')" "$(median_ms new '.user + .system')"
)

if [[ ColdBuild =~ ${BENCH:-.} ]]; then
  echo "ColdBuild"
  compare_builds
fi
