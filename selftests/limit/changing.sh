#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Real cgroups whose limits and neighbours change: scripts/vm-suite changing_limits
# shellcheck disable=SC2317 # tests are called by name
. "$(dirname "$0")/../lib/harness.sh"

# new_group SIZE: as $group.
new_group() {
	[ -n "${PCMALLOC_GUEST:-}" ] || skip "makes cgroups, so it runs only under scripts/vm"
	group=$(mktemp -d "$GROUPS_AT/limit.XXXXXX")
	echo "$1" >"$group/$LIMIT_FILE"
}

# inside WORKLOAD: replaces the shell.
inside() {
	echo 0 >"$group/cgroup.procs"
	exec "$HERE/shifting" --direct "$1"
}

# await_rounds COUNT: that many more.
await_rounds() {
	last=$(($(wc -c <rounds) + $1))
	until [ "$(wc -c <rounds)" -ge "$last" ]; do
		kill -0 "$pid" || fail "it was killed"
		sleep 0.1
	done
}

# start_bursts LIMIT: they need some 60 MiB.
start_bursts() {
	new_group "$1"
	: >rounds
	(inside bursts) &
	pid=$!
	await_rounds 3
}

end_bursts() {
	await_rounds 3
	touch stop
	wait "$pid"
}

a_runtime_with_a_heap_of_its_own_survives() {
	new_group 128M
	(inside beside_a_runtime)
}

bursts_survive_a_halved_limit() {
	start_bursts 128M
	echo 64M >"$group/$LIMIT_FILE"
	sleep 3
	expect_match "$("$PRODUCT/pcmalloc" stats "$pid")" '^limit: 64.0 MiB'
	end_bursts
}

bursts_survive_a_neighbour_that_takes_half() {
	start_bursts 128M
	(inside neighbour)
	end_bursts
}

faults_in_three_rounds() {
	await_rounds 1
	before=$(cut -d' ' -f10 "/proc/$pid/stat")
	await_rounds 3
	echo $(($(cut -d' ' -f10 "/proc/$pid/stat") - before))
}

a_raised_limit_ends_the_purging() {
	start_bursts 64M
	near=$(faults_in_three_rounds)
	echo 768M >"$group/$LIMIT_FILE"
	sleep 3
	await_rounds 3
	far=$(faults_in_three_rounds)
	echo "faults in three rounds: $near, then $far"
	[ $((far * 10)) -lt "$near" ] || fail "it still purges"
	end_bursts
}

# Debian's kernels have v1's memory controller up to 6.1. It does not return to v2 afterwards.
GROUPS_AT=/sys/fs/cgroup LIMIT_FILE=memory.max
if [ -n "${PCMALLOC_GUEST:-}" ] && grep -qw pcmalloc_cgroup=v1 /proc/cmdline; then
	GROUPS_AT=/sys/fs/cgroup/memory LIMIT_FILE=memory.limit_in_bytes
	echo -memory >/sys/fs/cgroup/cgroup.subtree_control
	mount -t tmpfs none /sys/fs/cgroup
	mkdir "$GROUPS_AT"
	mount -t cgroup -o memory none "$GROUPS_AT" || exit
fi
run_tests a_runtime_with_a_heap_of_its_own_survives bursts_survive_a_halved_limit \
	bursts_survive_a_neighbour_that_takes_half a_raised_limit_ends_the_purging
