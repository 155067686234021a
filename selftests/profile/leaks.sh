#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Leaks among caches and workers, and commands that overlap or are killed.
# shellcheck disable=SC2317 # tests are called by name
. "$(dirname "$0")/../lib/harness.sh"

pcmalloc=$PRODUCT/pcmalloc
# A leak of 2 MiB then makes enough samples for the verdict not to be a matter of luck.
export PCMALLOC_CONF=profile_rate:32K

# start_server WORKERS LEAKER CHURN: sets master and leaker.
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
}

first_stack() {
	awk '!NF { n++ } n == 1' report
}

growth_puts_a_slow_leak_before_a_cache_thirty_times_its_size() {
	start_server 1 0 320
	profile_round "$leaker" --growth
	expect_match "$(first_stack)" '^ +slow_leak '
	expect_match "$(first_stack)" 'blocks, steadily'
	expect_match "$(cat report)" 'covers [56][0-9]\.[0-9] MiB'
}

# These caches turn over so slowly that, to the sampler, each grows as steadily as the leak.
the_leak_in_one_of_thirty_workers_is_found() {
	start_server 30 17 8
	expect_match "$("$pcmalloc" profile "$master" --seconds 0.1 2>&1)" "profile --tree $master$"
	profile_round --tree "$master" --growth
	expect_match "$(first_stack)" '^ +slow_leak '
	expect_match "$(first_stack)" "^  [0-9.]+ .iB in process $leaker \(server\)$"
	expect_match "$(cat report)" 'seem to replace older blocks'
	expect_match "$(grep -A 1 'steady gain' report)" "process $leaker "
	expect_equal "$(sed '1,/steady gain/d' report | grep -c process)" 31
}

# Its cache gains no more than its heap does, so only the other workers show it to be one.
the_cache_of_a_leaking_worker_is_not_blamed() {
	start_server 8 3 1
	"$pcmalloc" profile "$leaker" --seconds 600 --growth >alone 3>&- &
	alone=$!
	profile_round --tree "$master" --growth
	expect_match "$(first_stack)" '^ +slow_leak '
	expect_equal "$(grep -c 'blocks, steadily' report)" 1
	read -r _ <&4
	kill -TERM "$alone"
	wait "$alone"
	expect_match "$(cat alone)" 'still being replaced'
}

# A short command joins the one that runs in the background, and leaves short.heap.
await_rival() {
	until "$pcmalloc" profile "$leaker" --seconds 0.2 -o short.heap 2>&1 | grep 'another command'; do
		kill -0 $!
	done
}

session() {
	grep -o 'session [1-9][0-9]*$' "$1"
}

neither_a_short_command_nor_a_hangup_stops_a_long_one() {
	start_server 1 0 8
	trap '' HUP
	"$pcmalloc" profile "$leaker" --seconds 600 -o long.heap 3>&- &
	await_rival
	first=$(session short.heap)
	kill -HUP $!
	await_rival
	await_rival
	[ ! -e long.heap ] || fail "the hangup ended it"
	kill -TERM $!
	wait $!
	# Had sampling stopped in between, the counts would have begun again.
	expect_equal "$(session long.heap)" "$first"
}

a_killed_command_leaves_the_old_file_and_sampling_ends() {
	start_server 1 0 320
	echo old >heap.txt
	"$pcmalloc" profile "$leaker" --seconds 600 -o heap.txt 3>&- &
	await_rival
	kill -KILL $!
	wait $! || :
	expect_equal "$(cat heap.txt*)" old
	# A round takes at least 2.5 s, and the heartbeat's timeout 5 s.
	for _ in 1 2 3; do read -r _ <&4; done
	# Had sampling gone on, this would keep the session, and with it 6 MiB of the leak.
	"$pcmalloc" set "$leaker" profile:on >/dev/null
	"$pcmalloc" profile "$leaker" --folded >after
	[ "$(awk '/slow_leak/ { n += $NF } END { print n + 0 }' after)" -lt $((4 << 20)) ] ||
		fail "$(cat after)"
}

run_tests growth_puts_a_slow_leak_before_a_cache_thirty_times_its_size \
	the_leak_in_one_of_thirty_workers_is_found the_cache_of_a_leaking_worker_is_not_blamed \
	neither_a_short_command_nor_a_hangup_stops_a_long_one \
	a_killed_command_leaves_the_old_file_and_sampling_ends
