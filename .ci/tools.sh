# shellcheck shell=bash
# Installers for CI and the benchmarks. Each does nothing when its work is already done.

export CI_CACHE=${CI_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/assay-ci}
mkdir -p "$CI_CACHE"

cleanups=()
# on_exit COMMAND... runs a command when the script ends, the last one given first.
on_exit() { cleanups=("$*" "${cleanups[@]}"); }
clean_up() { for cleanup in "${cleanups[@]}"; do eval "$cleanup" || true; done; }
trap clean_up EXIT

# compiling COMMAND... lets the Go tools trade memory for time.
compiling() { GOGC=400 GOMEMLIMIT=4GiB "$@"; }

# apt_install PACKAGE...
apt_install() {
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# holds FOLDER PACKAGE... succeeds if the folder was filled with exactly these packages.
holds() { [[ -f $1/.packages && $(<"$1/.packages") == "${*:2}" ]]; }

# conda_env NAME PACKAGE... installs programs from conda-forge into $CI_CACHE/NAME.
conda_env() {
  local folder=$CI_CACHE/$1
  shift
  holds "$folder" "$@" && return
  rm -rf "$folder"
  micromamba create -y -q -p "$folder" -c conda-forge "$@"
  echo "$*" >"$folder/.packages"
}

# py_env NAME PACKAGE... makes a virtual environment at $CI_CACHE/NAME.
py_env() {
  local folder=$CI_CACHE/$1
  shift
  holds "$folder" "$@" && return
  python3 -m venv --clear "$folder"
  "$folder/bin/pip" install -q --disable-pip-version-check "$@"
  echo "$*" >"$folder/.packages"
}

# set_up installs and starts everything that the tests need.
set_up() {
  apt_install bubblewrap chromium curl firefox-esr fonts-noto-cjk gcc influxdb iproute2 jq libc6-dev make nginx-light \
    postgresql prometheus prometheus-pushgateway qemu-user shellcheck time
  conda_env lint golangci-lint=2.12.2 actionlint=1.7.12 goreleaser=2.11.2
  export PATH="$PATH:$CI_CACHE/lint/bin"
  local script
  for script in .ci/setup.d/*.sh; do
    # shellcheck source=/dev/null
    source "$script"
  done
  export CGO_ENABLED=0        # as releases are built
  export ASSAY_TEST_STRICT=1 # a test that lacks something fails, where it would skip
}
