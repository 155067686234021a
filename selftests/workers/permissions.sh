#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# A refusal names its real cause, and doctor foresees it.
. "$(dirname "$0")/common.sh"

# Another user may be unable to reach the build.
need_other_user() {
	need_without
	need_capability 19 CAP_SYS_PTRACE
	chmod 755 .
	cp "$PRODUCT/pcmalloc" .
	as_nobody ./pcmalloc --version >/dev/null || skip "cannot run as uid 65534"
}

as_nobody() {
	setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

# refused PATTERN [WRAPPER...]
refused() {
	pattern=$1
	shift
	for command in stats trim profile; do
		exits 4 "$@" ./pcmalloc "$command" "$master"
		expect_match "$(cat notes)" "$pattern"
	done
	exits 4 "$@" ./pcmalloc set --tree "$master" xmalloc:on
	expect_match "$(cat notes)" "$pattern"
}

another_users_process() {
	need_other_user
	start 3 0 0
	refused 'runs as another user; .*use sudo' as_nobody
	expect_match "$(sed 1d notes)" '^pcmalloc: skipped: 3 more that may not be inspected$'
	exits 0 as_nobody ./pcmalloc top
	expect_match "$(cat notes)" 'may not be read: .*use sudo'
}

a_daemon_that_changed_its_uid() {
	need_other_user
	start 0 0 0
	order drop_root
	refused 'not dumpable.*changes its uid; .*CAP_SYS_PTRACE' as_nobody
	exits 0 as_nobody ./pcmalloc doctor
	expect_match "$(cat out)" '^ptrace +note +(.*changed their uid|Yama)'
	exits 0 pcmalloc stats "$master"
}

root_without_the_capability() {
	need_other_user
	start 0 0 0
	order drop_root
	refused 'even root lacks CAP_SYS_PTRACE.*--cap-add SYS_PTRACE' without sys_ptrace
	expect_equal "$(grep sudo notes)" ""
	exits 0 without sys_ptrace pcmalloc doctor
	expect_match "$(grep -A 1 '^ptrace  *note' out)" 'root lacks CAP_SYS_PTRACE'
	exits 0 pcmalloc doctor
	expect_match "$(cat out)" '^ptrace +ok'
}

the_capability_alone_does_not_write() {
	need_other_user
	start 0 0 0
	order drop_root
	as_nobody --inh-caps +sys_ptrace --ambient-caps +sys_ptrace true || skip "needs ambient capabilities"
	exits 4 as_nobody --inh-caps +sys_ptrace --ambient-caps +sys_ptrace ./pcmalloc set "$master" xmalloc:on
	expect_match "$(cat notes)" 'belong to another user; .*CAP_DAC_OVERRIDE'
}

a_seccomp_filter() {
	cp "$PRODUCT/pcmalloc" .
	start 0 0 0
	refused 'seccomp filter refuses process_vm_readv' "$HERE/without_call"
	exits 0 "$HERE/without_call" pcmalloc doctor
	expect_match "$(cat out)" '^ptrace +note +a seccomp filter'
}

run_tests another_users_process a_daemon_that_changed_its_uid root_without_the_capability \
	the_capability_alone_does_not_write a_seccomp_filter
