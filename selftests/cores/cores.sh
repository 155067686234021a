#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# pcmalloc stats, profile and explain, on cores. The subject says what is true of its addresses.
. "$(dirname "$0")/../lib/harness.sh"
PATH=$PRODUCT:$PATH
unset PCMALLOC_CONF
# So that nothing moves between the subject's last word and its death.
STILL='purge_thread:off dirty_decay:1000s dirty_ratio:1000%'

# shellcheck disable=SC3045 # every shell that runs the tests has it
allow_kernel_core() {
	case $(cat /proc/sys/kernel/core_pattern) in
	*/* | [\|@]*) skip "core_pattern sends cores elsewhere" ;;
	esac
	ulimit -c "${1:-unlimited}" 2>/dev/null || skip "the hard limit on a core's size is too low"
}

# start SETTINGS COMMAND...: as $pid, in a folder for its core
start() {
	settings=$1
	shift
	mkdir grave
	mkfifo orders answers
	(cd grave && PCMALLOC_CONF="$STILL $settings" exec "$@") <orders >answers 2>errors &
	pid=$!
	exec 3>orders
	cat answers >truth
	[ -s truth ] || fail "the subject said nothing: $(cat errors)"
}

# Whatever core_pattern calls it, it ends up as ./core.
collect_core() {
	for file in grave/*; do
		[ -f "$file" ] || skip "the kernel wrote no core"
		mv "$file" core
	done
}

stop() {
	kill "$pid"
	wait "$pid" 2>/dev/null || true
}

crash() {
	exec 3>&-
	wait "$pid" 2>/dev/null || true
	collect_core
}

take_gcore() {
	need gcore
	gcore -o gcore "$pid" >gcore.log 2>&1 || skip "gcore failed: $(tail -n 1 gcore.log)"
	mv "gcore.$pid" core
	stop
}

# agrees_with_truth CORE|PID
agrees_with_truth() {
	# shellcheck disable=SC2046 # one word for each address
	pcmalloc explain "$1" $(cut -d ' ' -f 1 truth) >said
	awk '/^0x/ && NR > 1 { print "" } { printf " %s", $0 } END { print "" }' said |
		sed 's/  */ /g; s/^ //' >joined
	expect_equal "$(wc -l <joined)" "$(wc -l <truth)"
	awk '{ getline said <"joined"; pattern = substr($0, length($1) + 2) }
		index(said, $1 " ") != 1 || said !~ pattern { if (bad++ < 5) print said "\n  is not: " pattern }
		END { exit bad > 0 }' truth
}

# refused CODE PATTERN COMMAND...: with one line and no other output
refused() {
	code=$1 pattern=$2 status=0
	shift 2
	"$@" >out 2>&1 || status=$?
	expect_match "$(cat out)" "$pattern"
	expect_equal "$status $(wc -l <out)" "$code 1"
}

# all_refuse CODE PATTERN FILE
all_refuse() {
	refused "$1" "$2" pcmalloc stats "$3"
	refused "$1" "$2" pcmalloc profile "$3"
	refused "$1" "$2" pcmalloc explain "$3" 0x1000
	refused "$1" "$2" pcmalloc explain "$3"
}

running_process() {
	start "rseq:$1" "$HERE/subject" "$2"
	agrees_with_truth "$pid"
	refused 2 'give an ADDRESS' pcmalloc explain "$pid"
	stop
}

# like_the_process WAY_TO_A_CORE SEED
like_the_process() {
	[ "$1" != crash ] || allow_kernel_core
	start '' "$HERE/subject" "$2"
	pcmalloc stats "$pid" --all --prometheus | grep -Ev 'resident|padding|lazy_(held|recl|source)' >live
	"$1"
	agrees_with_truth core
	pcmalloc stats core --all --prometheus | diff live -
	pcmalloc stats core >text
	expect_match "$(cat text)" "^process $pid \\(subject\\)"
	expect_match "$(cat text)" "^left out: what a core does not record"
	! grep -E '^. (resident|padding)' text || fail "a core cannot tell what was resident"
	refused 2 'a core does not change' pcmalloc stats core --watch
	refused 2 'core must stand alone' pcmalloc stats core "$pid"
	if [ "$1" = crash ]; then
		expect_match "$(pcmalloc explain core)" '^0x5678 is not in the heap'
	else
		refused 2 'give an ADDRESS' pcmalloc explain core
	fi
	size=$(wc -c <core)
	for length in $((size - 70000)) $((size / 2)) 5000 100 20; do
		truncate -s "$length" core
		all_refuse 6 "core is cut short: it has $length bytes" core
	done
}

