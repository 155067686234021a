# SPDX-License-Identifier: MIT
# What the load() of a service may call.

# served REQUESTS: ends a load.
served() {
	printf '\nrequests %d\n' "$1"
}

# await_lines COUNT REGEX FILE: until so many lines match. The clients that write them are background
# jobs that never end, so the end of one is a failure.
await_lines() {
	local clients

	clients=$(jobs -p | wc -l)
	until (($(grep -c "$2" "$3") >= $1)); do
		(($(jobs -pr | wc -l) == clients))
		sleep 0.25
	done
}
