# shellcheck shell=bash
# Sourced by the other scripts. Each function sets up one thing if it is missing, and says so.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

cache="${XDG_CACHE_HOME:-$HOME/.cache}/choir"
wasm=wasm32-unknown-unknown

say() { echo "choir: $*" >&2; }
fail() {
  say "$@"
  exit 1
}
has() { command -v "$1" >/dev/null; }

as_root() {
  if [ "$(id -u)" = 0 ]; then
    bash -c "$1" >&2
    return
  fi
  local answer=""
  read -r -p "choir: run \`$1\` with sudo? [y/N] " answer || true
  [[ "$answer" == [yY]* ]] || fail "Nothing was installed. Run \`$1\` as root, then try again."
  sudo bash -c "$1" >&2
}

# Each argument is PROGRAM:DEBIAN_PACKAGE.
need_programs() {
  local wanted missing=()
  for wanted; do
    has "${wanted%%:*}" || missing+=("${wanted##*:}")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  has apt-get || fail "Install these with your package manager, then try again: ${missing[*]}"
  say "installing with apt: ${missing[*]}"
  as_root "apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends ${missing[*]}"
}

# Makes $cache/NAME from conda-forge's packages, and puts it first on PATH.
need_conda() {
  local folder="$cache/$1"
  shift
  if [ ! -d "$folder/bin" ]; then
    has micromamba || return 1
    say "installing from conda-forge into $folder: $*"
    micromamba create --quiet --yes --prefix "$folder" --channel conda-forge "$@" >&2 || {
      rm -rf "$folder"
      return 1
    }
  fi
  export PATH="$folder/bin:$PATH"
}

# Makes the Python environment $cache/NAME, with the packages that follow. Other packages make it anew.
need_venv() {
  local folder="$cache/$1"
  shift
  [ "$(cat "$folder/packages" 2>/dev/null)" != "$*" ] || return 0
  need_programs python3:python3
  # Debian packages this part of Python apart.
  python3 -c 'import ensurepip' 2>/dev/null || need_programs ensurepip:python3-venv
  say "installing from PyPI into $folder: $*"
  python3 -m venv --clear "$folder"
  "$folder/bin/pip" install --quiet "$@" >&2
  echo "$*" >"$folder/packages"
}

need_ruff() { need_venv ruff ruff==0.17.8; }

has_wasm_target() { [ -d "$(rustc --print target-libdir --target $wasm 2>/dev/null)" ]; }

need_wasm_target() {
  has_wasm_target && return
  if [ ! -d "$cache/toolchain/bin" ] && has rustup; then
    say "installing with rustup: $wasm"
    rustup target add $wasm >&2 && return
  fi
  need_conda toolchain rust=1.96.0 rust-std-$wasm=1.96.0 && has_wasm_target && return
  fail "Rust lacks the $wasm target. Install rustup (https://rustup.rs), then try again."
}

need_build_tools() {
  has cargo || fail "Install Rust first: https://rustup.rs"
  has npm || fail "Install Node 20 or later first, with npm: https://nodejs.org"
  need_programs cc:build-essential
  need_wasm_target
}

# Before minutes of building. AppArmor's rule is lifted for the binary, so that must be built first.
need_sandbox() {
  local said
  [[ ${CHOIR_ISOLATION:-bubblewrap} == bubblewrap && " $* " != *" --isolation"* && " $* " != *" --config"* ]] || return 0
  said=$("${CHOIR_BUBBLEWRAP:-bwrap}" --unshare-all --ro-bind / / --proc /proc true 2>&1) && return
  if [[ $said == *RTM_NEWADDR* || $said == *"uid map"* ]]; then
    say "AppArmor restricts sandboxes here. Once Choir is built, it prints the one command that allows its own."
    return
  fi
  fail "No sandbox can start here, so nothing was built. $said. In a container, see docs/sandboxes.md;" \
    "elsewhere, allow user namespaces: sudo sysctl kernel.unprivileged_userns_clone=1 user.max_user_namespaces=15000"
}

