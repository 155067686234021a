#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The flags of pcmalloc serve, and the requests that it refuses.
# shellcheck disable=SC2317 # tests are called by name
. "$(dirname "$0")/../lib/harness.sh"
. "$HERE/common.sh"

client() {
	python3 "$HERE/client.py" "$1" "$port" "${@:2}"
}

prepare() {
	need python3
	start_service 0
	start_server "$service" "$@"
}

# refused STATUS MESSAGE ARGUMENT...
refused() {
	local code=0

	timeout 10 "$pcmalloc" serve --name nothing "${@:3}" 2>errors || code=$?
	expect_equal "$code" "$1"
	expect_match "$(cat errors)" "$2"
}

flags_are_taken_as_typed_or_refused() {
	for address in '' 7262 :7262 127.0.0.1 127.0.0.1:65536 127.0.0.1:-1 ::1:0 '[::1:0' shop.test:0; do
		refused 2 'give a numeric address and a port' --listen "$address"
	done
	refused 2 'give one host name' --allow-host 'a,b'
	refused 3 'no such process' --listen 127.0.0.1:0 2147483647
	start_server --name nothing --listen $' LocalHost : 0 \r\n'
	expect_equal "$(status_of /metrics)" 200
	refused 1 'cannot listen on .*in use' --listen "127.0.0.1:$port"
}

# In a network namespace of its own, which has nothing but loopback.
only_loopback_is_the_default_and_checks_names() {
	need unshare ip ss nsenter curl
	unshare --net true || skip "needs a network namespace"
	# shellcheck disable=SC2016 # the inner shell's
	background unshare --net sh -ec 'ip link set lo up; exec "$1" serve --name nothing' sh "$pcmalloc" 2>log
	await_server
	inside=(nsenter --net="/proc/$pid/ns/net")
	expect_equal "$("${inside[@]}" ss -Hltn | awk '{ print $4 }')" 127.0.0.1:7262
	wrapper="${inside[*]}" start_server --name nothing --listen 0.0.0.0:0
	expect_match "$(cat log)" 'no password'
	"${inside[@]}" ip address add 192.0.2.1/32 dev lo
	for case in 192.0.2.1=200 127.0.0.1=403; do
		expect_equal "$("${inside[@]}" curl -s --noproxy '*' -o body -w '%{http_code}' \
			-H 'Host: shop.test' "${case%=*}:$port/metrics")" "${case#*=}"
	done
}

a_rebound_name_is_refused() {
	prepare --allow-host ' Proxy.Test '
	for host in rebound.test "rebound.test:$port" localhost.rebound.test 127.0.0.1.rebound.test \
		'localhost:1@rebound.test' '[::1].rebound.test' "$(printf %0300d 0)"; do
		expect_equal "$host $(status_of / -H "Host: $host")" "$host 403"
	done
	for host in localhost "LOCALHOST:$port" 127.0.0.1:1 '[::1]:8080' proxy.test:443; do
		expect_equal "$host $(status_of /metrics -H "Host: $host")" "$host 200"
	done
}

bad_requests_are_refused() {
	prepare
	for path in /nothing /debug/pprof/profile /metrics/../../service.out /%2e%2e/log '/<b>'; do
		expect_equal "$path $(status_of "$path" --path-as-is)" "$path 404"
	done
	! grep '<b>' body || fail "the path came back"
	for query in seconds={0,-1,1.5,x,3601,99999999999999999999} 'seconds=1&debug=1'; do
		expect_equal "$query $(status_of "/debug/pprof/heap?$query")" "$query 400"
	done
	expect_equal "$(status_of /metrics -X DELETE)" 405
	expect_equal "$(printf 'POST / HTTP/1.1\r\nContent-Length: 9999999999\r\n\r\n' | client raw)" 405
	expect_equal "$(printf 'GET / HTTP/1.1\r\nContent-Length: 9999999999\r\n\r\n' | client raw)" 400
	expect_equal "$(printf 'GET / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n' | client raw)" 400
	expect_match "$(printf 'GET / HTTP/1.1\r\nno colon\r\n\r\n' | client raw)" '^(400|closed)$'
	expect_match "$(printf '\026\003\001\002\000\001\r\n\r\n' | client raw)" '^(400|closed)$'
	expect_equal "$(printf 'GET /metrics HTTP/1.1\r\nCookie: a=%08000d\r\n\r\n' 0 | client raw)" 200
	expect_equal "$(printf 'GET / HTTP/1.1\r\nHuge: %033000d\r\n\r\n' 0 | client raw)" 431
	expect_equal "$(printf 'GET /%033000d HTTP/1.1\r\n\r\n' 0 | client raw)" 414
	expect_equal "$(status_of /metrics)" 200
}

# There are more of them than the server has places.
slow_clients_block_nobody_and_are_cut_off() {
	prepare
	background client dribble 600 >slow
	eventually grep -q dribbling slow
	expect_equal "$(status_of /metrics)" 200
	(($(grep -c 408 slow) < 400)) || fail "the answer came only when the slow clients had timed out"
	eventually grep -q ended slow
	expect_match "$(tail -n 2 slow)" '^408$'
}

has_children() {
	[[ $(children_of "$server" | wc -w) == "$1" ]]
}

a_stuck_profile_blocks_no_metrics() {
	prepare
	get /debug/pprof/heap >/dev/null
	read -r _ worker < <(children_of "$server"; echo)
	kill -STOP "$worker"
	started+=("$worker")
	background client crowd 200 /debug/pprof/heap >statuses
	eventually grep -q asked statuses
	expect_equal "$(status_of /metrics)" 200
	has_children 3 || fail "the crowd got workers of its own"
	kill -CONT "$worker"
	eventually grep -q '^503' statuses
	expect_equal "$(xargs <statuses)" 'asked 200 32 503 168'
}

a_worker_that_dies_costs_one_answer() {
	prepare
	background status_of '/debug/pprof/heap?seconds=100' >status
	eventually has_children 2
	read -r _ worker < <(children_of "$server"; echo)
	kill -KILL "$worker"
	eventually grep -q 500 status
	expect_equal "$(status_of /debug/pprof/heap)" 200
}

long_queries_are_few_and_end_with_their_clients() {
	prepare
	background python3 "$HERE/client.py" crowd "$port" 4 '/debug/pprof/heap?seconds=3600' >statuses
	eventually has_children 5
	expect_equal "$(status_of '/debug/pprof/heap?seconds=1')" 503
	kill -KILL "$pid"
	eventually has_children 1
	expect_equal "$(status_of '/debug/pprof/heap?debug=1')" 200
}

run_tests flags_are_taken_as_typed_or_refused only_loopback_is_the_default_and_checks_names \
	a_rebound_name_is_refused bad_requests_are_refused slow_clients_block_nobody_and_are_cut_off \
	a_stuck_profile_blocks_no_metrics a_worker_that_dies_costs_one_answer \
	long_queries_are_few_and_end_with_their_clients
