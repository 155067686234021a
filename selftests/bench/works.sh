#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# pcmalloc-bench runs, reports what it should, and refuses what it should. No speed is checked.
. "$(dirname "$0")/../lib/harness.sh"

bench() {
	"$PRODUCT/pcmalloc-bench" --runs 1 --scale 0.002 --idle 0 --output out "$@"
}

# holds JQ_CONDITION: of the array of results, which is not empty.
holds() {
	[ "$(jq ".results | length > 0 and ($1)" out/results.json)" = true ] ||
		fail "not true of the results: $1"
}

# refuses STATUS MESSAGE ARGUMENT...
refuses() {
	expected=$1 message=$2 status=0
	shift 2
	bench "$@" >table 2>errors || status=$?
	expect_equal "$status" "$expected"
	expect_match "$(cat errors)" "$message"
	[ ! -s table ] || fail "it went on to measure"
}

# make_library FILE: from the C on standard input.
make_library() {
	cc -w -shared -fPIC -fno-builtin -o "$1" -x c -
}

every_workload_is_measured_and_plotted() {
	need jq gnuplot
	workloads="hot batch busy requests pipeline churn buffers realloc fragmentation workers sparse tree \
big-buffer filled-1x20 filled-16x8 filled-1x8 filled-16x20 threads sizes slots \
thread-memory heap cpus-private cpus-handoff startup"
	expect_equal "$(bench --help | sed -n '/^Workloads/,/^$/s/^  \([a-z0-9-]\{1,\}\) .*/\1/p' | xargs)" \
		"$workloads"
	# shellcheck disable=SC2086 # a list
	bench --quick --idle 0.01 --only pcmalloc-off,glibc $workloads >table 2>errors
	expect_equal "$(cat errors)" ""
	expect_equal "$(jq -r '.results[].workload' out/results.json | uniq | xargs)" "$workloads"
	expect_equal "$(jq .format out/results.json)" 1
	holds 'all(.error == null and .metrics.seconds.median > 0)'
	holds 'map(select(.workload == "busy").metrics) | length == 2 and all(.p50_ns.median > 0 and
		.p50_ns.median <= .p99_ns.median and .p99_ns.median <= .p999_ns.median and
		.idle_rss_bytes.median > 0 and .peak_rss_bytes.median > 0)'
	holds 'map(select(.workload == "heap" and .allocator == "pcmalloc-off").metrics) |
		length == 2 and all(.metadata_share.median > 0 and .live_bytes.median > 1e6)'
	holds 'any(.allocator == "empty-preload") and any(.allocator == "pthread_getspecific")'
	expect_match "$(cat table)" '^  glibc +time +1.00 +peak RSS +1.00$'
	expect_match "$(cat table)" '^  pcmalloc-off .* bytes a thread$'
	expect_match "$(cat table)" '^  pcmalloc-off .*, with locks instead of rseq$'
	expect_match "$(cat table)" '^idle RSS is not shown'
	! grep 'idle MiB\|Idle RSS' table out/plots.gp || fail "idle RSS is shown before the decay"
	expect_match "$(head -n 2 table)" '^  time +too few runs to call'
	for plot in summary latency memory big-buffer filled-1x20 threads sizes thread-memory heap; do
		[ -s "out/$plot.png" ] || fail "no $plot.png"
	done
}

calls_are_counted_and_runs_summarised() {
	need jq
	bench --runs 3 --only 'PCmalloc-off, glibc' Sizes:16 >table
	# 400 rounds of 64 blocks, each allocated and freed.
	holds 'all(.metrics | (.calls_per_second.runs[0] * .seconds.runs[0] | round) == 51200)'
	holds 'all(.metrics.seconds | (.runs | sort) == [.min, .median, .max])'
	holds 'map(.metrics.refills.median > 0) == [true, false]'
	expect_match "$(head -n 1 table)" '^Verdict: pcmalloc-off against the best peer'
}

# A buffer has from 0.4 to 2 MiB, and every byte of it is written.
filled_buffers_are_resident() {
	need jq
	MALLOC_MMAP_THRESHOLD_=4096 bench --scale 0.13 --only glibc filled:2048 >table
	# shellcheck disable=SC2016 # jq's variable
	holds 'length == 4 and all((.workload | [scan("[0-9]+") | tonumber] | .[0] * .[1]) as $buffers |
		.metrics.peak_rss_bytes.median / 1048576 | . > $buffers and . < 2 * $buffers + 4)'
}

