#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# What a container leaves behind, how it is read elsewhere, and where the RSS grew.
# shellcheck disable=SC2317 # tests are called by name
. "$(dirname "$0")/common.sh"

as_pid_1() {
	exec unshare --map-root-user --pid --fork --mount-proc "$@"
}

need_namespaces() {
	(as_pid_1 true) 2>why || skip "cannot make a PID namespace: $(cat why)"
	mkdir dumps
}

# As the kernel does at a cgroup's limit.
kill_container() {
	kill -KILL "$(tr -d ' ' <"/proc/$pid/task/$pid/children")"
	wait "$pid" || :
}

a_restart_keeps_the_dumps_of_the_run_that_was_killed() {
	need_namespaces
	start_leaker as_pid_1 env PCMALLOC_CONF=profile_peak:on,profile_prefix:dumps/shop "$HERE/leaker"
	tell leak
	kill_container
	expect_equal "$(ls dumps)" shop.1.peak.heap
	cp dumps/shop.1.peak.heap killed
	for _ in 1 2; do
		start_leaker as_pid_1 env PCMALLOC_CONF=profile_peak:on,profile_prefix:dumps/shop "$HERE/leaker"
		tell other
		kill_container
	done
	cmp killed dumps/shop.1.peak.heap
	expect_match "$(cd dumps && echo *)" '^(shop\.1-[0-9]{10}\.peak\.heap ){2}shop\.1\.peak\.heap$'
	"$pcmalloc" profile dumps/*.peak.heap >report
	expect_equal "$(top_function <report)" planted_leak
	expect_match "$(cat report)" '^  [56][0-9.]+ MiB in dumps/shop.1.peak.heap$'
	for later in dumps/shop.1-*; do
		expect_near "$("$pcmalloc" profile "$later" --folded | folded_bytes other_leak)" 16
	done
}

each_run_is_a_series_of_its_own() {
	need_namespaces
	for words in 'other nap other nap other nap other nap other' 'nap spike nap spike nap spike nap spike'; do
		echo "$words" |
			(as_pid_1 env PCMALLOC_CONF=profile_interval:150ms,profile_prefix:dumps/shop "$HERE/leaker") >/dev/null
	done
	ls dumps/shop.1.0003.heap dumps/shop.1-*.0003.heap
	"$pcmalloc" profile --growth dumps/*.heap >report
	expect_match "$(grep -A3 'blocks, steadily' report)" other_leak
}

# Every peak replaces the one before, if that is of the same process.
neighbours_with_one_pid_keep_a_file_each() {
	need_namespaces
	for _ in 1 2 3 4 5 6; do
		echo other other other |
			(as_pid_1 env PCMALLOC_CONF=profile_peak:on,profile_prefix:dumps/shop "$HERE/leaker") >/dev/null &
	done
	wait
	expect_equal "$(tail -q -n 1 dumps/* | sort -u | grep -c '^# end run')" 6
	for dump in dumps/*; do
		expect_near "$("$pcmalloc" profile "$dump" --folded | folded_bytes other_leak)" 48
	done
}

a_name_that_has_changed_hands_is_left_alone() {
	start_leaker env PCMALLOC_CONF=profile_peak:on "$HERE/leaker"
	tell other
	echo another >"pcmalloc.$pid.peak.heap"
	tell other
	expect_equal "$(cat "pcmalloc.$pid.peak.heap")" another
	rm "pcmalloc.$pid.peak.heap"
	ln -s elsewhere "pcmalloc.$pid.peak.heap"
	tell leak
	[ ! -e elsewhere ]
	expect_near "$("$pcmalloc" profile "pcmalloc.$pid"-*.peak.heap --folded | folded_bytes other_leak)" 32
}

the_prefix_changes_live() {
	mkdir first 'a, b'
	start_leaker
	"$pcmalloc" set --wait 0 "$pid" profile_prefix:first/p profile_peak:on
	tell other
	"$pcmalloc" set --wait 0 "$pid" "profile_prefix:\"$PWD/a, b/q\""
	tell leak
	expect_equal "$(echo ./*/* ./*.heap)" "./a, b/q.$pid.peak.heap ./first/p.$pid.peak.heap ./*.heap"
	expect_match "$("$pcmalloc" config --pid "$pid")" '^profile_prefix: ".*/a, b/q"'
}

