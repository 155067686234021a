# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Unpacks Debian's kernels, libraries and programs into $cache. Nothing is installed, and apt works
# on a state of its own, so this needs no root and leaves the host's architectures alone.

SKIPPED=4 BROKEN=125

fail() {
	say "$@"
	exit $BROKEN
}

unavailable() {
	say "$@"
	exit $SKIPPED
}

cache=${PCMALLOC_VM_CACHE:-$TOP/build/vm}

# Where kernels newer than this system's come from.
NEWER_SUITE=trixie-backports

# suite_sources SUITE: lines for apt, on the mirror of Debian that this system uses.
suite_sources() {
	local mirror suite

	# shellcheck disable=SC2016 # apt's own notation
	mirror=$(private_apt "$(dpkg --print-architecture)" apt-get indextargets \
		--format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
	[[ $mirror ]] || unavailable "needs Debian's $1, and apt here knows no mirror of Debian"
	for suite in $(printf '%s\n' "$1" "${1%-backports}" | uniq); do
		echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
	done
}

# private_apt ARCH[@SUITE] COMMAND ARGUMENT...: without a suite, on this system's sources.
private_apt() {
	local state=$cache/apt-$1
	local options=(-c "$state/apt.conf" -qq)

	if [[ ! -e $state/updated ]]; then
		mkdir -p "$state/lists/partial" "$state/archives/partial"
		cat >"$state/apt.conf" <<-END
			#clear APT::Architectures;
			#clear APT::Update;
			APT::Architecture "${1%@*}";
			APT::Architectures { "${1%@*}"; };
			APT::Sandbox::User "$(id -un)";
			Acquire::Languages "none";
			Acquire::Retries "3";
			Dir::Cache "$state";
			Dir::State::Lists "$state/lists";
			Dir::State::status "/dev/null";
		END
		if [[ $1 == *@* ]]; then
			suite_sources "${1#*@}" >"$state/sources.list"
			cat >>"$state/apt.conf" <<-END
				Dir::Etc::SourceList "$state/sources.list";
				Dir::Etc::SourceParts "/dev/null";
			END
		fi
		# One dead source need not matter: a package that is missing is reported later.
		if apt-get "${options[@]}" update >&2 </dev/null; then
			touch "$state/updated"
		fi
	fi
	"$2" "${options[@]}" "${@:3}" </dev/null
}

# unpack DIRECTORY ARCH[@SUITE] PACKAGE...
unpack() {
	local package

	mkdir -p "$1"
	if ! (cd "$1" && private_apt "$2" apt-get download "${@:3}" >&2); then
		rm -f "$cache/apt-$2/updated"
		fail "could not download ${*:3}"
	fi
	for package in "$1"/*.deb; do
		dpkg-deb --fsys-tarfile "$package" |
			tar -C "$1" -x --exclude=usr/share/{doc,locale,man}
		rm "$package"
	done
}

# fetch_system DIRECTORY SUITE PACKAGE...: these with all that they need, for inside().
fetch_system() {
	local from packages

	from=$(dpkg --print-architecture)@$2
	say "fetching Debian's $2"
	packages=$(private_apt "$from" apt-get install --print-uris --no-install-recommends \
		bash coreutils dash diffutils findutils grep libc-bin make mawk sed tar "${@:3}" |
		sed 's/^[^ ]* \([^_]*\)_.*/\1/')
	# shellcheck disable=SC2086 # one word a package
	unpack "$1" "$from" $packages
	# Installing would have made this link.
	ln -s mawk "$1/usr/bin/awk"
}

# inside DIRECTORY COMMAND...: runs it with the /usr of fetch_system(), and all else as it is here.
inside() {
	local unshare=(unshare --mount)

	((EUID == 0)) || unshare+=(--map-root-user)
	[[ -L /lib && $TOP != /usr/* && $1 != /usr/* ]] ||
		unavailable "needs a merged /usr, and this tree outside it"
	"${unshare[@]}" true || unavailable "needs a mount namespace"
	# shellcheck disable=SC2016 # for the inner shell
	"${unshare[@]}" sh -c 'mount --bind -o ro "$0/usr" /usr && exec "$@"' "$@"
}

# newest_headers ARCH[@SUITE] SERIES
newest_headers() {
	private_apt "$1" apt-cache pkgnames "linux-headers-$2." |
		sed -n "/-cloud-${1%@*}\$/p" | sort -V | tail -n 1
}

# fetch_kernel DIRECTORY ARCH SERIES TRIPLET: gives DIRECTORY/vmlinuz and DIRECTORY/headers. A kernel
# of another suite is built with that suite's compiler and libc, which are in DIRECTORY/system.
fetch_kernel() {
	local suite='' headers release needs image

	headers=$(newest_headers "$2" "$3") || exit
	if [[ ! $headers ]]; then
		suite=@$NEWER_SUITE
		headers=$(newest_headers "$2$suite" "$3") || exit
	fi
	[[ $headers ]] ||
		unavailable "no Debian cloud kernel $3 for $2 in this system's sources or $NEWER_SUITE"
	release=${headers#linux-headers-}
	needs=$(private_apt "$2$suite" apt-cache depends "$headers")
	image=$(private_apt "$2$suite" apt-cache pkgnames linux- |
		grep -xF -e "linux-binary-unsigned-$release" -e "linux-image-$release-unsigned" | sort)
	say "fetching Linux $release"
	unpack "$1" "$2$suite" "${image%%$'\n'*}" "$headers" \
		"$(grep -om1 'linux-headers-.*-common$' <<<"$needs")"
	unpack "$1" "$(dpkg --print-architecture)$suite" "$(grep -om1 'linux-kbuild-.*' <<<"$needs")"
	# CRIU does not start without nftables.
	mkdir "$1/nftables"
	find "$1" -path '*/modules/*' -regextype egrep \
		-regex '.*/(crc32c_generic|libcrc32c|nfnetlink|nf_tables)\.ko.*' -exec mv -t "$1/nftables" {} +
	rm -rf "$1"/{,usr/}lib/modules/*/kernel
	[[ ! $suite ]] || fetch_system "$1/system" "$NEWER_SUITE" binutils libelf1t64 \
		"$(grep -om1 'gcc-[0-9]*' <<<"$needs")-${4//_/-}"
	# The headers expect to be installed, and to have pahole.
	sed -i "s|/usr/src/|\$(dir \$(realpath \$(lastword \$(MAKEFILE_LIST))))../|" \
		"$1/usr/src/$headers/Makefile"
	rm -f "$1/usr/src/$headers/vmlinux"
	ln -s "usr/src/$headers" "$1/headers"
	ln -sr "$(find "$1" -type f -name 'vmlinuz*')" "$1/vmlinuz"
}

# fetch_root DIRECTORY ARCH TRIPLET: what a guest of another architecture runs on, and in tools/
# the compilers that link against it.
fetch_root() {
	local compiler

	say "fetching the $2 libraries"
	unpack "$1" "$2" busybox-static libc6 libgcc-s1 libstdc++6 liburcu8 liburcu-dev \
		libdw1 libdw-dev libelf1 libelf-dev zlib1g zlib1g-dev liblzma5 libbz2-1.0 \
		libarchive-dev libiberty-dev liblzma-dev libzstd-dev liblz4-dev \
		libmicrohttpd12 libmicrohttpd-dev libgnutls30 libp11-kit0 libffi8 libidn2-0 \
		libunistring2 libtasn1-6 libnettle8 libhogweed6 libgmp10
	# The shared libarchive would bring 40 MB of XML and Unicode libraries into the guest.
	rm "$1/usr/lib/$3/libarchive.so"
	echo 'INPUT(-l:libarchive.a -l:liblzma.a -l:libzstd.a -l:liblz4.a)' >"$1/usr/lib/$3/libarchive.so"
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

# fetch_kernel_scripts DIRECTORY: checkpatch and the kselftest runner, which only the kernel's source
# package has.
fetch_kernel_scripts() {
	local source=linux-source-6.12

	say "fetching the kernel's scripts"
	unpack "$1" "$(dpkg --print-architecture)" $source
	tar -C "$1" -xf "$1/usr/src/$source.tar.xz" --strip-components=1 \
		$source/scripts/{checkpatch.pl,spelling.txt,const_structs.checkpatch} \
		$source/tools/testing/selftests/{run_kselftest.sh,kselftest}
	rm -r "${1:?}/usr"
}

# fetch_valkey DIRECTORY: the build that runs on Debian 12's libraries.
fetch_valkey() {
	say "fetching Valkey"
	unpack "$1" "$(dpkg --print-architecture)@bookworm-backports" valkey-server valkey-tools
}

# cached DIRECTORY FUNCTION ARGUMENT...: has FUNCTION fill DIRECTORY, unless it has done before with
# the same text and arguments, which is where the lists of packages are.
cached() {
	local recipe

	recipe=$({ declare -f "$2" && echo "${*:3}"; } | cksum)
	! grep -qsxF "$recipe" "$1/.recipe" || return 0
	command -v apt-get >/dev/null || unavailable "needs Debian's packages, and there is no apt here"
	mkdir -p "$cache"
	{
		flock 9
		! grep -qsxF "$recipe" "$1/.recipe" || return 0
		rm -rf "$1" "$1.part"
		"$2" "$1.part" "${@:3}"
		echo "$recipe" >"$1.part/.recipe"
		mv "$1.part" "$1"
	} 9>"$cache/lock"
}
