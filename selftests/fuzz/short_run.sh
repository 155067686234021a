#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# A seeded run of the fuzz target, long enough to show that it still reaches the allocator.
. "$(dirname "$0")/../lib/harness.sh"

calls() {
	"$HERE/calls" -seed=1 -runs=4000 -max_len=2048 -len_control=0 2>log || fail "$(tail -n 30 log)"
	expect_match "$(grep DONE log)" 'cov: [0-9]{3,} '
}

run_tests calls
