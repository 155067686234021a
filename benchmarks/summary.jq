# SPDX-License-Identifier: MIT
# Makes the Markdown tables of docs/performance.md from what scripts/benchmark measured. Each input is the
# output of "pcmalloc compare --json" in SUITE/NAME.json, or of pcmalloc-bench in SUITE/results.json.

def fixed($places): pow(10; $places) as $scale | (. * $scale | round) as $all |
	"\($all / $scale | floor).\($all % $scale + $scale | tostring | .[1:])";
def figure:
	if . == null then "-" elif . >= 1e4 then "\(. / 1000 | round)k"
	elif . >= 100 then round | tostring elif . >= 10 then fixed(1) else fixed(2) end;
def ratio: if . == null then "-" else fixed(2) end;
def cells: "| \(join(" | ")) |";
def header: cells, (map("---") | cells);
# Null if any is missing, since a mean without it would flatter.
def geometric_mean: if all(. != null) then map(log) | add / length | exp else null end;

def of_programs: { cell: "CPU seconds / peak MiB",
	metrics: { "CPU time": "cpu_seconds", "Peak memory": "peak_bytes" } };
def of_workloads: { cell: "seconds / peak MiB", metrics: { Time: "seconds", "Peak memory": "peak_rss_bytes" } };
def of_services($unit; $time): { title: "Services", cell: "\($unit) / peak MiB / idle MiB, both anonymous",
	metrics: ($time + { "Peak memory": "peak_anonymous_bytes", "Idle memory": "idle_anonymous_bytes" }) };

def suites: {
	threaded: (of_programs + { title: "Programs with threads" }),
	programs: (of_programs + { title: "Ordinary programs" }),
	threads: (of_workloads + { title: "Many threads" }),
	services: of_services("CPU microseconds a request"; { "CPU time": "cpu_seconds_per_request" }),
	services_by_rate: of_services("operations a second"; { Time: "rate" }),
	synthetic: (of_workloads + { title: "Synthetic workloads" }),
	scaling: { title: "Scaling" },
	modes: { title: "Modes", cell: "time over the default's / peak MiB" },
};

