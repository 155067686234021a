# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
#
# The harness for shell tests; POSIX, so that it runs under busybox. A test is a function. It runs
# in a subshell under "set -e", in an empty directory of its own.
#
#	. "$(dirname "$0")/../lib/harness.sh"
#	prints_hello() { expect_equal "$(echo hello)" hello; }
#	run_tests prints_hello

HERE=$(cd "$(dirname "$0")" && pwd)
# The libraries and commands under test.
PRODUCT=$(cd "$HERE/../product" && pwd -P)
export HERE PRODUCT
# The command would ask these servers for names.
unset DEBUGINFOD_URLS

fail() {
	printf '%s\n' "$*" >&2
	exit 1
}

# Leaves a mark, since a command that fails may exit with 4 too.
skip() {
	printf '%s\n' "$*" >&2
	[ ! -d "${tap_dir:-}" ] || : >"$tap_dir.skip"
	exit 4
}

# need COMMAND...
need() {
	for needed; do
		command -v "$needed" >/dev/null || skip "$needed is not installed"
	done
}

# "make run_tests" sets SOURCE to the top of the source tree; installed tests have none.
need_source() {
	[ -n "${SOURCE:-}" ] || skip "needs the source tree"
}

# recipe PAGE LANGUAGE: the code that docs/PAGE.md has in that language.
recipe() {
	sed -n "/^\`\`\`$2\$/,/^\`\`\`\$/{/^\`/!p}" "$SOURCE/docs/$1.md"
}

# expect_equal GOT EXPECTED
expect_equal() {
	[ "$1" = "$2" ] || fail "got '$1', not '$2'"
}

# expect_match TEXT EXTENDED_REGEX
expect_match() {
	printf '%s\n' "$1" | grep -Eq -- "$2" || fail "no match for '$2' in: $1"
}

# run_test FUNCTION [ARGUMENT...]
run_test() {
	tap_count=$((tap_count + 1))
	tap_dir=$(mktemp -d)
	(
		set -e
		cd "$tap_dir"
		"$@"
	) >"$tap_dir.log" 2>&1
	tap_status=$?
	awk '{ print "# " $0 }' "$tap_dir.log"
	[ $tap_status != 4 ] || [ -e "$tap_dir.skip" ] || tap_status=1
	case $tap_status in
	0) echo "ok $tap_count $*" && tap_passed=1 ;;
	4) echo "ok $tap_count $* # SKIP $(tail -n 1 "$tap_dir.log")" ;;
	*) echo "not ok $tap_count $*" && tap_failed=1 ;;
	esac
	rm -rf "$tap_dir" "$tap_dir.log" "$tap_dir.skip"
}

# run_tests [FUNCTION...]: runs these after any single run_test, and exits with the verdict.
run_tests() {
	for tap_test; do
		run_test "$tap_test"
	done
	echo "1..$tap_count"
	[ -z "$tap_failed" ] || exit 1
	[ -n "$tap_passed" ] || exit 4
	exit 0
}

tap_count=0 tap_passed='' tap_failed=''
echo "TAP version 13"
