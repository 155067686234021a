# SPDX-License-Identifier: MIT
# MariaDB has a thread for each of 512 connections, which run sysbench's oltp_read_only for 5 seconds
# and then stay open. An operation is a transaction.
install_packages mariadb-server-core mariadb-client-core sysbench

cat >pool.lua <<'END'
dofile("/usr/share/sysbench/oltp_read_only.lua")
ffi.cdef "int pause(void);"
local count, transaction = 0, event
function event() transaction(); count = count + 1 end
function thread_done()
  local counts = io.open("counts", "a"); counts:write(count .. "\n"); counts:close(); ffi.C.pause()
end
END

ulimit -n 8192
export MALLOC_CONF=background_thread:true${MALLOC_CONF:+,$MALLOC_CONF}
command=(sh -c 'rm -rf db && mkdir -p db/sbtest && exec "$@"' sh
	/usr/sbin/mariadbd --no-defaults --user="$(id -un)" --datadir="$PWD/db" --tmpdir="$PWD"
	--socket="$PWD/socket" --skip-networking --skip-grant-tables --max-connections=522
	--innodb-buffer-pool-size=64M --innodb-log-file-size=16M --innodb-flush-log-at-trx-commit=0)

run_sysbench() {
	LUA_PATH='/usr/share/sysbench/?.lua' stdbuf -oL sysbench --mysql-socket=socket --mysql-user=root \
		--table-size=20000 --range-size=300 --db-ps-mode=disable --rand-seed=1 "$@"
}

ready() {
	mariadb --no-defaults -S "$PWD/socket" -e 'select 1'
	run_sysbench oltp_read_only prepare
}

load() {
	: >counts
	: >sysbench.log
	run_sysbench ./pool.lua --threads=512 --time=5 run | tee sysbench.log &
	await_lines 1 'Threads started' sysbench.log
	start_clock
	await_lines 512 . counts
	print_rate "$(awk '{ sum += $1 } END { print sum }' counts)"
}