# Each of 16 children shares its parent's heap, so their RSS would add up to several times this.
a_parent_and_its_children_are_measured_as_one() {
	need jq
	bench --idle 0.01 --only glibc workers >table 2>errors
	holds '.[0].metrics | .idle_rss_bytes.median > 20e6 and .peak_rss_bytes.median < 300e6 and
		.peak_rss_bytes.median > .idle_rss_bytes.median + 20e6'
	# The parent makes 250,000 calls, and the one job at least 20,000.
	holds '.[0].metrics | .calls_per_second.median * .seconds.median | . > 265000 and . < 460000'
}

the_verdict_follows_from_the_results() {
	need jq
	bench --only pcmalloc-off,glibc hot sizes:16,20000 slots >table
	jq -r '[.results[] | select(.workload != "slots")] | group_by([.workload, .point])[] |
		[.[0].workload + (.[0].point | if . then ":\(.)" else "" end),
		 (map(.metrics.seconds.median) | .[0] / .[1]),
		 (map(.metrics.peak_rss_bytes.median) | .[0] / .[1])] | @tsv' out/results.json >ratios
	expect_equal "$(cut -f 1 ratios | xargs)" 'hot sizes:16 sizes:20000'
	expect_match "$(cat table)" '^pcmalloc-off over the best peer .* all 3 rows:$'
	expect_match "$(cat table)" "$(awk '{ time += log($2); peak += log($3) } END {
		printf "^  time %.2f  peak memory %.2f$", exp(time / NR), exp(peak / NR) }' ratios)"
	# A tiny heap always takes less memory on glibc, so the list of losses is not empty.
	expect_match "$(cat table)" '^  sizes:16 +[0-9.]+ of glibc'
	expect_equal "$(awk '$3 " " $4 == "of glibc" { print $1, $2 }' table)" "$(
		awk '$2 >= 1.005 { printf "%s %.2f\n", $1, $2 }' ratios
		awk '$3 >= 1.005 { printf "%s %.2f\n", $1, $3 }' ratios
	)"
}

plots_show_the_range_of_the_runs() {
	need jq gnuplot
	bench --runs 3 --only glibc sizes:16,32 >table
	expect_match "$(cat out/plots.gp)" 'using 2:3:4:5:.* with yerrorlines'
	expect_equal "$(grep -m 1 '^16 16 ' out/plots.gp)" "$(
		jq -r '.results[0].metrics.calls_per_second | [.median, .min, .max] | @tsv' out/results.json |
			awk '{ printf "16 16 %.4g %.4g %.4g", $1 / 1e6, $2 / 1e6, $3 / 1e6 }'
	)"
}

a_single_figure_is_plotted_without_complaint() {
	need gnuplot
	bench --only glibc hot >table 2>errors
	expect_equal "$(cat errors)" ""
	[ -s out/memory.png ] || fail "no plot"
}

only_outpaced_peers_are_cut_off() {
	need jq cc
	make_library libslow.so <<-'END'
		#include <stdlib.h>
		void *mi_malloc(size_t size) { return malloc(size); }
		void *mi_realloc(void *block, size_t size) { return realloc(block, size); }
		void mi_free(void *block) { static int calls; if (!calls++) usleep(500000); free(block); }
	END
	bench --runs 3 --cutoff 1 --only pcmalloc-off,glibc sizes:16 ./libslow.so >table
	holds 'map(.metrics.seconds.runs | length) == [3, 3, 1]'
}

lock_counts_are_shown_where_they_exist() {
	need jq cc
	make_library libcounting.so <<-'END'
		#include <stdlib.h>
		#include <string.h>
		void *mi_malloc(size_t size) { return malloc(size); }
		void *mi_realloc(void *block, size_t size) { return realloc(block, size); }
		void mi_free(void *block) { free(block); }
		int pcmalloc_ctl(const char *name, unsigned long *value) {
			*value = strlen(name);
			return strncmp(name, "bin_lock.", 9) != 0;
		}
	END
	bench --only glibc sizes:16 ./libcounting.so >table
	expect_match "$(cat table)" '^locks of counting, taken/collided/slept:  bin 14/17/14$'
	holds '.[1].metrics | ."bin_lock.collided".median == 17 and (has("page_lock.taken") | not)'
}

