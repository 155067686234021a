#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What pcmalloc serve answers, to the real clients, as processes come and go.
# shellcheck disable=SC2317 # tests are called by name
. "$(dirname "$0")/../lib/harness.sh"
. "$HERE/common.sh"

prometheus_has() {
	url=$prometheus serves "/api/v1/query?query=$1" "$2" 2>/dev/null
}

# The service is PID 1 of its namespace, and its program has no path outside its root.
prometheus_and_pprof_see_into_a_container() {
	need prometheus promtool go unshare pivot_root
	unshare --pid --mount --fork true || skip "needs PID and mount namespaces"
	mkdir root
	# shellcheck disable=SC2016 # the inner shell's
	background unshare --pid --mount --kill-child sh -ec '
		mount -t tmpfs none root
		cd root
		mkdir app opt old
		cp "$1" app/shop
		cp "$2" opt/libpcmalloc.so
		cp -L --parents $(ldd "$1" "$2" | grep -o "/[^ ]*lib[^ ]* (" | tr -d "(" | sort -u) .
		pivot_root . old
		LD_PRELOAD=/opt/libpcmalloc.so exec /app/shop' sh "$HERE/service" "$PRODUCT/libpcmalloc.so.1" >>service.out
	container=$pid
	start_server --tree "$container"

	cat >prometheus.yml <<-END
		global: {scrape_interval: 1s}
		scrape_configs: [{job_name: shop, static_configs: [{targets: ['127.0.0.1:$port']}]}]
	END
	background prometheus --config.file prometheus.yml --storage.tsdb.path data \
		--web.listen-address 127.0.0.1:0 2>prometheus.log
	eventually grep -q 'msg="Listening on"' prometheus.log
	prometheus=http://$(sed -n 's/.*msg="Listening on" address=\([^ ]*\).*/\1/p' prometheus.log)

	await_sampling 1
	read -r service < <(children_of "$container"; echo)
	expect_match "$(grep NSpid "/proc/$service/status")" '[[:space:]]1$'
	leak "$service"
	HOME=$PWD go tool pprof -top -lines "$url/debug/pprof/heap" >top 2>errors
	expect_match "$(cat top)" '^File: shop'
	expect_match "$(cat top)" '^Type: inuse_space'
	expect_match "$(grep -A 1 flat% top)" '^ *3[0-4](\.[0-9]+)?MB .* planted_leak .*service\.c:[0-9]+'
	get /metrics | promtool check metrics
	eventually prometheus_has 'pcmalloc_allocated_bytes%3E32e6' "\"name\":\"shop\",\"pid\":\"$service\""
}

profiles_are_as_go_serves_them() {
	start_service
	start_server "$service"
	await_sampling 1
	leak "$service"
	profile '/debug/pprof/heap?gc=1' >heap
	expect_equal "$(sed -n '1,3p;5p' heap)" \
		"types alloc_objects/count alloc_space/bytes inuse_objects/count inuse_space/bytes
period space/bytes 131072
default
duration 0"
	(($(date +%s) - $(sed -n 's/^time //p' heap) < 60)) || fail "no time"
	expect_match "$(cat heap)" "^sample [0-9]+ [0-9]+ 3[0-9]{4} 3[0-9]{7} planted_leak $service "
	expect_match "$(profile /debug/pprof/allocs)" '^default alloc_space$'
	get /debug/pprof/allocs -I | tr -d '\r' >headers
	expect_match "$(cat headers)" '^Content-Type: application/octet-stream$'
	expect_match "$(cat headers)" '^Content-Disposition: attachment; filename="allocs"$'
	expect_match "$(get '/debug/pprof/heap?debug=1')" 'planted_leak .*service\.c'

	# The leak is older than this window.
	profile '/debug/pprof/heap?seconds=1' >change
	expect_match "$(cat change)" '^duration [1-9]'
	expect_equal "$(awk '$1 == "sample" && $3 > 0 { print $6 }' change)" innocent
	! grep planted_leak change || fail "the change has the old leak"
}

addresses_of() {
	profile /debug/pprof/allocs | awk -v pid="$1" '$6 == "innocent" && $7 == pid' | cut -d' ' -f8-
}

# Each process has its code at other addresses. A scraper would count a stack that moved as all new.
processes_come_go_and_exec() {
	name=shop$$
	cp "$HERE/service" "$name"
	start_server --name "$name"
	expect_match "$(get /metrics)" '^pcmalloc_serve_processes 0$'
	expect_match "$(get /)" 'no selected process is running'
	expect_equal "$(profile /debug/pprof/heap | grep -c '^sample')" 0
	for each in first second; do
		background env LD_PRELOAD="$PRODUCT/libpcmalloc.so.1" "./$name" >>service.out
		declare "$each=$pid"
	done
	await_sampling 2
	before=$(addresses_of "${second:?}")
	kill -KILL "${first:?}"
	eventually serves /metrics '^pcmalloc_serve_processes 1$'
	expect_equal "$(addresses_of "$second")" "${before:?}"

	leak "$second"
	kill -USR2 "$second"
	eventually serves /metrics '^pcmalloc_allocated_bytes.* [0-9]{1,6}$'
	await_sampling 1
	leak "$second"
	expect_match "$(profile /debug/pprof/heap)" " 3[0-9]{7} planted_leak $second "
	expect_equal "$(grep -v serving log)" ""
}

