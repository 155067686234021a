# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Unpacks Debian's kernels and guest libraries into $cache. Nothing is installed, and apt works
# on a state of its own, so this needs no root and leaves the host's architectures alone.

SKIPPED=4 BROKEN=125

fail() {
	say "$@"
	exit $BROKEN
}

cache=${PCMALLOC_VM_CACHE:-$TOP/build/vm}

# private_apt ARCH COMMAND ARGUMENT...
private_apt() {
	local state=$cache/apt-$1
	local options=(-c "$state/apt.conf" -qq)

	if [[ ! -e $state/updated ]]; then
		mkdir -p "$state/lists/partial"
		cat >"$state/apt.conf" <<-END
			#clear APT::Architectures;
			#clear APT::Update;
			APT::Architecture "$1";
			APT::Architectures { "$1"; };
			APT::Sandbox::User "$(id -un)";
			Acquire::Languages "none";
			Acquire::Retries "3";
			Dir::Cache "$state";
			Dir::State::Lists "$state/lists";
			Dir::State::status "/dev/null";
		END
		# One dead source need not matter: a package that is missing is reported later.
		if apt-get "${options[@]}" update >&2 </dev/null; then
			touch "$state/updated"
		fi
	fi
	"$2" "${options[@]}" "${@:3}" </dev/null
}

# unpack DIRECTORY ARCH PACKAGE...
unpack() {
	local package

	mkdir -p "$1"
	if ! (cd "$1" && private_apt "$2" apt-get download "${@:3}" >&2); then
		rm -f "$cache/apt-$2/updated"
		fail "could not download ${*:3}"
	fi
	for package in "$1"/*.deb; do
		dpkg-deb --fsys-tarfile "$package" | tar -C "$1" -x --exclude='*.ko*' --exclude=doc
		rm "$package"
	done
}

# fetch_kernel DIRECTORY ARCH SERIES: gives DIRECTORY/vmlinuz and DIRECTORY/headers.
fetch_kernel() {
	local headers release needs

	headers=$(private_apt "$2" apt-cache pkgnames "linux-headers-$3." |
		sed -n "/-cloud-$2\$/p" | sort -V | tail -n 1)
	if [[ ! $headers ]]; then
		say "this system's apt sources have no Debian cloud kernel $3 for $2; see bookworm-security"
		exit "$SKIPPED"
	fi
	release=${headers#linux-headers-}
	needs=$(private_apt "$2" apt-cache depends "$headers")
	say "fetching Linux $release"
	unpack "$1" "$2" "linux-image-$release-unsigned" "$headers" \
		"$(grep -om1 'linux-headers-.*-common$' <<<"$needs")"
	unpack "$1" "$(dpkg --print-architecture)" "$(grep -om1 'linux-kbuild-.*' <<<"$needs")"
	# The headers expect to be installed, and to have pahole.
	sed -i "s|/usr/src/|\$(dir \$(realpath \$(lastword \$(MAKEFILE_LIST))))../|" \
		"$1/usr/src/$headers/Makefile"
	rm -f "$1/usr/src/$headers/vmlinux"
	ln -s "usr/src/$headers" "$1/headers"
	ln -s "boot/vmlinuz-$release" "$1/vmlinuz"
}

# fetch_root DIRECTORY ARCH TRIPLET: what a guest of another architecture runs on, and in tools/
# the compilers that link against it.
fetch_root() {
	local compiler

	say "fetching the $2 libraries"
	unpack "$1" "$2" busybox-static libc6 libgcc-s1 libstdc++6 liburcu8 liburcu-dev \
		libdw1 libdw-dev libelf1 libelf-dev zlib1g zlib1g-dev liblzma5 libbz2-1.0
	ln -sfr "$1"/lib/"$3"/libz.so.1 "$1/usr/lib/$3/libz.so"
	mkdir "$1/tools"
	for compiler in gcc g++; do
		cat >"$1/tools/$compiler" <<-END
			#!/bin/sh
			root=\${0%/*}/..
			exec $3-$compiler -isystem "\$root/usr/include" -isystem "\$root/usr/include/$3" \\
				-L"\$root/usr/lib/$3" -Wl,-rpath-link,"\$root/usr/lib/$3:\$root/lib/$3" "\$@"
		END
		chmod +x "$1/tools/$compiler"
	done
}

# fetch_checkpatch DIRECTORY: only the kernel's source package has it.
fetch_checkpatch() {
	say "fetching checkpatch"
	unpack "$1" "$(dpkg --print-architecture)" linux-source-6.12
	tar -C "$1" -xf "$1/usr/src/linux-source-6.12.tar.xz" --strip-components=2 --occurrence \
		linux-source-6.12/scripts/{checkpatch.pl,spelling.txt,const_structs.checkpatch}
	rm -r "${1:?}/usr"
}

# cached DIRECTORY FUNCTION ARGUMENT...: has FUNCTION fill DIRECTORY, unless it has done before.
cached() {
	[[ ! -d $1 ]] || return 0
	mkdir -p "$cache"
	{
		flock 9
		[[ ! -d $1 ]] || return 0
		rm -rf "$1.part"
		"$2" "$1.part" "${@:3}"
		mv "$1.part" "$1"
	} 9>"$cache/lock"
}