# set_fails REGEX SETTING...
set_fails() {
	message=$1 status=0
	shift
	"$pcmalloc" set "$pid" "$@" >said 2>&1 || status=$?
	expect_match "$(cat said)" "process $pid .* cannot write dumps in $message"
	expect_equal "$status $(grep -c . said)" '1 1'
	tell other
	expect_equal "$("$pcmalloc" config --pid "$pid" | grep -c '^profile.*# changed')" 0
}

a_sleeping_process_that_cannot_write_is_told_from_outside() {
	touch file
	start_leaker
	set_fails "absent, under its working directory $PWD: No such file" profile_peak:on profile_prefix:absent/p
	set_fails "$PWD/file: Not a directory" "profile_prefix:$PWD/file/p"
}

another_user_cannot_write_here() {
	[ "$(id -u)" = 0 ] || skip "needs root"
	cp "$HERE/leaker" "$PRODUCT/libpcmalloc.so.1" .
	chmod 755 .
	mkdir -m 777 open
	start_leaker setpriv --reuid 65534 --regid 65534 --clear-groups env LD_LIBRARY_PATH=. ./leaker
	"$pcmalloc" set --wait 0 "$pid" profile_peak:off >said 2>&1 || skip "$(cat said)"
	for setting in profile_peak:on profile_interval:1h profile_leaks:on; do
		set_fails "its working directory, $PWD: Permission denied" "$setting"
	done
	"$pcmalloc" set --wait 0 "$pid" profile_peak:on,profile_prefix:open/p
	tell other
	ls "open/p.$pid.peak.heap"
}

the_folder_is_that_of_the_container() {
	[ "$(id -u)" = 0 ] || skip "needs root"
	need_namespaces
	mkdir volume
	# shellcheck disable=SC2016 # for the inner shell
	start_leaker unshare --map-root-user --mount sh -c \
		'mount -t tmpfs -o ro none dumps && mount -t tmpfs none volume && mkdir volume/in && exec "$0"' "$HERE/leaker"
	set_fails "$PWD/dumps: Read-only file system" "profile_peak:on,profile_prefix:$PWD/dumps/p"
	"$pcmalloc" set --wait 0 "$pid" "profile_peak:on,profile_prefix:$PWD/volume/in/p"
	tell other
	ls "/proc/$pid/cwd/volume/in/p.$pid.peak.heap"
}

# No look at the folder shows that the names would be too long.
the_process_has_the_last_word() {
	start_leaker env PCMALLOC_CONF=purge_thread:always "$HERE/leaker"
	set_fails '.*: File name too long; it has refused' --wait 30 "profile_peak:on,profile_prefix:$(printf '%0250d' 0)"
}

# Leaves a.heap and report, of a program that ran as ./app and is now only image/$PWD/app.
run_and_move_away() {
	cp "$HERE/leaker" app
	leave_dump ./app a.heap other
	id=$(sed -n 's/^# object .* id //p' a.heap | head -n 1)
	mkdir -p "image/$PWD"
	mv app "image/$PWD"
	"$pcmalloc" profile a.heap >report 2>warnings
	expect_match "$(top_function <report)" '^app\+0x'
	expect_match "$(cat warnings)" 'give --sysroot'
}

# expect_lines ARGUMENT...
expect_lines() {
	"$pcmalloc" profile "$@" >report 2>warnings
	expect_match "$(cat report)" '^    other_leak  .*leaker.c:[0-9]+$'
	expect_equal "$(cat warnings)" ''
}

a_sysroot_has_the_program_or_its_debugging_information() {
	need objcopy
	run_and_move_away
	cp "$HERE/server" app
	expect_lines a.heap --sysroot image
	debug=image/usr/lib/debug/.build-id/$(echo "$id" | sed 's|..|&/|').debug
	mkdir -p "${debug%/*}"
	objcopy --only-keep-debug "image/$PWD/app" "$debug"
	objcopy --strip-all "image/$PWD/app"
	expect_lines a.heap --sysroot image/
	rm "image/$PWD/app"
	expect_lines a.heap --sysroot "$PWD/image"
	expect_match "$("$pcmalloc" profile a.heap --sysroot absent 2>&1)" "cannot use 'absent' for --sysroot"
	expect_match "$("$pcmalloc" profile a.heap --sysroot a.heap 2>&1)" 'takes a folder'
}

