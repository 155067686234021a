// SPDX-License-Identifier: GPL-2.0
/*
 * A program drawn at random from a seed. It has one to three phases, and each draws its own sizes,
 * way of allocating, way of writing, rhythm and survivors. It prints a line of figures for each.
 *
 *	shape SEED		checks a byte of each block, so that the figures are the allocator's
 *	shape SEED thorough	checks every byte that it wrote, and all that calloc gave
 *	shape warm		only touches a GiB, which a hypervisor may have taken back
 *
 * Nothing but the phases allocates.
 */
#include <err.h>
#include <math.h>
#include <time.h>

#include "load.h"

#define MAX_BLOCKS 400000
#define HEAD 64
#define GROWTH_STEPS 20
#define GENERATIONS 4
#define IDLE_THREADS 4
#define STACK_BYTES (256 * KiB)
#define WARM_BYTES GiB

#define pick(choices) ((choices)[below(ARRAY_SIZE(choices))])
#define require(ok, ...) ((ok) ? (void)0 : errx(EXIT_FAILURE, __VA_ARGS__))

enum call {
	MALLOC,
	CALLOC,
	ALIGNED,
	DOUBLED,
	APPENDED,
	SHRUNK
};
enum use {
	FILLED,
	HALF_FILLED,
	ZERO_FILLED,
	HEAD_ONLY,
	RECORD_HEADS,
	UNTOUCHED
};
enum rhythm {
	ONCE,
	REPLACING,
	CYCLING,
	IN_STEP
};

static const char *const call_names[] = { "malloc",  "calloc",	 "aligned",
					  "doubled", "appended", "shrunk" };
static const char *const use_names[] = { "filled",    "half filled",  "zero filled",
					 "head only", "record heads", "untouched" };
static const char *const rhythm_names[] = { "once", "replacing", "cycling", "growing in step" };

static struct phase {
	size_t least, most, total;
	u32 record;
	enum call call;
	enum use use;
	enum rhythm rhythm;
	long keep_one_in; /* 0 for none */
} phase;

/* A block can outlive its phase, so it remembers how it was written. */
static struct block {
	u8 *start;
	size_t size;
	u32 record;
	u8 use;
	u8 tag; /* the value of each byte that was written */
} * blocks;

static long count;
static u64 state;
static bool thorough;

static size_t below(size_t bound)
{
	return (next_random(&state) >> 8) % bound;
}

/* Each doubling is as likely as any other. */
static size_t between(size_t least, size_t most)
{
	double share = (double)below(1 << 20) / (1 << 20);

	return (size_t)((double)least * pow((double)most / (double)least, share));
}

static size_t power_of_2_with_header(void)
{
	static const size_t headers[] = { 0, 16 };
	size_t power = 64UL << below(20);

	return power + pick(headers);
}

static void draw_phase(void)
{
	static const enum call calls[] = { MALLOC, MALLOC,  MALLOC,  MALLOC,   CALLOC,
					   CALLOC, ALIGNED, DOUBLED, APPENDED, SHRUNK };
	static const enum use uses[] = { FILLED,    FILLED,	  FILLED,
					 FILLED,    HALF_FILLED,  ZERO_FILLED,
					 HEAD_ONLY, RECORD_HEADS, UNTOUCHED };
	static const enum rhythm rhythms[] = { ONCE,	ONCE,	 REPLACING, REPLACING,
					       CYCLING, CYCLING, IN_STEP };
	static const long survivors[] = { 0, 0, 1, 2, 32 }, spreads[] = { 1, 1, 2, 30 };

	phase.least = below(2) ? between(64, 64 * MiB) : power_of_2_with_header();
	phase.most = min_size(phase.least * pick(spreads), 64 * MiB);
	phase.call = pick(calls);
	phase.use = pick(uses);
	phase.rhythm = pick(rhythms);
	phase.record = 16 * KiB << below(7);
	phase.total = between(48 * MiB, phase.use >= HEAD_ONLY ? 400 * MiB : 128 * MiB);
	phase.keep_one_in = pick(survivors);
}