def rows_of_file:
	(input_filename | rtrimstr(".json") | split("/")) as $path |
	if .command then .name = $path[-1] else
		reduce .results[] as $result ([];
			($result | [.workload, .point // empty | tostring] | "`\(join(":"))`") as $name |
			if .[-1].name == $name then .[-1].results += [$result]
			else . + [$result | { name: $name, workload, point, results: [.] }] end) | .[]
	end |
	.suite = (if any(.results[]; .metrics.rate) then "services_by_rate" else $path[-2] end) |
	select(.workload != "slots" or .suite == "scaling");

# As MANY_THREADS of scripts/benchmark.
def has_many_threads:
	(.workload | IN("busy", "requests", "pipeline", "buffers")) or (.workload == "threads" and .point >= 64);

def median($key): .metrics[$key].median;
def shown($key):
	median($key) | if . == null then . elif $key | endswith("bytes") then . / 1048576
	elif $key | endswith("per_request") then . * 1e6 else . end | figure;
def cost($key): median($key) | if . and $key == "rate" then 1 / . else . end;
def is_peer: .allocator | startswith("pcmalloc") | not;
def over($other): if . and $other > 0 then . / $other else null end;
def least_of_peers($key): [.results[] | select(is_peer) | cost($key) // empty] | min;

# A row's first result over its best peer. Paired runs are judged round by round, as compare did.
def over_best_peer($key):
	.results[0] as $ours | [.results[] | select(is_peer).allocator] as $peers |
	([select(.paired).verdicts[] |
		select(.allocator == $ours.allocator and .metric == $key and (.against | IN($peers[]))).ratio] | max) //
	(least_of_peers($key) as $least | $ours | cost($key) | over($least));

def allocators: [.[0].results[].allocator | sub("^mimalloc(?<version>[0-9])$"; "mimalloc \(.version)")];
def heading($columns):
	(.[0].suite as $name | suites[$name] | "\(.title): \(.cell)"), "", ([""] + allocators + $columns | header);

def table_against_peers:
	suites[.[0].suite].metrics as $metrics |
	heading($metrics | keys_unsorted),
	(.[] | [.name] + [.results[] | if .error then "failed" else [shown($metrics[])] | join(" / ") end] +
		[over_best_peer($metrics[]) | ratio] | cells),
	(["Geometric mean"] + [.[0].results[] | ""] +
		[$metrics[] as $key | map(over_best_peer($key)) | geometric_mean | ratio] | cells), "";

def table_without_sweeps:
	map(select(.point == null)) | select(length > 0) |
	"Each allocator over the best peer, without the sweeps:", "", ([""] + allocators | header),
	((of_workloads.metrics | to_entries[]) as { key: $title, value: $key } |
		map(least_of_peers($key) as $least | [.results[] | cost($key) | over($least)]) |
		[$title] + (transpose | map(geometric_mean | ratio)) | cells), "";

def table_of_modes:
	def times: (.results[0] | cost("seconds")) as $default | [.results[] | cost("seconds") | over($default)];
	heading([]),
	(.[] | [.name] + ([times, .results] | transpose |
		map("\(.[0] | ratio) / \(.[1] | shown("peak_rss_bytes"))")) | cells),
	(["Geometric mean"] + (map(times) | transpose | map(geometric_mean | ratio)) | cells), "",
	(["Mode", "Time over the default's, geometric mean", "The worst"] | header),
	(range(1; .[0].results | length) as $mode | map({ name, time: times[$mode] }) as $rows |
		["`\(.[0].results[$mode].allocator | ltrimstr("pcmalloc:"))`",
			($rows | map(.time) | geometric_mean | ratio),
			($rows | max_by(.time) | "\(.time | ratio), \(.name)")] | cells), "";

def table_of_scaling:
	INDEX(.[] | .name as $row | .results[] | .row = $row; "\(.row) \(.allocator)") as $results |
	def at($row; $allocator; $key): $results["`\($row)` \($allocator)"] | median($key) // nan;
	def known(text): if isnan then "-" else text end;
	def per_thread($allocator):
		(at("thread-memory:4096"; $allocator; "overhead_bytes") -
			at("thread-memory:64"; $allocator; "overhead_bytes")) / (4096 - 64) | known("\(round) bytes");
	def heap_time($allocator):
		at("heap:10"; $allocator; "seconds") / at("heap:1"; $allocator; "seconds") | known("\(fixed(1)) times");
	def to_start($key): [at("startup"; "pcmalloc", "empty-preload"; $key)];
	def read_time($way): 1e9 / at("slots"; $way; "calls_per_second") | known("\(fixed(1)) ns");
	(["Measure", "pcmalloc", "For comparison"] | header),
	(["Memory for each added thread, from 64 to 4,096 at equal live bytes",
		per_thread("pcmalloc"), "glibc: \(per_thread("glibc"))"],
	["Time for a live heap of 10 GiB, over 1 GiB", heap_time("pcmalloc"), "glibc: \(heap_time("glibc"))"],
	["Metadata in the larger heap", (at("heap:10"; "pcmalloc"; "metadata_share") * 100 | known("\(fixed(1))%")), ""],
	["Starting a trivial program",
		"\(to_start("seconds") | .[0] / .[1] | known(ratio)) times as long, " +
			"\(to_start("peak_rss_bytes") | (.[0] - .[1]) / 1048576 | known(. * 10 | round / 10)) MiB more",
		"An empty preload that links liburcu"],
	["[`pcmalloc_slot_get`](module.md)", read_time("pcmalloc_slot_get"),
		"`pthread_getspecific`: \(read_time("pthread_getspecific")); `__thread`: \(read_time("__thread"))"] |
		cells), "";

def headline:
	(["Over the best peer of each row", "Time", "Peak memory", "Worst time", "Worst memory"] | header),
	(.[] | suites[.[0].suite] as $suite |
		[limit(2; $suite.metrics[]) as $key | map(over_best_peer($key))] as $ratios |
		["\($suite.title) (\(length))"] + ($ratios | map(geometric_mean) + map(max) | map(ratio)) | cells);

def by_suite: . as $rows |
	[(suites | keys_unsorted[]) as $name | $rows | map(select(.suite == $name)) | select(length > 0)];

# The rows with many threads are among the synthetic ones, and need not be measured twice.
def with_many_threads:
	if any(.suite == "threads") then .
	else . + map(select(.suite == "synthetic" and has_many_threads) | .suite = "threads") end;

[inputs | rows_of_file] |
(by_suite[] | .[0].suite as $suite |
	if $suite == "modes" then table_of_modes elif $suite == "scaling" then table_of_scaling
	else table_against_peers, (select($suite == "synthetic") | table_without_sweeps) end),
(with_many_threads | map(select(.suite | IN("modes", "scaling", "synthetic") | not)) | by_suite |
	select(length > 0) | headline)