a_core_is_read_with_a_sysroot() {
	need gcore
	cp "$HERE/leaker" app
	start_leaker env PCMALLOC_CONF=profile:on LD_LIBRARY_PATH="$PRODUCT" ./app
	tell other
	gcore -o core "$pid" >log 2>&1 || skip "gcore failed: $(tail -n 1 log)"
	mkdir -p "image/$PWD"
	mv app "image/$PWD"
	expect_lines "core.$pid" --sysroot image
}

a_report_is_explained_with_a_sysroot() {
	need_source
	run_and_move_away
	offset=$(top_function <report | sed 's/.*+//')
	sed -E "s|^(.*#0 0x[0-9a-f]+) .*|\\1 $PWD/app+$offset build-id $id|" "$SOURCE/selftests/formats/bug-1.1.0.log" >log
	expect_match "$("$pcmalloc" explain --sysroot image log)" 'other_leak at .*leaker.c'
}

need_debuginfod_client() {
	need objcopy
	/sbin/ldconfig -p | grep -q libdebuginfod || skip "libdebuginfod is not installed"
	ldd "$pcmalloc" | grep -q libdw || skip "a static command cannot load libdebuginfod"
	export DEBUGINFOD_CACHE_PATH="$PWD/cache" no_proxy=127.0.0.1
	unset DEBUGINFOD_TIMEOUT DEBUGINFOD_RETRY_LIMIT
}

debuginfod_is_asked_for_what_is_missing() {
	need_debuginfod_client
	run_and_move_away
	mkdir -p "server/buildid/$id"
	export DEBUGINFOD_URLS="file://$PWD/server"
	cp "image/$PWD/app" "server/buildid/$id/executable"
	expect_lines a.heap
	rm -r cache "server/buildid/$id/executable"
	objcopy --only-keep-debug "image/$PWD/app" "server/buildid/$id/debuginfo"
	expect_lines a.heap
	rm -r cache
	objcopy --strip-all "image/$PWD/app" app
	expect_lines a.heap
	rm -r cache app
	cp "$HERE/server" "server/buildid/$id/debuginfo"
	expect_match "$("$pcmalloc" profile a.heap 2>&1)" 'functions have no names'
}

# The server listens on every address, so it gets a network of its own.
a_real_debuginfod_names_a_dump_and_a_core() {
	need_debuginfod_client
	need debuginfod gcore ip curl
	unshare --map-root-user --net --pid --fork true 2>why || skip "cannot make namespaces: $(cat why)"
	run_and_move_away
	cp "image/$PWD/app" app
	start_leaker env PCMALLOC_CONF=profile:on LD_LIBRARY_PATH="$PRODUCT" ./app
	tell other
	gcore -o core "$pid" >log 2>&1 || skip "gcore failed: $(tail -n 1 log)"
	rm app
	# shellcheck disable=SC2016 # the inner shell's
	timeout 120 unshare --map-root-user --net --pid --kill-child sh -ec '
		ip link set lo up
		debuginfod --port 8002 --database :memory: --scan-file-dir image >log 2>&1 &
		until curl -sfo /dev/null "http://127.0.0.1:8002/buildid/$2/debuginfo"; do sleep 0.05; done
		for file in a.heap "$3"; do
			rm -rf cache
			DEBUGINFOD_URLS=http://127.0.0.1:8002 "$1" profile "$file" >"$file.txt"
		done' sh "$pcmalloc" "$id" "core.$pid" || fail "$(cat log)"
	for file in a.heap "core.$pid"; do
		expect_match "$(cat "$file.txt")" '^    other_leak  .*leaker.c:[0-9]+$'
	done
}

# Prints how often the command connected to a server that never answers.
profile_with_silent_server() {
	DEBUGINFOD_TIMEOUT=1 python3 - "$pcmalloc" 2>warnings <<-'END'
		import os, select, socket, subprocess, sys
		server = socket.create_server(("127.0.0.1", 0))
		os.environ["DEBUGINFOD_URLS"] = "http://127.0.0.1:%d" % server.getsockname()[1]
		subprocess.run([sys.argv[1], "profile", "a.heap", "-o", "report.txt"], check=True)
		print(len(list(iter(lambda: select.select([server], [], [], 0)[0] and server.accept(), []))))
	END
}

