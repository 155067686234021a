# SPDX-License-Identifier: MIT
# PostgreSQL has a process for each of 30 connections, which sort and aggregate six times and then
# stay open. A request is a query.
install_packages postgresql

# It refuses to run as root.
as_user=()
if ((EUID == 0)); then
	as_user=(setpriv --reuid=65534 --regid=65534 --clear-groups)
	chown 65534 .
fi
bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
PATH=$bin:$PATH
"${as_user[@]}" initdb -N -U test -A trust -D db >/dev/null
command=(sh -c 'cp -a db/. {dir} && exec "$@"' sh "${as_user[@]}" postgres -D '{dir}' -h '' -k '{dir}'
	-c work_mem=16MB -c fsync=off -c jit=off -c autovacuum=off)

sql() {
	psql -qAtX -v ON_ERROR_STOP=1 -h "$PWD" -U test postgres "$@"
}

ready() {
	sql -c "create table a as
		select i, i * 7919 % 1000 as k, repeat('x', 84) as t from generate_series(1, 200000) i"
}

queries() {
	for ((from = 0; from < 120000; from += 20000)); do
		echo "select length(string_agg(t || i, ',' order by k, i desc)) from a
			where i between $from and $((from + 20000));"
	done
	echo "select 'done';"
	exec sleep infinity
}

load() {
	: >answers
	for _ in {1..30}; do
		queries | sql >>answers &
	done
	await_lines 30 'done' answers
	served $((30 * 6))
}
