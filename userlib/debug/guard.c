// SPDX-License-Identifier: MIT
/*
 * The pool is a range of inaccessible addresses. A block gets pages of its own there, and one more
 * on each side that stays inaccessible. Pages and records are both handed out in a circle, so a
 * freed block stays inaccessible, and known, for as long as can be.
 *
 * To free() the pool looks like a chunk with no runs, since its header reads as zero. So a guarded
 * block misses the fast path, which needs no test for it.
 */
#include "base/lock.h"
#include "base/meta.h"
#include "base/os.h"
#include "debug/guard.h"
#include "debug/guard_fault.h"
#include "debug/guard_pace.h"
#include "debug/red_zone.h"
#include "debug/report_bug.h"
#include "profile/sampler.h"

/* Overflows are far more common than underflows: one block in this many starts at its guard. */
#define AT_START_ONE_IN 8
/* A stack's innermost frames, which tell one call site from another. */
#define SITE_DEPTH 8
/* Once the pool is half full, a call site may have one live block, and one per so much room. */
#define ROOM_PER_SITE_BLOCK (GUARD_LIVE_BYTES / 8)
/* Kept for blocks of one page, or a few long buffers would fill the pool for good. */
#define ROOM_FOR_SHORT_BLOCKS (GUARD_LIVE_BYTES / 4)
/* The reserve's nth block is granted n times this long after the one before: all in 87 minutes. */
#define RESERVE_STEP_NS 10000000

struct guard_pool guard_pool;
struct guard_counts guard_counts[NR_GUARD_COUNTS];

/* For the counts, the variables below, and the table but for its records. A fork may leave one busy. */
static struct lock pool_lock;
static size_t live_bytes, next_page, next_record;
static bool halted;
static struct {
	size_t granted, live; /* blocks; live_bytes leaves them out */
	u64 next_grant_ns;
} reserve;

static bool create_pool(void)
{
	char *start = os_reserve_aligned(GUARD_POOL_BYTES, CHUNK_BYTES);

	if (!start)
		return false;
	if (raw_syscall(SYS_mprotect, start, HEADER_BYTES, PROT_READ) ||
	    !(guard_pool.table = meta_alloc(sizeof(struct guard_table)))) {
		os_unmap(start, GUARD_POOL_BYTES);
		return false;
	}
	store_release(guard_pool.start, start);
	return true;
}

static char *open_start(const struct guard_record *record)
{
	return guard_pool.start + record->page * PAGE_BYTES + os_page_size;
}

static size_t open_bytes(const struct guard_record *record)
{
	return record->pages * PAGE_BYTES - 2 * os_page_size;
}

/* One stack that allocates very different sizes, as an interpreter's does, counts as several. */
static u32 site_of(const struct trace *trace, size_t size)
{
	u64 hash = stack_hash(trace->frames, min_size(trace->depth, SITE_DEPTH));

	return (u32)(hash + 2UL * ilog2(size)) | 1;
}

/* Whether @site has its share of live blocks. Without shares, lasting blocks would fill the pool. */
static bool site_is_crowding(u32 site)
{
	size_t blocks = 0;

	if (live_bytes < GUARD_LIVE_BYTES / 2 || option(guard_rate) == 1)
		return false;
	for (size_t i = 0; i < GUARD_RECORDS; i++)
		blocks += guard_pool.table->site[i] == site;
	return blocks > sub_or_zero(GUARD_LIVE_BYTES, live_bytes) / ROOM_PER_SITE_BLOCK;
}

/* A block of several pages must leave as much as it takes, and the room for short ones. */
static bool has_room(size_t bytes)
{
	size_t to_leave = bytes > os_page_size ? max_size(bytes, ROOM_FOR_SHORT_BLOCKS) : 0;

	return bytes + to_leave <= sub_or_zero(GUARD_LIVE_BYTES, READ_ONCE(live_bytes));
}

/*
 * A site that makes both lasting and brief blocks soon has its share in lasting ones. Each block
 * that the reserve grants it then serves brief ones, until a lasting one takes it for good.
 */
static bool reserve_admits(size_t bytes, u32 site, u64 now)
{
	if (bytes > os_page_size || !guard_pool.table->site_frees[site % GUARD_SITE_SLOTS])
		return false;
	if (reserve.live == reserve.granted && now >= reserve.next_grant_ns &&
	    reserve.granted < GUARD_RESERVE_BYTES / os_page_size)
		reserve.next_grant_ns = now + ++reserve.granted * RESERVE_STEP_NS;
	return reserve.live < reserve.granted;
}

