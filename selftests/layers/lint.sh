#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# scripts/layers accepts a small tree that keeps the rules, and names each way of breaking them.
. "$(dirname "$0")/../lib/harness.sh"

# check_with FILE TEXT: leaves the complaints in $output, and the exit status in $status.
check_with() {
	need_source
	need cc
	mkdir -p api arena threads base
	echo 'void upper(void) {}' >api/upper.c
	echo 'void leaf(void) {}' >threads/leaf.c
	echo 'int count; void lower(void) { count++; }' >base/lower.c
	touch api/upper.h
	printf '%b\n' "$2" >"$1"
	for source in */*.c; do
		cc -I. -c -o "${source%.c}.o" "$source"
	done
	status=0
	output=$("$SOURCE/scripts/layers" . .) || status=$?
}

expect_refused() {
	check_with "$1" "$2"
	[ "$status" = 1 ] || fail "exit status $status"
	expect_match "$output" "$3"
}

calling_and_reading_downwards() {
	check_with arena/a.c 'extern int count; void lower(void); int a(void) { lower(); return count; }'
	[ "$status" = 0 ] || fail "$output"
}

including_upwards() {
	expect_refused arena/a.c '#include "api/upper.h"' 'arena may not include api'
}

calling_upwards_through_a_weak_symbol() {
	expect_refused arena/a.c '__attribute__((weak)) void upper(void); void a(void) { upper(); }' \
		'may not use upper of api'
}

calling_the_leaf_beside() {
	expect_refused arena/a.c 'void leaf(void); void a(void) { leaf(); }' 'may not use leaf of threads'
}

writing_a_lower_variable() {
	expect_refused arena/a.c 'extern int count; void a(void) {\ncount = 1;\n}' 'writes count of base'
}

run_tests calling_and_reading_downwards including_upwards calling_upwards_through_a_weak_symbol \
	calling_the_leaf_beside writing_a_lower_variable
