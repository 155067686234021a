#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# One bug and one leak get the right functions and lines, whichever compiler built them and wherever
# the debugging information is kept.
# shellcheck disable=SC2317 # tests are called by name
. "$(dirname "$0")/../lib/harness.sh"
PATH=$PRODUCT:$PATH
unset PCMALLOC_CONF

# build COMPILER FLAG...: ./program
build() {
	need "$1"
	source=$HERE/planted.c
	[ "$1" != rustc ] || source=$HERE/planted.rs
	"$@" -g -o program "$source"
}

# frame FUNCTION MARK: the pattern of a frame at the line that has MARK as its comment.
frame() {
	echo "$1 +(at )?[^ ]*/${source##*/}:$(grep -nF "/* $2 */" "$source" | cut -d: -f1)( \\(inlined\\))?"
}

# own_frames: of the first stack on standard input, those in the program's source, on one line.
own_frames() {
	awk '/^  / { begun = 1; print; next } begun { exit }' | grep -F "${source##*/}:" |
		sed -E 's/^ +(#[0-9]+ +)?//' | paste -sd '|'
}

# expect_stack DEED PATTERN
expect_stack() {
	expect_match "$(sed -n "/^$1 by thread/,\$p" explained | own_frames)" "^$2(\\||\$)"
}

profile_leak() {
	rm -f ./*.heap
	pcmalloc run -o profile_leaks:on -- ./program 2>log
	pcmalloc profile ./*.heap >report
}

has_right_stacks() {
	crate='' leaker=leak_records
	[ "${source##*.}" != rs ] || crate=planted:: leaker='<planted::Shop<\.\.\.> as planted::Leak>::leak_records'
	inlined=$(frame "${crate}make_record" inlined)

	profile_leak
	expect_match "$(own_frames <report)" \
		"^$inlined\\|$(frame "$leaker" leak)\\|$(frame "${crate}main" caller)\$"
	! pcmalloc run -o guard:on,guard_rate:1 -- ./program bug 2>log || fail "no crash"
	pcmalloc explain log >explained
	expect_stack accessed "$(frame "${crate}read_freed" accessed)"
	expect_stack allocated "$inlined\\|$(frame "${crate}read_freed" allocated)"
	expect_stack freed "$(frame "${crate}read_freed" freed)"
	! grep -E '::h[0-9a-f]{16}|[$]LT[$]| _(ZN|R)' report explained || fail "these are still mangled"
}

# built_by COMPILER FLAG...
built_by() {
	build "$@"
	has_right_stacks
}

# debug_link FOLDER LINKER_FLAG
debug_link() {
	need objcopy
	build gcc -O2 "$2"
	mkdir -p "$1"
	objcopy --only-keep-debug program "$1/symbols.dbg"
	objcopy --strip-all --add-gnu-debuglink="$1/symbols.dbg" program
	has_right_stacks
	gcc -O0 -g "$2" -o "$1/symbols.dbg" "$source"
	profile_leak
	expect_match "$(cat report)" '^ +program\+0x[0-9a-f]+$'
	expect_equal "$(own_frames <report)" ''
}

run_test built_by gcc -O0
run_test built_by gcc -O2
run_test built_by gcc -O2 -flto
run_test built_by gcc -O2 -gsplit-dwarf
run_test built_by clang -O0
run_test built_by clang -O2
run_test built_by clang -O2 -gdwarf-4 -ffunction-sections -Wl,--gc-sections
run_test built_by rustc -Copt-level=0
run_test built_by rustc -Copt-level=3
run_test built_by rustc -Copt-level=3 -Csymbol-mangling-version=v0
run_test debug_link . -Wl,--build-id
run_test debug_link .debug -Wl,--build-id=none
run_tests