/* The first of the next @pages in a row that no live block has, or 0. */
static size_t find_pages(size_t pages)
{
	const struct guard_table *table = guard_pool.table;
	size_t found = 0;

	for (size_t tried = 0; tried < GUARD_POOL_PAGES + pages; tried++) {
		size_t owner;

		if (next_page < HEADER_PAGES || next_page == GUARD_POOL_PAGES) {
			next_page = HEADER_PAGES;
			found = 0;
		}
		owner = table->owner[next_page++];
		found = owner && table->site[owner - 1] ? 0 : found + 1;
		if (found == pages)
			return next_page - pages;
	}
	next_page = 0;
	return 0;
}

/* The next record that is not live, parted from whatever pages it still has; or NULL. */
static struct guard_record *find_record(void)
{
	size_t records = GUARD_BASE_RECORDS + reserve.granted; /* the others stay untouched */
	struct guard_table *table = guard_pool.table;

	for (size_t tried = 0; tried < records; tried++) {
		size_t index = next_record = (next_record + 1) % records;
		struct guard_record *record = &table->records[index];

		if (table->site[index])
			continue;
		for (size_t page = record->page; page < record->page + record->pages; page++)
			if (table->owner[page] == index + 1)
				WRITE_ONCE(table->owner[page], 0);
		return record;
	}
	return NULL;
}

static enum guard_outcome claim_locked(size_t bytes, u32 site, u64 now,
				       struct guard_record **claimed)
{
	size_t pages = PAGES(bytes + 2 * os_page_size), page, index;
	struct guard_record *record;
	bool crowding;

	if (READ_ONCE(halted) || (!guard_pool.start && !create_pool()))
		return GUARD_REFUSED;
	crowding = site_is_crowding(site);
	if (crowding && !reserve_admits(bytes, site, now))
		return GUARD_SITE_FULL;
	page = has_room(bytes) ? find_pages(pages) : 0;
	record = page ? find_record() : NULL;
	if (!record)
		return GUARD_POOL_FULL;
	index = record - guard_pool.table->records;
	guard_pool.table->site[index] = site;
	WRITE_ONCE(record->state, GUARD_BUSY);
	record->from_reserve = crowding;
	record->page = page;
	record->pages = pages;
	while (pages--)
		WRITE_ONCE(guard_pool.table->owner[page++], index + 1);
	if (crowding)
		reserve.live++;
	else
		counter_add(live_bytes, bytes);
	*claimed = record;
	return GUARD_PLACED;
}

static void release(struct guard_record *record, enum guard_state state)
{
	u32 *site = &guard_pool.table->site[record - guard_pool.table->records];

	lock(&pool_lock, RANK_GUARD);
	store_release(record->state, state);
	guard_pool.table->site_frees[*site % GUARD_SITE_SLOTS] = true;
	*site = 0;
	if (record->from_reserve)
		reserve.live--;
	else
		counter_sub(live_bytes, open_bytes(record));
	unlock(&pool_lock, RANK_GUARD);
}

/* What alignment leaves between the block and its pages' ends is filled, to be checked at free. */
static char *place_block(const struct guard_record *record, size_t size, size_t alignment)
{
	char *start = open_start(record), *end = start + open_bytes(record), *block = start;

	alignment = max_size(alignment, size <= SMALL_MIN ? SMALL_MIN : _Alignof(max_align_t));
	if (sampler_random(AT_START_ONE_IN))
		block = end - round_up(size, alignment);
	red_zone_fill(start, block);
	red_zone_fill(block + size, end);
	return block;
}

static enum guard_outcome try_alloc(size_t size, size_t alignment, u64 now, void **block)
{
	size_t bytes = round_up(size, os_page_size);
	struct guard_record *record;
	enum guard_outcome outcome;
	struct trace trace;

