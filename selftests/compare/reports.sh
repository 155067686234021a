#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# What pcmalloc compare shows and saves, also when it is cut short.
# shellcheck disable=SC2016 # scripts for the shells that it starts
. "$(dirname "$0")/../lib/harness.sh"
. "$HERE/common.sh"

page_faults_are_counted() {
	measure -- "$SUBJECT"
	without=$(jq .results[0].metrics.page_faults.median json)
	measure -- "$SUBJECT" fill
	# At least one for each huge page.
	within page_faults "$without + 8" 1e5
}

a_page_stands_alone_and_text_stays_text() {
	compare --runs 2 --html page.html --metric '<b>&:lower=[0-9]+' -o 'profile_prefix:"<b>"' -- \
		sh -c '"$SUBJECT" fill work; echo 1' '</pre><b>' >report
	expect_match "$(cat page.html)" '<h2>Verdict: pcmalloc against glibc</h2>'
	expect_match "$(cat page.html)" "^<pre>pcmalloc compare .* '&#60;/pre&#62;&#60;b&#62;'</pre>"
	expect_match "$(cat page.html)" '<th>&#60;b&#62;&#38;</th>'
	expect_match "$(cat page.html)" "Linux $(uname -r | sed 's/+/[+]/g')"
	expect_equal "$(grep -o '<polyline' page.html | wc -l)" 3
	! grep -E '<b>|<script|src=|href=|url\(' page.html || fail "the page has markup that it must not"
}

columns_that_do_not_fit_get_another_table() {
	for n in 1 2 3 4 5 6 7 8; do
		set -- "$@" --metric "a_long_name_for_metric_$n=[0-9]+"
	done
	compare --html page.html "$@" -- echo 1 >report
	grep '^<thead>' page.html | sed 's/<[^>]*>/ /g' >headings
	expect_equal "$(grep -o a_long_name headings | wc -l)" 8
	expect_equal "$(awk 'length > 112' headings)" ""
}

finished_runs_outlast_ctrl_c() {
	need jq
	env --default-signal=INT "$PRODUCT/pcmalloc" compare --only pcmalloc,glibc --json --html page.html -- \
		sh -c 'echo >>runs; [ "$(wc -l <runs)" -lt 5 ] || exec "$SUBJECT" pid stay' >json &
	eventually test -s pids
	status=0
	kill -INT $!
	wait $! || status=$?
	expect_equal "$status" 130
	holds '.interrupted and (.results | map([.error, (.metrics.seconds.runs | length)]) ==
		[[null, 1], [null, 2]])'
	expect_match "$(cat page.html)" 'Warning: interrupted'
	all_are_gone
}

a_terminal_shows_the_time_left() {
	need script
	script -qec '"$PRODUCT/pcmalloc" compare --runs 2 --only glibc -- true' /dev/null >screen </dev/null
	expect_match "$(cat screen)" '\[50%, about [0-9]+ s left\] run 2 of 2, glibc'
}

what_hangs_is_stopped() {
	refuses 1 'the load did not finish within 1 s' --timeout 1 --ready 'test -s pids' \
		--load '"$SUBJECT" daemon pid stay; "$SUBJECT" pid stay' -- "$SUBJECT" pid stay
	refuses 1 'subject did not finish within 1 s' --timeout 1 -- "$SUBJECT" pid stay
	all_are_gone
}

a_server_that_dies_takes_its_load_along() {
	refuses 1 'the server was killed: Killed, before it was told' --ready 'test -s pids' \
		--load 'echo $$ >>pids; kill -9 "$(head -n 1 pids)"; exec "$SUBJECT" stay' -- "$SUBJECT" pid stay
	all_are_gone
}

# refuses_a_server MESSAGE ARGUMENT...: the server and its load each leave a daemon to be stopped.
refuses_a_server() {
	cause=$1
	shift
	refuses 1 "$cause" --idle 0 --ready 'rm up' --load '"$SUBJECT" daemon pid stay; echo done' "$@" -- \
		sh -c '"$SUBJECT" daemon pid stay; echo $$ >>pids; : >up; exec "$SUBJECT" stay'
	all_are_gone
}

a_bad_pattern_stops_the_server() {
	refuses_a_server 'rps: the pattern matches nothing' --metric 'rps=rps (.*)'
	expect_equal "$(tail -n 1 errors)" '  | done'
}

a_full_disk_is_named() {
	refuses_a_server 'cannot write /dev/full: No space left' --html /dev/full
	expect_match "$(cat report)" '^Verdict'
	! compare -- true >/dev/full 2>errors || fail "it succeeded"
	expect_match "$(cat errors)" 'cannot write the output: No space left'
	refuses 1 'cannot write absent/page.html' --html absent/page.html -- touch ran
	[ ! -e ran ] || fail "it went on to measure"
}

run_tests page_faults_are_counted columns_that_do_not_fit_get_another_table \
	a_page_stands_alone_and_text_stays_text finished_runs_outlast_ctrl_c \
	a_terminal_shows_the_time_left what_hangs_is_stopped a_server_that_dies_takes_its_load_along \
	a_bad_pattern_stops_the_server a_full_disk_is_named
