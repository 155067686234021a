# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Other libcs, and compilers that build for them, unpacked into $cache. glibc comes from conda-forge
# and the rest from Debian. ARCH is as uname prints it; LIBC is musl or glibc-VERSION.
. "$TOP/scripts/guest/fetch.sh"

cache=${PCMALLOC_TOOLCHAIN_CACHE:-$TOP/build/toolchains}
# shellcheck disable=SC2034 # for the scripts that read this one
OLDEST_GLIBC=2.17
HOST_ARCH=$(uname -m)
declare -A DEBIAN_ARCH=([x86_64]=amd64 [aarch64]=arm64) CONDA_ARCH=([x86_64]=64 [aarch64]=aarch64)

# fetch_conda DIRECTORY PACKAGE...
fetch_conda() {
	command -v micromamba >/dev/null || die "needs micromamba, to fetch ${*:2} from conda-forge"
	say "fetching ${*:2}"
	micromamba create -q -y -p "$1" --override-channels -c conda-forge "${@:2}" >&2 </dev/null ||
		die "could not fetch ${*:2}"
}

# fetch_debian DIRECTORY ARCH[@SUITE] PACKAGE...: with their licences, and in DIRECTORY/sources their
# origin.
fetch_debian() {
	local from=${2/#${2%@*}/${DEBIAN_ARCH[${2%@*}]}} package

	say "fetching ${*:3} for $2"
	mkdir -p "$1"
	if ! (cd "$1" && private_apt "$from" apt-get download "${@:3}" >&2); then
		rm -f "$cache/apt-$from/updated"
		die "could not download ${*:3}"
	fi
	for package in "$1"/*.deb; do
		dpkg-deb -x "$package" "$1"
		# shellcheck disable=SC2016 # dpkg's variables
		dpkg-deb -W --showformat='${source:Package}=${source:Version}\n' "$package" >>"$1/sources"
		rm "$package"
	done
}

# fetch_liburcu DIRECTORY: Debian's source package, and in DIRECTORY/tree its contents. Debian's own
# archive of it cannot go into a shared object.
fetch_liburcu() {
	local list apt=(apt-get -qq -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$1/apt/parts"
		-o Dir::State::Lists="$1/apt" -o Dir::Cache="$1/apt" -o APT::Sandbox::User="$(id -un)")

	say "fetching the source of liburcu"
	mkdir -p "$1"/apt/{parts,partial}
	for list in /etc/apt/sources.list /etc/apt/sources.list.d/*.{list,sources}; do
		[[ ! -f $list ]] ||
			sed 's/^deb /deb-src /; s/^Types:.*/Types: deb-src/' "$list" >"$1/apt/parts/${list##*/}"
	done
	# Not every archive has sources.
	"${apt[@]}" update >"$1/apt/log" 2>&1 </dev/null || true
	(cd "$1" && "${apt[@]}" source --download-only liburcu >&2 </dev/null) ||
		die "could not download the source of liburcu: $(cat "$1/apt/log")"
	rm -r "$1/apt"
	dpkg-source -q --no-check -x "$1"/*.dsc "$1/tree"
	sed -E 's/#undef (CONFIG_RCU_(SMP|TLS|HAVE_CLOCK_GETTIME|EMIT_LEGACY_MB))$/#define \1 1/' \
		"$1/tree/include/urcu/config.h.in" >"$1/tree/include/urcu/config.h"
}

# need_libc ARCH LIBC: sets $sysroot.
need_libc() {
	sysroot=$cache/$2-$1
	if [[ $2 == musl ]]; then
		cached "$sysroot" fetch_debian "$1" musl musl-dev linux-libc-dev
	else
		cached "$sysroot" fetch_conda "sysroot_linux-${CONDA_ARCH[$1]}=${2#glibc-}"
		sysroot+=/$1-conda-linux-gnu/sysroot
	fi
}

# write_compiler FILE COMMAND...: a script that runs COMMAND with further arguments.
write_compiler() {
	printf '#!/bin/bash\nexec %s "$@"\n' "$(printf '%q ' "${@:2}")" >"$1"
	chmod +x "$1"
}

# The wrappers name every directory: a cross compiler would look at its own libc before a sysroot.
write_glibc_compilers() {
	local tools=$1 triplet=$2-linux-gnu
	local flags=(-isystem "$("$triplet-gcc" -print-file-name=include)" -isystem "$sysroot/usr/include"
		-nostdinc --sysroot="$sysroot" -B"$sysroot/usr/lib64" -L"$sysroot/usr/lib64"
		"-Wl,-rpath-link,$sysroot/lib64" "${@:3}")
	local version cxx=/usr/include/c++

	write_compiler "$tools/cc" "$triplet-gcc" "${flags[@]}"
	version=$("$triplet-gcc" -dumpversion)
	write_compiler "$tools/c++" "$triplet-g++" -isystem "$cxx/$version" \
		-isystem "/usr/include/$triplet/c++/$version" "${flags[@]}"
}

write_musl_compiler() {
	local tools=$1 triplet=$2-linux-gnu

	sed "s|/usr/|$sysroot/usr/|g" "$sysroot/usr/lib/$2-linux-musl/musl-gcc.specs" >"$sysroot/specs"
	write_compiler "$tools/cc" "$triplet-gcc" -specs "$sysroot/specs" -Wl,--eh-frame-hdr \
		-L"$sysroot/lib/$2-linux-musl" \
		-idirafter "$sysroot/usr/include" -idirafter "$sysroot/usr/include/$triplet" "${@:3}"
}

# make_toolchain DIRECTORY ARCH LIBC
make_toolchain() {
	local urcu=$cache/liburcu/tree writer=write_glibc_compilers

	mkdir "$1"
	[[ $3 != musl ]] || writer=write_musl_compiler
	# Dynamic TLS would call malloc.
	"$writer" "$1" "$2" -isystem "$urcu/include" -L"${1%.part}" -ftls-model=initial-exec
	(cd "$1" &&
		./cc -O2 -g -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections -w -D_GNU_SOURCE \
			-DRCU_MB -DHAVE_SYSCONF -c "$urcu"/src/{urcu,urcu-pointer,wfcqueue,wfstack,compat_futex}.c &&
		"$2-linux-gnu-ar" rcs liburcu-mb.a ./*.o) || die "could not build liburcu"
}

# need_toolchain ARCH LIBC: sets $tools, whose cc builds for that libc and links liburcu statically.
need_toolchain() {
	[[ $1 == "$HOST_ARCH" ]] || need_packages "cross-${DEBIAN_ARCH[$1]}"
	cached "$cache/liburcu" fetch_liburcu
	need_libc "$1" "$2"
	tools=$cache/tools-$2-$1
	cached "$tools" make_toolchain "$1" "$2"
}

# copy_libc ROOT LIBC: the loader and the libraries into ROOT/lib. LIBC may also be "host", or
# "musl-trixie" for Debian 13's.
copy_libc() {
	local from=/usr/lib/$HOST_ARCH-linux-gnu

	mkdir -p "$1/lib" "$1/usr"
	ln -s lib "$1/lib64"
	ln -s ../lib "$1/usr/lib"
	if [[ $2 == musl-trixie ]]; then
		sysroot=$cache/$2-$HOST_ARCH
		cached "$sysroot" fetch_debian "$HOST_ARCH@trixie" musl
	elif [[ $2 != host ]]; then
		need_libc "$HOST_ARCH" "$2"
		from=$sysroot/lib64
	fi
	if [[ $2 == musl* ]]; then
		cp "$(find "$sysroot" -type f -name libc.so)" "$1/lib/ld-musl-$HOST_ARCH.so.1"
	else
		cp -L "$from"/{ld-linux*.so.?,libc.so.6,libm.so.6,libpthread.so.0,libdl.so.2,librt.so.1} "$1/lib"
	fi
}

# in_namespace COMMAND...: as root, with mounts of its own.
in_namespace() {
	local user=()

	((EUID == 0)) || user=(--map-root-user)
	unshare "${user[@]}" --mount "$@"
}

# in_root ROOT COMMAND...: with /dev and /proc, if ROOT has those directories.
in_root() {
	# shellcheck disable=SC2016 # the inner shell's
	in_namespace sh -ec 'mount --bind "$1" "$1"
		for each in /dev /proc; do [ ! -d "$1$each" ] || mount --rbind $each "$1$each"; done
		exec /usr/sbin/chroot "$@"' sh "$@"
}
