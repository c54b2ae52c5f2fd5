#!/bin/sh
# Builds the release of this commit into a folder: an archive for each OS/ARCH, a Debian
# package for each Linux one, and their checksums. The same commit and toolchain give the same bytes.
#
#   sh tools/release.sh dist linux/amd64 darwin/arm64
#
# It needs GNU tar, gzip, sha256sum and, for Linux, dpkg-deb.
set -eu
[ $# -ge 2 ] || { echo "usage: $0 FOLDER OS/ARCH..." >&2; exit 2; }
for target in $(shift; echo "$@"); do
	case $target in
	linux/amd64 | linux/arm64 | darwin/amd64 | darwin/arm64) ;;
	*) echo "$target is no target: choose linux or darwin, on amd64 or arm64" >&2; exit 2 ;;
	esac
done
mkdir -p "$1"
out=$(cd "$1" && pwd)
shift
cd "$(dirname "$0")/.."

SOURCE_DATE_EPOCH=$(git log -1 --format=%ct)
export SOURCE_DATE_EPOCH LC_ALL=C CGO_ENABLED=0 GOFLAGS=-buildvcs=true GOAMD64=v1 GOARM64=v8.0
umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

build() { # OS ARCH
	[ -e "$work/$1-$2" ] || GOOS=$1 GOARCH=$2 go build -trimpath -ldflags '-s -w -buildid=' -o "$work/$1-$2" ./cmd/remit
}

# The version and the completions come from the program itself.
os=$(go env GOHOSTOS) arch=$(go env GOHOSTARCH)
build "$os" "$arch"
remit=$work/$os-$arch
version=$("$remit" version | cut -d ' ' -f 2)
case $version in
*+dirty) echo "warning: the tree has changes that are not committed, so nobody can build this again" >&2 ;;
devel) echo "Go found no version for this tree: build the release from a plain git clone" >&2; exit 1 ;;
esac
version=${version#v}
mkdir "$work/completions" "$work/made"
"$remit" completion bash >"$work/completions/remit.bash"
"$remit" completion zsh >"$work/completions/_remit"
"$remit" completion fish >"$work/completions/remit.fish"

manual() { # FOLDER
	git ls-files -z README.md CHANGELOG.md CONTRIBUTING.md docs examples | xargs -0 -I FILE install -D -m 644 FILE "$1/FILE"
}

archive() { # OS ARCH
	name=remit_${version}_$1_$2
	install -D "$work/$1-$2" "$work/$name/remit"
	install -m 644 LICENSE "$work/$name"
	cp -R "$work/completions" "$work/$name"
	manual "$work/$name"
	tar -C "$work" --format=gnu --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" -cf "$work/$name.tar" "$name"
	gzip -9n <"$work/$name.tar" >"$work/made/$name.tar.gz"
}

debian() { # ARCH
	root=$work/deb-$1
	install -D "$work/linux-$1" "$root/usr/bin/remit"
	install -D -m 644 "$work/completions/remit.bash" "$root/usr/share/bash-completion/completions/remit"
	install -D -m 644 "$work/completions/_remit" "$root/usr/share/zsh/vendor-completions/_remit"
	install -D -m 644 "$work/completions/remit.fish" "$root/usr/share/fish/vendor_completions.d/remit.fish"
	install -D -m 644 LICENSE "$root/usr/share/doc/remit/copyright"
	manual "$root/usr/share/doc/remit"
	size=$(find "$root" -type f -exec cat {} + | wc -c)
	mkdir "$root/DEBIAN"
	(cd "$root" && find usr -type f | sort | xargs md5sum >DEBIAN/md5sums)
	# To Debian, a tilde sorts before the release and a hyphen starts a revision.
	cat >"$root/DEBIAN/control" <<-CONTROL
		Package: remit
		Version: $(echo "$version" | tr - '~')
		Architecture: $1
		Maintainer: The Remit authors
		Installed-Size: $((size / 1024))
		Recommends: bubblewrap, ca-certificates
		Section: devel
		Priority: optional
		Homepage: https://$(go list -m)
		Description: runs teams of AI agents, with a record that can be checked
		 Each agent's skills are frozen before it starts, its commands run in a
		 sandbox, and all that happens goes into a durable, hash-chained log.
	CONTROL
	find "$root" -exec touch -d "@$SOURCE_DATE_EPOCH" {} +
	dpkg-deb --root-owner-group -Zgzip --build "$root" "$work/made/remit_${version}_$1.deb" >/dev/null
}

for target; do
	os=${target%/*} arch=${target#*/}
	build "$os" "$arch"
	archive "$os" "$arch"
	[ "$os" != linux ] || debian "$arch"
done
cp tools/verify.html tools/verify_export.py "$work/made"
cd "$work/made"
sha256sum remit_* verify.html verify_export.py >SHA256SUMS
cp ./* "$out"
cat SHA256SUMS
