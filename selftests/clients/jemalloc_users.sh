#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Debian's servers that link jemalloc or probe for it, on the library that has its API.
. "$(dirname "$0")/../lib/harness.sh"

PATH=$PATH:/usr/sbin

# serve COMMAND...: starts a server, which ends with the test.
serve() {
	LD_PRELOAD=$PRODUCT/libpcmalloc-jemalloc.so "$@" >log 2>&1 &
	server=$!
	trap 'kill -9 "$server" 2>/dev/null || :' EXIT
}

# await COMMAND...
await() {
	for _ in $(seq 600); do
		! "$@" >/dev/null 2>&1 || return 0
		kill -0 "$server" || break
		sleep 0.1
	done
	fail "waited in vain for '$*': $(tail log)"
}

ends_cleanly() {
	kill "$server"
	wait "$server" || fail "exit status $?: $(tail log)"
	trap - EXIT
}

# within PERCENT GOT EXPECTED
within() {
	[ $((100 * $2 >= (100 - $1) * $3 && 100 * $2 <= (100 + $1) * $3)) = 1 ] ||
		fail "$2 is not within $1% of $3"
}

anonymous_rss() {
	awk '$1 == "Anonymous:" { printf "%.0f", $2 * 1024 }' "/proc/$server/smaps_rollup"
}

# Valkey answers to the same commands.
redis() {
	"$cli" -s socket "$@"
}

redis_info() {
	redis info | tr -d '\r' | sed -n "s/^$1://p"
}

redis_saved() {
	[ "$(redis_info rdb_bgsave_in_progress)" = 0 ]
}

# serves_saves_and_reports PREFIX: of the programs' paths, such as /usr/bin/redis.
serves_saves_and_reports() {
	cli=$1-cli
	# One program under two names. The package that has the other starts a service.
	ln -s "$1-check-rdb" "${1##*/}-server"
	# Free pages stay until the server asks.
	export MALLOC_CONF=dirty_decay_ms:-1 PCMALLOC_CONF=dirty_ratio:10000
	serve "./${1##*/}-server" --port 0 --unixsocket socket --save ''
	await redis ping
	"$1-benchmark" -s socket -q -n 10000 -r 10000 -P 16 -d 100 \
		-t set,get,incr,lpush,rpop,sadd,hset,spop,zadd,zpopmin,lrange_100,mset >benchmark
	redis -n 1 eval 'for i = 1, 50000 do redis.call("set", i, string.rep("x", 1000)) end' 0
	redis bgsave
	await redis_saved
	expect_equal "$(redis_info rdb_last_bgsave_status)" ok
	"$1-check-rdb" dump.rdb >/dev/null

	await figures_are_fresh
	redis info memory | grep -E '^(used_memory|used_memory_rss|allocator_.*):'
	within 10 "$(redis_info allocator_active)" "$(redis_info used_memory)"
	within 10 "$(redis_info allocator_resident)" "$(anonymous_rss)"
	expect_match "$(redis memory malloc-stats)" '^mode: '
}

# The server reads the allocator's figures ten times a second.
figures_are_fresh() {
	(within 3 "$(redis_info allocator_allocated)" "$(redis_info used_memory)")
}

purges_and_ends() {
	# Not FLUSHDB, which purges by itself.
	redis -n 1 eval 'for i = 1, 50000 do redis.call("del", i) end' 0
	before=$(anonymous_rss)
	expect_equal "$(redis memory purge)" OK
	echo "MEMORY PURGE: from $before to $(anonymous_rss) bytes"
	[ "$(anonymous_rss)" -lt $((before / 2)) ] || fail "too little was purged"
	ends_cleanly
}

redis_serves_saves_reports_and_purges() {
	need redis-check-rdb redis-benchmark redis-cli
	serves_saves_and_reports "$(dirname "$(command -v redis-check-rdb)")/redis"
	purges_and_ends
}

# frag_bytes_near BYTES. Valkey adds this figure up from those of the bins.
frag_bytes_near() {
	(within 15 "$(redis_info allocator_frag_bytes)" "$1")
}

hardly_fragmented() {
	before=$(redis_info allocator_frag_bytes)
	[ "$before" -lt $(($(redis_info used_memory) / 50)) ]
}

