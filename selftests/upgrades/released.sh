#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# The command, on processes and cores of the libraries of earlier releases. Their source is beside
# this file, so that a tree without history can build them. It was made with:
#
#	git archive 8e7f575 Makefile include userlib | xz -9e >release-1.1.0.tar.xz
#	git archive f20584b Makefile include userlib | xz -9e >release-1.2.0.tar.xz
# shellcheck disable=SC2317 # tests are called by name
. "$(dirname "$0")/../lib/harness.sh"
. "$HERE/subject.sh"

trees=$(mktemp -d)
trap 'rm -rf "$trees"' EXIT

# on RELEASE TEST [ARGUMENT]
on() {
	release=$1 tree=$trees/$1
	shift
	"$@"
}

# start_released OPTIONS
start_released() {
	need_source
	need jq xz
	if [ ! -d "$tree" ]; then
		mkdir "$tree"
		tar -C "$tree" -xf "$HERE/release-$release.tar.xz"
		MAKEFLAGS='' make -s -j"$(nproc)" -C "$tree" O=build CFLAGS='-O0 -w' build/libpcmalloc.so.1
	fi
	start LD_PRELOAD="$tree/build/libpcmalloc.so.1" PCMALLOC_CONF="$1"
	grep -q "$tree" "/proc/$pid/maps" || fail "the subject runs on another library"
	expect_equal "$(pcmalloc stats "$pid" --json | jq -r .version)" "$release"
}

# open_as process|core: sets $target
open_as() {
	target=$pid
	[ "$1" = core ] || return 0
	need gcore
	gcore -o core "$pid" >log 2>&1 || skip "gcore failed: $(tail -n 1 log)"
	target=core.$pid
}

# The library's own report is the truth. To make it, it takes locks and memory of its own.
every_figure_is_read() {
	start_released dirty_decay:1h,dirty_ratio:10000,limit:4G,huge_pages:off
	order fill
	order report
	open_as "$1"
	pcmalloc stats --prometheus --all "$target" >read.prom
	unstable='^#|_lock_|resident|padding|metadata|mapped'
	[ "$1" = process ] || unstable="$unstable|lazy_(held|reclaimed|source)"
	grep -vE "$unstable" report | sort >expected
	expect_match "$(cat expected)" '^pcmalloc_class_allocated_bytes\{size="512"\} 1048576$'
	expect_equal "$(sort read.prom | comm -23 expected -)" ''
	expect_match "$(cat read.prom)" '^pcmalloc_bin_lock_taken_total [1-9]'
	pcmalloc stats --json --classes "$target" >read.json
	expect_equal "$(jq '([.classes[].allocated] | add) == .bytes.allocated' read.json)" true
	expect_match "$(jq -r '.findings[].kind' read.json)" '^no_helper$'
}

blocks_are_explained() {
	start_released dirty_decay:1h
	order fill
	open_as "$1"
	kind_of_mib=medium
	[ "$release" != 1.1.0 ] || kind_of_mib=large
	# shellcheck disable=SC2086 # one word for each address
	set -- $answer
	expect_match "$(pcmalloc explain "$target" "$1")" "a small block of 64 bytes at $1, which is in use"
	expect_match "$(pcmalloc explain "$target" "$2")" "a $kind_of_mib block of 1048576 bytes at $2, which is in use"
	expect_match "$(pcmalloc explain "$target" "$3")" "a huge block of 65011712 bytes at $3, which is in use"
	expect_match "$(pcmalloc explain "$target" "$4")" "at $4, which is free|bytes of free pages"
}

its_profile_is_read() {
	start_released profile:on,profile_rate:1
	order leak
	open_as "$1"
	expect_match "$(pcmalloc profile "$target" --folded)" ';leak_here;written 4194304$'
}

its_guarded_blocks_are_read() {
	start_released guard:on,guard_rate:1
	order fill
	open_as "$1"
	pcmalloc explain "$target" "${answer%% *}" >explained
	expect_match "$(cat explained)" "guarded block of 64 bytes at ${answer%% *}, which is in use"
	expect_match "$(cat explained)" ' fill .*subject.c'
}

requests_are_heard() {
	start_released dirty_decay:1h,dirty_ratio:10000,profile_rate:1
	order fill
	[ "$(figure dirty_bytes)" -gt 1000000 ]
	pcmalloc trim --wait 0 "$pid"
	order allocate
	[ "$(figure dirty_bytes)" -lt 100000 ] || fail "$(pcmalloc stats "$pid")"
	pcmalloc set --wait 0 "$pid" limit:3G
	order allocate
	expect_equal "$(figure limit_bytes)" 3221225472
	expect_profile_of_leak
}

# Release 1.2.0 gave a size that filled the heap a class of its own.
exact_classes_are_read() {
	start_released dirty_decay:1h
	order fill_with_one_size
	open_as "$1"
	pcmalloc stats --json --classes "$target" >classes
	jq -e '(.classes[] | select(.size == 33088) | .allocated) > 0.7 * .bytes.allocated and
		([.classes[].allocated] | add) == .bytes.allocated' classes >/dev/null || fail "$(cat classes)"
	expect_match "$(jq -r '.findings[0].cause' classes)" 'Most is in blocks of 33088 bytes'
	expect_match "$(pcmalloc explain "$target" "$answer")" "block of 33088 bytes at $answer, which is in use"
}

# It has neither dirty_max, nor a prefix that can change, nor a word on whether it can write.
advice_and_settings_suit_it() {
	start_released dirty_decay:1h,dirty_ratio:10000
	order fill
	command=$(pcmalloc stats --json "$pid" | jq -r '.findings[] | select(.kind == "no_helper").advice' | cut -d"'" -f2)
	expect_match "$command" "^pcmalloc set $pid "
	$command --wait 0
	order allocate
	expect_match "$(pcmalloc config --pid "$pid")" '^lazy_decay: 0 '
	refused 2 'profile_prefix cannot change' pcmalloc set "$pid" profile_prefix:p
	pcmalloc set --wait 0 "$pid" profile_peak:on
	order leak
	expect_match "$(pcmalloc profile "pcmalloc.$pid.peak.heap")" leak_here
}

for each in 1.1.0 1.2.0; do
	for kind in process core; do
		for name in every_figure_is_read blocks_are_explained its_profile_is_read its_guarded_blocks_are_read; do
			run_test on "$each" "$name" "$kind"
		done
	done
	run_test on "$each" requests_are_heard
done
run_test on 1.2.0 exact_classes_are_read process
run_test on 1.2.0 exact_classes_are_read core
run_test on 1.2.0 advice_and_settings_suit_it
# shellcheck disable=SC2119 # all have run
run_tests
