#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The tables that scripts/benchmark makes of the tools' JSON.
# shellcheck disable=SC2016 # backquotes are Markdown's, and the variables jq's
. "$(dirname "$0")/../lib/harness.sh"

summarise() {
	jq -nr -f "$SOURCE/benchmarks/summary.jq" "$@" >tables
}

has_line() {
	grep -Fxq -- "$1" tables || fail "no line '$1' in: $(cat tables)"
}

# with_medians KEY VALUE...: gives the results on standard input these medians, in turn.
with_medians() {
	jq --jsonargs 'reduce (.results | keys[]) as $i (.;
		.results[$i].metrics[$ARGS.positional[0]].median = $ARGS.positional[$i + 1])' "$@"
}

rows_are_divided_by_their_best_peer() {
	need jq
	need_source
	mkdir threads
	"$PRODUCT/pcmalloc-bench" -r 1 -s 0.002 -i 0 -o out --only pcmalloc,pcmalloc-off,glibc \
		--option glibc:MALLOC_ARENA_MAX=1 hot threads:4 >table
	with_medians '"seconds"' 1 0.5 4 2 8 1 1 3 <out/results.json |
		with_medians '"peak_rss_bytes"' 1048576 1 4194304 8388608 1 1 1 1 >threads/results.json
	summarise threads/results.json
	has_line '| `hot` | 1.00 / 1.00 | 0.50 / 0.00 | 4.00 / 4.00 | 2.00 / 8.00 | 0.50 | 0.25 |'
	has_line '| Many threads (2) | 2.00 | 0.50 | 8.00 | 1.00 |'
	mv threads modes
	summarise modes/results.json
	has_line '| Geometric mean | 1.00 | 0.25 | 0.71 | 0.87 |'
	has_line '| `pcmalloc-off` | 0.25 | 0.50, `hot` |'
}

rows_with_many_threads_are_taken_from_the_synthetic_ones() {
	need jq
	need_source
	"$PRODUCT/pcmalloc-bench" -r 1 -s 0.002 -i 0 -o out --only pcmalloc,glibc hot threads:4,64 >table
	mkdir synthetic
	with_medians '"seconds"' 1 2 1 1 3 1 <out/results.json |
		with_medians '"peak_rss_bytes"' 4 1 1 1 1 5 >synthetic/results.json
	summarise synthetic/results.json
	has_line '| Many threads (1) | 3.00 | 0.20 | 3.00 | 0.20 |'
	has_line '| Time | 0.50 | 1.00 |'
	has_line '| Peak memory | 4.00 | 1.00 |'
}

scaling_is_given_from_first_point_to_last() {
	need jq
	need_source
	"$PRODUCT/pcmalloc-bench" -r 1 -s 0.002 -o out --only pcmalloc,glibc heap >table
	mkdir scaling
	with_medians '"seconds"' 1 2 11 30 <out/results.json >scaling/results.json
	summarise scaling/results.json
	has_line '| Time for a live heap of 10 GiB, over 1 GiB | 11.0 times | glibc: 15.0 times |'
}

programs_with_threads_come_first_and_services_go_by_cpu_time() {
	need jq
	need_source
	mkdir services threaded
	"$PRODUCT/pcmalloc" compare -r 1 --paired --only pcmalloc,glibc --json --metric n:count=5 -- echo 5 |
		jq '.verdicts[].ratio = 0.75' | with_medians '"cpu_seconds_per_request"' 0.0003 0.0002 |
		with_medians '"peak_anonymous_bytes"' null null | jq 'del(.verdicts[] | select(.metric != "cpu_seconds_per_request"))' \
		>services/shop.json
	cp "$SOURCE/selftests/formats/compare-1.2.0.json" threaded/old.json
	summarise services/shop.json threaded/old.json
	has_line '| shop | 300 / - / - | 200 / - / - | 0.75 | - | - |'
	expect_equal "$(tail -n 2 tables | cut -d '|' -f 2 | xargs)" 'Programs with threads (1) Services (1)'
}

a_service_of_release_1_2_is_judged_by_its_rate() {
	need jq
	need_source
	mkdir services
	"$PRODUCT/pcmalloc" compare -r 1 --only pcmalloc,glibc --json -- true |
		with_medians '"rate"' 40000 20000 | with_medians '"peak_anonymous_bytes"' 314572800 104857600 \
		>services/shop.json
	summarise services/shop.json
	has_line '| shop | 40k / 300 / - | 20k / 100 / - | 0.50 | 3.00 | - |'
}

run_tests rows_are_divided_by_their_best_peer rows_with_many_threads_are_taken_from_the_synthetic_ones \
	scaling_is_given_from_first_point_to_last programs_with_threads_come_first_and_services_go_by_cpu_time \
	a_service_of_release_1_2_is_judged_by_its_rate
