# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh disable=SC2034 # the variables are for the tests

# Where it can, top sees only the test's processes.
if [ $$ != 1 ] && unshare --pid --kill-child --mount-proc true 2>/dev/null; then
	exec unshare --pid --kill-child --mount-proc "$0"
fi
. "$(dirname "$0")/../lib/harness.sh"
unset PCMALLOC_CONF
PATH=$PRODUCT:$PATH
MIB=1048576

children_of() {
	grep -ls "^PPid:[[:space:]]*$1\$" /proc/[0-9]*/status | cut -d/ -f3 | sort -n
}

# start ARGUMENT...: master.c, as $master and $workers. They exit when this test closes their input.
start() {
	rm -f orders answers
	mkfifo orders answers
	pcmalloc run -- "$HERE/master" "$@" <orders >answers &
	master=$!
	exec 3>orders 4<answers
	read -r _ <&4
	workers=$(children_of "$master")
	worker=$(echo "$workers" | head -n 1)
}

order() {
	echo "$1" >&3
	read -r _ <&4
}

# expect_near GOT EXPECTED PERCENT
expect_near() {
	[ $((($1 > $2 ? $1 - $2 : $2 - $1) * 100)) -le $(($2 * $3)) ] || fail "got $1, not about $2"
}

# expect_json FILE FILTER
expect_json() {
	jq -e "$2" "$1" >/dev/null || fail "not $2: $(cat "$1")"
}

# rollup FIELD PID...: the sum, in bytes
rollup() {
	field=$1
	shift
	for each; do
		cat "/proc/$each/smaps_rollup"
	done | awk -v field="$field:" '$1 == field { sum += $2 } END { printf "%.0f\n", sum * 1024 }'
}

# exits CODE COMMAND...: leaves its output in "out" and its notes in "notes"
exits() {
	expected=$1 status=0
	shift
	"$@" >out 2>notes || status=$?
	[ "$status" = "$expected" ] || fail "status $status, not $expected: $(cat out notes)"
}

# eventually COMMAND...
eventually() {
	for _ in $(seq 1200); do
		! "$@" || return 0
		sleep 0.05
	done
	fail "never true: $*"
}

# need_capability NUMBER NAME
need_capability() {
	[ $((0x$(sed -n 's/^CapEff:[[:space:]]*//p' /proc/$$/status) >> $1 & 1)) = 1 ] ||
		skip "needs $2"
}

# without CAPABILITY COMMAND...
without() {
	capability=$1
	shift
	setpriv --bounding-set "-$capability" --inh-caps "-$capability" "$@"
}

need_without() {
	without sys_nice true 2>/dev/null || skip "needs util-linux's setpriv, and root"
}
