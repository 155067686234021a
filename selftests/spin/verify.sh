#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Searches every state of caches.pml, and checks that the search finds each planted fault.
. "$(dirname "$0")/../lib/harness.sh"

# search OPTIMISATION [SPIN_OPTION...]: leaves the verifier's report in $report.
search() {
	need spin gcc
	optimisation=$1
	shift
	spin "$@" -a "$HERE/caches.pml"
	gcc -w "$optimisation" -DSAFETY -DNOREDUCE -o pan pan.c
	report=$(./pan -w22 -m2000000)
}

no_block_is_lost_or_doubled() {
	search -O1
	expect_match "$report" 'errors: 0$'
	case $report in
	*'not completed'* | *'too small'* | *'out of memory'*) fail "a partial search: $report" ;;
	esac
	echo "$report" | grep 'states, stored'
}

fails_with() {
	search -O0 "-D$1"
	expect_match "$report" 'assertion violated'
}

run_test no_block_is_lost_or_doubled
for fault in NO_FENCE NO_CLOSE NO_RESTART COMMIT_OUTSIDE; do
	run_test fails_with $fault
done
run_tests
