#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# pcmalloc trim and set on a master and its workers, awake and asleep.
# shellcheck disable=SC2086 # $workers is a list
. "$(dirname "$0")/common.sh"

KEEP=dirty_ratio:10000,lazy_decay:1h

# start_with_holes OPTIONS: three workers, each with 4 MiB of free pages among blocks in use
start_with_holes() {
	export PCMALLOC_CONF="$KEEP,$1"
	start 3 1024 4096
	order holes
	before=$(rollup Rss $workers)
}

given_back_mib() {
	echo $(((before - $(rollup Rss $workers)) / MIB))
}

start_with_lazy_holes() {
	start_with_holes dirty_decay:0
	[ "$(rollup LazyFree $workers)" -gt $((10 * MIB)) ] || skip "MADV_FREE has no effect here"
}

need_page_out() {
	need_capability 23 CAP_SYS_NICE
	printf '5.10\n%s\n' "$(uname -r)" | sort -t. -c -k1,1n -k2,2n || skip "needs Linux 5.10"
}

# with_swap BYTES COMMAND...
with_swap() {
	bytes=$1
	shift
	SWAP_BYTES=$bytes LD_PRELOAD=$HERE/spy.so "$@"
}

helpers_answer_for_sleeping_workers() {
	start_with_holes dirty_decay:1h,purge_thread:always
	exits 0 pcmalloc trim --tree "$master" --wait 60
	expect_equal "$(grep -c '^done: ' out)" 4
	expect_match "$(tail -n 1 out)" '^total: 4 done, 0 waiting; the heap went from 3[789]\..* to 2[567]\.'
	[ "$(given_back_mib)" -ge 11 ] || fail "only $(given_back_mib) MiB went back"
}

lazy_pages_are_taken_from_outside() {
	need_page_out
	start_with_lazy_holes
	exits 0 with_swap 0 pcmalloc trim --tree "$master" --wait 0
	expect_equal "$(grep -c '^waiting: .*; meanwhile its heap went from' out)" 3
	[ "$(given_back_mib)" -ge 10 ] || fail "only $(given_back_mib) MiB went back"
	expect_near "$(awk '/^advised/ { sum += $2 } END { print sum }' notes)" $((12 * MIB)) 5
	order holes
	order verify
}

# The workers keep waking, and reusing the very pages that are being taken.
workers_may_wake_meanwhile() {
	need_page_out
	export PCMALLOC_CONF="$KEEP,dirty_decay:0"
	start 2 0 1024
	while [ -d "$PWD" ] && [ ! -e stop ]; do
		with_swap 0 pcmalloc trim $workers --wait 0 >>log 2>&1
	done 3>&- &
	trimmer=$!
	for _ in $(seq 30); do
		order holes
		sleep 0.01
	done
	eventually grep -q meanwhile log || fail "nothing was taken"
	touch stop
	wait "$trimmer"
	order verify
}

nothing_is_taken_where_it_could_go_to_swap() {
	start_with_lazy_holes
	exits 0 with_swap 4096 pcmalloc trim --tree "$master" --wait 0
	expect_match "$(cat out)" '^hint: 1[12]\.[0-9] MiB of lazily freed pages stay .*has swap'
	expect_equal "$(cat notes)" ""
	expect_equal "$(given_back_mib)" 0
}

a_missing_capability_is_named() {
	need_page_out
	need_without
	start_with_lazy_holes
	export LD_PRELOAD="$HERE/spy.so"
	exits 0 without sys_nice pcmalloc trim "$worker" --wait 0
	expect_match "$(cat out)" '^hint: .*CAP_SYS_NICE'
}

dirty_pages_wait_and_the_hint_says_what_helps() {
	start_with_holes dirty_decay:1h
	exits 0 pcmalloc trim --tree "$master" --wait 0
	expect_equal "$(grep -c '^waiting: .*next allocation$' out)" 4
	expect_match "$(cat out)" '^hint: .*purge_thread:always'
	expect_equal "$(given_back_mib)" 0
	order allocate
	[ "$(given_back_mib)" -ge 11 ] || fail "only $(given_back_mib) MiB went back"
}

changed() {
	pcmalloc config --pid "$1" | awk '/changed/ { printf "%s", $2 }'
}

set_reaches_all_or_none() {
	start 2 0 0
	exits 2 pcmalloc set --tree "$master" xmalloc:on junk:on
	exits 2 pcmalloc set --tree "$master"
	exits 2 pcmalloc set xmalloc:on
	exits 0 pcmalloc set --tree "$master" --wait 0 dirty_decay = 7 s
	expect_equal "$(tail -n 1 out)" "total: 0 done, 3 waiting"
	exits 0 pcmalloc set $workers --wait 0 cache_budget:512K
	order allocate
	expect_equal "$(changed "$master")" 7s
	for each in $workers; do
		expect_equal "$(changed "$each")" 512K7s
	done
}

# has_acted PID: on the setting of the next test
has_acted() {
	order others_allocate
	[ "$(changed "$1")" = 7s ]
}

a_worker_that_exits_meanwhile_is_skipped() {
	start 2 0 0
	pcmalloc set --tree "$master" --wait 600 dirty_decay:7s >out 2>notes 3>&- &
	setter=$!
	for each in "$master" $workers; do
		[ "$each" = "$worker" ] || eventually has_acted "$each"
	done
	kill "$worker"
	wait "$setter"
	expect_match "$(cat notes)" "^pcmalloc: skipped: process $worker .*has exited"
	expect_equal "$(tail -n 1 out)" "total: 2 done, 0 waiting"
}

run_tests helpers_answer_for_sleeping_workers lazy_pages_are_taken_from_outside \
	workers_may_wake_meanwhile nothing_is_taken_where_it_could_go_to_swap \
	a_missing_capability_is_named dirty_pages_wait_and_the_hint_says_what_helps \
	set_reaches_all_or_none a_worker_that_exits_meanwhile_is_skipped