need_npm_packages() {
  [ "$1/node_modules/.package-lock.json" -nt "$1/package-lock.json" ] && return
  say "installing npm packages into $1/node_modules"
  npm ci --prefix "$1" --ignore-scripts --no-audit --no-fund >&2
}

# pi needs a newer Node than Choir does. Sets AGENT_NODE_FOLDER if the one on PATH is too old.
need_agent_node() {
  node -e 'const [major, minor] = process.versions.node.split(".").map(Number)
    process.exit(major * 100 + minor < 2219 ? 1 : 0)' && return
  (need_conda node nodejs=24) || fail "The tests of pi need Node 22.19 or later, or micromamba to fetch it."
  export AGENT_NODE_FOLDER="$cache/node/bin"
}

# Sets E2E_BROWSER, or else leaves Playwright to use its own.
need_browser() {
  [ -z "${E2E_BROWSER:-}" ] || return 0
  if ! has chromium && grep -q '^ID=ubuntu' /etc/os-release; then
    # Ubuntu's Chromium is a snap, which cannot see the tests' temporary folders.
    local playwright="$PWD/end2end/node_modules/playwright/cli.js"
    [ ! -e "$cache/browser-libraries" ] || return 0
    say "installing Playwright's Chromium, and with apt the libraries that it needs"
    as_root "'$(command -v node)' '$playwright' install-deps chromium"
    node "$playwright" install chromium >&2
    mkdir -p "$cache" && touch "$cache/browser-libraries"
    return
  fi
  need_programs chromium:chromium
  E2E_BROWSER=$(command -v chromium)
  export E2E_BROWSER
}

# The tests start a server of their own from these programs.
need_postgres() {
  has initdb || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || need_programs initdb:postgresql
}

need_caddy() { has caddy || need_conda caddy caddy || need_programs caddy:caddy; }

need_qemu() {
  need_programs qemu-system-x86_64:qemu-system-x86
  # It came with QEMU up to version 7.
  [ -x /usr/lib/qemu/virtiofsd ] || need_programs /usr/libexec/virtiofsd:virtiofsd
  # `choir vm prepare` fetches a kernel, and an image may come with no package lists.
  ! has apt-get || [ -n "$(apt-cache pkgnames busybox-static)" ] || as_root "apt-get update -qq"
}

# Sets REAL_MODEL_FILE to a GGUF file, and puts llama-server on PATH. REAL_MODEL is such a file, or a name on the hub.
need_real_model() {
  local model=${REAL_MODEL:-ibm-granite/granite-4.0-350m}
  has llama-server || need_conda llama.cpp 'llama.cpp=*=cpu*' ||
    fail "Install llama.cpp, or micromamba to fetch it, then try again."
  if [[ $model == *.gguf ]]; then
    [[ $model == /* && -f $model ]] || fail "REAL_MODEL must be the full path of a GGUF file, and $model is not."
    export REAL_MODEL_FILE=$model
    return
  fi
  export REAL_MODEL_FILE=$cache/models/$model.gguf
  [ ! -f "$REAL_MODEL_FILE" ] || return 0
  need_venv gguf gguf==0.19.0 huggingface_hub==2.8.0 'numpy>=2,<3'
  say "downloading $model, and converting it into $REAL_MODEL_FILE"
  mkdir -p "$(dirname "$REAL_MODEL_FILE")"
  "$cache/gguf/bin/python" end2end/real-model/convert.py "$model" "$REAL_MODEL_FILE" >&2
}

# Sets TEST_BINARY to a release build, unless it names a binary already.
need_test_binary() {
  if [ -z "${TEST_BINARY:-}" ]; then
    need_build_tools
    TEST_BINARY=$(scripts/build | tail -n 1)
  fi
  [[ $TEST_BINARY == /* && -x $TEST_BINARY ]] ||
    fail "TEST_BINARY must be the full path of a choir binary, and $TEST_BINARY is not."
  export TEST_BINARY E2E_BINARY=$TEST_BINARY
}

# The path of the binary that was built under a profile's folder.
binary() {
  cargo metadata --no-deps --format-version 1 |
    node -p "JSON.parse(fs.readFileSync(0)).target_directory + '/$1/choir'"
}