# sampled_blocks WAY_TO_A_CORE
sampled_blocks() {
	[ "$1" != crash ] || allow_kernel_core
	start 'profile:on profile_rate:1' pcmalloc run "$HERE/watched" sampled
	agrees_with_truth "$pid"
	pcmalloc profile "$pid" --folded >live
	expect_match "$(cat live)" 'main;.*make_block [0-9]+$'
	"$1"
	agrees_with_truth core
	pcmalloc profile core --folded 2>&1 | diff live -
	pcmalloc profile core >text
	! grep RSS text || fail "a core cannot tell the RSS"
}

# guarded_blocks WAY_TO_A_CORE
guarded_blocks() {
	[ "$1" != crash ] || allow_kernel_core
	start 'guard:on guard_rate:1' pcmalloc run "$HERE/watched" guarded
	agrees_with_truth "$pid"
	"$1"
	agrees_with_truth core
	[ "$1" != crash ] ||
		expect_match "$(pcmalloc explain core)" ' is 8 bytes into a guarded block of 48 bytes .* is free$'
}

# shell_core SCRIPT [WRAPPER...]
shell_core() {
	script=$1
	shift
	mkdir -p grave
	{ "$@" sh -c "cd grave; $script; kill -ABRT \$\$" || true; } 2>/dev/null
	collect_core
}

preloaded_library_that_is_gone() {
	allow_kernel_core
	cp "$PRODUCT/libpcmalloc.so" .
	shell_core 'true' env LD_PRELOAD="$PWD/libpcmalloc.so"
	rm libpcmalloc.so
	mv core 'a "core".1'
	expect_match "$(pcmalloc stats 'a "core".1' --json)" '"allocated": [1-9]'
	refused 1 'was not sampling' pcmalloc profile 'a "core".1'
	for typed in 0X10 10 ' 0x0000000000000010 ' 0x10: "$(printf '0x10\r')"; do
		expect_match "$(pcmalloc explain 'a "core".1' "$typed")" '^0x10 is not in the heap'
	done
	for typed in '' 0xg -1 0x10000000000000000; do
		refused 2 'is not an address' pcmalloc explain -- 'a "core".1' "$typed"
	done
}

# poke OFFSET OCTAL_BYTES: a copy of the core, as ./changed
poke() {
	cp core changed
	printf '%b' "$2" | dd of=changed bs=1 seek="$1" conv=notrunc 2>/dev/null
}

foreign_cores() {
	allow_kernel_core
	shell_core true
	all_refuse 5 'core of process [0-9]+ \(sh\), which did not run on pcmalloc' core
	poke 18 '\0025'
	all_refuse 6 'another architecture' changed
	poke 4 '\0001'
	all_refuse 6 'another architecture' changed
	shell_core 'echo 0 >/proc/self/coredump_filter' pcmalloc run
	all_refuse 6 coredump_filter core
	allow_kernel_core 64
	shell_core true pcmalloc run
	all_refuse 6 "cut short.*ulimit -c" core
}

# Whole commands, on what a wild program may leave. None may crash, or fail without a word.
damaged_cores() {
	allow_kernel_core
	start 'profile:on profile_rate:1' pcmalloc run "$HERE/watched" sampled
	crash
	refusals=0
	for seed in $(seq "${DAMAGED_CORES:-12}"); do
		cp core changed
		"$HERE/damage" changed "$seed"
		for command in 'stats --all changed' 'profile changed' "explain changed $(cut -d ' ' -f 1 truth)"; do
			status=0
			# shellcheck disable=SC2086 # several words
			pcmalloc $command >/dev/null 2>errors || status=$?
			case $status:$(tail -n 1 errors) in
			0:*) ;;
			[1356]:pcmalloc:*) refusals=$((refusals + 1)) ;;
			*) fail "seed $seed: 'pcmalloc $command' ended with $status: $(cat errors)" ;;
			esac
		done
	done
	[ "$refusals" -gt 0 ] || fail "the damage missed the heap"
}

