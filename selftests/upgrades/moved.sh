#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# The command, on the library of an imagined later release: a copy of the tree in which every
# structure that the command reads has moved, and in which fields and options have come and gone.
. "$(dirname "$0")/../lib/harness.sh"
. "$HERE/subject.sh"

tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT

# edit FILE SED_SCRIPT...: each must change something
edit() {
	file=$tree/userlib/$1
	shift
	for script; do
		before=$(cksum <"$file")
		sed -i "$script" "$file"
		[ "$(cksum <"$file")" != "$before" ] || fail "'$script' no longer applies to $file"
	done
}

# pad STRUCT BYTES: a new first field
pad() {
	edit "$(cd "$tree/userlib" && grep -l "^struct $1 {" ./*/*.h)" "s/^struct $1 {/& char added[$2];/"
}

move_structures() {
	for type in lock_counts size_class marks page_heap mailbox options profile_stack \
		profile_table profile_block profile_buckets batch; do
		pad "$type" 8
	done
	pad bin 64
	edit arena/arena.h 's/unsigned int count;/u64 added[3]; u16 count;/' \
		's/^\tstruct page_heap pages;/& char added[200];/'
	edit pages/directory.h 's/size_t slots;/u64 added[3]; &/' 's/^\tstruct page_heap \*heap;/& u64 added;/'
	edit pages/chunk.h 's/u16 run_of\[/u64 added[8]; &/' 's/u16 mapped_pages/u32 mapped_pages/' \
		'/^\tu8 kind;/d; s/^\tu8 class;/& u8 kind;/' 's/^\tRUN_SMALL,/\tRUN_ADDED, RUN_SMALL,/'
	edit arena/size_class.h 's/CLASS_STEPS_SHIFT 4/CLASS_STEPS_SHIFT 3/'
	edit cache/cache.h 's/unsigned int id;/u64 added[5]; &/' 's/CACHE_RSEQ_CPU,/CACHE_ADDED, &/' \
		'/^\tu16 bottom;/d; s/^\tu16 limit;/u16 bottom; &/'
	edit stats/mailbox_format.h 's/MESSAGE_IDLE,/& MESSAGE_ADDED,/'
}

change_options() {
	edit options/table.h 's/char name\[24\];/u64 added; char name[40];/' 's/OPTION_WORD, /OPTION_ADDED, &/'
	edit options/options.h 's/u64 arenas;/u64 novelty; &/' \
		'/^\tPURGE_THREAD_ON,/d; s/^\tPURGE_THREAD_ALWAYS/&, PURGE_THREAD_ON/'
	edit options/table.c 's/^const struct option_info option_table.*/& { SWITCH(novelty), .live = true },/' \
		's/"off|on|always"/"off|always|on"/' '/SWITCH(stats_print)/d' \
		's/SWITCH(xmalloc), .live = true/SWITCH(xmalloc)/' \
		's/dirty_ratio, OPTION_PERCENT, 0, 10000/dirty_ratio, OPTION_PERCENT, 0, 50/'
}

change_description() {
	edit stats/layout.h '/^\tVARIABLE(VARIABLE_CACHE_RESTARTS,/d' '/^\tFIELD(FIELD_CACHE_FLUSHES,/s/FLUSHES/RENAMED/' \
		's/^\tSTRUCT(STRUCT_BIN)/& FIELD(FIELD_BIN_ADDED, struct bin, repaired)/'
	# The library reads itself by the same names, so to it they stay.
	edit stats/collect.c 's/VARIABLE_CACHE_RESTARTS/VARIABLE_META_BYTES/' 's/FIELD_CACHE_FLUSHES/FIELD_CACHE_RENAMED/'
}

# start_moved [OPTIONS]
start_moved() {
	need_source
	if [ ! -d "$tree/userlib" ]; then
		tar -C "$SOURCE" -c Makefile include userlib | tar -C "$tree" -x
		move_structures
		change_options
		change_description
		MAKEFLAGS='' make -s -j"$(nproc)" -C "$tree" O=build CFLAGS='-O0 -w' VERSION=9.9.9 \
			build/libpcmalloc.so.1
	fi
	start LD_PRELOAD="$tree/build/libpcmalloc.so.1" PCMALLOC_CONF="${1:-}"
	grep -q "$tree" "/proc/$pid/maps" || fail "the subject runs on another library"
}

stats_agree_with_the_library() {
	start_moved dirty_decay:0,lazy_decay:1h,limit:4G,huge_pages:off
	order fill
	order report
	figures >outside
	# To report, the library takes locks and memory of its own.
	! grep -vxFf report outside | grep -vE '_lock_|resident|padding' || fail "unlike $(cat report)"
	expect_equal "$(($(figure allocated_bytes) >> 20))" 64
	expect_equal "$(($(figure resident_bytes) >> 26))" 1
	expect_match "$(cat outside)" '^pcmalloc_cache_refills_total [1-9]'
	! grep -E 'restarts|flushes' outside || fail "the library describes neither"
}

explain_finds_the_blocks() {
	start_moved dirty_decay:1h
	order fill
	# shellcheck disable=SC2086 # one word for each address
	set -- $answer
	expect_match "$(pcmalloc explain "$pid" "$1")" "a small block of 64 bytes at $1, which is in use"
	expect_match "$(pcmalloc explain "$pid" "$2")" "a large block of 1048576 bytes at $2, which is in use"
	expect_match "$(pcmalloc explain "$pid" "$3")" "a huge block of 65011712 bytes at $3, which is in use"
	expect_match "$(pcmalloc explain "$pid" "$4")" "at $4, which is free|bytes of free pages"
}

trim_is_heard() {
	start_moved dirty_decay:1h,dirty_ratio:50
	order fill
	[ "$(figure dirty_bytes)" -gt 1000000 ]
	pcmalloc trim --wait 0 "$pid"
	order allocate
	[ "$(figure dirty_bytes)" -lt 100000 ] || fail "$(pcmalloc stats "$pid")"
}

settings_cross_by_name() {
	start_moved 'profile_prefix:elsewhere,purge_thread:off,novelty:on'
	expect_match "$(pcmalloc config --pid "$pid")" '^profile_prefix: elsewhere +# changed'
	pcmalloc set --wait 0 "$pid" limit:3G,purge_thread:on
	order allocate
	order report
	expect_match "$(cat report)" '^pcmalloc_limit_bytes 3221225472$'
	expect_match "$(cat report)" 'helper="no-threads"'
	pcmalloc config --pid "$pid" >settings
	expect_match "$(cat settings)" '^limit: 3G '
	expect_match "$(cat settings)" '^purge_thread: on +# default'
	! grep -E '^(stats_print|novelty)' settings || fail "only one side has that option"
}

settings_that_it_lacks_change_nothing() {
	start_moved limit:4G
	refused 2 '9.9.9, in which stats_print is not an option' pcmalloc set "$pid" limit:1G,stats_print:on
	refused 2 'in which xmalloc cannot change' pcmalloc set "$pid" limit:1G,xmalloc:on
	refused 2 'in which dirty_ratio takes 0 to 50%' pcmalloc set "$pid" cache_sweep:9s,dirty_ratio:60
	order allocate
	expect_equal "$(figure limit_bytes)" 4294967296
	expect_match "$(pcmalloc config --pid "$pid")" '^cache_sweep: 1s '
}

profile_starts_sampling_and_finds_the_leak() {
	start_moved profile_rate:1
	expect_profile_of_leak
}

run_tests stats_agree_with_the_library explain_finds_the_blocks trim_is_heard settings_cross_by_name \
	settings_that_it_lacks_change_nothing profile_starts_sampling_and_finds_the_leak
