# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh disable=SC2034 # the variables are for the tests
. "$(dirname "$0")/../lib/harness.sh"
unset PCMALLOC_CONF
PATH=$PRODUCT:$PATH
MIB=1048576

# start [OPTIONS]: $program or else subject.c, as $pid, in place of the last one. It exits when its input closes.
start() {
	need jq
	exec 3>&- 4<&-
	rm -f orders answers
	mkfifo orders answers
	PCMALLOC_CONF=${1:-} pcmalloc run -- "${program:-$HERE/subject}" <orders >answers &
	pid=$! subject=$!
	exec 3>orders 4<answers
	read -r _ <&4
}

# order WORD...: leaves the first word of the reply in $answer.
order() {
	echo "$*" >&3
	read -r answer _ <&4
}

# Leaves the report on $subject in "report", and prints the kinds of its findings.
kinds() {
	# shellcheck disable=SC2086 # it may be a flag and its value
	pcmalloc stats --json $subject >report
	jq -r '[.findings[].kind] | join(" ")' report
}

# first MEMBER: of the first finding in the last report.
first() {
	jq -r ".findings[0].$1" report
}

# expect_first KIND [MIB]: and its bytes are within a tenth of MIB.
expect_first() {
	kinds >/dev/null
	[ "$(first kind)" = "$1" ] || fail "not $1 first: $(jq .findings report)"
	[ $# = 1 ] || jq -e ".findings[0].bytes / $MIB / $2 - 1 | fabs < 0.1" report >/dev/null ||
		fail "not $2 MiB: $(jq .findings report)"
}

# is_first KIND
is_first() {
	[ "$(kinds | cut -d' ' -f1)" = "$1" ]
}

# is_without KIND
is_without() {
	found=$(kinds) || fail "no report"
	! echo "$found" | grep -qw "$1"
}

# eventually COMMAND...
eventually() {
	deadline=$(($(date +%s) + 30 * ${KSELFTEST_SLOWDOWN:-1}))
	while [ "$(date +%s)" -lt "$deadline" ]; do
		! "$@" || return 0
		sleep 0.05
	done
	fail "never true: $*: $(jq .findings report)"
}

# advised REGEX: what its group matches in the first finding's advice.
advised() {
	first advice | sed -En "s/.*$1.*/\\1/p" | grep . || fail "no '$1' in: $(first advice)"
}

# Runs the first command that the advice quotes. A sleeping subject acts on it when it next allocates.
run_advised_command() {
	command=$(first advice | cut -d"'" -f2)
	expect_match "$command" "^pcmalloc (set|trim) $pid"
	$command --wait 0
	order hold 16 1
}

restart_as_advised() {
	setting=$(advised 'restart it with ([a-z_]+:[0-9A-Za-z]+)')
	start "${1:+$1,}$setting"
}
