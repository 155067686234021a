#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# pcmalloc stats, trim, set and config, on a running process.
. "$(dirname "$0")/../lib/harness.sh"
unset PCMALLOC_CONF
PATH=$PRODUCT:$PATH
MIB=1048576

# start [WRAPPER...]: the service, as $pid. It exits when this test closes its input.
start() {
	mkfifo orders answers
	"$@" "$HERE/service" <orders >answers &
	pid=$!
	exec 3>orders 4<answers
	read -r _ <&4
}

order() {
	echo "$1" >&3
	read -r _ <&4
}

# figure NAME: from the JSON; the first of that name
figure() {
	pcmalloc stats "$pid" --json | tr -c 'a-z_0-9: \n' '\n' | tr -d '\n' |
		grep -o " $1: *[0-9]*" | head -n 1 | tr -cd 0-9
}

# expect_near GOT EXPECTED PERCENT
expect_near() {
	[ $((($1 > $2 ? $1 - $2 : $2 - $1) * 100)) -le $(($2 * $3)) ] || fail "got $1, not about $2"
}

anonymous_bytes() {
	echo $(($(awk '/^Anonymous:/ { print $2 }' "/proc/$pid/smaps_rollup") * 1024))
}

# refused CODE PATTERN COMMAND...: with one line and no other output
refused() {
	code=$1 pattern=$2 status=0
	shift 2
	"$@" >out 2>&1 || status=$?
	expect_match "$(cat out)" "$pattern"
	expect_equal "$status $(wc -l <out)" "$code 1"
}

idle_process_is_never_stale() {
	start pcmalloc run
	order hold
	expect_near "$(figure allocated)" $((96 * MIB)) 1
	expect_near "$(figure resident)" "$(anonymous_bytes)" 2
	order release
	[ "$(figure allocated)" -lt 100000 ] || fail "$(pcmalloc stats "$pid")"
}

stopped_process_is_readable() {
	start pcmalloc run -o rseq:off
	order hold
	kill -STOP "$pid"
	pcmalloc stats "$pid" --all >out || true
	kill -CONT "$pid"
	expect_match "$(cat out)" '^mode: fallback$'
	expect_match "$(cat out)" '^  allocated +96\.0 MiB'
	expect_match "$(cat out)" '^ +64 +32\.0 MiB'
}

json_is_valid_and_adds_up() {
	need jq
	start pcmalloc run
	order hold
	order churn
	pcmalloc stats "$pid" --json --all >out
	jq -e '(.bytes | .allocated + .cached + .fragmented + .dirty + .lazy + .metadata + .padding
		- .nonresident == .resident) and (.mode | test("^(rseq-c(id|pu)|fallback)$"))
		and ([.cpus[].cached] | add) == .bytes.cached and (.arenas | length) == .arena.count' \
		out >/dev/null || fail "$(cat out)"
}

# The process keeps replacing and unmapping the table that the command reads.
tables_change_under_the_reader() {
	start pcmalloc run
	order hold
	order churn_huge
	for _ in $(seq 50); do
		expect_near "$(figure resident)" $((98 * MIB)) 10
	done
}

# The copy that the loader finds first serves malloc; the other has no heap.
two_copies_of_the_library() {
	cp "$PRODUCT/libpcmalloc.so.1" first.so
	start env "LD_PRELOAD=$PWD/first.so $PRODUCT/libpcmalloc.so.1"
	order hold
	expect_near "$(figure allocated)" $((96 * MIB)) 1
}

