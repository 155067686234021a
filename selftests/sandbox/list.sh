#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The list of system calls in docs/sandboxes.md, against the source and against systemd.
# shellcheck disable=SC2317 # tests are called by name
. "$(dirname "$0")/../lib/harness.sh"

# write_listed [SED_SCRIPT]: the script may delete rows.
write_listed() {
	need_source
	awk -f "$HERE/rows.awk" "$SOURCE/docs/sandboxes.md" | sed "${1:-}" |
		sed -n 's/.*SYS_\([^ ]*\).*/\1/p' | sort -u >listed
	grep -qx mmap listed || fail "the table was not found"
}

every_call_in_the_source_is_listed() {
	write_listed
	grep -rhoE 'SYS_[a-z0-9_]+' "$SOURCE/userlib" | cut -c5- | sort -u >made
	grep -qx futex made || fail "no system calls were found in the source"
	expect_equal "$(comm -23 made listed)" ""
}

expand() {
	for name in $(systemd-analyze syscall-filter "$1" | sed -n '2,$s/^ *\([@a-z_]\)/\1/p'); do
		case $name in
		@*) expand "$name" ;;
		*) echo "$name" ;;
		esac
	done
}

# Calls that the program has just made itself are exempt.
every_listed_call_is_in_system_service() {
	need systemd-analyze
	write_listed '/"After the program/d'
	expand @system-service | sort -u >allowed
	expect_equal "$(comm -23 listed allowed)" ""
}

# Two rows are exempt: calls that the program has just made itself, and those never made under a filter.
no_call_is_in_resources_or_privileged() {
	need systemd-analyze
	write_listed '/"After the program/d; /"Never under a filter"/d'
	{ expand @resources && expand @privileged; } | sort -u >denied
	expect_equal "$(grep -cxE 'setpriority|capset' denied)" 2
	expect_equal "$(comm -12 listed denied)" ""
}

run_tests every_call_in_the_source_is_listed every_listed_call_is_in_system_service \
	no_call_is_in_resources_or_privileged