	if (alignment > os_page_size || bytes > GUARD_LIVE_BYTES / 2)
		return GUARD_UNFIT;
	if (!has_room(bytes))
		return GUARD_POOL_FULL;
	trace_take(&trace);
	lock(&pool_lock, RANK_GUARD);
	outcome = claim_locked(bytes, site_of(&trace, size), now, &record);
	unlock(&pool_lock, RANK_GUARD);
	if (outcome != GUARD_PLACED)
		return outcome;
	if (raw_syscall(SYS_mprotect, open_start(record), bytes, PROT_READ | PROT_WRITE)) {
		release(record, GUARD_UNUSED);
		return GUARD_REFUSED;
	}
	*block = record->block = place_block(record, size, alignment);
	record->size = size;
	record->allocated = trace;
	record->freed.thread = 0;
	store_release(record->state, GUARD_LIVE);
	guard_fault_watch();
	return GUARD_PLACED;
}

static void count_outcome(enum guard_outcome outcome, u64 now)
{
	lock(&pool_lock, RANK_GUARD);
	guard_counts[GUARD_COUNTS_NOW].time_ns = now;
	if (!guard_counts[GUARD_COUNTS_RECENT].time_ns ||
	    now >= guard_counts[GUARD_COUNTS_RECENT].time_ns + GUARD_COUNTS_PERIOD_NS) {
		guard_counts[GUARD_COUNTS_OLDER] = guard_counts[GUARD_COUNTS_RECENT];
		guard_counts[GUARD_COUNTS_RECENT] = guard_counts[GUARD_COUNTS_NOW];
	}
	guard_counts[GUARD_COUNTS_NOW].blocks[outcome]++;
	unlock(&pool_lock, RANK_GUARD);
}

void *guard_alloc(size_t size, size_t alignment)
{
	u64 began = guard_pace_now();
	void *block = NULL;

	count_outcome(READ_ONCE(halted) ? GUARD_REFUSED : try_alloc(size, alignment, began, &block),
		      began);
	guard_pace_charge(began, block ? round_up(size, os_page_size) / os_page_size : 0);
	return block;
}

void guard_halt(void)
{
	WRITE_ONCE(halted, true);
}

struct guard_record *guard_record_at(const void *address)
{
	size_t page = ((const char *)address - guard_pool.start) >> PAGE_SHIFT;
	size_t owner = READ_ONCE(guard_pool.table->owner[page]);
	struct guard_record *record;

	if (!owner)
		return NULL;
	record = &guard_pool.table->records[owner - 1];
	return load_acquire(record->state) == GUARD_UNUSED ? NULL : record;
}

bool guard_is_open(const struct guard_record *record, const char *address)
{
	return load_acquire(record->state) == GUARD_LIVE &&
	       (size_t)(address - open_start(record)) < open_bytes(record);
}

static __cold __noreturn void abort_with(enum bug_kind kind, const void *address,
					 const struct guard_record *record)
{
	guard_halt();
	report_bug_and_abort(&(struct bug){ kind, address, record->block, record->size,
					    &record->allocated, &record->freed });
}

static struct guard_record *live_record(const void *block)
{
	struct guard_record *record = guard_record_at(block);

	if (!record)
		report_foreign_block(block);
	if (record->block != block)
		abort_with(BUG_INVALID_FREE, block, record);
	if (load_acquire(record->state) != GUARD_LIVE)
		abort_with(BUG_DOUBLE_FREE, block, record);
	return record;
}

size_t guard_size(const void *block)
{
	return live_record(block)->size;
}

static void check_red_zones(const struct guard_record *record)
{
	const char *start = open_start(record), *end = start + open_bytes(record);
	const char *written = red_zone_find_write(record->block + record->size, end);

	if (written)
		abort_with(BUG_OVERFLOW, written, record);
	written = red_zone_find_write(start, record->block);
	if (written)
		abort_with(BUG_UNDERFLOW, written, record);
}

/* One call both drops the pages and closes them, also under mlockall(). */
static bool close_pages(const struct guard_record *record)
{
	return !syscall_failed(raw_syscall(SYS_mmap, open_start(record), open_bytes(record),
					   PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
					   0));
}

void guard_free(void *block)
{
	struct guard_record *record = live_record(block);
	u64 began = guard_pace_now();

	if (__atomic_exchange_n(&record->state, GUARD_BUSY, __ATOMIC_ACQ_REL) != GUARD_LIVE)
		abort_with(BUG_DOUBLE_FREE, block, record);
	check_red_zones(record);
	trace_take(&record->freed);
	/* Pages that cannot be closed are never used again. */
	if (close_pages(record))
		release(record, GUARD_FREED);
	guard_pace_charge(began, 0);
}
