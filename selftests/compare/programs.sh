#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# pcmalloc compare, on the kinds of program that people have. No speed is checked.
# shellcheck disable=SC2016 # scripts for the shells that it starts
. "$(dirname "$0")/../lib/harness.sh"
. "$HERE/common.sh"

allocators_take_turns_after_an_untimed_run() {
	compare --runs 2 --only 'PCmalloc, glibc' -- sh -c '"$SUBJECT" owners >>owners' >report
	expect_equal "$(sed 's/^[0-9]*-//; s/[.].*//' owners | xargs)" \
		"libc libpcmalloc libc libc libpcmalloc"
	expect_equal "$(head -n 1 report)" "Verdict: pcmalloc against glibc"
	expect_match "$(cat report)" '^glibc( +[0-9.]+){5} +([0-9.]+ +|- +)?[0-9]+$'
}

every_run_gets_the_same_input() {
	seq 100000 | tee input | compare -- sh -c 'cksum >>sums' >report
	compare -- sh -c 'cksum >>sums' <input >report
	expect_equal "$(uniq -c sums | xargs)" "6 $(cksum <input)"
	yes | compare -- sh -c 'head -n 1 >>lines' >report
	expect_equal "$(xargs <lines)" "y y y"
	compare -- true <&- >report
}

output_is_dropped_until_a_failure() {
	compare -- sh -c 'seq 200000; seq 200000 >&2' >report 2>errors
	! grep 199999 report errors || fail "the output came through"
	refuses 1 'sh exited with status 3' -- sh -c 'seq 200000; echo the cause >&2; exit 3'
	expect_equal "$(tail -n 2 errors | xargs)" "| 200000 | the cause"
	expect_equal "$(wc -l <errors)" 11
	refuses 127 'No such file' -- ./absent
	refuses 1 'was killed: Killed' --ignore-failure -- sh -c 'kill -9 $$'
	compare --ignore-failure -- false >report
}

a_failure_on_one_allocator_spares_the_others() {
	refuses 1 'on pcmalloc: sh exited with status 1' -- sh -c '! "$SUBJECT" owners | grep pcmalloc'
	expect_match "$(cat report)" '^No verdict'
	expect_match "$(cat report)" '^pcmalloc +failed: '
	expect_match "$(cat report)" '^glibc +[0-9]'
}

short_lived_children_and_orphans_count() {
	measure -- sh -c '"$SUBJECT" fill; ("$SUBJECT" work &) | cat'
	within peak_bytes 33e6 50e6
	within cpu_seconds 0.2 1e3
}

shared_pages_count_once() {
	measure --idle 0 --load : -- "$SUBJECT" fill vfork fork listen stay
	within peak_anonymous_bytes 33e6 40e6
	within peak_bytes 33e6 50e6
}

a_daemon_is_waited_for_measured_and_stopped() {
	measure --idle 0 --load 'test -S socket && rm socket && "$SUBJECT" work work' -- \
		"$SUBJECT" daemon pid nap listen fill stay
	within peak_anonymous_bytes 33e6 40e6
	within seconds 0.4 1e3
	within cpu_seconds 0 0.39
	all_are_gone
}

idle_memory_is_read_after_the_decay() {
	measure --idle 10 --ready 'rm ready' --load ': >loaded' -- sh -c '
		rm -f loaded; "$SUBJECT" fill stay & first=$!
		"$SUBJECT" fill stay & : >ready
		until [ -e loaded ]; do sleep 0.1; done; sleep 4; kill $first; wait'
	within peak_anonymous_bytes 66e6 80e6
	within idle_anonymous_bytes 33e6 40e6
}

a_server_that_fails_is_explained() {
	refuses 1 'the server exited with status 2' --load : -- "$SUBJECT" nonsense
	expect_match "$(cat errors)" '\| subject: no step is named nonsense'
	refuses 1 'not seen to listen within 0.3 s' --wait 0.3 --load : -- "$SUBJECT" stay
	refuses 1 '--ready did not succeed' --wait 0.3 --ready 'sleep 100' --load : -- "$SUBJECT" stay
	refuses 1 'the load exited with status 4' --ready : --load 'exit 4' -- "$SUBJECT" stay
	refuses 1 'the server exited with status 0, before' --ready : --load 'sleep 100' -- "$SUBJECT" nap
}

what_a_program_leaves_behind_is_stopped() {
	compare -- sh -c '"$SUBJECT" stay & echo $! >>pids' >report
	expect_match "$(cat report)" '^Note: the command left processes running'
	all_are_gone
}

# nothing_outlives SIGNAL STATUS
nothing_outlives() {
	mkdir tmp
	chmod 755 . tmp
	TMPDIR=$PWD/tmp env --default-signal=INT "$PRODUCT/pcmalloc" compare --only glibc \
		--load '"$SUBJECT" daemon pid stay; "$SUBJECT" pid stay' -- \
		"$SUBJECT" stubborn daemon fork pid listen stay &
	eventually awk 'END { exit NR < 3 }' pids 2>/dev/null
	workers=$(cat /proc/[0-9]*/stat 2>/dev/null | awk -v parent="$(head -n 1 pids)" '$4 == parent { print $1 }')
	echo "$workers" >>pids
	status=0
	kill "-$1" $!
	wait $! || status=$?
	expect_equal "$status" "$2"
	if [ "$1" = KILL ]; then
		eventually all_are_gone
	else
		all_are_gone
		rmdir tmp
	fi
}

