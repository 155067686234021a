#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# "pcmalloc profile" and the dumps, as an operator uses them.
# shellcheck disable=SC2317 # tests are called by name
. "$(dirname "$0")/common.sh"

# pprof_top ARGUMENT...: sets bytes and name from the first row.
pprof_top() {
	go tool pprof -top -unit=B "$@" >top
	bytes=$(awk 'rows { print $1 + 0; exit } /flat%/ { rows = 1 }' OFMT=%.0f top)
	name=$(awk 'rows { print $6; exit } /flat%/ { rows = 1 }' top)
}

a_planted_leak_is_on_top_in_pprof() {
	need go
	start_leaker
	profile_during leak -o heap.pb.gz
	pprof_top heap.pb.gz
	echo "pprof shows $bytes bytes in $name; $((64 * MiB)) leaked"
	expect_equal "$name" planted_leak
	expect_near "$bytes" 64
	pprof_top -sample_index=alloc_space heap.pb.gz
	expect_equal "$name" innocent
	expect_near "$bytes" 256
}

stacks_pass_through_libc_in_a_threaded_process() {
	start_leaker
	tell thread
	profile_during leak -o heap.folded
	expect_near "$(folded_bytes '^_start;.*;main;lfind;serve_requests;planted_leak ' <heap.folded)" 64
}

each_profile_covers_its_own_time() {
	start_leaker
	profile_during leak -o first.folded
	tell leak
	expect_match "$("$pcmalloc" config --pid "$pid")" '^profile\b.*\boff\b'
	profile_during other --folded -o second
	expect_equal "$(folded_bytes planted_leak <second)" 0
	expect_near "$(folded_bytes ';main;other_leak;inlined_leak ' <second)" 16
	profile_during leak -o third.txt
	expect_match "$(cat third.txt)" '^ +planted_leak +.*leaker.c:[0-9]+$'
}

a_growing_block_counts_once() {
	start_leaker
	profile_during grow -o heap.folded
	expect_near "$(folded_bytes ';main;grow ' <heap.folded)" 48
	profile_during grow -o grown.heap
	"$pcmalloc" profile grown.heap --churn --sort bytes --folded >allocated
	# Until it has a mapping of its own, each move counts as an allocation.
	[ "$(folded_bytes ';main;grow ' <allocated)" -lt $((2 * 48 * MiB)) ] || fail "$(cat allocated)"
	[ "$(folded_bytes ';main;grow ' <allocated)" -gt $((40 * MiB)) ] || fail "$(cat allocated)"
}

# What an earlier session or the time before the command allocated does not count.
churn_is_ranked_by_calls_or_bytes() {
	need go
	export PCMALLOC_CONF="$1"
	start_leaker
	profile_during leak -o earlier.txt
	profile_during churn --churn -o calls.pb.gz
	go tool pprof -top calls.pb.gz >top
	expect_match "$(grep -A1 flat% top)" '^ *(3[6-9]|4[0-3])[0-9]{5} .* many_short$'
	! grep -E 'innocent|planted_leak' top || fail "these ran before the command"
	profile_during churn --churn --sort ' Bytes' -o bytes.pb.gz
	pprof_top bytes.pb.gz
	expect_equal "$name" few_long
	expect_near "$bytes" 256
	profile_during churn --churn -o calls.txt
	expect_equal "$(top_function <calls.txt)" many_short
	expect_match "$(cat calls.txt)" \
		'calls a second \(100%\), [0-9.]+ .iB a second \((1[6-9]|2[0-2])%\), in blocks of about 16 bytes$'
	profile_during churn --churn -o calls.svg
	expect_match "$(cat calls.svg)" '<title>many_short \([0-9.]+ (million )?calls a second, 99\.[0-9]%\)'
}

