# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2034 # variables for the tests
# What the tests of pcmalloc serve share. Everything listens on loopback, on a port that the kernel picks.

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

# start_service [ARGUMENT...]: sets $service.
start_service() {
	background env LD_PRELOAD="$PRODUCT/libpcmalloc.so.1" "$HERE/service" "$@" >>service.out
	service=$pid
	eventually "$pcmalloc" config --pid "$service" >/dev/null 2>&1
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

# await_sampling COUNT: until so many processes have taken a sample.
await_sampling() {
	need python3
	eventually serves /metrics "^pcmalloc_serve_sampled_processes $1\$"
	eventually has_samples_of "$1"
}

has_samples_of() {
	[[ $(profile /debug/pprof/heap | awk '$1 == "sample" { print $7 }' | sort -u | wc -l) == "$1" ]]
}

# leak PID
leak() {
	: >service.out
	kill -USR1 "$1"
	eventually grep -q leaked service.out
}

# profile PATH: as client.py prints it.
profile() {
	get "$1" | python3 "$HERE/client.py" decode
}

children_of() {
	cat "/proc/$1/task/$1/children"
}

is_gone() {
	[[ ! -e /proc/$1/exe ]]
}
