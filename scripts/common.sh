# shellcheck shell=bash
# Sourced by the other scripts: moves to the project's root and names the shared places.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Test tools are large, so checkouts share them.
export CALVE_TOOLS="${CALVE_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/calve}"
export AWS_EC2_METADATA_DISABLED=true

# Installs the pinned Python tools if they have changed, and puts them first on the PATH.
use_python_tools() {
    local venv="$CALVE_TOOLS/python"
    mkdir -p "$CALVE_TOOLS"
    unset PYTHONDONTWRITEBYTECODE # Modules are compiled on first use, and must stay so.
    (
        flock 9
        if ! cmp -s tests/requirements.txt "$venv/requirements.txt"; then
            [ -x "$venv/bin/pip" ] || python3 -m venv "$venv"
            "$venv/bin/pip" install --quiet --disable-pip-version-check --no-compile \
                -r tests/requirements.txt
            cp tests/requirements.txt "$venv/requirements.txt"
        fi
    ) 9>"$CALVE_TOOLS/python.lock"
    export PATH="$venv/bin:$PATH"
}

# install_if_changed PINS DIRECTORY COMMAND...: the command fills a fresh directory.
install_if_changed() {
    local pins="$1" directory="$2"
    shift 2
    mkdir -p "$(dirname "$directory")"
    (
        flock 9
        if ! cmp -s "$pins" "$directory/.pins"; then
            echo "Installing $pins" >&2
            rm -rf "$directory"
            "$@"
            cp "$pins" "$directory/.pins"
        fi
    ) 9>"$directory.lock"
}

# install_from_conda_forge PINS DIRECTORY
install_from_conda_forge() {
    if ! command -v micromamba >/dev/null; then
        echo "$0: what $1 names comes from conda-forge; install micromamba first" >&2
        return 1
    fi
    install_if_changed "$1" "$2" micromamba create --yes --quiet --override-channels \
        --channel conda-forge --prefix "$2" --file "$1"
}
