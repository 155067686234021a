#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The tables that scripts/benchmark makes of the tools' JSON.
. "$(dirname "$0")/../lib/harness.sh"

summarise() {
	jq -nr -f "$SOURCE/benchmarks/summary.jq" "$@" >tables
}

has_line() {
	grep -Fxq -- "$1" tables || fail "no line '$1' in: $(cat tables)"
}

# with_medians KEY VALUE...: gives the results on standard input these medians, in turn.
with_medians() {
	# shellcheck disable=SC2016 # jq's variables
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
	has_line '| hot | 1.00 / 1.00 | 0.50 / 0.00 | 4.00 / 4.00 | 2.00 / 8.00 | 0.50 | 0.25 |'
	has_line '| Many threads (2) | 2.00 | 0.50 | 8.00 | 1.00 |'
	mv threads modes
	summarise modes/results.json
	has_line '| Geometric mean | 1.00 | 0.25 | 0.71 | 0.87 |'
}

a_service_is_judged_by_its_rate() {
	need jq
	need_source
	mkdir services
	"$PRODUCT/pcmalloc" compare -r 1 --only pcmalloc,glibc --json -- true |
		with_medians '"rate"' 40000 20000 | with_medians '"peak_anonymous_bytes"' 314572800 104857600 \
		>services/shop.json
	summarise services/shop.json
	has_line '| shop | 40k / 300 / - | 20k / 100 / - | 0.50 | 3.00 | - |'
}

run_tests rows_are_divided_by_their_best_peer a_service_is_judged_by_its_rate
