#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# What "pcmalloc profile" concludes from dumps with known figures.
# shellcheck disable=SC2317 # tests are called by name
. "$(dirname "$0")/../lib/harness.sh"

pcmalloc=$PRODUCT/pcmalloc

# dump TIME SESSION MIB...: the nth amount is that of the stack named 0xn.
dump() {
	time=$1 session=$2 n=1
	shift 2
	echo 'heap profile: 0: 0 [0: 0] @ heapprofile'
	for mib; do
		n=$((n + 1))
		echo "$mib: $((mib << 20)) [1000: $((1000 << 20))] @ 0x$n"
	done
	printf '\nMAPPED_LIBRARIES:\n# version 2 pid 7 rss %d time %d session %d\n' \
		$((1000 << 20)) "$time" "$session"
	printf '%s\n' "1000-2000 r-xp 0 0:0 1 ${code:-/bin/absent}" '# end'
}

# A leak, a cache that fills, one that wanders, a burst, and a grower that also frees.
make_series() {
	dump 1 1 0 0 300 0 0 >f.heap
	dump 2 1 2 200 340 0 0 >e.heap
	dump 3 1 4 280 290 0 6 >d.heap
	dump 4 1 6 295 330 0 5 >c.heap
	dump 5 1 8 299 310 0 8 >b.heap
	dump 6 1 10 300 360 90 10 >a.heap
}

growth_goes_by_the_time_in_the_dumps_and_ranks_the_leak_first() {
	make_series
	expect_equal "$("$pcmalloc" profile --growth ./*.heap --folded | xargs)" \
		"0x1 $((8 << 20)) 0x5 $((10 << 20))"
	expect_equal "$("$pcmalloc" profile --growth ./*.heap | grep -c 'but not steadily')" 3
}

dumps_of_different_sessions_get_a_warning() {
	make_series
	dump 0 9 500 >old.heap
	expect_match "$("$pcmalloc" profile --growth ./*.heap 2>&1)" 'restarted its counts.* left out'
	expect_match "$("$pcmalloc" profile a.heap --base old.heap 2>&1)" 'hides a steady leak'
	"$pcmalloc" profile a.heap --base e.heap >report 2>err
	expect_equal "$(head -n 1 report)$(cat err)" 'About 228.0 MiB more is in use than in the base.'
}

the_share_of_the_rss_is_given_and_python_gets_a_hint() {
	dump 1 1 100 150 >a.heap
	"$pcmalloc" profile a.heap >report
	expect_match "$(cat report)" "covers 250.0 MiB, 25% of the process's RSS"
	expect_equal "$(grep -c PYTHONMALLOC report)" 0
	code=/usr/lib/libpython3.11.so.1.0
	dump 1 1 >empty.heap
	expect_match "$("$pcmalloc" profile empty.heap)" PYTHONMALLOC=malloc
	expect_match "$("$pcmalloc" profile empty.heap -o a.pb.gz 2>&1)" PYTHONMALLOC=malloc
}

a_dump_cut_anywhere_is_called_so() {
	dump 1 1 5 >whole
	title=$(head -n 1 whole | wc -c) size=$(wc -c <whole)
	for length in $(seq "$title" 3 $((size - 2))); do
		head -c "$length" whole >part
		expect_match "$("$pcmalloc" profile part 2>&1)" 'cut short'
	done
}

a_failed_write_keeps_the_old_file() {
	dump 1 1 5 >a.heap
	echo old >out.svg
	expect_match "$(trap '' XFSZ && ulimit -f 0 && "$pcmalloc" profile a.heap -o out.svg 2>&1)" \
		'cannot write out.svg'
	expect_equal "$(cat out.svg*)" old
}

a_name_that_tells_no_format_gets_a_note() {
	dump 1 1 5 >a.heap
	expect_match "$("$pcmalloc" profile a.heap -o a.png 2>&1)" 'a.png is for pprof'
	expect_match "$("$pcmalloc" profile a.png 2>&1)" 'not a heap dump: it is compressed'
}

run_tests growth_goes_by_the_time_in_the_dumps_and_ranks_the_leak_first \
	dumps_of_different_sessions_get_a_warning the_share_of_the_rss_is_given_and_python_gets_a_hint \
	a_dump_cut_anywhere_is_called_so a_failed_write_keeps_the_old_file \
	a_name_that_tells_no_format_gets_a_note
