#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The limit under a real cgroup v1, which Debian's kernels have up to 6.1: scripts/vm-suite containers
# shellcheck disable=SC2317 # tests are called by name
. "$(dirname "$0")/../lib/harness.sh"

# As in a container, only its own cgroup is mounted. The controller does not return to v2 afterwards.
a_hidden_parents_limit_is_seen() {
	[ -n "${PCMALLOC_GUEST:-}" ] || skip "makes cgroups, so it runs only under scripts/vm"
	echo -memory >/sys/fs/cgroup/cgroup.subtree_control
	mkdir /tmp/v1
	mount -t cgroup -o memory none /tmp/v1 || skip "the memory controller is not available to v1"
	mkdir -p /tmp/v1/pod/container
	echo 96M >/tmp/v1/pod/memory.limit_in_bytes
	mount -t tmpfs none /sys/fs/cgroup
	mkdir /sys/fs/cgroup/memory
	mount --bind /tmp/v1/pod/container /sys/fs/cgroup/memory
	echo 0 >/sys/fs/cgroup/memory/cgroup.procs
	"$HERE/shifting" --direct sees_96_mib
}

run_tests a_hidden_parents_limit_is_seen
