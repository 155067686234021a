#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Leaks among caches and workers, and commands that overlap or are killed.
# shellcheck disable=SC2317 # tests are called by name
. "$(dirname "$0")/../lib/harness.sh"

pcmalloc=$PRODUCT/pcmalloc
# A leak of 2 MiB then makes enough samples for the verdict not to be a matter of luck.
export PCMALLOC_CONF=profile_rate:32K

# start_server WORKERS LEAKER: sets master and leaker.
start_server() {
	mkfifo in out
	"$HERE/server" "$@" <in >out &
	master=$!
	exec 3>in 4<out
	read -r leaker <&4
}

# profile_round ARGUMENT...: profiles into "report" while the leaker leaks one round's worth.
profile_round() {
	"$pcmalloc" profile --seconds 600 "$@" >report 3>&- &
	read -r _ <&4
	kill -TERM $!
	wait $!
	cat report
}

first_stack() {
	awk '!NF { n++ } n == 1' report
}

growth_puts_a_slow_leak_before_a_cache_thirty_times_its_size() {
	start_server 1 0
	profile_round "$leaker" --growth >/dev/null
	expect_match "$(first_stack)" '^ +slow_leak '
	expect_match "$(first_stack)" 'blocks, steadily'
	expect_match "$(cat report)" 'covers [56][0-9]\.[0-9] MiB'
}

the_leak_in_one_of_thirty_workers_is_found() {
	start_server 30 17
	profile_round --tree "$master" --growth >/dev/null
	expect_match "$(first_stack)" '^ +slow_leak '
	expect_match "$(first_stack)" "^  [0-9.]+ .iB in process $leaker \(server\)$"
}

an_empty_parent_points_to_its_children() {
	start_server 1 0
	expect_match "$("$pcmalloc" profile "$master" --seconds 0.1 2>&1)" "profile --tree $master$"
}

allocated() {
	awk 'NR == 1 { print int($3) }' "$1"
}

a_short_command_does_not_stop_a_long_one() {
	start_server 1 0
	"$pcmalloc" profile "$leaker" --seconds 600 >long 3>&- &
	until "$pcmalloc" profile "$leaker" --seconds 0.3 2>&1 >short | grep -q 'another command'; do
		kill -0 $!
	done
	read -r _ <&4
	kill -TERM $!
	wait $!
	[ "$(allocated long)" -gt $(($(allocated short) + 50)) ] || fail "$(head -n 1 short long)"
}

a_killed_command_leaves_the_old_file_and_sampling_ends() {
	start_server 1 0
	echo old >heap.txt
	"$pcmalloc" profile "$leaker" --seconds 600 -o heap.txt 3>&- &
	read -r _ <&4
	kill -KILL $!
	wait $! || :
	expect_equal "$(cat heap.txt*)" old
	# A round takes at least 2.5 s, and the lease 5 s.
	for _ in 1 2 3; do read -r _ <&4; done
	# Had sampling gone on, this would keep the session, and with it 8 MiB of the leak.
	"$pcmalloc" set "$leaker" profile:on >/dev/null
	leaked=$("$pcmalloc" profile "$leaker" --folded | awk '/slow_leak/ { n += $NF } END { print n + 0 }')
	[ "$leaked" -lt $((4 << 20)) ] || fail "$leaked bytes were sampled"
}

run_tests growth_puts_a_slow_leak_before_a_cache_thirty_times_its_size \
	the_leak_in_one_of_thirty_workers_is_found an_empty_parent_points_to_its_children \
	a_short_command_does_not_stop_a_long_one a_killed_command_leaves_the_old_file_and_sampling_ends