reports_fragmentation() {
	# Until the caches are swept, the blocks that the benchmark left there count, with their runs.
	await hardly_fragmented
	echo "$before bytes are fragmented"
	# Every other value of 1 KiB goes, which frees no page.
	redis -n 1 eval 'for i = 1, 50000, 2 do redis.call("del", i) end' 0
	await frag_bytes_near $((before + 25000 * 1024))
	redis info memory | grep ^allocator_frag
}

valkey_serves_saves_reports_and_purges() {
	if command -v valkey-check-rdb >/dev/null; then
		programs=$(dirname "$(command -v valkey-check-rdb)")
	else
		need_source
		programs=$("$SOURCE/scripts/fetch" valkey)/usr/bin
	fi
	serves_saves_and_reports "$programs/valkey"
	redis info server | grep valkey_version
	expect_equal "$(redis_info allocator_muzzy)" 0
	# From 8.1 on, Valkey reads the bins only if it was built with its own copy of jemalloc.
	case $(redis_info valkey_version) in 8.0.*) reports_fragmentation ;; esac
	purges_and_ends
}

unused_port() {
	port=$((20000 + $$ % 10000))
	while grep -qs ":$(printf %04X "$port") " /proc/net/udp* /proc/net/tcp*; do
		port=$((port + 1))
	done
	echo "$port"
}

# Its package starts a service, so scripts/test does not install it.
bind_answers_under_load() {
	need named dnsperf
	port=$(unused_port)
	cat >named.conf <<-END
		options {
			directory "$PWD"; pid-file none; session-keyfile none;
			listen-on port $port { 127.0.0.1; }; listen-on-v6 { none; };
			recursion no; dnssec-validation no; notify no;
		};
		controls { };
		zone "zone.test" { type primary; file "zone"; };
	END
	printf '%s\n' '@ 60 SOA ns admin 1 60 60 60 60' '@ 60 NS ns' 'ns 60 A 127.0.0.1' >zone
	seq -f 'host%.0f 60 A 127.0.0.1' 20000 >>zone
	seq -f 'host%.0f.zone.test A' 20000 >queries
	# A copy, since a security profile may keep the installed one out of this directory.
	cp "$(command -v named)" named
	serve ./named -g -4 -n 4 -c named.conf
	await grep -q ' running$' log
	grep -q "listening on IPv4.*127.0.0.1#$port" log || fail "$(cat log)"
	for transport in udp tcp; do
		dnsperf -s 127.0.0.1 -p "$port" -m "$transport" -d queries -c 8 -q 50 -t 30 -l 2 >result
		grep -E 'Queries|Response codes' result
		expect_match "$(cat result)" 'NOERROR [0-9]+ \(100.00%\)'
		expect_match "$(cat result)" 'completed: +[0-9]+ \((100|99)\.'
	done
	expect_match "$("$PRODUCT/pcmalloc" stats "$server")" '^mode: '
	# On its way out, it destroys its arenas and asserts that its accounts add up.
	ends_cleanly
}

sql() {
	mariadb --no-defaults -S socket -Nse "$1"
}

mariadb_names_its_allocator() {
	need mariadbd mariadb
	mkdir data
	serve mariadbd --no-defaults --user="$(id -un)" --datadir="$PWD/data" --tmpdir="$PWD" \
		--socket="$PWD/socket" --skip-networking --skip-grant-tables \
		--innodb-buffer-pool-size=16M --innodb-log-file-size=4M
	await sql 'select 1'
	sql 'select @@version_malloc_library' | tee name
	expect_match "$(cat name)" '^jemalloc 5\..*pcmalloc'
	ends_cleanly
}

rocksdb_runs_128_threads() {
	need db_bench
	LD_PRELOAD=$PRODUCT/libpcmalloc-jemalloc.so PCMALLOC_CONF=stats_print:on db_bench \
		--db="$PWD/db" --threads=128 --num=200 --write_buffer_size=4194304 \
		--benchmarks=fillrandom,readrandom,seekrandom >log 2>&1 || fail "$(tail log)"
	tr '\r' '\n' <log | grep micros/op | tee results
	expect_equal "$(wc -l <results)" 3
	expect_match "$(cat log)" '^mode: '
}

run_tests redis_serves_saves_reports_and_purges valkey_serves_saves_reports_and_purges \
	bind_answers_under_load mariadb_names_its_allocator rocksdb_runs_128_threads
