#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Fuzzes the readers of untrusted input, or the one named, each for FUZZ_SECONDS.
. "$(dirname "$0")/../lib/harness.sh"

# fuzz TARGET SOURCE...: starts from the files in ./corpus
fuzz() {
	target=$1
	shift
	clang -std=gnu11 -D_GNU_SOURCE -O1 -g -fsanitize=fuzzer,address,undefined \
		-fno-sanitize-recover=all -I"$SOURCE/include" -I"$SOURCE/userlib" \
		-o fuzzer "$SOURCE/selftests/fuzz_inputs/$target.c" "$@"
	./fuzzer -seed=1 -timeout=20 -close_fd_mask=2 -max_total_time="${FUZZ_SECONDS:-3}" corpus >log 2>&1 ||
		fail "$(tail -n 60 log)"
	grep -E 'DONE|^Done' log
}

options_parser() {
	need clang
	need_source
	mkdir corpus
	"$PRODUCT/pcmalloc" config /dev/null >corpus/defaults
	printf 'limit = 1.5 GiB junk:yes;dirty_decay="500ms",profile_prefix:a b\r\n' >corpus/typed
	options=$SOURCE/userlib/options
	fuzz options "$options/parser.c" "$options/value.c" "$options/table.c"
}

anchor_reader() {
	need clang
	need_source
	mkdir corpus
	head -c 2048 /dev/zero >corpus/empty_heap
	# No damage, and a mailbox at address 1.
	{ head -c 121 /dev/zero && printf '\001' && head -c 1926 /dev/zero; } >corpus/started
	set --
	for file in target description remote_heap remote_options known_figures mailbox dump_folder ../util ../../common/text permission processes target_process; do
		set -- "$@" "$SOURCE/tools/pcmalloc/target/$file.c"
	done
	for file in stats/collect stats/print stats/figures options/value options/table options/parser; do
		set -- "$@" "$SOURCE/userlib/$file.c"
	done
	fuzz anchor -Dopen=fake_open '-DPCMALLOC_VERSION="1"' "$@"
}

core_reader() {
	need clang
	need_source
	mkdir corpus
	head -c 700 /dev/zero >corpus/whole
	tool=$SOURCE/tools/pcmalloc
	fuzz core "$tool/target/core_file.c" "$tool/util.c" "$tool/../common/text.c" "$SOURCE/userlib/options/value.c" -lelf -lz
}

address_search() {
	need clang
	need_source
	mkdir corpus
	tool=$SOURCE/tools/pcmalloc
	fuzz address "$tool"/explain/address_*.c "$tool/target/description.c" "$tool/util.c" "$tool/../common/text.c" \
		"$PRODUCT/libpcmalloc-internal.a" -lurcu-mb
}

[ $# -gt 0 ] || set -- options_parser anchor_reader core_reader address_search
run_tests "$@"
