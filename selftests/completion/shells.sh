#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# What "pcmalloc complete" offers, and what Tab does in a real bash and a real zsh.
# shellcheck disable=SC2317 # tests are called by name
. "$(dirname "$0")/../lib/harness.sh"
PATH=$PRODUCT:$PATH
unset PCMALLOC_CONF

offers() {
	pcmalloc complete "$@" | tail -n +2
}

# The parsers' tables are read from the source, since the offers come from the help.
every_flag_is_offered_and_every_offer_is_a_flag() {
	need_source
	for pair in run:setup/run compare:compare/plan top:stats/top stats:stats/stats trim:control/control \
		set:control/control profile:profile/profile config:setup/config; do
		file=$SOURCE/tools/pcmalloc/${pair#*:}.c
		{
			grep -Eo '"[a-z-]+", [a-z]+_argument' "$file" | cut -d'"' -f2
			! grep -q SELECTION_FLAGS "$file" || printf '%s\n' tree name cgroup
			echo help
		} | sed 's/^/--/' | sort >parsed
		expect_equal "$(offers "${pair%:*}" -- | sort | xargs)" "$(xargs <parsed)"
	done
}

settings_are_those_of_the_manual() {
	need_source
	grep -E '^\| .[a-z_]+. \|.*\| (yes|no) \|' "$SOURCE/docs/options.md" >rows
	expect_equal "$(offers run -o '')" "$(sed 's/^| .\([a-z_]*\).*/\1:/' rows)"
	expect_equal "$(offers set 1 '' | grep :)" "$(sed -n '/| yes |/s/^| .\([a-z_]*\).*/\1:/p' rows)"
	expect_equal "$(offers run --option=junk:on,purge_thread:a)" --option=junk:on,purge_thread:always
}

# start_named NAME: a process on pcmalloc, as $pid, which ends with the test.
start_named() {
	cp "$(command -v cat)" "$1"
	mkfifo "$1.in"
	pcmalloc run -- "./$1" <"$1.in" &
	pid=$!
	exec 3>"$1.in"
	until grep -q libpcmalloc "/proc/$pid/maps"; do
		sleep 0.05
	done
}

only_processes_on_pcmalloc_are_offered() {
	start_named pcm-shop
	expect_match "$(offers trim '')" "^$pid\$"
	expect_match "$(offers config --pid '')" "^$pid\$"
	expect_equal "$(offers stats --name pcm-s)" pcm-shop
	expect_equal "$(offers trim '' | grep -cx $$)" 0
	start_named 'pcm-x;true'
	expect_match "$(offers trim '')" "^$pid\$"
	expect_equal "$(offers stats --name pcm-x)" ''
}

terminal() {
	tmux -S "$PWD/socket" -f /dev/null "$@"
}

# shows LINE
shows() {
	for _ in $(seq $((300 * ${KSELFTEST_SLOWDOWN:-1}))); do
		! terminal capture-pane -p | grep -qxF -- "$1" || return 0
		sleep 0.05
	done
	fail "no '$1' in: $(terminal capture-pane -p)"
}

# completes TYPED COMPLETED: the ! shows where the cursor was left.
completes() {
	terminal send-keys C-u "pcmalloc $1" Tab !
	shows "> pcmalloc $2"
}

tab_completes_in() {
	need "$1" tmux
	need_source
	mkdir functions
	cp "$SOURCE/packaging/completion/pcmalloc.zsh" functions/_pcmalloc
	printf '%s\n' "fpath=($PWD/functions \$fpath)" 'autoload compinit; compinit -u -D; bindkey -e' >zsh.rc
	echo ". '$SOURCE/packaging/completion/pcmalloc.bash'" >bash.rc
	touch 'my core' leaks.heap
	[ "$1" = zsh ] && plain=-f || plain=--norc
	HOME=$PWD terminal new-session -d -x 120 "$1" "$plain"
	trap 'terminal kill-server' EXIT
	terminal send-keys ". ./$1.rc; PS1='> '" Enter
	shows '>'
	completes prof 'profile !'
	completes 'help opt' 'help options !'
	completes 'profile --chu' 'profile --churn !'
	completes 'profile --churn --sort b' 'profile --churn --sort bytes !'
	completes 'top --sort=ch' 'top --sort=change !'
	completes 'set 1 dirty_d' 'set 1 dirty_decay:!'
	completes 'run -o junk:on,purge_thread:a' 'run -o junk:on,purge_thread:always !'
	completes 'stats my' 'stats my\ core !'
	completes 'profile --base le' 'profile --base leaks.heap !'
	completes 'run -o junk:on -- sha512s' 'run -o junk:on -- sha512sum !'
	completes 'run sha512sum le' 'run sha512sum leaks.heap !'
}

run_test tab_completes_in bash
run_test tab_completes_in zsh
run_tests every_flag_is_offered_and_every_offer_is_a_flag settings_are_those_of_the_manual \
	only_processes_on_pcmalloc_are_offered
