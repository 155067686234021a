# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2034 # variables for the tests
# Starts pcmalloc serve and asks it. It listens on loopback, on a port that the kernel picks.

pcmalloc=$PRODUCT/pcmalloc
started=()

# background COMMAND...: sets $pid, and kills it when the test ends.
background() {
	"$@" &
	pid=$!
	disown
	started+=("$pid")
	trap 'kill -KILL "${started[@]}" 2>/dev/null || true' EXIT
}

# eventually COMMAND...
eventually() {
	local deadline=$((SECONDS + 20 * ${KSELFTEST_SLOWDOWN:-1}))

	until "$@"; do
		((SECONDS < deadline)) || fail "never true: $*; the server said: $(cat log 2>&1)"
		sleep 0.05
	done
}

# start_server ARGUMENT...: sets $server, $port and $url. $wrapper may be a command to run it under.
start_server() {
	need curl
	: >log
	# shellcheck disable=SC2086 # a list of words
	background ${wrapper:-} "$pcmalloc" serve --listen 127.0.0.1:0 "$@" 2>log
	server=$pid
	await_server
}

await_server() {
	eventually grep -q 'serving http' log
	url=$(grep -o 'http://[^/]*' log)
	port=${url##*:}
}

# get PATH [CURL_ARGUMENT...]
get() {
	curl -gsS --noproxy '*' --max-time $((20 * ${KSELFTEST_SLOWDOWN:-1})) "${@:2}" "$url$1"
}

status_of() {
	get "$@" -o body -w '%{http_code}'
}

# serves PATH EXTENDED_REGEX
serves() {
	get "$1" >body && grep -Eq -- "$2" body
}
