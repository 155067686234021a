#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Fuzzes the two readers of untrusted input, or the one named, each for FUZZ_SECONDS.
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
	tool=$SOURCE/tools/pcmalloc stats=$SOURCE/userlib/stats options=$SOURCE/userlib/options
	fuzz anchor -Dopen=fake_open -Dexit=fake_exit \
		"$tool/target.c" "$tool/remote_heap.c" "$tool/util.c" "$tool/permission.c" "$tool/processes.c" \
		 "$stats/collect.c" \
		"$stats/print.c" "$stats/figures.c" "$options/value.c" "$options/table.c"
}

[ $# -gt 0 ] || set -- options_parser anchor_reader
run_tests "$@"