prometheus_is_well_formed() {
	start pcmalloc run
	order hold
	pcmalloc stats "$pid" --prometheus --all >out
	expect_near "$(sed -n 's/^pcmalloc_allocated_bytes //p' out)" $((96 * MIB)) 1
	name='pcmalloc_[a-z_]+'
	expect_equal "$(grep -Ev "^(# (HELP|TYPE) $name .+|$name(\\{[a-z_]+=\"[-a-z0-9]+\"\\})? [0-9]+)\$" out)" ""
	expect_equal "$(cut -d' ' -f1-3 out | sort | uniq -d)" ""
}

watch_ends_with_the_process() {
	start pcmalloc run
	mkfifo reports
	pcmalloc stats "$pid" --json --watch --interval 50ms >reports 3>&- &
	watcher=$!
	exec 5<reports
	read -r _ <&5
	read -r second <&5
	expect_match "$second" '^\{.*\}$'
	exec 3>&-
	cat <&5 >/dev/null
	wait "$watcher"
}

trim_waits_for_an_idle_process() {
	start pcmalloc run -o dirty_ratio:10000,dirty_decay:1h
	order hold
	order release
	order allocate
	[ "$(figure cached)" -gt 0 ] || fail "nothing to trim"
	expect_match "$(pcmalloc trim "$pid" --wait 0.05)" '^waiting: .*next allocation'
	before=$(figure resident)
	order allocate
	expect_equal "$(figure dirty)" 0
	[ "$(figure resident)" -lt "$before" ] || fail "still $before bytes resident"
}

waiting_settings_pile_up() {
	start pcmalloc run
	order allocate
	expect_match "$(pcmalloc set "$pid" --wait 0 dirty_decay = 7 s cache_budget:1M)" '^waiting'
	expect_match "$(pcmalloc set "$pid" --wait 0 lazy_decay:8s,cache_budget:512K)" '^waiting'
	order allocate
	expect_equal "$(pcmalloc config --pid "$pid" | awk '/changed/ { printf "%s", $2 }')" 512K7s8s
}

the_helper_answers_and_says_why_it_is_gone() {
	start pcmalloc run -o purge_thread:always
	expect_match "$(pcmalloc stats "$pid")" '^helper thread: running'
	expect_match "$(pcmalloc stats "$pid" --prometheus)" '^pcmalloc_helper_info\{helper="running"\} 1'
	expect_match "$(pcmalloc set "$pid" --wait 60 purge_thread:off)" '^done'
	expect_match "$(pcmalloc stats "$pid" --json)" '"helper": "off"'
	for _ in $(seq 1000); do
		! grep -q '^Threads:.1$' "/proc/$pid/status" || break
		sleep 0.01
	done
	expect_match "$(cat "/proc/$pid/status")" '^Threads:.1$'
	pcmalloc set "$pid" --wait 0 purge_thread:always
	order allocate
	expect_match "$(pcmalloc stats "$pid")" '^helper thread: pending'
}

busy_process_acts_at_once() {
	start pcmalloc run
	order churn
	expect_match "$(pcmalloc trim "$pid" --wait 60)" '^done'
	expect_match "$(pcmalloc set "$pid" --wait 60 xmalloc:yes limit:2G)" '^done'
	expect_equal "$(figure limit)" $((2048 * MIB))
	expect_match "$(pcmalloc config --pid "$pid")" '^xmalloc: on'
}

bad_settings_change_nothing() {
	start pcmalloc run
	refused 2 'did you mean dirty_decay' pcmalloc set "$pid" xmalloc:on dirty_delay:1s
	refused 2 'junk cannot change' pcmalloc set "$pid" xmalloc:on junk:on
	order allocate
	expect_match "$(pcmalloc config --pid "$pid")" '^xmalloc: off'
}

main_thread_gone() {
	start pcmalloc run
	order lose_main_thread
	order hold
	expect_near "$(figure allocated)" $((96 * MIB)) 1
}

# Inside, the process is number 1 and its library's path leads nowhere.
# shellcheck disable=SC2016 # for the inner shell
other_namespaces() {
	unshare -rmpf true 2>/dev/null || skip "cannot make namespaces"
	mkdir private
	start unshare -rmpf sh -c 'mount -t tmpfs none private && cp "$0" private/renamed.so &&
		LD_PRELOAD=$PWD/private/renamed.so exec "$1"' "$PRODUCT/libpcmalloc.so.1"
	pid=$(grep -ls "^PPid:[[:space:]]*$pid\$" /proc/[0-9]*/status | cut -d/ -f3)
	order hold
	expect_near "$(figure allocated)" $((96 * MIB)) 1
	order churn
	expect_match "$(pcmalloc trim "$pid" --wait 60)" '^done'
}

# every_command_refuses CODE PATTERN [WRAPPER...]
every_command_refuses() {
	expected=$1 message=$2
	shift 2
	refused "$expected" "$message" "$@" pcmalloc stats "$pid"
	refused "$expected" "$message" "$@" pcmalloc trim "$pid"
	refused "$expected" "$message" "$@" pcmalloc set "$pid" xmalloc:on
}

process_is_gone() {
	start pcmalloc run
	exec 3>&-
	wait "$pid"
	every_command_refuses 3 'no such process'
	pid=12x
	every_command_refuses 2 'not a process id'
}

process_is_not_on_pcmalloc() {
	start env -u LD_PRELOAD
	every_command_refuses 5 '\(service\) is not running on pcmalloc'
}

process_is_off_limits() {
	start pcmalloc run
	order forbid
	[ "$(id -u)" != 0 ] || { need setpriv && set -- setpriv --bounding-set -all --inh-caps -all; }
	every_command_refuses 4 'not permitted' "$@"
}

# exec_just_before_a_write COMMAND [ARGUMENT...]: after the command has checked the process.
exec_just_before_a_write() {
	[ "$(cat /proc/sys/kernel/randomize_va_space)" != 0 ] || skip "needs randomised addresses"
	start pcmalloc run
	command=$1 status=0
	shift
	BEFORE_WRITE='echo exec >&3 && read -r _ <&4' LD_PRELOAD=$HERE/before_write.so \
		pcmalloc "$command" "$pid" "$@" >out 2>&1 || status=$?
	order verify || fail "the command wrote into the new program"
	expect_match "$status $(cat out)" '^3 .*has started another program'
}

# block_is_unreadable ORDER PATTERN
block_is_unreadable() {
	start pcmalloc run
	order "$1"
	every_command_refuses 6 "$2"
}

run_test exec_just_before_a_write trim
run_test exec_just_before_a_write set xmalloc:on
run_test exec_just_before_a_write profile
run_test block_is_unreadable other_version version
run_test block_is_unreadable spoil_header corrupt
run_test block_is_unreadable spoil_body corrupt
run_tests idle_process_is_never_stale stopped_process_is_readable json_is_valid_and_adds_up \
	prometheus_is_well_formed watch_ends_with_the_process trim_waits_for_an_idle_process \
	waiting_settings_pile_up busy_process_acts_at_once bad_settings_change_nothing \
	tables_change_under_the_reader two_copies_of_the_library \
	the_helper_answers_and_says_why_it_is_gone \
	main_thread_gone other_namespaces process_is_gone process_is_not_on_pcmalloc \
	process_is_off_limits