the_page_has_it_all_and_names_stay_text() {
	PCMALLOC_CONF=limit:36M start_service 0 '<img src="x">\&'
	start_server "$service"
	await_sampling 1
	leak "$service"
	eventually serves / '[0-9]+% of the limit of 36.0 MiB'
	expect_equal "$(grep -c '<polyline' body)" 3
	expect_match "$(cat body)" '<title>planted_leak \(3[0-9.]+ MiB'
	expect_match "$(cat body)" 'Try: '
	expect_match "$(cat body)" "In process $service \\(&(lt|#60);img src="
	! grep -E '<(img|script|link)|url\(' body || fail "the page has markup that it should not"
	expect_match "$(get /metrics)" 'name="<img src=\\"x\\">\\\\&"'
}

# Three processes share one limit, which is in a made-up /sys/fs/cgroup.
the_page_counts_a_cgroups_limit_once() {
	need unshare
	unshare --mount --cgroup true || skip "needs mount and cgroup namespaces"
	# shellcheck disable=SC2016 # the inner shell's
	background unshare --mount --cgroup sh -ec '
		mount -t tmpfs none /sys/fs/cgroup
		cd /sys/fs/cgroup
		mkdir memory
		echo 209715200 | tee memory.max >memory/memory.limit_in_bytes
		echo max >memory.high
		echo active_anon 104857600 >memory.stat
		echo total_active_anon 104857600 >memory/memory.stat
		PCMALLOC_CONF=purge_thread:always LD_PRELOAD=$2 exec "$1" 2' sh "$HERE/service" "$PRODUCT/libpcmalloc.so.1"
	start_server --tree "$pid"
	eventually serves /metrics '^pcmalloc_serve_sampled_processes 3$'
	eventually serves / 'cgroup has 100.0 MiB .*, 50% of the limit of 200.0 MiB'
	expect_equal "$(grep -c '<polyline' body)" 4
}

# An image's LD_PRELOAD applies to the command too.
it_leaves_itself_out() {
	need unshare
	unshare --pid --mount-proc --fork true || skip "needs a PID namespace"
	wrapper="unshare --pid --mount-proc --kill-child env LD_PRELOAD=$PRODUCT/libpcmalloc.so.1" start_server
	expect_match "$(get /metrics)" '^pcmalloc_serve_processes 0$'
	read -r first < <(children_of "$server"; echo)
	kill -TERM "$first"
	eventually is_gone "$first"
}

a_refusal_shows_everywhere() {
	need setpriv
	((EUID == 0)) || skip "needs root, to be two users"
	start_service
	cp "$pcmalloc" .
	chmod 755 .
	pcmalloc=./pcmalloc wrapper='setpriv --reuid=65534 --regid=65534 --clear-groups' start_server "$service"
	expect_match "$(get /metrics)" '^pcmalloc_serve_denied_processes 1$'
	expect_match "$(get /)" "not permitted to inspect process $service"
	eventually grep -q 'skipped: not permitted' log
}

# is_sampling: by a server that only reads.
is_sampling() {
	url=$observer serves / 'class="flame"'
}

has_stopped_sampling() {
	url=$observer serves / 'No process is sampling'
}

# If the keeper is killed too, the heartbeat times out, which the subject "profile" checks.
sampling_ends_with_the_server() {
	start_service
	start_server "$service" --no-sampling
	observer=$url
	get /debug/pprof/heap >/dev/null
	has_stopped_sampling || fail "a request started the sampling"
	start_server "$service"
	eventually is_sampling
	read -r keeper < <(children_of "$server"; echo)
	kill "-$1" "$server"
	eventually is_gone "$keeper"
	has_stopped_sampling || fail "it is still sampling"
}

it_outlives_its_children_and_another_profile() {
	start_service
	start_server "$service"
	await_sampling 1
	leak "$service"
	"$pcmalloc" profile "$service" --seconds 1 >/dev/null 2>&1
	expect_match "$(profile /debug/pprof/heap)" planted_leak
	# shellcheck disable=SC2046 # a list of PIDs
	kill -KILL $(children_of "$server")
	eventually grep -q 'starting another' log
	expect_match "$(get /metrics)" '^pcmalloc_serve_processes 1$'
}

for end in TERM KILL; do
	run_test sampling_ends_with_the_server $end
done
run_tests prometheus_and_pprof_see_into_a_container profiles_are_as_go_serves_them \
	processes_come_go_and_exec the_page_has_it_all_and_names_stay_text it_leaves_itself_out \
	the_page_counts_a_cgroups_limit_once a_refusal_shows_everywhere it_outlives_its_children_and_another_profile