programs_that_take_no_preload_are_refused() {
	refuses 1 'static_subject is statically linked' -- "$HERE/static_subject"
	refuses 1 'static_subject is statically linked' -- sh -c '"$HERE/static_subject"; :'
	refuses 1 'subject did not get the preload' -- env -i "$SUBJECT" work
	[ ! -s report ] || fail "it reported figures"
}

the_owner_of_malloc_is_known() {
	need cc
	echo 'void *__libc_malloc(unsigned long);
		void *malloc(unsigned long size) { return __libc_malloc(size); }
		long clock(void);
		int main(int argc, char **argv) { while (argc > 1 && clock() < 200000); }' | cc -w -o own -x c -
	refuses 1 'own has a malloc of its own built in' -- ./own
	refuses 1 'own has a malloc of its own built in' -- sh -c './own works; :'
	compare -- sh -c './own; "$SUBJECT" work' >report
	expect_match "$(cat report)" '^Note: not all of the command .*own has a malloc'
	printf '#include <stdlib.h>\nint main(void) { void *volatile p = malloc; return !p; }' |
		cc -fno-pie -no-pie -o fixed -x c -
	compare -- ./fixed >report
	expect_match "$(cat report)" '^Verdict'
	! grep 'Note.*malloc' report || fail "its stub was taken for a malloc"
}

a_linked_jemalloc_is_displaced() {
	need cc
	/sbin/ldconfig -p | grep -q libjemalloc.so.2 || skip "jemalloc is not installed"
	echo '#define _GNU_SOURCE
		#include <dlfcn.h>
		#include <stdio.h>
		#include <string.h>
		void show(char *name) { Dl_info info; dladdr(dlsym(0, name), &info); puts(basename(info.dli_fname)); }
		int main(void) { show("malloc"); show("_Znwm"); }' |
		cc -o linked -x c - -Wl,--no-as-needed -l:libjemalloc.so.2
	compare -- sh -c './linked >>owners' >report
	expect_equal "$(sed 's/^[0-9]*-//' owners | xargs)" "libjemalloc.so.2 libjemalloc.so.2 \
libpcmalloc-jemalloc.so libpcmalloc-jemalloc.so libc.so.6 libstdc++.so.6"
	expect_match "$(cat report)" '^Note: the command brings .*libjemalloc'
}

another_user_gets_the_library_and_setuid_does_not() {
	[ "$(id -u)" = 0 ] || skip "needs root"
	need setpriv
	mkdir -m 700 'my files'
	cp -L "$PRODUCT/libpcmalloc.so.1" 'my files/libmine.so'
	cp "$SUBJECT" subject
	chmod 755 .
	install -m 666 /dev/null owners
	compare --only glibc --with 'my files/libmine.so' -- setpriv --reuid 65534 \
		sh -c './subject owners >>owners' >report
	expect_match "$(tail -n 1 owners)" '^[0-9]+-libmine.so '
	! findmnt -no OPTIONS -T . | grep -q nosuid || skip "the directory is mounted nosuid"
	chown 65534 subject
	chmod u+s subject
	refuses 1 'subject is setuid' -- ./subject
}

a_command_stays_text_in_json() {
	export WORD='a "b" \ c
d'
	measure -- true "$WORD"
	holds '.command == ["true", $ENV.WORD]'
}

bad_arguments_are_refused() {
	refuses 2 'expected a command'
	refuses 2 'from 1 to 99' --runs 100 true
	refuses 2 "no allocator named 'glib'" --only glib true
	refuses 2 'needs --load' --ready : true
	refuses 2 'at least the 10 s' --idle 3 --load : true
	refuses 2 'no allocator is found' --with ./libabsent.so true
	refuses 1 'does not replace malloc' --with "$PRODUCT/pcmalloc-bench-empty.so" true
}

run_test nothing_outlives INT 130
run_test nothing_outlives KILL 137
run_tests allocators_take_turns_after_an_untimed_run every_run_gets_the_same_input \
	output_is_dropped_until_a_failure a_failure_on_one_allocator_spares_the_others \
	short_lived_children_and_orphans_count shared_pages_count_once \
	a_daemon_is_waited_for_measured_and_stopped idle_memory_is_read_after_the_decay \
	a_server_that_fails_is_explained what_a_program_leaves_behind_is_stopped \
	programs_that_take_no_preload_are_refused the_owner_of_malloc_is_known \
	a_linked_jemalloc_is_displaced another_user_gets_the_library_and_setuid_does_not \
	a_command_stays_text_in_json bad_arguments_are_refused
