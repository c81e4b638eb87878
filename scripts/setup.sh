# shellcheck shell=bash
# Installs what is missing. Sourced by the other scripts, from the top of the repository.

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

# Usage: need_packages DEBIAN_PACKAGE...
need_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "note: no apt-get here; assuming the equivalents of these are installed: $*" >&2
        return
    fi
    local package missing=()
    for package; do
        dpkg-query --show --showformat='${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
            missing+=("$package")
    done
    [ ${#missing[@]} -eq 0 ] && return
    echo "Installing ${missing[*]}" >&2
    as_root apt-get update -qq >&2
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --yes --no-install-recommends "${missing[@]}" >&2
}

# Usage: have_rust VERSION
have_rust() {
    local found
    found=$(cargo --version 2>/dev/null | cut -d' ' -f2) || return
    printf '%s\n' "$1" "$found" | sort --version-sort --check=quiet
}

need_rust() {
    local version
    version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
    command -v cc >/dev/null || need_packages gcc libc6-dev
    have_rust "$version" && return
    PATH="${CARGO_HOME:-$HOME/.cargo}/bin:$PATH"
    have_rust "$version" && return
    if ! command -v rustup >/dev/null; then
        command -v curl >/dev/null || need_packages curl ca-certificates
        curl --proto '=https' --silent --show-error --fail https://sh.rustup.rs |
            sh -s -- -y --no-modify-path --default-toolchain none >&2
    fi
    export RUSTUP_TOOLCHAIN=$version
    have_rust "$version" ||
        rustup toolchain install "$version" --profile minimal --component clippy,rustfmt >&2
}
