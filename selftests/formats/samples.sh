#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Release 1.0.0 wrote the samples beside this file, but for those with a version in their name; only
# paths and comments were changed. What users have stored must still be read, and what their scripts
# read must still be written. So never edit a sample to make a test pass: add the next
# release's beside it.
. "$(dirname "$0")/../lib/harness.sh"
unset PCMALLOC_CONF

# PCMALLOC_STATS_* with every table, as numbers, since programs have those compiled in.
JSON=29 PROMETHEUS=30

# covers FUNCTION SAMPLE NEW: FUNCTION prints for NEW every line that it prints for SAMPLE.
covers() {
	"$1" "$HERE/$2" | sort -u >old
	"$1" "$3" | sort -u >new
	[ -s old ] || fail "nothing was found in $2"
	expect_equal "$(comm -23 old new)" ""
}

settings() {
	sed 's/ *#.*//' "$1"
}

# Each key with its type, and the number of the format.
keys() {
	jq -r '"format \(.format)", (paths as $path | getpath($path) |
		"\($path | map(strings) | join("/")) \(type)")' "$1"
}

# Each metric with its type and the names of its labels.
metrics() {
	sed '/^# HELP/d; /^# TYPE/!s/ [^ ]*$//; s/="[^"]*"//g' "$1"
}

# The totals, each stack's counts, and the title of the memory map.
counts() {
	sed -n '1p; s/ @ 0x[0-9a-fx ]*$//p; /^MAPPED_LIBRARIES:$/p' "$1"
}

every_option_keeps_its_name_and_value() {
	"$PRODUCT/pcmalloc" config "$HERE/options.conf" >parsed
	covers settings options.conf parsed
}

a_heap_dump_is_read() {
	"$PRODUCT/pcmalloc" profile "$HERE/leaks.heap" --folded >folded 2>warnings
	expect_equal "$(cat folded)" "$(cat "$HERE/leaks.folded")"
	expect_equal "$(grep -c 'cut short' warnings)" 0
}

a_heap_dump_of_version_2_is_read() {
	"$PRODUCT/pcmalloc" profile "$HERE/leaks-2.heap" --folded >folded 2>warnings
	# The frames in libc have names wherever its debugging information is installed.
	expect_equal "$(sed 's/.*;//' folded | xargs)" 'writer+0x1099 100000 writer+0x10b9 25000'
	expect_equal "$(grep -c 'cut short' warnings)" 0
	expect_match "$("$PRODUCT/pcmalloc" profile "$HERE/leaks-2.heap" 2>&1)" 'RSS of 1\.[0-9] MiB'
}

# Our own lines, without their figures.
remarks() {
	sed -En '/^#/ { s/ [0-9a-f]{3,}\b//g; s/ session [0-9]+/ session/; s/ pid [0-9]+/ pid/; s/ run$//; p }' "$1"
}

a_heap_dump_is_written_alike() {
	PCMALLOC_CONF=profile_leaks:on,profile_rate:1 "$HERE/writer" 2>report
	covers counts leaks.heap pcmalloc.*.leaks.heap
	covers remarks leaks-2.heap pcmalloc.*.leaks.heap
}

statistics_keep_their_keys() {
	need jq
	"$HERE/writer" "$JSON" 2>written
	covers keys statistics.json written
}

statistics_keep_their_metrics() {
	"$HERE/writer" "$PROMETHEUS" 2>written
	covers metrics statistics.prom written
}

benchmark_results_keep_their_keys() {
	need jq
	"$PRODUCT/pcmalloc-bench" --runs 1 --scale 0.002 --idle 0.01 --only pcmalloc-off,glibc \
		--output . hot heap:1 >table
	# Some machines name no CPU model.
	jq '.machine.cpu |= (. // "")' results.json >written
	covers keys results.json written
}

# stats_of_itself FORMAT: any process may read itself.
stats_of_itself() {
	# shellcheck disable=SC2016 # for the inner shell
	"$PRODUCT/pcmalloc" run -- sh -c 'exec "$0" stats "$1" --tree $$' "$PRODUCT/pcmalloc" "$1"
}

many_processes_keep_their_keys() {
	need jq
	stats_of_itself --json >written
	covers keys processes-1.1.0.json written
	covers keys processes-1.2.0.json written
	covers keys processes-1.3.0.json written
}

many_processes_keep_their_metrics() {
	stats_of_itself --prometheus >written
	covers metrics processes-1.1.0.prom written
}

# Timing decides the verdicts, what is in the lists, and whether so short a run is sampled.
comparison_keys() {
	jq '.results[].differs_from_glibc |= .[:0] | .notes |= .[:0] | .verdicts[]?.judgement |= tostring |
		del(.results[].metrics.peak_anonymous_bytes)' "$1" | keys /dev/stdin
}

a_comparison_keeps_its_keys() {
	need jq
	"$PRODUCT/pcmalloc" compare --json --only pcmalloc,glibc --runs 2 -- true >written
	covers comparison_keys compare-1.1.0.json written
	covers comparison_keys compare-1.2.0.json written
	covers comparison_keys compare-1.3.0.json written
}

a_report_of_a_bug_is_read() {
	"$PRODUCT/pcmalloc" explain "$HERE/bug-1.1.0.log" >explained 2>warnings
	expect_match "$(cat explained)" '^use after free: read at .*, offset 16 of a block of 48 bytes'
	expect_equal "$(sed -n 's/ by thread.*//p; s/^ *#0 *//p' explained | xargs)" \
		'accessed shop+0x11f3 allocated shop+0x11d1 freed shop+0x11e9'
}

run_tests every_option_keeps_its_name_and_value a_heap_dump_is_read a_heap_dump_is_written_alike \
	a_heap_dump_of_version_2_is_read statistics_keep_their_keys statistics_keep_their_metrics \
	benchmark_results_keep_their_keys many_processes_keep_their_keys \
	many_processes_keep_their_metrics a_comparison_keeps_its_keys a_report_of_a_bug_is_read