# The command ran for less time than the test saw pass, and for at least the 0.6 s of the naps.
churn_is_a_rate() {
	start_leaker
	began=$(date +%s%N)
	start_profiler --churn -o calls.folded
	for word in churn nap nap; do
		tell "$word"
	done
	stop_profiler
	ms=$((($(date +%s%N) - began) / 1000000))
	rate=$(folded_bytes ';many_short ' <calls.folded)
	[ "$rate" -gt $((3600000000 / ms)) ] || fail "only $rate calls a second, in $ms ms"
	[ "$rate" -lt $((4400000000 / 600)) ] || fail "$rate calls a second"
}

churn_in_files_is_a_total() {
	export PCMALLOC_CONF=profile:on,profile_rate:64K
	start_leaker
	tell leak
	"$pcmalloc" profile "$pid" -o before.heap
	profile_during churn --churn -o window.heap
	"$pcmalloc" profile "$pid" -o after.heap
	expect_near "$("$pcmalloc" profile --churn --sort bytes --folded after.heap | folded_bytes innocent)" 256
	for files in window.heap 'after.heap --base before.heap'; do
		# shellcheck disable=SC2086 # several arguments
		"$pcmalloc" profile --churn $files >report
		expect_match "$(cat report)" '^About (3\.[89]|4\.[0-2]) million calls allocated 3[0-9.]+ MiB, freed or not'
	done
	expect_match "$("$pcmalloc" profile window.heap)" ' 0 bytes in 0 blocks are still in use'
}

churn_refuses_what_makes_no_sense() {
	expect_match "$("$pcmalloc" profile $$ --churn --growth 2>&1)" 'not both'
	expect_match "$("$pcmalloc" profile $$ --churn --seconds 0 2>&1)" 'needs some time'
	expect_match "$("$pcmalloc" profile $$ --churn --base a.heap 2>&1)" 'only with files'
	expect_match "$("$pcmalloc" profile $$ --churn --sort size 2>&1)" 'takes calls or bytes'
	expect_match "$("$pcmalloc" profile $$ --sort calls 2>&1)" 'is for --churn'
}

an_idle_process_gives_an_empty_profile() {
	start_leaker
	profile_during leak -o first.folded
	expect_match "$("$pcmalloc" profile "$pid" --seconds 0.2 -o idle.folded 2>&1)" 'is empty'
	expect_equal "$(cat idle.folded)" ''
}

profiling_from_start_is_read_at_once_and_stays_on() {
	export PCMALLOC_CONF=profile:on,profile_depth:2,profile_rate:32K
	start_leaker
	for total in 64 128; do
		tell leak
		"$pcmalloc" profile "$pid" --folded >heap
		expect_near "$(folded_bytes '^serve_requests;planted_leak ' <heap)" "$total"
	done
}

a_stripped_program_gets_offsets_and_not_wrong_names() {
	need strip addr2line
	strip -o 'a;b' "$HERE/leaker"
	export LD_LIBRARY_PATH="$PRODUCT"
	start_leaker './a;b'
	profile_during leak -o heap.folded
	offset=$(sed -n '1s/.*;lfind;a?b+0x[0-9a-f]*;a?b+\(0x[0-9a-f]*\) .*/\1/p' heap.folded)
	expect_match "$(addr2line -f -e "$HERE/leaker" "$offset")" '^planted_leak$'
}

the_leak_report_names_a_dump_that_both_tools_read() {
	echo leak spike | PCMALLOC_CONF=profile_leaks:on "$HERE/leaker" >/dev/null 2>report
	expect_near "$(sed -n 's/.*leaks: about \([0-9]*\) bytes.*/\1/p' report)" 64
	expect_match "$(cat report)" 'lfind \(.*libc'
	dump=$(sed -n 's/.*run: pcmalloc profile //p' report)
	expect_near "$("$pcmalloc" profile "$dump" --folded | folded_bytes ';planted_leak ')" 64
	need go
	pprof_top -symbolize=none "$dump"
	expect_near "$bytes" 64
}

