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

# tools_with FILE TEXT STATUS [COMPLAINT]
tools_with() {
	need_source
	need cc
	mkdir -p pcmalloc/stats pcmalloc/target common
	echo 'void print(void) {}' >pcmalloc/stats/print.c
	echo 'void format(void) {}' >common/text.c
	touch pcmalloc/stats/print.h pcmalloc/commands.h common/text.h
	printf '%b\n' "$2" >"$1"
	find . -name '*.c' -exec sh -c 'cc -c -o "${0%.c}.o" "$0"' {} ';'
	status=0
	output=$("$SOURCE/scripts/layers" --tools . .) || status=$?
	expect_equal "$status ${output##*: }" "$3 ${4:-}"
}

tools_using_those_below() {
	tools_with pcmalloc/target/a.c \
		'#include "../commands.h"\n#include "../../common/text.h"\nvoid format(void), *a = format;' 0
}

tools_including_upwards() {
	tools_with pcmalloc/target/a.c '#include "../stats/print.h"\nint a;' 1 'pcmalloc/target may not include pcmalloc/stats'
	rm pcmalloc/target/a.c
	tools_with common/a.c '#include "../pcmalloc/commands.h"\nint a;' 1 'common may not include pcmalloc'
}

tools_calling_upwards() {
	tools_with pcmalloc/a.c 'void print(void), *a = print;' 1 'may not use print of pcmalloc/stats'
}

an_empty_tree_does_not_pass() {
	need_source
	! "$SOURCE/scripts/layers" . . || fail "nothing was checked"
}

run_tests tools_using_those_below tools_including_upwards tools_calling_upwards an_empty_tree_does_not_pass \
	calling_and_reading_downwards including_upwards calling_upwards_through_a_weak_symbol \
	calling_the_leaf_beside writing_a_lower_variable
