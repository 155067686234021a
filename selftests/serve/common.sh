# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the tests of this subject share.
. "$HERE/../lib/serving.sh"

# start_service [ARGUMENT...]: sets $service.
start_service() {
	background env LD_PRELOAD="$PRODUCT/libpcmalloc.so.1" "$HERE/service" "$@" >>service.out
	service=$pid
	eventually "$pcmalloc" config --pid "$service" >/dev/null 2>&1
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
