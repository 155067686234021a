#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# OpenTelemetry's heap probes, as gdb finds and reads them. It needs no privilege, unlike eBPF.
# shellcheck disable=SC2016 # gdb's variables
. "$(dirname "$0")/../lib/harness.sh"
MIB=1048576

# trace OPTIONS WORD: leaves a line in "events" for each probe that leaker.c fires.
trace() {
	need gdb
	echo "$2" >orders
	cat >script <<-'END'
		break main
		run <orders
		break -probe-stap otel_memory:alloc
		commands
		silent
		printf "alloc %lx %lu %lu\n", $_probe_arg0, $_probe_arg1, $_probe_arg2
		continue
		end
		break -probe-stap otel_memory:free
		commands
		silent
		printf "free %lx\n", $_probe_arg0
		continue
		end
		continue
	END
	PCMALLOC_CONF=$1 gdb -nx -batch -x script "$HERE/leaker" >log 2>&1 || true
	! grep -i 'ptrace.*not permitted' log || skip "gdb may not trace"
	expect_match "$(cat log)" '^Breakpoint 3 at'
	expect_match "$(cat log)" "^done $2"
	grep -E '^(alloc|free) ' log >events || true
}

# expect_near GOT MIB PERCENT
expect_near() {
	echo "$1 bytes for $2 MiB"
	awk "BEGIN { off = $1 / $2 / $MIB - 1; exit off * off > ($3 / 100) ^ 2 }" || fail "not within $3%"
}

# sum_weights WORD: sets $all, and $kept for the blocks that were not freed.
sum_weights() {
	trace profile:on "$1"
	awk '$1 == "alloc" { wrong += $2 in live; live[$2] = $4; all += $4; kept += $4 }
		$1 == "free" { wrong += !($2 in live); kept -= live[$2]; delete live[$2] }
		END { printf "%.0f %.0f %d\n", all, kept, wrong }' events >sums
	read -r all kept unpaired <sums
	expect_equal "$unpaired" 0
}

weights_add_up() {
	sum_weights leak
	expect_near "$all" 320 5
	expect_near "$kept" 64 20
}

a_block_that_grows_is_live_once() {
	sum_weights grow
	expect_near "$kept" 48 5
}

# A block of twice the rate is always sampled, at its own weight.
the_size_is_the_one_asked_for() {
	trace profile:on,profile_rate:512K spike
	expect_equal "$(grep -c "^alloc [0-9a-f]* $MIB $MIB\$" events) $(grep -c ^free events)" '32 32'
}

none_fires_while_sampling_is_off() {
	trace '' spike
	expect_equal "$(cat events)" ''
}

run_tests weights_add_up a_block_that_grows_is_live_once the_size_is_the_one_asked_for \
	none_fires_while_sampling_is_off
