#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# For each kind of finding, a program gets that one first, and following its advice removes it.
# shellcheck disable=SC2317 # tests are called by name
. "$(dirname "$0")/common.sh"

# So that freed pages stay for as long as the test takes, whatever the defaults are.
HOARD=dirty_ratio:10000,dirty_decay:1h

a_healthy_process_gets_one_line() {
	start
	order hold 4096 1000
	expect_equal "$(kinds)" ""
	expect_equal "$(pcmalloc stats "$pid" | sed -n '/^findings/,$p')" 'findings: none; the memory looks healthy'
}

untouched_blocks_are_not_blamed() {
	start
	order hold_untouched 500
	expect_equal "$(kinds)" ""
}

held() {
	start profile:on
	order hold 102400 500
	expect_first held 49
	expect_match "$(first cause)" 'blocks of 102400 bytes'
	expect_match "$(eval "$(first advice | cut -d"'" -f2)" | grep -A2 'MiB (100%)')" 'hold +.*subject.c'
	order thin 0
	is_without held
}

rounding() {
	start
	order hold 17 1500000
	expect_first rounding 21.5
	expect_match "$(first cause)" 'blocks of 32 bytes \(about 17 asked for\)'
	size=$(advised 'ask for at most ([0-9]+) bytes')
	start
	order hold "$size" 1500000
	is_without rounding
}

rounding_by_alignment() {
	start
	order hold_aligned 512 80000
	expect_first rounding 36
	expect_match "$(first advice)" 'less alignment'
	start
	order hold_aligned 16 80000
	is_without rounding
}

# Each class of the caches has a row of its own, which a finding names exactly.
held_in_long_blocks() {
	start
	order hold 204800 256
	expect_first held 50
	expect_match "$(first cause)" 'blocks of 204800 bytes'
	order hold 3000000 40
	expect_first held
	expect_match "$(first cause)" 'blocks of up to 4.0 MiB'
}

fragmentation() {
	start
	order hold 256 200000
	order thin 8
	expect_first fragmentation 42.7
	expect_match "$(first cause)" 'blocks of 256 bytes \(4[0-9.]+ MiB free, 6\.1 MiB in use\)'
	expect_match "$(first advice)" 'copy the survivors'
	order compact
	is_without fragmentation
}

# keep_free_pages: 20 MiB of them, beside less that is in use.
keep_free_pages() {
	order hold 1048576 25
	order thin 5
}

no_helper() {
	start "$HOARD"
	keep_free_pages
	expect_first no_helper 20
	restart_as_advised dirty_ratio:10000,dirty_decay:100ms,lazy_decay:100ms
	keep_free_pages
	eventually is_without 'no_helper\|free_pages'
}

free_pages() {
	start "$HOARD,purge_thread:always"
	keep_free_pages
	expect_first free_pages 20
	run_advised_command
	eventually is_without free_pages
	# Unlike a trim, the setting lasts, also where the peak recurs.
	for _ in 1 2 3; do
		order thin 0
		keep_free_pages
		is_without free_pages
	done
	expect_equal "$(jq '.bytes.dirty + .bytes.lazy <= 4 * 1048576' report)" true
}

no_helper_and_no_restart() {
	start "$HOARD"
	keep_free_pages
	expect_first no_helper 20
	run_advised_command
	eventually is_without no_helper
}

fill_caches() {
	for size in 8192 12288 16384 20480 24576; do
		order cycle "$size" 250
	done
}

caches_come_first() {
	fill_caches
	is_first cached
}

cached() {
	start cache_budget:64M,cache_sweep:1h,purge_thread:always
	# Caches may grow with the heap, written or not.
	for _ in $(seq 8); do
		order hold_untouched 20
	done
	eventually caches_come_first
	run_advised_command
	fill_caches
	eventually is_without cached
}

padding() {
	start
	order lock_memory
	[ "$answer" != refused ] || skip "may not lock memory"
	order hold 1048576 40
	order thin 4
	expect_first padding
	expect_match "$(first advice)" 'without mlockall'
	start
	order hold 1048576 40
	order thin 4
	is_without padding
}

