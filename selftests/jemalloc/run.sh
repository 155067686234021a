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

run_test portable_on_pcmalloc rseq:auto
run_test portable_on_pcmalloc rseq:off
run_test portable_on_pcmalloc check:on
run_tests portable_on_jemalloc own_on_pcmalloc settings_as_typed bad_settings_are_named
