#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Tests the tests. In a copy of the tree, a named test must pass, and then fail for the right reason
# once a bug is planted.
. "$(dirname "$0")/../lib/harness.sh"

tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT

# run_in_copy SUBJECT/PROGRAM TEST: leaves the output in $output.
run_in_copy() {
	MAKEFLAGS='' make -s -j"$(nproc)" -C "$tree" O=build CFLAGS=-O0 build/libpcmalloc-internal.a
	MAKEFLAGS='' make -s -j"$(nproc)" -C "$tree/selftests/${1%/*}" O=build "$tree/build/selftests/$1"
	output=$("$tree/build/selftests/$1" "$2") || true
}

# expect_caught SUBJECT/PROGRAM TEST MESSAGE FILE SED_SCRIPT
expect_caught() {
	need_source
	[ -d "$tree/userlib" ] ||
		tar -C "$SOURCE" -c Makefile include userlib selftests | tar -C "$tree" -x
	run_in_copy "$1" "$2"
	case $output in
	*'# SKIP '*) skip "$(echo "$output" | sed -n 's/.*# SKIP //p')" ;;
	esac
	expect_match "$output" "^ok 1 $2"

	planted_in=$4
	trap 'cp "$SOURCE/$planted_in" "$tree/$planted_in"' EXIT
	sed -i "$5" "$tree/$4"
	! cmp -s "$SOURCE/$4" "$tree/$4" || fail "the edit no longer applies to $4"
	run_in_copy "$1" "$2"
	expect_match "$output" "^not ok 1 $2"
	expect_match "$output" "$3"
	echo "$output" | grep -E "$3"
}

commit_store_outside_its_section() {
	expect_caught restarts/forced signal_cpu 'no restart|blocks are held, but' \
		"userlib/cache/rseq_$(uname -m | sed s/aarch64/arm64/).h" \
		'/^#define RSEQ_COMMIT/,/^$/ { s/".Lcommitted%=:\\n"//; s/STEP/".Lcommitted%=:\\n" &/; }'
}

drain_without_the_fence() {
	expect_caught restarts/forced drain_cpu 'no restart|blocks are held, but' \
		userlib/cache/drain.c 's/fence_all_threads()/true/'
}

chunk_unmapped_without_a_grace_period() {
	expect_caught units/rcu a_reader_keeps_what_it_may_see_and_delays_no_writer \
		'unmapped under a reader' \
		userlib/pages/chunk.c 's/rcu_retire(&chunk->retiree, unmap)/unmap(\&chunk->retiree)/'
}

reclaiming_by_the_count_of_readers_alone() {
	expect_caught units/rcu overlapping_readers_reclaim_for_themselves \
		'nothing was reclaimed while readers overlapped' userlib/base/rcu.c \
		'/urcu_mb_synchronize_rcu()/d; s/(list, true)/(list, !users_include(USERS_READERS))/'
}

grace_period_that_does_not_wait() {
	expect_caught units/rcu a_grace_period_waits_for_the_reader 'released under a reader' \
		userlib/base/rcu.c '/urcu_mb_synchronize_rcu()/d'
}

deferred_run_lost() {
	expect_caught units/placement nobody_sleeps_behind_a_stalled_page_heap 'allocated is [1-9]' \
		userlib/pages/page_heap.c '/page_heap_release(heap, runs\[i\]);/s/.*/;/'
}

deferred_batch_lost() {
	expect_caught units/bins a_batch_that_finds_its_bin_stalled_is_left_for_the_holder \
		'blocks_out is 10, not 0' userlib/base/backlog.c '/^\tpost(backlog, bit);/d'
}

page_of_a_live_block_purged() {
	expect_caught units/bins purging_gives_back_just_the_pages_between_survivors \
		'blank is|a survivor was harmed' \
		userlib/arena/sparse_runs.c 's/sub_or_zero(round_down(end, /sub_or_zero(round_up(end, /'
}

run_tests commit_store_outside_its_section drain_without_the_fence \
	chunk_unmapped_without_a_grace_period reclaiming_by_the_count_of_readers_alone \
	grace_period_that_does_not_wait deferred_run_lost deferred_batch_lost page_of_a_live_block_purged
