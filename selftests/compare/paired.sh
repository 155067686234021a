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

threads_get_every_allowed_cpu() {
	measure --paired -- sh -c 'grep Cpus_allowed_list /proc/self/status >{dir}/cpus; "$SUBJECT" thread nap
		grep Cpus_allowed_list /proc/$PPID/status | cmp - {dir}/cpus' 2>errors
	expect_equal "$(cat errors)" ""
	holds ".paired_cpus == \"$(sed -n 's/^Cpus_allowed_list:.//p' /proc/self/status)\""
}

# A timed load ends only if it meets the other at the FIFO. pcmalloc's server is ready last.
servers_run_side_by_side_each_in_its_place() {
	mkfifo meeting
	mkdir log
	seq 1000 | measure --paired --runs 2 --only pcmalloc,glibc --idle 0 --timeout 30 \
		--ready 'test -e {dir}/ready' --load '
		dir=kept; [ "${dir} {dir} {port}" = "kept $PCMALLOC_COMPARE_DIR $PCMALLOC_COMPARE_PORT" ] || exit
		echo "load $(cksum) $(nproc)" >>log/events
		mkdir log/untimed || if grep pcmalloc {dir}/ready; then : >meeting; else : <meeting; fi' -- \
		sh -c 'echo "$1 $2" $(ls "$1") >>log/places; cd "$1"; "$SUBJECT" owners >owners
		! grep pcmalloc owners || sleep 0.4
		PORT=$2 "$SUBJECT" port daemon stay || exit
		echo ready >>"$OLDPWD/log/events"; mv owners ready' sh '{dir}' '{port}' 2>errors
	holds '.results | all(.error == null and (.metrics.load_cpu_seconds.runs | length) == 2)'
	load="load $(seq 1000 | cksum)"
	half=$((($(nproc) + 1) / 2))
	round="ready ready $load $half $load $half"
	expect_equal "$(xargs <log/events)" "ready $load $(nproc) $round $round"
	expect_equal "$(xargs -n 1 <log/places | sort -u | wc -l) $(wc -w <log/places)" '10 10'
	[ ! -e "$(cut -d ' ' -f 1 log/places | tail -n 1)" ] || fail "a directory was left"
	! grep 'listens on' errors || fail "its own port was not recognised"
}

# A step of work takes 0.2 s of CPU time. The server takes one to start, and two under load.
cpu_time_is_that_of_the_load_for_each_request() {
	measure --paired --only pcmalloc,glibc --idle 0 --metric 'n: Count=served (.*)' \
		--ready 'test -S {dir}/socket' --load 'cd {dir}; echo >asked; cat answer' -- sh -c '
		cd {dir}; mkfifo asked answer; "$SUBJECT" work listen stay &
		read -r _ <asked; "$SUBJECT" work work
		if "$SUBJECT" owners | grep -q pcmalloc; then echo served 10; else echo served 20; fi >answer
		wait' 2>errors
	expect_equal "$(cat errors)" ""
	within cpu_seconds 0.6 1e3
	within load_cpu_seconds 0.38 0.55
	within cpu_seconds_per_request 0.038 0.055
	holds '.verdicts | map(select(.metric | test("seconds|^n$"))) | length == 1 and
		(.[0] | .metric == "cpu_seconds_per_request" and .ratio > 1.5 and .ratio < 2.5)'
}

a_failed_server_spares_the_others() {
	refuses 1 'on pcmalloc: the server exited with status 3' --paired --runs 2 --idle 0 \
		--ready 'test -e {dir}/up' --load : -- \
		sh -c '! "$SUBJECT" owners | grep pcmalloc || exit 3; : >{dir}/up; exec "$SUBJECT" pid stay'
	expect_match "$(cat report)" '^Medians of 2 rounds, '
	expect_match "$(cat report)" '^glibc +[0-9]'
	all_are_gone
}

# does_not_apply REASON COMMAND...
does_not_apply() {
	reason=$1
	shift
	compare --paired --only glibc -- "$@" >report 2>errors
	expect_match "$(cat report)" "^Warning: --paired does not apply: .*$reason"
}

it_says_when_it_does_not_apply() {
	does_not_apply 'listens on a socket' "$SUBJECT" listen nap
	does_not_apply 'result changed' sh -c 'echo >result'
	compare --paired --only glibc --idle 0 --load : -- "$SUBJECT" port stay >report 2>errors
	expect_match "$(cat errors)" 'does not apply: .*listen on [{]port'
}

it_applies_to_a_plain_program() {
	compare --paired --only glibc -- "$SUBJECT" fill nap >report 2>errors
	expect_equal "$(cat errors)" ""
	expect_match "$(cat report)" '^Medians of 1 round, '
}

run_tests all_run_at_once_on_one_cpu threads_get_every_allowed_cpu \
	servers_run_side_by_side_each_in_its_place cpu_time_is_that_of_the_load_for_each_request \
	a_failed_server_spares_the_others it_says_when_it_does_not_apply it_applies_to_a_plain_program
