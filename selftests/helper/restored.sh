#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# A threaded program goes on after CRIU has checkpointed and restored it: scripts/vm-suite containers
# shellcheck disable=SC2317 # tests are called by name
. "$(dirname "$0")/../lib/harness.sh"

criu_does() {
	criu "$@" --images-dir images --log-file "$1.log" || fail "$(tail -n 20 "images/$1.log")"
}

descriptors_helper_and_fork_survive() {
	[ -n "${PCMALLOC_GUEST:-}" ] || skip "CRIU needs a kernel that it knows, so it runs only under scripts/vm"
	need criu
	for module in crc32c_generic libcrc32c nfnetlink nf_tables; do
		find / -xdev -name "$module.ko" -exec insmod {} \;
	done
	mkdir images
	PCMALLOC_CONF=dirty_decay:20ms,lazy_decay:20ms,cache_sweep:20ms \
		setsid "$HERE/checkpointed" --direct survives </dev/null >output 2>&1 &
	until [ -e ready ]; do
		kill -0 $! || fail "$(cat output)"
		sleep 0.1
	done
	criu_does dump --tree $!
	wait $! || true
	touch go
	criu_does restore
	[ -e passed ] || fail "$(cat output)"
}

run_tests descriptors_helper_and_fork_survive