modes_and_peers_are_found() {
	need jq
	bench hot >table 2>errors
	holds 'any(.allocator == "pcmalloc-off")'
	for mode in cid cpu off; do
		grep -q "leaving out pcmalloc-$mode" errors ||
			holds "any(.allocator == \"pcmalloc-$mode\" and (.conf | endswith(\"rseq:$mode\")))"
	done
	/sbin/ldconfig -p | grep -q libjemalloc.so.2 || skip "jemalloc is not installed"
	holds 'any(.allocator == "jemalloc" and (.library | endswith("/libjemalloc.so.2")))'
}

a_library_is_measured_whatever_its_name() {
	need jq gnuplot
	name="lib\"it's\`x\`\\.so"
	cp -L "$PRODUCT/libpcmalloc.so.1" "$name"
	export NAME="$name"
	bench --only glibc hot "./$name" >table
	# shellcheck disable=SC2016 # jq's variable
	holds '.[1] | (.library | endswith($ENV.NAME)) and .metrics.seconds.median > 0'
	[ -s out/summary.png ] || fail "no plot"
}

a_library_that_is_not_in_use_is_refused() {
	need cc
	echo text >libtext.so
	echo 'int unrelated;' | make_library libunrelated.so
	cp libunrelated.so 'lib space.so'
	refuses 1 'libtext.so was not loaded' hot ./libtext.so
	refuses 1 'libunrelated.so does not define malloc' hot ./libunrelated.so
	refuses 1 'has a space' hot './lib space.so'
	refuses 2 'No such file' hot ./libabsent.so
}

a_broken_allocator_fails_alone() {
	need jq cc
	make_library libbroken.so <<-'END'
		static _Alignas(16) char only_block[1 << 16];
		void *mi_malloc(unsigned long size) { return size < 64 ? only_block : only_block + 8; }
		void *mi_realloc(void *block, unsigned long size) { return block; }
		void mi_free(void *block) {}
	END
	! bench --only glibc hot ./libbroken.so >table 2>errors || fail "it succeeded"
	expect_match "$(cat table)" '^broken +failed: a live block was overwritten'
	holds '.[0].metrics.seconds.median > 0 and .[1].error != null and .[1].metrics == {}'
}

cpus_are_swept_against_the_ideal() {
	need jq gnuplot
	[ "$(nproc)" -gt 1 ] || skip "needs two CPUs"
	bench --only pcmalloc,glibc cpus --html page.html >table
	expect_equal "$(jq '.results[] | select(.workload == "cpus-handoff").point' out/results.json | uniq)" \
		"$(awk -v all="$(nproc)" 'BEGIN { for (n = 1; n < all; n *= 2) print n; print all }')"
	# Each CPU has two threads that replace 24,000 blocks.
	holds 'map(select(.workload == "cpus-private") |
		.metrics.calls_per_second.median * .metrics.seconds.median / .point | round) | unique == [96000]'
	holds 'map(select(.workload == "cpus-handoff" and .allocator == "glibc").metrics) |
		.[1].share_of_ideal.median * 2 * .[0].calls_per_second.median / .[1].calls_per_second.median |
		. > 0.999 and . < 1.001'
	holds 'all(.metrics | .lock_waits.median >= 0 and .page_faults.median > 0)'
	expect_match "$(cat table)" '^  glibc +throughput x .*% of ideal'
	expect_match "$(cat page.html)" '>ideal<'
	[ -s out/cpus-private.png ] || fail "no plot"
	last=$(sed -n 's/^Cpus_allowed_list.*[^0-9]//p' /proc/self/status)
	taskset -c "$last" "$PRODUCT/pcmalloc-bench" -r 1 -s 0.002 -o out --only glibc cpus >table
	holds "map([.point, .cpus]) == [[1, \"$last\"], [1, \"$last\"]]"
}

# This allocator sleeps whenever a block is freed on another CPU than it was allocated on.
only_handed_off_blocks_cross_cpus_and_waits_are_counted() {
	need jq cc
	[ "$(nproc)" -gt 1 ] || skip "needs two CPUs"
	make_library libsleepy.so <<-'END'
		#include <stdlib.h>
		void *mi_malloc(size_t size) { long *p = malloc(size + 16); *p = sched_getcpu(); return p + 2; }
		void *mi_realloc(void *block, size_t size) { abort(); }
		void mi_free(long *block) { if (block[-2] != sched_getcpu()) usleep(100); free(block - 2); }
	END
	bench --scale 0.001 --only glibc cpus:2 ./libsleepy.so >table
	# Each of two consumers frees four batches of 1,024 blocks. A short sleep can end before it begins.
	holds 'map(select(.allocator == "sleepy").metrics.lock_waits.median) |
		length == 2 and .[0] >= 0 and .[0] < 500 and .[1] > 6000 and .[1] < 8700'
}

