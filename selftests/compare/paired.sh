#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# pcmalloc compare --paired. verdicts.c tests what it resolves.
# shellcheck disable=SC2016 # scripts for the shells that it starts
. "$(dirname "$0")/../lib/harness.sh"
. "$HERE/common.sh"

# A timed run ends only if it meets another at the FIFO.
all_run_at_once_on_one_cpu() {
	mkfifo meeting
	seq 1000 | measure --paired --runs 2 --only pcmalloc,glibc --timeout 30 -- sh -c '
		mkdir untimed || case $("$SUBJECT" owners) in
		*pcmalloc*) : >meeting ;;
		*) : <meeting ;;
		esac
		echo "$(cksum) $(grep Cpus_allowed_list /proc/self/status | cut -f 2)" >>seen' 2>errors
	expect_match "$(tail -n +2 seen | uniq -c | xargs)" "^4 $(seq 1000 | cksum) [0-9]+$"
	holds '.paired and (.results | map(.metrics | [has("seconds"), (.cpu_seconds.runs | length)]) ==
		[[false, 2], [false, 2]])'
}

# does_not_apply REASON COMMAND...
does_not_apply() {
	reason=$1
	shift
	compare --paired --only glibc -- "$@" >report 2>errors
	expect_match "$(cat report)" "^Warning: --paired does not apply: .*$reason"
}

it_says_when_it_does_not_apply() {
	does_not_apply 'has 2 threads' "$SUBJECT" thread nap
	does_not_apply 'listens on a socket' "$SUBJECT" listen nap
	does_not_apply 'result changed' sh -c 'echo >result'
	refuses 2 'does not apply to a server' --paired --load : -- true
}

it_applies_to_a_plain_program() {
	compare --paired --only glibc -- "$SUBJECT" fill nap >report 2>errors
	expect_equal "$(cat errors)" ""
	expect_match "$(cat report)" '^Medians of 1 round, '
}

run_tests all_run_at_once_on_one_cpu it_says_when_it_does_not_apply it_applies_to_a_plain_program
