#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# The command, on a library that describes less than it expects, or nothing.
. "$(dirname "$0")/../lib/harness.sh"
. "$HERE/subject.sh"

# Whichever entry is missing, no figure changes: each is as before, or gone.
a_figure_is_right_or_left_out() {
	start PCMALLOC_CONF=dirty_decay:0,lazy_decay:1h,limit:4G,huge_pages:off
	order fill
	figures >whole
	while order hide_next && [ -n "$answer" ]; do
		if [ "$answer" = VARIABLE_ANCHOR ]; then
			refused 6 'description makes no sense' pcmalloc stats "$pid"
			continue
		fi
		figures >part
		! grep -vxFf whole part || fail "these changed without $answer"
		grep -vxFf part whole | sed "s/^/$answer /" >>lost
	done
	expect_match "$(cat lost)" '^FIELD_MARKS_LAZY pcmalloc_lazy_held_bytes [1-9]'
	expect_equal "$(awk '$1 == "VARIABLE_LIMIT" { print $2 }' lost)" pcmalloc_limit_bytes
	expect_equal "$(figures)" "$(cat whole)"
}

an_address_is_explained_rightly_or_not_at_all() {
	start PCMALLOC_CONF=dirty_decay:1h,dirty_ratio:1000
	order fill
	# shellcheck disable=SC2086 # one word for each address
	set -- $answer
	pcmalloc explain "$pid" "$@" >whole
	while order hide_next && [ -n "$answer" ]; do
		pcmalloc explain "$pid" "$@" >part 2>>refusals || continue
		diff whole part || fail "that changed without $answer"
	done
	expect_match "$(cat refusals)" 'lacks what this command needs .*FIELD_RUN_BLOCK_OFFSET'
	! grep -vE 'lacks what this command needs|description makes no sense' refusals ||
		fail "these do not name the cause"
}

# hide ENTRY
hide() {
	while order hide_next && [ "$answer" != "$1" ]; do
		[ -n "$answer" ] || fail "there is no $1"
	done
}

every_format_leaves_it_out() {
	need python3
	start
	order fill
	hide FIELD_STACK_TOP
	pcmalloc stats --all "$pid" >text
	! grep -E '^. (allocated|cached) ' text || fail "$(cat text)"
	expect_match "$(cat text)" '^\+ dirty '
	expect_match "$(cat text)" '^left out: '
	pcmalloc stats --all --json "$pid" | python3 -c '
import json, sys
all = json.load(sys.stdin)
assert "allocated" not in all["bytes"] and all["bytes"]["resident"] > 0, all
assert "cpus" not in all and all["arenas"], all'
}

# a_request_needs ENTRY COMMAND [ARGUMENT]
a_request_needs() {
	start
	hide "$1"
	refused 6 "lacks what this command needs for .* \\($1\\); use the command of that release" \
		pcmalloc "$2" "$pid" ${3:+"$3"}
	order allocate
	[ "$(figure resident_bytes)" -gt 0 ]
}

# every_command_says ORDER PATTERN
every_command_says() {
	start
	order "$1"
	for command in stats trim profile 'config --pid'; do
		# shellcheck disable=SC2086 # two words
		refused 6 "$2" pcmalloc $command "$pid"
	done
	refused 6 "$2" pcmalloc set "$pid" limit:1G
}

release_1_0_0_is_told_to_restart() {
	every_command_says be_1.0.0 'runs pcmalloc 1.0.0, .*restart the process .* or use the old command'
}

a_core_of_release_1_0_0_is_refused() {
	need gcore
	start
	order be_1.0.0
	gcore -o core "$pid" >log 2>&1 || skip "gcore failed: $(tail -n 1 log)"
	refused 6 'ran pcmalloc 1.0.0, whose cores cannot be read' pcmalloc stats "core.$pid"
}

a_newer_form_asks_for_a_newer_command() {
	every_command_says be_of_a_new_form 'upgrade the command'
}

run_test a_core_of_release_1_0_0_is_refused
run_test a_request_needs FIELD_MAILBOX_TRIM trim
run_test a_request_needs FIELD_MAILBOX_DOORBELL trim
run_test a_request_needs FIELD_MAILBOX_VALUES set limit:1G
run_test a_request_needs FIELD_SAMPLE_DEPTH profile
run_test a_request_needs FIELD_PROFILE_LEASE profile
run_tests a_figure_is_right_or_left_out every_format_leaves_it_out \
	an_address_is_explained_rightly_or_not_at_all \
	release_1_0_0_is_told_to_restart a_newer_form_asks_for_a_newer_command