short_flags_are_kept() {
	need jq
	"$PRODUCT/pcmalloc-bench" -q -r 2 -s 0.002 -i 0.01 -c 3 -a glibc -o out sizes >table
	expect_equal "$(jq -c '[.settings[], (.results[] | .point)]' out/results.json)" \
		'[2,0.002,0.01,3,16,1024,65536,4194304]'
	expect_match "$("$PRODUCT/pcmalloc-bench" -V)" '^pcmalloc-bench [0-9]'
	expect_match "$("$PRODUCT/pcmalloc-bench" -h)" '^Usage: '
}

settings_get_a_row_and_a_verdict() {
	need jq
	PCMALLOC_CONF=arenas:2 bench --only pcmalloc --option rseq:off hot >table
	holds 'map([.allocator, .conf]) ==
		[["pcmalloc", "arenas:2"], ["pcmalloc:rseq:off", "arenas:2,rseq:off"]]'
	expect_equal "$(head -n 1 table)" 'Verdict: pcmalloc:rseq:off against pcmalloc'
}

finished_rows_outlast_ctrl_c() {
	need jq cc
	make_library libstuck.so <<-'END'
		#include <stdlib.h>
		void *mi_malloc(size_t size) {
			if (size == 20000) { creat("stuck", 0600); pause(); }
			return malloc(size);
		}
		void *mi_realloc(void *block, size_t size) { return realloc(block, size); }
		void mi_free(void *block) { free(block); }
	END
	env --default-signal=INT "$PRODUCT/pcmalloc-bench" -r 1 -s 0.002 -o out --html page.html \
		--only glibc sizes:16,20000 ./libstuck.so >table &
	until [ -e stuck ]; do
		kill -0 $! || fail "it ended before it got stuck"
		sleep 0.05
	done
	status=0
	kill -INT $!
	wait $! || status=$?
	expect_equal "$status" 130
	expect_equal "$(jq -c '[.interrupted, .results[].point]' out/results.json)" '[true,16,16]'
	expect_match "$(cat table)" '^Warning: interrupted'
	expect_match "$(cat page.html)" '>sizes:16: '
}

a_full_disk_spares_the_table() {
	mkdir out
	ln -s /dev/full out/results.json
	! bench --only glibc hot >table 2>errors || fail "it succeeded"
	expect_match "$(cat errors)" 'cannot write out/results.json: No space left'
	expect_match "$(cat table)" '^glibc +[0-9]'
}

bad_arguments_are_refused() {
	refuses 2 "no workload is named 'hott'" hott
	refuses 2 "from 1 to 4096 threads, not '4097'" threads:4097
	refuses 2 "from 1 to 4096 threads, not ''" threads:4,
	refuses 2 'hot is not a sweep' hot:4
	refuses 2 'from 1 to 99' --runs 100
	refuses 2 'whole number' --runs 1.5
	refuses 2 "not 'nan'" --scale nan
	refuses 2 "no allocator named 'glib'" --only glib
	refuses 2 "from 1 to $(nproc) CPUs" "cpus:$(($(nproc) + 1))"
	refuses 2 'nonsense' --option nonsense:1 hot
	refuses 1 'cannot write absent/page.html' --html absent/page.html hot
	refuses 1 'Not a directory' --output "$HERE/works.sh" hot
}

run_tests every_workload_is_measured_and_plotted calls_are_counted_and_runs_summarised \
	filled_buffers_are_resident \
	a_parent_and_its_children_are_measured_as_one the_verdict_follows_from_the_results \
	plots_show_the_range_of_the_runs a_single_figure_is_plotted_without_complaint \
	only_outpaced_peers_are_cut_off lock_counts_are_shown_where_they_exist \
	modes_and_peers_are_found a_library_is_measured_whatever_its_name \
	a_library_that_is_not_in_use_is_refused a_broken_allocator_fails_alone \
	cpus_are_swept_against_the_ideal only_handed_off_blocks_cross_cpus_and_waits_are_counted \
	short_flags_are_kept settings_get_a_row_and_a_verdict \
	finished_rows_outlast_ctrl_c a_full_disk_spares_the_table bad_arguments_are_refused
