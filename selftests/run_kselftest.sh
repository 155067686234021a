#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Runs built or installed selftests, with the options and output of the kernel's runner.
# Unlike that one, it exits 1 if a test fails.
set -u
cd "$(dirname "$0")" || exit 1

usage() {
	echo "usage: run_kselftest.sh [-l] [-c SUBJECT]... [-t SUBJECT:PROGRAM]..."
	exit "$1"
}

choose() {
	grep -x -- "$1" kselftest-list.txt || { echo "no selftest matches $2" >&2 && exit 2; }
}

chosen=''
while getopts c:t:lh option; do
	case $option in
	c) chosen="$chosen $(choose "$OPTARG:.*" "$OPTARG")" || exit ;;
	t) chosen="$chosen $(choose "$OPTARG" "$OPTARG")" || exit ;;
	l) exec cat kselftest-list.txt ;;
	h) usage 0 ;;
	*) usage 2 >&2 ;;
	esac
done
[ $OPTIND -gt $# ] || usage 2 >&2
# shellcheck disable=SC2046,SC2086 # one word a program
set -- ${chosen:-$(cat kselftest-list.txt)}

log=$(mktemp)
trap 'rm -f "$log" "$log.status"' EXIT
number=0 passed=0 failed=0 skipped=0
echo "TAP version 13"
echo "1..$#"
for entry; do
	number=$((number + 1))
	title="selftests: ${entry%%:*}: ${entry#*:}"
	echo "# $title"
	started=$(date +%s)
	limit=$(($(sed -n 's/^timeout=//p' "${entry%%:*}/settings") * ${KSELFTEST_SLOWDOWN:-1}))
	{
		(cd "${entry%%:*}" && exec timeout "$limit" "./${entry#*:}")
		echo $? >"$log.status"
	} 2>&1 </dev/null | tee "$log" | while IFS= read -r line; do printf '# %s\n' "$line"; done
	echo "# $(($(date +%s) - started)) s"

	status=$(cat "$log.status")
	skips=$(grep -c '^ok .* # SKIP' "$log")
	passes=$(($(grep -c '^ok ' "$log") - skips))
	failures=$(grep -c '^not ok ' "$log")
	if [ "$failures" = 0 ] && [ "$status" = 0 ] && [ "$passes" != 0 ]; then
		echo "ok $number $title"
	elif [ "$failures" = 0 ] && [ "$status" = 4 ]; then
		echo "ok $number $title # SKIP"
		[ "$skips" != 0 ] || skips=1
	else
		echo "not ok $number $title # exit=$status"
		[ "$failures" != 0 ] || failures=1
	fi
	passed=$((passed + passes)) failed=$((failed + failures)) skipped=$((skipped + skips))
done
echo "# $passed passed, $failed failed, $skipped skipped"
[ "$failed" = 0 ]
