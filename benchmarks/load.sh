# SPDX-License-Identifier: MIT
# What the load() of a service may call.

start_clock() {
	started=$EPOCHREALTIME
}

# print_rate OPERATIONS: since start_clock.
print_rate() {
	awk "BEGIN { printf \"\\nrate %.1f\\n\", $1 / (${EPOCHREALTIME/,/.} - ${started/,/.}) }"
}

# await_lines COUNT REGEX FILE: until so many lines match. The clients that write them are background
# jobs that never end, so the end of one is a failure.
await_lines() {
	local clients

	clients=$(jobs -p | wc -l)
	until (($(grep -c "$2" "$3") >= $1)); do
		(($(jobs -pr | wc -l) == clients))
		sleep 0.05
	done
}
