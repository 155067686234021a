#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# A real limit. It makes cgroups, so it runs only in a guest: scripts/vm --tests limit
# shellcheck disable=SC2317 # tests are called by name
. "$(dirname "$0")/../lib/harness.sh"

# Leaves only the limit to bring memory back.
HOARD=dirty_ratio:1000,dirty_decay:1h

# confined FILE [SIZE TEST]: runs a workload with SIZE in FILE of its cgroup's parent. The
# default one is live at 75% of that.
confined() {
	[ -n "${PCMALLOC_GUEST:-}" ] || skip "makes cgroups, so it runs only under scripts/vm"
	group=$(mktemp -d /sys/fs/cgroup/limit.XXXXXX)
	mkdir "$group/service"
	echo "${2:-128M}" >"$group/$1"
	status=0
	sh -c 'echo $$ >"$1/service/cgroup.procs" && exec "$2" --direct "$3"' sh "$group" \
		"$HERE/shifting" "${3:-shift}" || status=$?
	echo "exit status $status, peak $(($(cat "$group/memory.peak") >> 20)) MiB"
}

the_workload_survives_memory_max() {
	confined memory.max
	expect_equal "$status" 0
}

it_is_never_throttled_by_memory_high() {
	export PCMALLOC_CONF="$HOARD"
	confined memory.high
	expect_equal "$status $(grep '^high ' "$group/memory.events")" '0 high 0'
}

with_the_limit_ignored_it_is_killed() {
	export PCMALLOC_CONF="$HOARD,limit:off"
	confined memory.max
	expect_equal "$status" 137
}

kept_pages_do_not_get_it_killed() {
	confined memory.max 96M fill_and_free
	expect_equal "$status" 0
}

run_tests the_workload_survives_memory_max it_is_never_throttled_by_memory_high \
	with_the_limit_ignored_it_is_killed kept_pages_do_not_get_it_killed
