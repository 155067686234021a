# SPDX-License-Identifier: MIT
# MariaDB has a thread for each of 512 connections, which run sysbench's oltp_read_only four times
# and then stay open. A request is a transaction.
install_packages mariadb-server-core mariadb-client-core sysbench

export POOL=$PWD/pool.lua
cat >"$POOL" <<'END'
dofile("/usr/share/sysbench/oltp_read_only.lua")
ffi.cdef "int pause(void);"
function thread_run()
  for _ = 1, 4 do event() end
  local done = io.open("done", "a"); done:write("done\n"); done:close(); ffi.C.pause()
end
END

ulimit -n 8192
export MALLOC_CONF=background_thread:true${MALLOC_CONF:+,$MALLOC_CONF}
command=(sh -c 'mkdir -p {dir}/db/sbtest && exec "$@"' sh
	/usr/sbin/mariadbd --no-defaults --user="$(id -un)" --datadir='{dir}/db' --tmpdir='{dir}'
	--socket='{dir}/socket' --skip-networking --skip-grant-tables --max-connections=522
	--innodb-buffer-pool-size=64M --innodb-log-file-size=16M --innodb-flush-log-at-trx-commit=0)

run_sysbench() {
	LUA_PATH='/usr/share/sysbench/?.lua' sysbench --mysql-socket=socket --mysql-user=root \
		--table-size=20000 --range-size=300 --db-ps-mode=disable --rand-seed=1 "$@"
}

ready() {
	mariadb --no-defaults -S "$PWD/socket" -e 'select 1'
	run_sysbench oltp_read_only prepare
}

load() {
	: >'done'
	run_sysbench "$POOL" --threads=512 --time=0 run &
	await_lines 512 . 'done'
	served $((512 * 4))
}
