#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# A few of the random programs keep their contents, and scripts/shapes judges them by its bounds.
. "$(dirname "$0")/../lib/harness.sh"

contents_are_kept() {
	for seed in 1 2 4 7 9 11; do
		LD_PRELOAD=$PRODUCT/libpcmalloc.so.1 "$HERE/shape" "$seed" thorough >>phases 2>errors ||
			fail "seed $seed: $(cat errors)"
		expect_equal "$(cat errors)" ""
	done
	for kind in threads alone malloc calloc aligned doubled appended shrunk realloc filled 'half filled' \
		'zero filled' 'head only' 'record heads' untouched once replacing cycling 'growing in step'; do
		expect_match "$(cat phases)" "(^|, )$kind,"
	done
}

# notices SEED MESSAGE: on an allocator that has the C on standard input in front of glibc's.
notices() {
	cc -w -shared -fPIC -fno-builtin -o libfaulty.so -x c -
	! LD_PRELOAD=$PWD/libfaulty.so "$HERE/shape" "$1" thorough >phases 2>errors || fail "it passed"
	expect_match "$(cat errors)" "$2"
}

a_wrong_byte_inside_a_block_is_noticed() {
	need cc
	notices 1 'calloc.* is not zero' <<-'END'
		char *__libc_calloc(long, long);
		void *calloc(long n, long size) { char *p = __libc_calloc(n, size); p[size / 2] = size > 1e5; return p; }
	END
	notices 7 'realloc .* lost contents' <<-'END'
		char *__libc_realloc(void *, long);
		void *realloc(void *old, long size) { char *p = __libc_realloc(old, size); p[100] = 0; return p; }
	END
}

# behind NAME CANDIDATE GLIBC JEMALLOC [FILE...]
behind() {
	echo "a phase: $1=$2" >candidate
	echo "a phase: $1=$3" >glibc
	echo "a phase: $1=$4" >jemalloc
	shift 4
	awk -f "$HERE/judge.awk" candidate glibc jemalloc "$@" | sed -n 's/^behind: //p'
}

a_seed_fails_just_past_each_bound() {
	for bound in peak_mib:128 trimmed_mib:128 addresses_mib:215 mappings:151 cpu_ms:232; do
		name=${bound%:*} most=${bound#*:}
		expect_equal "$(behind "$name" "$most" 101 1)$(behind "$name" "$most" 1 101)" ""
		expect_equal "$(behind "$name" $((most + 1)) 101 1)" \
			"phase 1: $name $((most + 1)); glibc 101, jemalloc 1"
	done
	echo 'a phase: cpu_ms=10' | tee release >again
	expect_equal "$(behind cpu_ms 90 20 90 release)" 'phase 1: cpu_ms 90; glibc 20, release 10'
	expect_equal "$(behind cpu_ms 90 20 90 release again)" ''
}

run_tests contents_are_kept a_wrong_byte_inside_a_block_is_noticed a_seed_fails_just_past_each_bound