a_silent_debuginfod_is_asked_once() {
	need_debuginfod_client
	need python3
	run_and_move_away
	expect_equal "$(profile_with_silent_server)" 1
	expect_match "$(cat warnings)" 'gave no file in [0-9]+ s, so none is asked again'
	expect_match "$(cat warnings)" 'did not come from DEBUGINFOD_URLS either'
	objcopy --strip-all "image/$PWD/app" app
	expect_equal "$(profile_with_silent_server)" 1
	expect_match "$(top_function <report.txt)" '^app\+0x'
}

# As V8 does with its built-in functions. The copy lies above the program, or below it.
code_that_is_mapped_twice_is_named() {
	need cc
	cat >twice.c <<-'END'
		#include <fcntl.h>
		#include <stdlib.h>
		#include <sys/mman.h>
		#include <sys/prctl.h>
		#include <unistd.h>
		extern char __executable_start[];
		typedef void *allocator(size_t);
		__attribute__((aligned(65536))) void *copied(allocator *get) { return get(64 << 20); }
		__attribute__((aligned(65536))) int main(int argc, char **argv)
		{
			void *(*copy)(allocator *) =
				mmap((void *)strtol(argv[1], NULL, 0), getpagesize(), PROT_READ | PROT_EXEC, MAP_PRIVATE,
				     open(argv[0], O_RDONLY), (char *)copied - __executable_start);
			prctl(PR_SET_PTRACER, -1L);
			return !copy(malloc) || (argc > 2 && system(argv[2]));
		}
	END
	cc -O0 -no-pie twice.c -o twice
	for address in 0x100000 0x200000000; do
		"$pcmalloc" run -o profile_leaks:on,profile_rate:1 -- ./twice "$address" 2>log
	done
	"$pcmalloc" profile ./*.heap >report
	expect_match "$(grep -A2 '^128.0 MiB' report)" '^    copied$'
	"$pcmalloc" run -o profile:on,profile_rate:1 -- ./twice 0x100000 "'$pcmalloc' profile \$PPID >report"
	expect_match "$(grep -A2 '^64.0 MiB' report)" '^    copied$'
}

# growth_is_named WORD ROW
growth_is_named() {
	start_leaker 2>address
	profile_during "$1" --growth -o report.txt
	expect_match "$(head -n 1 report.txt)" '^The RSS grew by'
	expect_match "$(grep -A1 "^The RSS of process $pid (leaker) grew from" report.txt)" "^ +\\+$2"
	[ ! -s address ] || expect_match "$(cat report.txt)" "at $(cat address)\$"
}

a_burst_at_the_start_has_its_stack() {
	start_leaker
	start_profiler --growth -o report.txt
	tell fill
	# Until the burst lies in the first fifth of the time.
	sleep 2
	stop_profiler
	expect_match "$(cat report.txt)" '^ +\+4[89]\.[0-9] MiB  in blocks from malloc$'
	expect_match "$(grep -A1 '^+4[0-9.]* MiB in .* but not steadily' report.txt)" '^    fill '
}

run_test growth_is_named map '48\.[0-9] MiB  in anonymous mappings, not from malloc: 48'
run_test growth_is_named heap '48\.0 MiB  in explicit heaps, .*: 48.0 MiB in the heap with arena [1-9]'
run_test growth_is_named deep '[56]\.[0-9] MiB  in thread stacks, .* in \[stack\]'
run_tests a_burst_at_the_start_has_its_stack a_restart_keeps_the_dumps_of_the_run_that_was_killed \
	each_run_is_a_series_of_its_own neighbours_with_one_pid_keep_a_file_each \
	a_name_that_has_changed_hands_is_left_alone the_prefix_changes_live \
	a_sleeping_process_that_cannot_write_is_told_from_outside another_user_cannot_write_here \
	the_folder_is_that_of_the_container the_process_has_the_last_word \
	a_sysroot_has_the_program_or_its_debugging_information a_core_is_read_with_a_sysroot \
	a_report_is_explained_with_a_sysroot debuginfod_is_asked_for_what_is_missing \
	a_real_debuginfod_names_a_dump_and_a_core a_silent_debuginfod_is_asked_once \
	code_that_is_mapped_twice_is_named