the_peak_dump_shows_what_has_since_been_freed() {
	echo spike other | PCMALLOC_CONF=profile_peak:on,profile_prefix:p "$HERE/leaker" >/dev/null
	expect_match "$(ls)" '^p\.[0-9]+\.peak\.heap$'
	"$pcmalloc" profile p.*.peak.heap --folded >peak
	expect_near "$(folded_bytes ';spike ' <peak)" 32
	expect_equal "$(folded_bytes other_leak <peak)" 0
}

dumps_come_by_interval() {
	echo other nap other nap other | PCMALLOC_CONF=profile_interval:150ms "$HERE/leaker" >/dev/null
	for last in pcmalloc.*.heap; do :; done
	[ -f "${last%.*.heap}.0002.heap" ] || fail "fewer than two dumps: $(ls)"
	[ "$("$pcmalloc" profile "$last" --folded | folded_bytes other_leak)" -gt $((28 * MiB)) ]
}

an_unwritable_prefix_gets_one_line() {
	echo spike | PCMALLOC_CONF=profile_peak:on,profile_prefix:absent/p "$HERE/leaker" >/dev/null 2>err
	expect_equal "$(grep -c . err)" 1
	expect_match "$(cat err)" 'cannot write the heap profile absent/p.*No such file'
}

dumps_of_unrelated_processes_merge_and_subtract() {
	leave_dump "$HERE/leaker" a.heap other
	leave_dump "$HERE/leaker" b.heap other leak
	"$pcmalloc" profile a.heap b.heap -o both.heap
	"$pcmalloc" profile both.heap --folded >both 2>err
	expect_equal "$(grep -c other_leak both) $(cat err)" '1 '
	expect_near "$(folded_bytes other_leak <both)" 32
	"$pcmalloc" profile b.heap --base a.heap --folded >change
	expect_near "$(folded_bytes planted_leak <change)" 64
	[ "$(folded_bytes other_leak <change)" -lt "$MiB" ]
}

a_rebuilt_program_gets_a_warning_and_no_names() {
	cp "$HERE/leaker" program
	leave_dump ./program a.heap other
	cp "$HERE/server" program
	"$pcmalloc" profile a.heap --folded >folded 2>err
	expect_match "$(cat err)" 'program is not the build that ran'
	expect_match "$(cat folded)" ';program\+0x[0-9a-f]+ [0-9]+$'
	grep -v '^#' a.heap >old.heap
	touch -t 200001010000 old.heap
	expect_match "$("$pcmalloc" profile old.heap 2>&1)" 'names may be wrong'
}

# profile_renamed NAME: leaves a.heap, in which other_leak() has the symbol NAME.
profile_renamed() {
	need objcopy python3
	objcopy --strip-debug --redefine-sym "other_leak=$1" "$HERE/leaker" program
	leave_dump ./program a.heap other
	"$pcmalloc" profile a.heap >report
	"$pcmalloc" profile a.heap --folded >folded
	"$pcmalloc" profile a.heap -o a.svg
	python3 -c 'import sys, xml.etree.ElementTree as xml
sys.stdout.buffer.write("\n".join(xml.parse("a.svg").getroot().itertext()).encode())' >graph
}

hostile_names_stay_text() {
	profile_renamed "$(printf '</text><script>&;\033[2J\302\233\377\n\342\200\256.')"
	expect_match "$(cat graph)" '^</text><script>&;\?\[2J\?{7}\. \([0-9.]+ MiB'
	expect_match "$(cat report)" '&;\?\[2J\?{7}\.$'
	expect_match "$(cat folded)" ';main;</text><script>&\?\?\[2J\?{7}\. [0-9]+$'
}

a_long_name_is_cut_between_characters() {
	for start in a ab; do
		profile_renamed "$start$(printf '%0100d' 0 | sed 's/0/ö/g')"
		expect_match "$(cat graph)" "^$start(ö)+\\.\\.$"
	done
}

