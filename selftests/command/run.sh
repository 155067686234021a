#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# pcmalloc run, doctor and help.
. "$(dirname "$0")/../lib/harness.sh"
unset PCMALLOC_CONF
PATH=$PRODUCT:$PATH

# exits CODE COMMAND...: leaves its output in ./out and ./err
exits() {
	expected=$1 status=0
	shift
	"$@" >out 2>err || status=$?
	[ "$status" = "$expected" ] || fail "exit code $status, not $expected: $(cat err)"
}

preloads_quietly() {
	exits 0 pcmalloc run -- cat /proc/self/maps
	expect_match "$(cat out)" 'libpcmalloc\.so'
	expect_equal "$(cat err)" ""
}

passes_arguments_and_exit_code() {
	exits 9 pcmalloc run sh -c 'printf "%s|" "$@"; exit 9' sh --help -o 'a b'
	expect_equal "$(cat out)" '--help|-o|a b|'
}

# GNU cat, like most of coreutils, closes stderr before the library's destructor runs.
summary_at_exit() {
	exits 0 pcmalloc run -o RSEQ=off --stats -- cat /dev/null
	expect_equal "$(grep -c '^mode: fallback$' err)" 1
	expect_equal "$(cat out)" ""
}

options_add_to_the_environment() {
	exits 0 env 'PCMALLOC_CONF=junk:on,arenas:2 # mine' pcmalloc run -o arenas:3 -- pcmalloc config
	expect_match "$(cat out)" '^junk: on'
	expect_match "$(cat out)" '^arenas: 3'
}

bad_option_runs_nothing() {
	exits 2 pcmalloc run -o zerro:on -- touch ran
	expect_match "$(cat err)" 'did you mean zero'
	[ ! -e ran ] || fail "the program ran"
}

missing_program() {
	exits 127 pcmalloc run -- ./missing
	: >plain
	exits 126 pcmalloc run -- ./plain
	exits 2 pcmalloc run --stats
}

static_program() {
	exits 7 pcmalloc run -- "$HERE/static_program"
	expect_match "$(cat err)" 'cannot preload.*statically linked'
	cp "$HERE/static_program" interpreter
	echo '#!./interpreter' >script
	chmod +x script
	exits 7 pcmalloc run -- ./script
	expect_match "$(cat err)" 'statically linked'
}

setuid_program() {
	cp "$HERE/service" .
	chown 65534 service 2>/dev/null || true
	chmod u+s service
	exits 0 pcmalloc run -- ./service </dev/null
	expect_match "$(cat err)" 'is setuid'
}

linked_from_a_path_with_blanks() {
	mkdir 'my tools'
	cp -P "$PRODUCT/pcmalloc" "$PRODUCT"/libpcmalloc.so* 'my tools'
	ln -s 'my tools/pcmalloc' link
	exits 0 ./link run -- cat /proc/self/maps
	expect_match "$(cat out)" 'my tools/libpcmalloc\.so'
}

doctor_covers_every_subject() {
	exits 0 pcmalloc doctor
	for subject in rseq mm_cid membarrier THP defrag module cgroup; do
		expect_match "$(cat out)" "^$subject +(ok|note) "
	done
	exits 0 env GLIBC_TUNABLES=glibc.pthread.rseq=0 pcmalloc doctor
	expect_match "$(cat out)" '^rseq +note .*locks'
	exits 2 env PCMALLOC_CONF=junc:on pcmalloc doctor
}

help_and_usage() {
	exits 0 pcmalloc --help
	commands=$(awk '/^  [a-z]+ +[A-Z]/ && $1 != "help" { print $1 }' out)
	expect_match "$commands" doctor
	for command in $commands; do
		exits 0 pcmalloc "$command" --help
		expect_match "$(cat out)" "^Usage: pcmalloc $command"
		exits 2 pcmalloc "$command" --no-such-flag
		expect_match "$(cat err)" no-such-flag
	done
	exits 2 pcmalloc
	exits 2 pcmalloc frobnicate
}

run_tests preloads_quietly passes_arguments_and_exit_code summary_at_exit \
	options_add_to_the_environment bad_option_runs_nothing missing_program static_program \
	setuid_program linked_from_a_path_with_blanks doctor_covers_every_subject help_and_usage
