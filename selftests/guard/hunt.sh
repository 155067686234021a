#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The hunts of docs/hunting.md, from the outside.
# shellcheck disable=SC2317 # tests are called by name
. "$(dirname "$0")/../lib/harness.sh"

# hunt BUG: leaves the service's stderr in "log". The default rate would take a random time.
hunt() {
	mkfifo out
	env -u PCMALLOC_CONF "$HERE/shop" "$1" >out 2>log &
	read -r _ <out
	# It may find the bug before the command has seen its answer.
	"$PRODUCT/pcmalloc" set $! guard_rate:1 guard:on || [ -s log ]
	wait $! || status=$?
	[ "$status" = 139 ] || [ "$status" = 134 ] || fail "the service ended with $status"
}

# names_line BUG DEED
names_line() {
	line=$(grep -n "$1: $2" "$SOURCE/selftests/guard/shop.c" | cut -d: -f1)
	expect_match "$(grep -A1 "^$2 by thread" explained)" "#0 +take_[^ ]+ at .*shop.c:$line\$"
}

overflow_in_a_running_service() {
	need_source
	hunt overflow
	"$PRODUCT/pcmalloc" explain log >explained
	expect_match "$(cat explained)" "^overflow: .* offset 32 of a block of 32 bytes"
	names_line overflow allocated
	# One block in eight lies at the other end of its page, and is checked when it is freed.
	grep -q '^found by' explained || names_line overflow accessed
}

use_after_free_in_a_running_service() {
	need_source
	hunt dangling
	"$PRODUCT/pcmalloc" explain log >explained
	expect_match "$(cat explained)" "^use after free: .* offset 16 of a block of 48 bytes"
	for deed in accessed allocated freed; do
		names_line dangling "$deed"
	done
}

reports_are_found_in_any_log() {
	! PCMALLOC_CONF=guard:on,guard_rate:1 "$HERE/shop" dangling 2>log || fail "no crash"
	"$PRODUCT/pcmalloc" explain log >plain
	expect_match "$(cat plain)" '#0 +take_order at .*shop.c:'
	sed 's/^/May  1 10:00:00 host shop[7]: /; s/$/\r\nanother line/' log >journal
	sed 's|/|\\/|g; s/.*/{"log":"&\\n","stream":"stderr"}/' log >json
	gzip <log >log.gz
	# As logrotate's copytruncate leaves it.
	head -c 65530 /dev/zero | cat - log >rotated
	for file in journal json log.gz rotated; do
		"$PRODUCT/pcmalloc" explain - <"$file" | diff plain -
	done
	sed 's/+0x/ (deleted)&/' log | "$PRODUCT/pcmalloc" explain - | diff plain -
	sed 's/build-id ..../build-id 0000/' log >rebuilt
	"$PRODUCT/pcmalloc" explain rebuilt >explained 2>warnings
	expect_match "$(cat warnings)" shop
	! grep take_order explained || fail "names came from another build"
	echo nothing >empty
	expect_match "$("$PRODUCT/pcmalloc" explain empty 2>&1)" "has no report"
}

a_log_cannot_steer_the_terminal() {
	# DEL, a raw CSI, a CSI in UTF-8, and a reversal of the writing direction.
	bad=$(printf '\177\233\302\233\342\200\256')
	printf 'pcmalloc: %s\n' "memory bug: é${bad}2J" "freed by thread 1:${bad}2J" "#0 0x1${bad}2J" \
		"#1 0x1 /absent${bad}2J+0x1" >log
	"$PRODUCT/pcmalloc" explain log >explained 2>&1
	expect_equal "$(grep -c '???????2J' explained)" 5
	expect_equal "$(LC_ALL=C tr -d '\n -~' <explained)" é
}

each_of_many_files_gets_one_warning() {
	awk 'BEGIN { print "pcmalloc: memory bug: overflow"
		for (i = 0; i < 40000; i++) printf "pcmalloc: #0 0x1 /absent/%d+0x1\n", i % 20000 }' >log
	"$PRODUCT/pcmalloc" explain log >explained 2>warnings
	expect_equal "$(grep -c '[0-9]+0x1$' explained) $(wc -l <warnings)" '40000 20000'
}

core_shows_the_access() {
	need gdb
	[ "$(cat /proc/sys/kernel/core_pattern)" = core ] || skip "cores go elsewhere"
	# shellcheck disable=SC3045 # dash and busybox have it
	ulimit -c unlimited || skip "cores are not allowed"
	! PCMALLOC_CONF=guard:on,guard_rate:1 "$HERE/shop" dangling 2>log || fail "no crash"
	gdb -batch -nx -ex bt "$HERE/shop" core* >stack 2>&1
	expect_match "$(cat stack)" "^#0 .*take_order"
}

# It takes SIGSEGV for null pointers and safepoints, and has a crash report of its own.
jvm_keeps_its_handler() {
	need java
	cat >Faults.java <<-'END'
		public class Faults {
			static int length(String text) { return text.length(); }
			public static void main(String[] arguments) throws Exception {
				int caught = 0;
				for (int i = 1; i <= 3000000; i++)
					try { length(i % 100000 == 0 ? null : ""); }
					catch (NullPointerException e) { caught++; }
				System.out.println("caught " + caught);
				var field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
				field.setAccessible(true);
				var unsafe = (sun.misc.Unsafe) field.get(null);
				while (true) {
					long block = unsafe.allocateMemory(64);
					unsafe.freeMemory(block);
					unsafe.getLong(block + 8);
				}
			}
		}
	END
	! PCMALLOC_CONF=guard:on,guard_rate:16K LD_PRELOAD=$PRODUCT/libpcmalloc.so timeout 120 java -XX:-UsePerfData \
		-XX:TieredStopAtLevel=1 -XX:-CreateCoredumpOnCrash Faults.java >log 2>&1 || fail "no crash"
	expect_match "$(cat log)" "^caught 30"
	expect_match "$(cat log)" "memory bug: use after free: .* offset 8 of a block of 64 bytes"
	expect_match "$(cat log)" "A fatal error has been detected by the Java Runtime"
}

run_tests overflow_in_a_running_service use_after_free_in_a_running_service \
	reports_are_found_in_any_log a_log_cannot_steer_the_terminal each_of_many_files_gets_one_warning \
	core_shows_the_access jvm_keeps_its_handler
