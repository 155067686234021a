#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Pins what each library exports and needs. A released name must stay; a new one joins a list here.
. "$(dirname "$0")/../lib/harness.sh"

# exports LIBRARY LIST...
exports() {
	need nm
	library=$PRODUCT/$1
	shift
	case $library in
	*.a) table=--extern-only && need_source ;;
	*) table=--dynamic ;;
	esac
	for list; do
		cat "$HERE/$list.symbols"
	done | sort >expected
	# DW.ref.*, for exceptions, and _.stapsdt.base, for probes, are merged at link time.
	nm "$table" --defined-only "$library" | awk 'NF == 3 && $3 !~ /^(DW\.ref|_\.stapsdt)\./ { print $3 }' |
		sort >found
	diff expected found
}

is_named_and_needs_only_libc_and_liburcu() {
	need readelf
	readelf -d "$PRODUCT/$1" >dynamic
	expect_match "$(cat dynamic)" "SONAME.*\[$1\]"
	expect_equal "$(grep NEEDED dynamic | grep -Ev '\[(libc\.so|liburcu-mb\.so|ld-linux)')" ""
}

run_test exports libpcmalloc.so.1 own replaced wrapped
run_test exports libpcmalloc-jemalloc.so own replaced wrapped jemalloc
run_test exports libpcmalloc.a own replaced
run_test exports libpcmalloc-prefixed.a own
run_test is_named_and_needs_only_libc_and_liburcu libpcmalloc.so.1
run_test is_named_and_needs_only_libc_and_liburcu libpcmalloc-jemalloc.so
run_tests
