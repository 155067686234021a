#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
. "$(dirname "$0")/../lib/harness.sh"

LIBRARY=$PRODUCT/libpcmalloc-jemalloc.so

portable_on_jemalloc() {
	"$HERE/portable"
	"$HERE/arenas"
}

portable_on_pcmalloc() {
	LD_PRELOAD=$LIBRARY PCMALLOC_CONF=$1 "$HERE/portable"
	LD_PRELOAD=$LIBRARY PCMALLOC_CONF=$1 "$HERE/arenas"
}

# This also shows that the command picks the right library.
own_on_pcmalloc() {
	"$PRODUCT/pcmalloc" run -- "$HERE/own"
}

# says MALLOC_CONF: what a program prints when started with it.
says() {
	MALLOC_CONF=$1 LD_PRELOAD=$LIBRARY /bin/true 2>&1
}

settings_as_typed() {
	for typed in stats_print:true ' Stats_Print = TRUE ,' "$(printf 'zero:no\r\n\r\nstats_print:1\r')"; do
		expect_match "$(says "$typed" | head -n 1)" 'at exit'
	done
}

bad_settings_are_named() {
	expect_equal "$(says narenas:2,metadata_thp:auto)" \
		"pcmalloc: MALLOC_CONF: 'metadata_thp:auto' ignored: pcmalloc has no such setting"
	for bad in narenas narenas: narenas:many dirty_decay_ms:-2 dirty_decay_ms:1.5s dss:first; do
		expect_equal "$(says "$bad")" "pcmalloc: MALLOC_CONF: '$bad' ignored: bad value"
	done
	expect_match "$(says "$(printf '%40000s' x)")" 'longer than 32 KiB'
}

# starts LIBRARY MALLOC_CONF
starts() {
	# shellcheck disable=SC3045 # every sh here has it
	if (ulimit -c 0 && MALLOC_CONF=$2 LD_PRELOAD=$1 /bin/true && :) >/dev/null 2>&1; then
		echo "starts with $2"
	else
		echo "aborts with $2"
	fi
}

# It also shows that jemalloc was there to be asked.
abort_conf_agrees_with_jemalloc() {
	expect_equal "$(starts libjemalloc.so.2 narenas:x,abort_conf:true)" "aborts with narenas:x,abort_conf:true"
	for setting in narenas:0x4 narenas:0X1f narenas:010 narenas:+2 narenas:default narenas:0 narenas:08 \
		narenas:0x narenas:0xg narenas:- narenas: narenas narenas:18446744073709551616 \
		dirty_decay_ms:-1 dirty_decay_ms:-0x1 dirty_decay_ms:-2 muzzy_decay_ms:0 muzzy_decay_ms:-0 \
		tcache_max:0 tcache_max:-1 lg_tcache_max:99 lg_prof_sample:0 lg_prof_sample:x \
		thp:never thp:sometimes dss:secondary junk:free junk:both prof_final:false tcache:maybe \
		metadata_thp:auto percpu_arena:percpu retain:true tcache_nslots_large:4 hpa_sec_nshards:0 \
		experimental_anything:1 narena:4 retained:true abort_conf:false,narenas:x; do
		expect_equal "$(starts "$LIBRARY" "abort_conf:true,$setting")" \
			"$(starts libjemalloc.so.2 "abort_conf:true,$setting")"
	done
}

# Debian's jemalloc is 5.3.0, and cannot be asked about these.
abort_conf_knows_the_names_of_5_3_1() {
	for setting in cache_oblivious:false calloc_madvise_threshold:0 debug_double_free_max_scan:8 \
		disable_large_size_classes:true huge_arena_pac_thp:true process_madvise_max_batch:8 \
		prof_bt_max:64 prof_pid_namespace:true tcache_ncached_max:8-64:16 hpa_hugify_sync:true; do
		expect_match "$(starts "$LIBRARY" "abort_conf:true,$setting")" ^starts
	done
}

only_our_abort_covers_bad_settings() {
	for library in "$LIBRARY" libjemalloc.so.2; do
		expect_match "$(starts "$library" abort:true,narenas:x)" ^starts
	done
	export PCMALLOC_CONF=abort:on
	expect_match "$(starts "$LIBRARY" narenas:x)" ^aborts
}

prof_final_needs_prof() {
	says prof_final:true >said
	expect_equal "$(ls)" said
	says prof_final:true,prof:true,prof_leak:false,prof_prefix:p >said
	expect_match "$(cat p*)" '^heap profile: '
}

run_test portable_on_pcmalloc rseq:auto
run_test portable_on_pcmalloc rseq:off
run_test portable_on_pcmalloc check:on
run_tests portable_on_jemalloc own_on_pcmalloc settings_as_typed bad_settings_are_named \
	abort_conf_agrees_with_jemalloc abort_conf_knows_the_names_of_5_3_1 \
	only_our_abort_covers_bad_settings prof_final_needs_prof
