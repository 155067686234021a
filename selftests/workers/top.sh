#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# pcmalloc top, into a pipe and in a terminal.
. "$(dirname "$0")/common.sh"

prints_once_into_a_pipe() {
	start 200 0 0 "t$$"
	order leak
	exits 0 pcmalloc top
	expect_match "$(head -n 1 out)" '^ +PID +RSS +HEAP +ALLOCATED +FREE  NAME$'
	expect_equal "$(grep -c " t$$\$" out)" 201
	expect_match "$(grep " t$$\$" out | head -n 1)" "^ *$worker +[0-9.]+M +8\.[0-9]M +8\.0M "
	expect_equal "$(grep -c "$(printf '\033')" out)" 0
	exits 0 pcmalloc top "$master" "$worker" --sort CHANGE --interval 0
	expect_match "$(sed -n 2p out)" "^ *$((master < worker ? master : worker)) +[0-9.]+[KM] +0 "
	exits 2 pcmalloc top --sort size
	exits 3 pcmalloc top --name "none$$"
}

terminal() {
	tmux -f /dev/null -S "$PWD/socket" "$@" 3>&- 4<&-
}

shows() {
	terminal capture-pane -p >screen
	grep -Eq -- "$1" screen
}

# quits_on KEY: also that it follows a leak and the terminal's width, and restores the terminal
quits_on() {
	need tmux
	start 20 0 0
	cat >session <<-END
		trap : INT
		stty -g >before
		pcmalloc top --tree $master --sort change --interval 50ms
		echo "status \$?"
		stty -g >after
		echo over
		read -r _
	END
	trap 'terminal kill-server' EXIT
	terminal new-session -d -x 100 -y 10 sh session
	eventually shows 'RSS +CHANGE +HEAP +ALLOCATED +CHANGE +FREE +CHANGE  NAME$'
	order leak
	eventually shows "^ *$worker .* 8\.0M +\+8\.0M .* master\$"
	expect_match "$(sed -n 1p screen)" '21 processes on pcmalloc'
	expect_match "$(sed -n 3p screen)" "^ *$worker "
	terminal resize-window -x 45 -y 10
	eventually shows '^ +PID +RSS +ALLOCATED  NAME$'
	terminal send-keys "$1"
	eventually shows '^over$'
	expect_match "$(cat screen)" '^status 0$'
	expect_equal "$(cat after)" "$(cat before)"
}

# The shell has long been passed over when it becomes a program on pcmalloc.
an_exec_is_noticed() {
	start 0 0 0
	mkfifo go
	sh -c 'read -r _ <go; exec pcmalloc run -- sleep 600' 3>&- &
	shell=$!
	trap 'kill "$shell" "$watcher"' EXIT
	pcmalloc stats "$master" --tree "$shell" --interval 10ms >out 2>notes 3>&- &
	watcher=$!
	eventually reports 20
	expect_equal "$(grep -c 'not running on pcmalloc' notes)" 1
	echo >go
	eventually grep -q "^ *$shell .* sleep\$" out
}

reports() {
	[ -e out ] && [ "$(grep -c total out)" -ge "$1" ]
}

run_test quits_on q
run_test quits_on C-c
run_tests prints_once_into_a_pipe an_exec_is_noticed
