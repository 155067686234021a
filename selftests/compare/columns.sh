#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# What the user adds to a comparison: columns with --metric, and rows with --option.
# shellcheck disable=SC2016 # scripts for the shells that it starts
. "$(dirname "$0")/../lib/harness.sh"
. "$HERE/common.sh"

# reads PATTERN OUTPUT VALUE: OUTPUT is a format for printf.
reads() {
	measure --metric "m=$1" -- printf "$2"
	holds ".results[0].metrics.m.median == $3"
}

figures_are_read_as_programs_print_them() {
	reads 'tps = ([0-9.]+)' 'tps = 1.5\r\ntps = 2.5 (in all)\nend\n' 2.5
	reads 'SET: (\d+)' 'SET: 1\rSET: 7\n' 7
	reads '99%\s+([0-9.]+[a-z]+)' '  99%%  250.00us\n' 0.25
	reads '99%\s+([0-9.]+[a-z]+)' '  99%%  1.50s\n' 1500
	reads '([0-9,]+) ops' '1,234,567 ops' 1234567
	reads '[0-9]+k' 'rate 12k' 12000
	measure --metric 'first=^a (.*)' --metric 'last=^z (.*)' -- sh -c 'echo a 1; seq 900000; echo z 2'
	holds '.results[0].metrics | .first.median == 1 and .last.median == 2'
}

the_load_is_read_before_the_server() {
	measure --idle 0 --ready 'rm up' --load 'echo a 1' --metric 'a=a (.)' --metric 'b=b (.)' -- \
		sh -c 'echo a 2; echo b 3; : >up; exec "$SUBJECT" stay'
	holds '.results[0].metrics | .a.median == 1 and .b.median == 3'
}

a_metric_is_judged_in_its_direction() {
	set -- --runs 2 --metric 'up:higher=[0-9]+' --metric 'down: Lower =[0-9]+' --metric 'any=[0-9]+' -- \
		sh -c '"$SUBJECT" owners | grep -q pcmalloc && echo 150 || echo 100'
	compare "$@" >report
	expect_match "$(cat report)" '^  up +50% more \(.*\), which is better$'
	expect_match "$(cat report)" '^  down +50% more \(.*\), which is worse$'
	expect_match "$(cat report)" '^  any +50% more \(.*\)$'
	expect_match "$(cat report)" '^pcmalloc .* 150 +150 +150$'
	measure --only pcmalloc,glibc "$@"
	holds '.verdicts[-3:] | map([.metric, .ratio, .judgement]) ==
		[["up", 1.5, "better"], ["down", 1.5, "worse"], ["any", 1.5, null]]'
}

bad_patterns_are_explained() {
	refuses 1 'm: the pattern matches nothing' --metric 'm=tps (.*)' -- echo rate 12
	expect_equal "$(tail -n 1 errors)" '  | rate 12'
	refuses 1 "takes 'rate', which is not a number" --metric 'm=(rate) 12' -- echo rate 12
	refuses 1 "takes '2', which is only a part" --metric 'm=.*([0-9]+)' -- echo rate 12
	refuses 2 "bad pattern '\\('" --metric 'm=(' -- true
	refuses 2 "POSIX patterns have no '\\*\\?'" --metric 'm=.*?(1)' -- true
	refuses 2 'back-references' --metric 'm=(|)(\1\1)*' -- true
	refuses 2 'back-references' --metric 'm=()\1{1,}+' -- true
	reads '\\1 [\1] ([0-9]+)' '\\1 1 7' 7
	refuses 2 'at most 256 bytes' --metric "m=$(printf '%0257d' 0)" -- true
	reads "$(printf '%0256d' 1)" "$(printf '%0256d' 1)" 1
	refuses 2 'too complex' --metric 'm=((((1{99}){99}){99}){99}){99}' -- true
	refuses 2 'only one metric can be the count' --metric 'a:count=1' --metric 'b:count=1' -- true
	refuses 1 'the count is 0' --metric 'm:count=[0-9]+' -- echo 0
	refuses 2 'takes NAME=REGEX' --metric '[0-9]+' -- true
	refuses 2 "'higher' or 'lower', not 'up'" --metric 'm:up=1' -- true
	refuses 2 "'seconds' is taken" --metric 'seconds=1' -- true
}

settings_reach_their_own_row_alone() {
	/sbin/ldconfig -p | grep -q libjemalloc.so.2 || skip "jemalloc is not installed"
	PCMALLOC_CONF=arenas:2 MALLOC_CONF=narenas:3 MALLOC_ARENA_MAX=4 compare --only pcmalloc,glibc,jemalloc \
		-o guard:on -o 'JEmalloc: tcache:false' -o glibc:MALLOC_TOP_PAD_=5 -- sh -c \
		'echo "$PCMALLOC_CONF/$MALLOC_CONF/$MALLOC_ARENA_MAX/$MALLOC_TOP_PAD_" >>seen' >report
	expect_equal "$(tail -n +2 seen | xargs)" \
		'arenas:2/// //4/ /narenas:3// arenas:2,guard:on/// /narenas:3,tcache:false// //4/5'
	expect_match "$(cat report)" '^and pcmalloc:guard:on against pcmalloc$'
	expect_match "$(cat report)" '^and jemalloc:tcache:false against jemalloc$'
	refuses 2 'jemalloc:nonsense:1: Invalid conf' -o jemalloc:nonsense:1 -- true
}

another_build_of_pcmalloc_is_no_peer() {
	cp "$PRODUCT/libpcmalloc.so.1" libpcmalloc-old.so
	measure --only pcmalloc,glibc --with libpcmalloc-old.so -- true
	holds '.verdicts | map([.allocator, .against]) | unique ==
		[["pcmalloc", "glibc"], ["pcmalloc-old", "pcmalloc"]]'
}

bad_settings_are_refused() {
	refuses 2 'pcmalloc:nonsense:1: .*nonsense' -o nonsense:1 -- true
	refuses 2 'expected PCMALLOC_CONF' -o MALLOC_CONF=narenas:1 -- true
	refuses 2 'expected glibc.malloc.NAME=VALUE' -o glibc:arenas:1 -- true
	refuses 2 'expected settings' -o glibc -- true
}

run_tests figures_are_read_as_programs_print_them the_load_is_read_before_the_server \
	a_metric_is_judged_in_its_direction bad_patterns_are_explained \
	settings_reach_their_own_row_alone another_build_of_pcmalloc_is_no_peer bad_settings_are_refused