# shellcheck disable=SC3045 # every shell that runs the tests has it
cap_memory_and_files() {
	ulimit -v 400000
	ulimit -f 400000
}

# packed_core COMPRESSOR...
packed_core() {
	need "$1"
	allow_kernel_core
	start 'profile:on profile_rate:1' pcmalloc run "$HERE/watched" sampled
	crash
	"$@" <core >packed
	mkdir scratch
	export TMPDIR="$PWD/scratch"
	cap_memory_and_files
	agrees_with_truth packed
	expect_equal "$(pcmalloc stats packed --all --json)" "$(pcmalloc stats core --all --json)"
	expect_match "$(pcmalloc profile packed --folded)" 'main;.*make_block [0-9]+$'
	refused 1 'cannot unpack packed into absent: No such file.*TMPDIR' env TMPDIR=absent pcmalloc stats packed

	size=$(wc -c <packed)
	for length in $((size - 1)) $((size / 2)) 30; do
		head -c "$length" packed >core.cut
		all_refuse 6 'core.cut is cut short' core.cut
	done
	for offset in $((size - 20)) $((size / 2)) 40; do
		cp packed core.changed
		printf 'wild' | dd of=core.changed bs=1 seek="$offset" conv=notrunc 2>/dev/null
		all_refuse 6 'core.changed is .*damaged' core.changed
	done
	head -c 100000 core | "$@" >core.short
	all_refuse 6 'is cut short: it has 100000 bytes' core.short
	expect_equal "$(ls scratch)" ''
}

# zstd's frames can follow each other, so 4 GiB of zeros take no time to make.
packed_files_that_are_too_long() {
	need zstd xz
	allow_kernel_core
	shell_core true pcmalloc run
	head -c 16777216 /dev/zero | zstd >piece
	for _ in $(seq 256); do cat piece; done >zeros
	zstd <core | cat - zeros >endless
	# The length of the first segment.
	poke 101 '\0001'
	zstd <changed | cat - zeros >vast
	# Its header asks for a dictionary of 4 GiB.
	printf '\3757zXZ\0\0\0\377\022\331A\002\0!\001(\0\0\0\346\240\021\263\001\0\003core' >greedy
	all_refuse 6 'too much memory to unpack; the limit is 512.0 MiB' greedy
	cap_memory_and_files
	all_refuse 6 'is not a core file' zeros
	all_refuse 6 "goes on past the core's end" endless
	all_refuse 6 'holds a core of 1.0 TiB, and the limit is 64.0 GiB' vast
}

other_files() {
	all_refuse 6 'is a program or a library' "$HERE/subject"
	head -c 1000 "$HERE/subject" | gzip >core.gz
	all_refuse 6 'is a program or a library' core.gz
	echo 'ProblemType: Crash' >shop.crash
	all_refuse 6 'is a crash report.*apport-unpack' shop.crash
	: >core
	all_refuse 6 'is empty' core
	echo text >core
	refused 6 'is not a core file' pcmalloc stats core
	mkfifo pipe
	refused 6 'not a regular file' pcmalloc stats pipe
	refused 2 'cannot read core.1: No such file' pcmalloc stats core.1
}

run_test running_process cid 1
run_test running_process off 2
run_test like_the_process crash 3
run_test like_the_process take_gcore 4
run_test sampled_blocks crash
run_test sampled_blocks take_gcore
run_test guarded_blocks crash
run_test guarded_blocks take_gcore
run_test packed_core zstd
run_test packed_core xz -0
run_test packed_core lz4
run_test packed_core gzip -1
run_tests preloaded_library_that_is_gone foreign_cores damaged_cores packed_files_that_are_too_long \
	other_files