# not_malloc ORDER CAUSE: the order takes 64 MiB, and the advice is to take less.
not_malloc() {
	start
	order "$1"
	expect_first not_malloc 64
	expect_match "$(first cause)" "It is 6[0-9.]+ MiB in $2"
	[ "$answer" = "done" ] || expect_match "$(first cause)" "at $answer"
	expect_match "$(first advice)" "$3"
	start
	order "$(echo "$1" | sed -E 's/ [0-9]+/ 2/')"
	is_without not_malloc
}

a_runtime_is_named_only_if_loaded() {
	start
	order map 64 0
	expect_first not_malloc
	! first advice | grep -Ei 'Xmx|jvm|python|node' || fail "none of these is loaded"
	need python3
	for malloc in pymalloc malloc; do
		# shellcheck disable=SC2016 # for Python
		PYTHONMALLOC=$malloc pcmalloc run -- python3 -c 'import mmap, os, subprocess
area = mmap.mmap(-1, 64 << 20, mmap.MAP_PRIVATE)
area[::4096] = b"1" * (16 << 10)
subprocess.run(["pcmalloc", "stats", "--json", str(os.getpid())])' >report || skip "may not read its parent"
		first advice >"$malloc"
	done
	expect_match "$(cat pymalloc)" '^start Python with PYTHONMALLOC=malloc'
	expect_match "$(cat malloc)" '^lower the program'
}

# build_allocator FILE ARGUMENT...: with a message of jemalloc's.
build_allocator() {
	need cc
	echo 'const char message[] = "<jemalloc>: Error in malloc(): out of memory";' >allocator.c
	cc allocator.c -o "$@"
}

bypassed() {
	need jq cc
	cat >own.c <<-'END'
		#include <sys/prctl.h>
		#include <unistd.h>
		void *malloc(size_t size) { return sbrk(size); }
		int main(void) { prctl(PR_SET_PTRACER, -1L); return write(1, "\n", 1) + read(0, malloc(1), 1); }
	END
	cc own.c -o own
	build_allocator known own.c
	for case in 'own has a malloc of its own' 'known has jemalloc'; do
		program=./${case%% *}
		start
		expect_equal "$(kinds)" bypassed
		expect_match "$(first cause)" "^malloc is bypassed: $case built in"
		expect_match "$(pcmalloc stats "$pid")" 'no call of malloc has reached pcmalloc'
		expect_match "$(pcmalloc stats "$pid")" '^cgroup: never read, as the heap is unused$'
	done
}

a_library_with_an_allocator_is_named() {
	build_allocator frames.so -shared
	LD_PRELOAD=$PWD/frames.so start
	expect_equal "$(kinds)" ""
	order map 64 0
	expect_first not_malloc 64
	expect_match "$(first cause)" 'malloc is bypassed: frames.so has jemalloc built in'
}

compare_names_it_too() {
	# Only a sample can show it, and on a busy machine those are far apart.
	echo 'int sleep(int); int main(void) { sleep(2); }' >main.c
	build_allocator engine main.c
	expect_match "$(pcmalloc compare --only pcmalloc,glibc --runs 2 -- ./engine 2>&1 | tr -s ' \n' ' ')" \
		'malloc is bypassed: engine has jemalloc built in'
}

need_huge_pages() {
	grep -qE '\[(always|madvise)\]' /sys/kernel/mm/transparent_hugepage/enabled || skip "no huge pages"
	[ "$(getconf PAGESIZE)" = 4096 ] || skip "needs pages of 4 KiB"
}

small_pages() {
	need_huge_pages
	start huge_pages:off
	order hold $((160 * MIB)) 1
	is_without small_pages
	pcmalloc set --wait 0 "$pid" huge_pages:auto
	order hold 16 1
	expect_equal "$(kinds)" 'held small_pages'
	expect_match "$(jq -r '.findings[1].advice' report)" '^restart it with huge_pages:on'
	start huge_pages:on
	order hold $((160 * MIB)) 1
	is_without small_pages
}

a_sparse_heap_is_not_sent_to_huge_pages() {
	need_huge_pages
	start huge_pages:off
	order hold $((160 * MIB)) 1
	order hold_untouched 40
	pcmalloc set --wait 0 "$pid" huge_pages:auto
	order hold 16 1
	expect_equal "$(kinds)" held
}

