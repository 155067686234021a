# SPDX-License-Identifier: MIT
# Redis takes a million values of 100 bytes, then 200,000 of 1,500. After each, another thread of it
# frees them all. A request is a SET.
install_packages redis-server redis-tools

export MALLOC_CONF=background_thread:true${MALLOC_CONF:+,$MALLOC_CONF}
command=(redis-server --port 0 --unixsocket '{dir}/socket' --save '' --appendonly no)

ready() {
	redis-cli -s socket ping
}

fill_and_flush() {
	redis-benchmark -s socket -q -t set -c 50 -P 32 -r 100000000 -n "$1" -d "$2"
	redis-cli -s socket flushall async
}

load() {
	fill_and_flush 1000000 100
	fill_and_flush 200000 1500
	served 1200000
}
