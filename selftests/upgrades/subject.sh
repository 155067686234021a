# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh disable=SC2034 # $answer is for the tests
#
# Drives subject.c.
unset PCMALLOC_CONF
PATH=$PRODUCT:$PATH

# start [VARIABLE=VALUE...]: the subject, as $pid. It exits when this test closes its input.
start() {
	mkfifo orders answers
	env "$@" "$HERE/subject" <orders >answers 2>report &
	pid=$!
	exec 3>orders 4<answers
	read -r answer <&4 || fail "the subject did not start: $(cat report)"
}

# order WORD: leaves the reply in $answer
order() {
	echo "$1" >&3
	read -r answer <&4 || fail "the subject died of '$1': $(cat report)"
}

# One line for each figure, and for each cell of the tables.
figures() {
	pcmalloc stats --prometheus --all "$pid" >metrics
	grep -v '^#' metrics
}

# figure METRIC
figure() {
	figures | sed -n "s/^pcmalloc_$1 //p"
}

# refused CODE PATTERN COMMAND...
refused() {
	code=$1 pattern=$2 status=0
	shift 2
	"$@" >out 2>&1 || status=$?
	expect_match "$(cat out)" "$pattern"
	expect_equal "$status" "$code"
}

# The command starts the sampling, and finds what the subject leaks meanwhile.
expect_profile_of_leak() {
	pcmalloc profile --seconds 30 "$pid" >stacks &
	command=$!
	until order leak && pcmalloc profile --seconds 0.01 "$pid" 2>&1 | grep -q leak_here; do
		kill -0 "$command" || fail "no sample: $(cat stacks)"
	done
	kill "$command"
	wait "$command"
	expect_match "$(cat stacks)" leak_here
}