fallback() {
	start
	[ "$(pcmalloc stats --json "$pid" | jq -r .mode)" != fallback ] || skip "needs rseq"
	start rseq:off
	expect_first fallback
	restart_as_advised
	is_without fallback
}

lock_waits() {
	[ "$(nproc)" -gt 1 ] || skip "needs two CPUs"
	start cache:off,arenas:1
	order churners 4
	eventually is_first lock_waits
	restart_as_advised arenas:1
	order churners 4
	for _ in 1 2 3; do
		is_without lock_waits
	done
}

limit() {
	start limit:24M
	order hold 4096 5400
	expect_first limit 22
	run_advised_command
	eventually is_without limit
}

the_largest_comes_first() {
	start rseq:off
	order hold 256 120000
	order thin 8
	order map 48 0
	expect_equal "$(kinds)" 'not_malloc fragmentation fallback'
	expect_match "$(pcmalloc stats "$pid" | tail -n 3)" '^ +speed  The caches are in the fallback mode'
}

a_tree_names_the_process() {
	start
	order fork_workers 1
	order hold 256 200000
	order thin 8
	order fork_workers 2
	subject="--tree $pid"
	expect_first fragmentation 42.7
	expect_equal "$(first processes) $(jq '[.processes[].findings[].kind] | length' report)" '3 3'
	expect_match "$(pcmalloc stats --tree "$pid")" 'MiB  In process [0-9]+ \(subject\), and alike in 2 more:'
}

# a_core_agrees KIND MIB CAUSE ORDER...
a_core_agrees() {
	need gcore
	start
	kind=$1 mib=$2 cause=$3
	shift 3
	for each; do
		order "$each"
	done
	gcore -o core "$pid" >log 2>&1 || skip "gcore failed: $(tail -n 1 log)"
	subject=core.$pid
	expect_first "$kind" "$mib"
	expect_match "$(first cause)" "$cause"
}

guarding_tells_what_it_passes_over() {
	start
	expect_equal "$(kinds && jq .guard report)" "$(printf '\nnull')"
	start guard:on,guard_rate:2
	order mix 4000
	kinds >/dev/null
	jq -e '.guard | .on and .lately.guarded > 90 and .lately.site_full > 2000 and
		(.total | add) >= 4000 and (.total | add) < 4020' report >/dev/null || fail "$(jq .guard report)"
	pcmalloc stats "$pid" >text
	expect_match "$(cat text)" "^guarding: on; $(jq .guard.lately.guarded report) blocks guarded and [1-9][0-9]* passed over"
	expect_match "$(cat text)" '^  [0-9]+ came from a call site that has its share'
	expect_match "$(pcmalloc stats "$pid" --prometheus)" \
		"^pcmalloc_guard_site_full_total $(jq .guard.total.site_full report)\$"
}

run_test not_malloc 'map 64 0' '[0-9]+ anonymous mapping' 'maps by itself'
run_test not_malloc 'map 64 1' '1 shared mapping' 'shared buffers'
run_test not_malloc 'map_file 64' '[0-9]+ file mappings .*/data\?\[2J' 'map less'
run_test not_malloc 'sleepers 16 4' '1[6-8] thread stacks' 'fewer threads'
run_test a_core_agrees fragmentation 42.7 'blocks of 256 bytes' 'hold 256 200000' 'thin 8'
run_test a_core_agrees not_malloc 48 'It is 4[0-9.]+ MiB in 1[2-4] thread stacks' 'sleepers 12 4'
run_tests a_healthy_process_gets_one_line untouched_blocks_are_not_blamed held rounding \
	rounding_by_alignment fragmentation no_helper no_helper_and_no_restart free_pages cached padding fallback lock_waits limit \
	small_pages a_sparse_heap_is_not_sent_to_huge_pages a_runtime_is_named_only_if_loaded \
	bypassed a_library_with_an_allocator_is_named compare_names_it_too held_in_long_blocks \
	the_largest_comes_first a_tree_names_the_process guarding_tells_what_it_passes_over