/* How many bytes are written at the start of a block of @size. */
static size_t written_length(enum use use, size_t size)
{
	switch (use) {
	case FILLED:
	case ZERO_FILLED:
		return size;
	case HALF_FILLED:
		return (size + 1) / 2;
	case HEAD_ONLY:
		return min_size(size, HEAD);
	default:
		return 0;
	}
}

/* Writes what the block has gained since it had @from bytes. */
static void use(struct block *block, size_t from)
{
	size_t begin = written_length(phase.use, from),
	       end = written_length(phase.use, block->size);

	block->use = phase.use;
	block->record = phase.record;
	if (!block->tag && phase.use != ZERO_FILLED && phase.use != UNTOUCHED)
		block->tag = below(256) | 1;
	memset(block->start + begin, block->tag, end - begin);
	if (phase.use == RECORD_HEADS)
		for (size_t at = round_up(from, phase.record); at < block->size; at += phase.record)
			block->start[at] = block->tag;
}

static bool holds_only(const u8 *bytes, u8 value, size_t length)
{
	return !length || (bytes[0] == value && !memcmp(bytes, bytes + 1, length - 1));
}

static bool is_intact(const struct block *block)
{
	if (!thorough)
		return !block->tag || block->start[0] == block->tag;
	for (size_t at = 0; block->use == RECORD_HEADS && at < block->size; at += block->record)
		if (block->start[at] != block->tag)
			return false;
	return holds_only(block->start, block->tag, written_length(block->use, block->size));
}

static void grow(struct block *block, size_t size)
{
	size_t from = block->size;

	block->start = opaque(realloc(block->start, size));
	require(block->start, "realloc(%zu) returned NULL", size);
	require(is_intact(block), "realloc from %zu to %zu bytes lost contents", from, size);
	block->size = size;
	use(block, from);
}

static u8 *allocate(size_t size)
{
	size_t alignment = size < 4 * KiB ? 64 : 4 * KiB, checked = thorough ? size : 1;
	u8 *start = opaque(phase.call == CALLOC	 ? calloc(1, size) :
			   phase.call == ALIGNED ? memalign(alignment, size) :
						   malloc(phase.call == SHRUNK ? 4 * size : size));

	require(start, "no block of %zu bytes", size);
	require(phase.call != ALIGNED || (uintptr_t)start % alignment == 0,
		"memalign(%zu, %zu) is not aligned", alignment, size);
	require(phase.call != CALLOC || holds_only(start + size - checked, 0, checked),
		"calloc(%zu) is not zero", size);
	return start;
}

static void make(struct block *block)
{
	size_t size = between(phase.least, phase.most);

	*block = (struct block){ 0 };
	if (phase.call == DOUBLED || phase.call == APPENDED) {
		while (block->size < size)
			grow(block, min_size(size, phase.call == DOUBLED ?
							   2 * block->size + 16 :
							   block->size + size / GROWTH_STEPS + 1));
		return;
	}
	block->size = size;
	block->start = allocate(size);
	use(block, 0);
	if (phase.call == SHRUNK)
		grow(block, size);
}

static void drop(struct block *block)
{
	require(is_intact(block), "a block of %zu bytes was overwritten", block->size);
	free(block->start);
}

static void fill(long first, long room)
{
	for (size_t total = 0; total < phase.total && count < first + room; count++) {
		make(&blocks[count]);
		total += blocks[count].size;
	}
}

/* As the columns of a table do. */
static void grow_in_step(long first, long room)
{
	long columns = (long)max_size(1, min_size(room, phase.total / phase.most));

	memset(&blocks[first], 0, columns * sizeof(*blocks));
	count += columns;
	for (int step = 1; step <= GROWTH_STEPS; step++)
		for (long i = first; i < count; i++)
			grow(&blocks[i], phase.most * step / GROWTH_STEPS + 1);
}

static void keep(long first, long one_in)
{
	long end = count;

	count = first;
	for (long i = first; i < end; i++)
		if (one_in && (i - first) % one_in == 0)
			blocks[count++] = blocks[i];
		else
			drop(&blocks[i]);
}

static int open_proc(const char *path)
{
	int fd = open(path, O_RDONLY);

	if (fd < 0)
		err(EXIT_FAILURE, "%s", path);
	return fd;
}

