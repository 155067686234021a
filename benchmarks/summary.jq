# SPDX-License-Identifier: MIT
# Makes Markdown tables of what scripts/benchmark measured. Each input is the output of
# "pcmalloc compare --json" in SUITE/NAME.json, or of pcmalloc-bench in SUITE/results.json.

def fixed($places): pow(10; $places) as $scale | (. * $scale | round) as $all |
	"\($all / $scale | floor).\($all % $scale + $scale | tostring | .[1:])";
def figure:
	if . == null then "-" elif . >= 1e4 then "\(. / 1000 | round)k"
	elif . >= 100 then round | tostring elif . >= 10 then fixed(1) else fixed(2) end;
def ratio: if . == null then "-" else fixed(2) end;
def cells: "| \(join(" | ")) |";
# Null if any is missing, since a mean without it would flatter.
def geometric_mean: if all(. != null) then map(log) | add / length | exp else null end;

def suites: {
	programs: { title: "Ordinary programs", cell: "CPU seconds / peak MiB",
		metrics: { "CPU time": "cpu_seconds", "Peak memory": "peak_bytes" } },
	threads: { title: "Many threads", cell: "seconds / peak MiB",
		metrics: { Time: "seconds", "Peak memory": "peak_rss_bytes" } },
	synthetic: { title: "Synthetic workloads", cell: "seconds / peak MiB",
		metrics: { Time: "seconds", "Peak memory": "peak_rss_bytes" } },
	services: { title: "Services", cell: "operations a second / peak MiB / idle MiB, both anonymous",
		metrics: { Time: "rate", "Peak memory": "peak_anonymous_bytes",
			"Idle memory": "idle_anonymous_bytes" } },
	modes: { title: "Modes", cell: "time over the default's / peak MiB" },
};

def rows_of_file:
	(input_filename | rtrimstr(".json") | split("/")) as $path |
	if .command then .name = $path[-1] else
		reduce (.results[] | select(.workload != "slots")) as $result ([];
			($result | [.workload, .point // empty | tostring] | join(":")) as $name |
			if .[-1].name == $name then .[-1].results += [$result]
			else . + [{ name: $name, results: [$result] }] end) | .[]
	end | .suite = $path[-2];

def median($key): .metrics[$key].median;
def shown($key): median($key) | if . and ($key | endswith("bytes")) then . / 1048576 else . end | figure;
def cost($key): median($key) | if . and $key == "rate" then 1 / . else . end;
def is_peer: .allocator | startswith("pcmalloc") | not;
def over($other): if . and $other > 0 then . / $other else null end;

# A row's first result over its best peer. Paired runs are judged round by round, as compare did.
def over_best_peer($key):
	.results[0] as $ours | [.results[] | select(is_peer)] as $peers |
	if .paired then
		[.verdicts[] | select(.allocator == $ours.allocator and .metric == $key and
			(.against | IN($peers[].allocator))).ratio] | max
	else $ours | cost($key) | over($peers | map(cost($key) // empty) | min) end;

def heading($columns):
	(.[0].suite as $name | suites[$name] | "\(.title): \(.cell)"), "",
	([""] + [.[0].results[].allocator] + $columns | cells, (map("---") | cells));

def table_against_peers:
	suites[.[0].suite].metrics as $metrics |
	heading($metrics | keys_unsorted),
	(.[] | [.name] + [.results[] | if .error then "failed" else [shown($metrics[])] | join(" / ") end] +
		[over_best_peer($metrics[]) | ratio] | cells),
	(["Geometric mean"] + [.[0].results[] | ""] +
		[$metrics[] as $key | map(over_best_peer($key)) | geometric_mean | ratio] | cells), "";

def table_of_modes:
	def times: (.results[0] | cost("seconds")) as $default | [.results[] | cost("seconds") | over($default)];
	heading([]),
	(.[] | [.name] + ([times, .results] | transpose |
		map("\(.[0] | ratio) / \(.[1] | shown("peak_rss_bytes"))")) | cells),
	(["Geometric mean"] + (map(times) | transpose | map(geometric_mean | ratio)) | cells), "";

def headline:
	(["Over the best peer of each row", "Time", "Peak memory", "Worst time", "Worst memory"] |
		cells, (map("---") | cells)),
	(.[] | suites[.[0].suite] as $suite |
		[limit(2; $suite.metrics[]) as $key | map(over_best_peer($key))] as $ratios |
		["\($suite.title) (\(length))"] + ($ratios | map(geometric_mean) + map(max) | map(ratio)) | cells);

[inputs | rows_of_file] as $rows |
[(suites | keys_unsorted[]) as $name | $rows | map(select(.suite == $name)) | select(length > 0)] |
(.[] | if .[0].suite == "modes" then table_of_modes else table_against_peers end),
(map(select(.[0].suite != "modes")) | select(length > 0) | headline)
