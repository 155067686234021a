# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
#
# Drives leaker.c, and reads profiles.
. "$(dirname "$0")/../lib/harness.sh"

pcmalloc=$PRODUCT/pcmalloc
MiB=1048576

# start_leaker [COMMAND...]: sets pid. It exits when the test does, as its input ends.
start_leaker() {
	[ $# != 0 ] || set -- "$HERE/leaker"
	exec 3>&- 4<&-
	rm -f in out
	mkfifo in out
	"$@" <in >out &
	pid=$!
	exec 3>in 4<out
	tell hello
}

tell() {
	echo "$1" >&3
	read -r answer <&4
	expect_equal "$answer" "done $1"
}

# start_profiler ARGUMENT...
start_profiler() {
	"$pcmalloc" profile "$pid" --seconds 600 "$@" 3>&- &
	profiler=$!
	# The request is with the process once the command has blocked SIGTERM and gone to sleep.
	until grep -q '^SigBlk:.*[1-9]' "/proc/$profiler/status" ||
		grep -q sigtimedwait "/proc/$profiler/wchan"; do
		kill -0 "$profiler"
		sleep 0.05
	done
	sleep 0.2
}

stop_profiler() {
	kill -TERM "$profiler"
	wait "$profiler"
}

# profile_during WORD ARGUMENT...: profiles the leaker while it obeys WORD.
profile_during() {
	word=$1
	shift
	start_profiler "$@"
	tell "$word"
	stop_profiler
}

# expect_near BYTES MIB
expect_near() {
	if [ "$1" -lt $(($2 * MiB * 8 / 10)) ] || [ "$1" -gt $(($2 * MiB * 12 / 10)) ]; then
		fail "$1 bytes is not within 20% of $2 MiB"
	fi
}

# folded_bytes REGEX <FOLDED
folded_bytes() {
	awk -v stack="$1" '$0 ~ stack { sum += $NF } END { printf "%.0f\n", sum }'
}

# top_function <TEXT
top_function() {
	awk '/^    / { print $1; exit }'
}

# leave_dump PROGRAM NAME WORD...
leave_dump() {
	program=$1 name=$2
	shift 2
	echo "$@" | LD_LIBRARY_PATH="$PRODUCT" PCMALLOC_CONF=profile_leaks:on "$program" >/dev/null 2>&1
	mv pcmalloc.*.leaks.heap "$name"
}
