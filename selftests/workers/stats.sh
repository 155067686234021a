#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# pcmalloc stats on a master and its workers, and on what is not the heap.
# shellcheck disable=SC2086 # $workers is a list
. "$(dirname "$0")/common.sh"

pids() {
	pcmalloc stats --json "$@" | jq '.processes[].pid'
}

the_total_counts_shared_pages_once() {
	need jq
	# A huge page that is partly used would add to the 68 MiB that the processes hold.
	export PCMALLOC_CONF=huge_pages:off
	start 5 49152 4096
	pcmalloc stats --tree "$master" --json >out
	expect_json out '.total.processes == 6 and .total.heap_pss == ([.processes[].process.heap_pss] | add)'
	expect_json out "[.processes[].bytes.resident] | add > 288 * $MIB"
	expect_near "$(jq .total.heap_pss out)" "$(rollup Pss_Anon "$master" $workers)" 3
	pcmalloc stats --tree "$master" >out
	expect_match "$(cat out)" '^ +total +- +- +(6[89]|7[0-9])\.[0-9]M .* 6 processes$'
	expect_equal "$(grep -c ' master$' out)" 6
}

every_selector_finds_each_process_once() {
	need jq
	start 3 0 0 "w$$"
	all=$(printf '%s\n' "$master" $workers | sort -n)
	expect_equal "$(pids --tree "$master")" "$all"
	expect_equal "$(pids --name " w$$ ")" "$all"
	expect_equal "$(pids $workers "$master" --tree "$master" --name "w$$")" "$all"
	expect_equal "$(pids "$(echo "$workers" | tr '\n' ,)")" "$workers"
	mkdir -p group/inner
	echo "$master" >group/cgroup.procs
	echo "$workers" >group/inner/cgroup.procs
	expect_equal "$(pids --cgroup "$PWD/group")" "$all"
	exits 3 pcmalloc stats --name "none$$"
	exits 2 pcmalloc stats --cgroup ''
	exits 2 pcmalloc stats
}

those_that_cannot_be_read_get_a_note() {
	start 3 0 0
	order exit
	exits 0 pcmalloc stats "$master" $workers
	expect_match "$(cat notes)" '^pcmalloc: skipped: process [0-9]+ has exited'
	expect_match "$(cat out)" ' 3 processes$'
	exits 0 pcmalloc stats --tree $$
	expect_match "$(cat notes)" 'not running on pcmalloc'
	exits 5 pcmalloc stats "$master" $$
	expect_match "$(cat out)" ' 1 process$'
}

# Each shell soon becomes another program, which soon exits.
# shellcheck disable=SC2016 # for the inner shell
exits_and_execs_are_never_corruption() {
	pcmalloc run -- sh -c 'while [ -d "$0" ] && [ ! -e stop ]; do sh -c "exec sleep 0.002"; done' \
		"$PWD" &
	eventually pcmalloc stats $! >/dev/null 2>&1
	for _ in $(seq 50); do
		exits 0 pcmalloc stats --tree $!
	done
	touch stop
	wait
}

what_is_not_the_heap_is_shown() {
	need jq
	start 0 8192 0
	order map_private
	order map_shared
	pcmalloc stats "$master" --json >out
	expect_near "$(jq .process.rss out)" "$(rollup Rss "$master")" 5
	expect_near "$(jq .process.anonymous out)" $((16 * MIB)) 10
	expect_near "$(jq .process.shared out)" $((16 * MIB)) 20
	expect_json out '.process.rss == .bytes.resident + .process.not_heap'
	expect_match "$(pcmalloc stats "$master")" '^RSS: 4[0-9.]+ MiB, of which 3[0-9.]+ MiB is not the heap$'
}

json_says_who_when_and_which_release() {
	need jq
	start 0 0 0 "$(printf 'a"b\\\n\033[2J\377')"
	before=$(date +%s)
	pcmalloc stats "$master" --json >out
	expect_json out ".pid == $master and .time >= $before and .time <= now"
	expect_equal "$(jq -r .name out)" 'a"b\??[2J?'
	expect_equal "pcmalloc $(jq -r .version out)" "$(pcmalloc --version)"
}

# watch_shows PATTERN [FLAG]: the worker's leak, and ends with the processes
watch_shows() {
	start 2 0 0
	pcmalloc stats $2 "$worker" --interval 20ms >out 3>&- &
	watcher=$!
	eventually grep -Eqs '[Aa]t [0-9]{2}:[0-9]{2}:[0-9]{2}' out
	order leak
	eventually grep -Eq "$1" out
	exec 3>&-
	wait "$watcher"
}

run_test watch_shows '^all [0-9.]+ s: RSS .* allocated \+8\.0 MiB'
run_test watch_shows '^ +total .* \+8\.0M' --tree
run_tests the_total_counts_shared_pages_once every_selector_finds_each_process_once \
	those_that_cannot_be_read_get_a_note exits_and_execs_are_never_corruption \
	what_is_not_the_heap_is_shown json_says_who_when_and_which_release
