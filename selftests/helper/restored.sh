#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# A threaded program goes on after CRIU has checkpointed and restored it: scripts/vm-suite containers
# shellcheck disable=SC2317 # tests are called by name
. "$(dirname "$0")/../lib/harness.sh"

criu_does() {
	criu "$@" --images-dir images --log-file "$1.log" || fail "$(tail -n 20 "images/$1.log")"
}

# checkpoint LIMIT: the program runs in the cgroup $old, and expects LIMIT bytes, or "any", once it is restored.
checkpoint() {
	[ -n "${PCMALLOC_GUEST:-}" ] || skip "CRIU needs a kernel that it knows, so it runs only under scripts/vm"
	need criu
	for module in crc32c_generic libcrc32c nfnetlink nf_tables; do
		grep -q "^$module " /proc/modules || find / -xdev -name "$module.ko" -exec insmod {} \;
	done
	old=$(mktemp -d /sys/fs/cgroup/old.XXXXXX)
	echo 256M >"$old/memory.max"
	mkdir images
	(
		echo 0 >"$old/cgroup.procs"
		LIMIT_AFTERWARDS=$1 PCMALLOC_CONF=dirty_decay:20ms,lazy_decay:20ms,cache_sweep:20ms \
			exec setsid "$HERE/checkpointed" --direct survives
	) </dev/null >output 2>&1 &
	until [ -e ready ]; do
		kill -0 $! || fail "$(cat output)"
		sleep 0.1
	done
	criu_does dump --tree $!
	wait $! || true
	touch go
}

restore() {
	criu_does restore "$@"
	[ -e passed ] || fail "$(cat output)"
}

descriptors_helper_fork_and_limit_survive() {
	checkpoint $((300 << 20))
	echo 300M >"$old/memory.max"
	restore
}

# CRIU reopens the files by their paths, which are now another cgroup's.
in_another_cgroup_the_old_limit_is_dropped() {
	checkpoint 0
	mkdir "$old.new"
	echo 0 >"$old.new/cgroup.procs"
	restore --manage-cgroups=ignore
}

a_removed_cgroup_is_made_again() {
	checkpoint any
	rmdir "$old"
	restore
}

run_tests descriptors_helper_fork_and_limit_survive in_another_cgroup_the_old_limit_is_dropped \
	a_removed_cgroup_is_made_again
