# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# What the tests of pcmalloc compare share.

SUBJECT=$HERE/subject
export SUBJECT

compare() {
	"$PRODUCT/pcmalloc" compare --runs 1 --only pcmalloc,glibc "$@"
}

# measure ARGUMENT...: on glibc alone, into the file "json".
measure() {
	need jq
	compare --only glibc --json "$@" >json
}

# within METRIC LEAST MOST
within() {
	holds ".results[0].metrics.$1.median | . >= $2 and . <= $3"
}

# refuses STATUS MESSAGE ARGUMENT...
refuses() {
	expected=$1 message=$2 status=0
	shift 2
	compare "$@" >report 2>errors || status=$?
	expect_match "$(cat errors)" "$message"
	expect_equal "$status" "$expected"
}

eventually() {
	for _ in $(seq 600); do
		! "$@" || return 0
		sleep 0.05
	done
	fail "waited in vain for: $*"
}

all_are_gone() {
	[ -s pids ] || fail "nothing was started"
	while read -r pid; do
		[ ! -e "/proc/$pid" ] || return 1
	done <pids
}

# holds JQ_CONDITION: of the file "json". "jq -e" would pass on an empty file.
holds() {
	[ "$(jq "$1" json)" = true ] || fail "not true: $1, in: $(cat json)"
}