static long count_mappings(void)
{
	int fd = open_proc("/proc/self/maps");
	long lines = 0, length;
	char text[4096];

	while ((length = read(fd, text, sizeof(text))) > 0)
		while (length--)
			lines += text[length] == '\n';
	close(fd);
	return lines;
}

static long proc_kib(const char *path, const char *field)
{
	int fd = open_proc(path);
	char text[8192] = "";
	const char *at = read(fd, text, sizeof(text) - 1) > 0 ? strstr(text, field) : NULL;

	close(fd);
	require(at, "%s has no %s", path, field);
	return strtol(at + strlen(field), NULL, 10);
}

static long resident_kib(void)
{
	return proc_kib("/proc/self/smaps_rollup", "Rss:");
}

/* Returns the number of mappings at its height. */
static long run_phase(void)
{
	long first = count, room = (MAX_BLOCKS - count) / 2, mappings;

	if (phase.rhythm == IN_STEP)
		grow_in_step(first, room);
	else
		fill(first, room);
	for (int round = 0; phase.rhythm == CYCLING && round < GENERATIONS; round++) {
		keep(first, 0);
		fill(first, room);
	}
	for (long i = 0; phase.rhythm == REPLACING && i < GENERATIONS * (count - first); i++) {
		struct block *block = &blocks[first + below(count - first)];

		drop(block);
		make(block);
	}
	mappings = count_mappings();
	keep(first, phase.keep_one_in);
	return mappings;
}

static void measure_phase(bool threads, bool last, long base_kib)
{
	clock_t cpu = clock();
	long mappings = run_phase(), peak_kib;

	cpu = clock() - cpu;
	peak_kib = proc_kib("/proc/self/status", "VmHWM:") - base_kib;
	if (last)
		malloc_trim(0);
	dprintf(STDOUT_FILENO, "%s, %zu MiB in blocks of %zu to %zu, %s, %s, %s, keeps 1 in %ld: ",
		threads ? "threads" : "alone", phase.total / MiB, phase.least, phase.most,
		phase.rhythm == IN_STEP ? "realloc" : call_names[phase.call], use_names[phase.use],
		rhythm_names[phase.rhythm], phase.keep_one_in);
	dprintf(STDOUT_FILENO,
		"peak_mib=%ld trimmed_mib=%ld addresses_mib=%ld mappings=%ld cpu_ms=%.0f\n",
		peak_kib / 1024, last ? (resident_kib() - base_kib) / 1024 : 0,
		proc_kib("/proc/self/status", "VmPeak:") / 1024, mappings,
		(double)cpu * 1e3 / CLOCKS_PER_SEC);
}

static void *stay(void *unused __maybe_unused)
{
	for (;;)
		pause();
	return NULL;
}

static void start_idle_threads(void)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	for (int i = 0; i < IDLE_THREADS; i++)
		require(!pthread_create(&thread, &attributes, stay, NULL), "cannot start a thread");
	pthread_attr_destroy(&attributes);
}

static void *map(size_t size, int flags)
{
	void *area = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags,
			  -1, 0);

	if (area == MAP_FAILED)
		err(EXIT_FAILURE, "mmap");
	return area;
}

static void warm_memory(void)
{
	void *area = map(WARM_BYTES, 0);

	madvise(area, WARM_BYTES, MADV_HUGEPAGE);
	memset(area, 1, WARM_BYTES);
}

int main(int argc, char **argv)
{
	long base_kib;
	bool threads;

	require(argc > 1, "usage: shape SEED [thorough] | shape warm");
	if (!strcmp(argv[1], "warm")) {
		warm_memory();
		return 0;
	}
	thorough = argc > 2;
	state = strtoull(argv[1], NULL, 10) * 0x9e3779b97f4a7c15;
	blocks = map(MAX_BLOCKS * sizeof(*blocks), MAP_POPULATE);
	threads = below(2);
	if (threads)
		start_idle_threads();
	base_kib = resident_kib();
	for (size_t phases = 1 + below(3); phases; phases--) {
		draw_phase();
		measure_phase(threads, phases == 1, base_kib);
	}
	keep(0, 0);
	return 0;
}