templates_are_shortened_in_text_only() {
	profile_renamed _ZN1AISt6vectorIiSaIiEEElsIiEEvT_
	expect_match "$(cat report)" '^    void A<\.\.\.>::operator<< <\.\.\.>\(int\)$'
	expect_match "$(cat folded)" 'A<std::vector<int, std::allocator<int> > >::operator<< <int>'
}

processes_that_exit_or_exec_are_skipped() {
	mkfifo ends execs
	"$HERE/leaker" <ends >ended &
	ends=$!
	"$HERE/leaker" <execs >executed &
	execs=$!
	start_leaker
	exec 5>ends 6>execs
	echo hello >&5
	echo hello >&6
	until [ -s ended ] && [ -s executed ]; do sleep 0.05; done
	start_profiler "$ends" "$execs" --folded >folded 2>notes 5>&- 6>&-
	exec 5>&-
	echo exec >&6
	tell other
	until [ "$(cat "/proc/$execs/comm")" = cat ]; do sleep 0.05; done
	wait "$ends"
	stop_profiler
	expect_near "$(folded_bytes other_leak <folded)" 16
	expect_match "$(cat notes)" "skipped: process $ends .*exited"
	expect_match "$(cat notes)" "skipped: process $execs .*another program"
}

# refused CODE REGEX ARGUMENT...
refused() {
	code=$1 message=$2 status=0
	shift 2
	"$pcmalloc" profile "$@" >/dev/null 2>err || status=$?
	expect_equal "$status $(grep -c . err)" "$code 1"
	expect_match "$(cat err)" "$message"
}

bad_input_gets_one_line() {
	header='heap profile: 1: 8 [1: 8] @ heapprofile'
	refused 2 'one process id'
	refused 2 'cannot be read as a dump' absent.heap
	refused 5 'not running on pcmalloc' $$ -o never
	[ ! -e never ]
	refused 6 'not a core file' "$HERE/leaker"
	refused 6 'not a heap dump' "$HERE/command.sh"
	printf '%s\n1: 8 [1: 8] @ 0x10\n' "$header" >short
	refused 6 'ends before' short
	printf '%s\n1: 8 [1: 8] @ 0x10 junk\n' "$header" >junk
	refused 6 'line 2' junk
	printf '%s\r\n1: 8 [1: 8] @ 0x11\r\n\r\nMAPPED_LIBRARIES:\r\n# end\r\n' "$header" >bare
	expect_equal "$("$pcmalloc" profile bare --folded)" '0x10 8'
	refused 1 'No space' bare -o /dev/full
	start_leaker
	refused 2 'takes seconds' "$pid" --seconds soon
	refused 2 'not both' "$pid" bare
	refused 2 'not both' bare --growth --base bare
	refused 2 'is empty' bare -o ''
	refused 2 'use --base' --growth bare bare
	refused 1 'cannot write' "$pid" -o absent/heap
	sleep 1 &
	exec 3>&-
	refused 3 'exited|no such process' "$pid" --seconds 600
}

run_test churn_is_ranked_by_calls_or_bytes profile_rate:64K
run_test churn_is_ranked_by_calls_or_bytes profile_rate:64K,profile:on
run_tests churn_is_a_rate churn_in_files_is_a_total churn_refuses_what_makes_no_sense \
	a_planted_leak_is_on_top_in_pprof stacks_pass_through_libc_in_a_threaded_process \
	each_profile_covers_its_own_time an_idle_process_gives_an_empty_profile \
	a_growing_block_counts_once profiling_from_start_is_read_at_once_and_stays_on \
	a_stripped_program_gets_offsets_and_not_wrong_names \
	the_leak_report_names_a_dump_that_both_tools_read \
	the_peak_dump_shows_what_has_since_been_freed dumps_come_by_interval \
	dumps_of_unrelated_processes_merge_and_subtract hostile_names_stay_text \
	a_long_name_is_cut_between_characters templates_are_shortened_in_text_only \
	processes_that_exit_or_exec_are_skipped \
	a_rebuilt_program_gets_a_warning_and_no_names an_unwritable_prefix_gets_one_line bad_input_gets_one_line
