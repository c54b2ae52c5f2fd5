#!/bin/sh
# Installs what the tests need besides Go and a C compiler: bubblewrap for the
# sandbox, Chromium and Firefox for the pages, curl and Node for scopes, git for workspaces, ip for
# the cluster's partitions, Podman and BusyBox for containers,
# OpenSSL for time stamps, and Python for the independent verifier.
set -eu

missing=""
need() { command -v "$1" >/dev/null 2>&1 || missing="$missing $2"; }
[ "$(uname)" != Linux ] || need bwrap bubblewrap
[ "$(uname)" != Linux ] || command -v chromium-browser >/dev/null || command -v google-chrome >/dev/null || need chromium chromium
[ ! -f /etc/debian_version ] || command -v firefox >/dev/null || need firefox-esr firefox-esr
[ "$(uname)" != Linux ] || need ip iproute2
[ "$(uname)" != Linux ] || { need podman podman && need busybox busybox; }
need curl curl
need git git
need node nodejs
need openssl openssl
need python3 python3
[ -n "$missing" ] || exit 0

sudo=""
[ "$(id -u)" = 0 ] || sudo=sudo
has() { command -v "$1" >/dev/null 2>&1; }
# shellcheck disable=SC2086 # both are lists of words
install() {
	if has apt-get; then
		$sudo apt-get update -qq && $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $missing
	elif has dnf; then
		$sudo dnf install -y $missing
	elif has pacman; then
		$sudo pacman -S --needed --noconfirm $missing
	elif has apk; then
		$sudo apk add $missing
	elif has brew; then
		brew install $missing
	else
		return 1
	fi
}

echo "Installing:$missing" >&2
install && exit 0
echo "Could not install:$missing. The tests that need them are skipped, or fail if CI=true." >&2
[ "${CI:-}" != true ]
