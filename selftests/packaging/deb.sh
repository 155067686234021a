#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make deb builds from the tarball, as an ordinary user, and the packages work.
. "$(dirname "$0")/../lib/harness.sh"

unprivileged() {
	[ "$(id -u)" != 0 ] || set -- setpriv --reuid=65534 --regid=65534 --clear-groups "$@"
	HOME=$PWD MAKEFLAGS='' "$@"
}

packages_build_and_work() {
	need_source
	need dpkg-buildpackage dh dh_dkms
	MAKEFLAGS='' make -s -C "$SOURCE" O="$PWD" dist
	chmod 777 .
	unprivileged tar -xf pcmalloc-*.tar.gz
	unprivileged make -C pcmalloc-*/ deb >log 2>&1 || fail "$(tail -n 30 log)"
	for package in libpcmalloc1 libpcmalloc-dev pcmalloc pcmalloc-dkms; do
		dpkg-deb -x pcmalloc-*/build/deb/"$package"_*.deb root
	done
	mv pcmalloc-*/build/deb/pcmalloc_*.deb .
	rm -r pcmalloc-*/

	root/usr/bin/pcmalloc run --stats -- cat /proc/self/maps >maps 2>summary
	expect_match "$(cat maps)" '/root/usr/lib/.*/libpcmalloc.so.1'
	expect_match "$(cat summary)" '^mode: '
	ls root/usr/include/pcmalloc.h root/usr/include/pcmalloc_pmr.hpp >found
	expect_match "$(dpkg-deb -f pcmalloc_*.deb Depends)" libmicrohttpd
	version=$(root/usr/bin/pcmalloc --version | cut -d' ' -f2)
	expect_match "$(cat "root/usr/src/pcmalloc-$version/dkms.conf")" "VERSION=\"$version\""
}

run_tests packages_build_and_work
