// SPDX-License-Identifier: MIT
#include "arena/poison.h"
#include "arena/release.h"
#include "arena/thp.h"
#include "base/os.h"

/* More at once would keep the kernel's lock on the address space from others for long. */
#define PIECE_MAX PAGES(32 * MiB)

enum page_state release_to_kernel(struct chunk *chunk, size_t page, size_t pages, bool lazily)
{
	struct source *source = chunk->source;
	char *start = page_address(chunk, page);

	thp_withdraw(chunk);
	if (lazily && source->anonymous && os_advise(start, pages * PAGE_BYTES, MADV_FREE))
		return PAGE_LAZY;
	thp_split(chunk, page, pages);
	return source->discard(source, start, pages * PAGE_BYTES) ? PAGE_CLEAN : PAGE_STUCK;
}

static bool is_empty(struct chunk *chunk)
{
	struct run *run = run_at(chunk, HEADER_PAGES);

	return run->kind == RUN_FREE && run_end(run) == chunk->mapped_pages;
}

static void retire(struct page_heap *heap, struct chunk *chunk)
{
	struct run *run = run_at(chunk, HEADER_PAGES);

	page_heap_unlist(heap, run);
	page_heap_mark(heap, run, run->page, run->pages, PAGE_STUCK);
	page_heap_unlock(heap);
	chunk_retire(chunk);
	page_heap_lock(heap);
}

/* The growing chunk stays, since the grower uses it without the lock. */
static void retire_or_keep(struct page_heap *heap, struct chunk *chunk)
{
	struct chunk **place = NULL;

	if (chunk == heap->growing)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(heap->empty); i++) {
		if (heap->empty[i] == chunk)
			return;
		if (i < retention_empty_chunks(&heap->retention) &&
		    !(heap->empty[i] && is_empty(heap->empty[i])))
			place = &heap->empty[i];
	}
	if (place)
		*place = chunk;
	else
		retire(heap, chunk);
}

static void retire_if_empty(struct page_heap *heap, struct chunk **kept)
{
	struct chunk *chunk = *kept;

	if (chunk && is_empty(chunk)) {
		*kept = NULL;
		retire(heap, chunk);
	}
}

void release_empty_chunks(struct page_heap *heap, size_t keep)
{
	for (size_t i = keep; i < ARRAY_SIZE(heap->empty); i++)
		retire_if_empty(heap, &heap->empty[i]);
	if (!keep && trylock(&heap->grow_lock, RANK_GROW)) {
		retire_if_empty(heap, &heap->growing);
		unlock(&heap->grow_lock, RANK_GROW);
	}
}

void release_reserve(struct page_heap *heap)
{
	if (heap->reserve)
		page_heap_release(heap, heap->reserve);
	heap->reserve = NULL;
}

/* Takes the pages from @first up to @end out of a listed run, as a loose one. */
static struct run *cut_out(struct page_heap *heap, struct run *run, size_t first, size_t end)
{
	struct run *piece = run;

	page_heap_unlist(heap, run);
	if (end < run_end(run))
		page_heap_list(heap, page_heap_split(run, end - run->page), true);
	if (first > run->page) {
		piece = page_heap_split(run, first - run->page);
		page_heap_list(heap, run, true);
	}
	return piece;
}

/* Works in whole kernel pages. One that the piece shares with a neighbour has to stay. */
static void release_piece(struct page_heap *heap, struct run *piece, bool lazily)
{
	struct chunk *chunk = chunk_of(piece);
	size_t unit = PAGES(os_page_size), first = round_up(piece->page, unit);
	size_t pages = less(round_down(run_end(piece), unit), first);
	enum page_state state = PAGE_STUCK;

	if (pages) {
		heap->purging = piece;
		page_heap_unlock(heap);
		poison_check_pages(chunk, first, pages);
		state = release_to_kernel(chunk, first, pages, lazily);
		page_heap_lock(heap);
		heap->purging = NULL;
	}
	if (pages < piece->pages)
		page_heap_mark(heap, piece, piece->page, piece->pages, PAGE_STUCK);
	page_heap_mark(heap, piece, first, pages, state);
	page_heap_merge(heap, piece, true);
	if (!piece->kept[STAGE_DIRTY] && !piece->kept[STAGE_LAZY] && is_empty(chunk))
		retire_or_keep(heap, chunk);
}

static bool all_clean(const struct run *run, size_t first, size_t end)
{
	return first >= run->page && end <= run_end(run) &&
	       marks_count(chunk_of(run), first, end - first, PAGE_CLEAN) == end - first;
}

/*
 * Takes in the clean pages up to the steps' edges. The kernel frees a page table only when one call
 * covers it, and a step that keeps its table cannot come back as a huge page.
 */
static void widen_to_steps(const struct run *run, size_t *first, size_t *end)
{
	if (all_clean(run, round_down(*first, STEP_PAGES), *first))
		*first = round_down(*first, STEP_PAGES);
	if (all_clean(run, *end, round_up(*end, STEP_PAGES)))
		*end = round_up(*end, STEP_PAGES);
}

/* From the back, since allocation takes the front. It splits no huge page that it need not. */
static size_t release_from_run(struct page_heap *heap, struct run *run, enum stage stage,
			       size_t most, bool lazily)
{
	struct chunk *chunk = chunk_of(run);
	enum page_state state = (enum page_state)stage;
	size_t end = marks_skip_back(chunk, run->page, run_end(run), state, true);
	size_t lowest = less(end, most), unit = PAGES(os_page_size), first, pages;

	if (thp_may_hold(chunk, lowest))
		lowest = round_down(lowest, STEP_PAGES);
	first = marks_skip_back(chunk, max_size(lowest, run->page), end, state, false);
	pages = end - first;
	ASSERT(pages);
	if (!lazily)
		widen_to_steps(run, &first, &end);
	first = max_size(round_down(first, unit), run->page);
	end = min_size(round_up(end, unit), run_end(run));
	release_piece(heap, cut_out(heap, run, first, end), lazily);
	return pages;
}

static size_t release_from_spare(struct page_heap *heap, struct spare *spare, size_t most)
{
	size_t pages = spare_take_back(spare, round_up(most, PAGES(os_page_size)));
	char *start = spare->start + spare->pages * PAGE_BYTES;

	counter_sub(heap->held.kept[STAGE_DIRTY], pages);
	retention_note_fewer(&heap->retention, &heap->held);
	page_heap_unlock(heap);
	os_unmap(start, pages * PAGE_BYTES);
	page_heap_lock(heap);
	return pages;
}

static size_t release_oldest(struct page_heap *heap, enum stage stage, size_t most, bool lazily)
{
	struct list_node *node = heap->by_age[stage].first;
	struct run *run = node ? container_of(node - stage, struct run, by_age) : NULL;
	struct spare *spare = stage == STAGE_DIRTY ? spares_oldest(&heap->spares) : NULL;

	if (spare && (!run || (int32_t)(spare->freed_at - run->freed_at) <= 0))
		return release_from_spare(heap, spare, most);
	return run ? release_from_run(heap, run, stage, most, lazily) : 0;
}

size_t release_pages(struct page_heap *heap, enum stage stage, size_t pages, bool lazily,
		     struct effort *effort)
{
	size_t done = 0;

	assert_locked(&heap->purge_lock, RANK_PURGE);
	while (done < pages && effort_left(effort)) {
		size_t most = min_size(min_size(pages - done, effort_left(effort)), PIECE_MAX);
		size_t moved = release_oldest(heap, stage, most, lazily);

		if (!moved)
			break;
		effort_spend(effort, moved);
		done += moved;
	}
	return done;
}

bool release_begin(struct page_heap *heap, bool may_wait)
{
	struct run *piece;

	if (!(may_wait ? lock(&heap->purge_lock, RANK_PURGE) :
			 trylock(&heap->purge_lock, RANK_PURGE)))
		return false;
	if (!page_heap_lock_or_give_up(heap, may_wait)) {
		unlock(&heap->purge_lock, RANK_PURGE);
		return false;
	}
	/* In the child of a fork, the last purger may have left its piece off the lists. */
	piece = heap->purging;
	if (unlikely(piece)) {
		if (option(check))
			page_heap_mark(heap, piece, piece->page, piece->pages, PAGE_STUCK);
		heap->purging = NULL;
		page_heap_merge(heap, piece, true);
	}
	return true;
}

void release_end(struct page_heap *heap)
{
	page_heap_unlock(heap);
	unlock(&heap->purge_lock, RANK_PURGE);
}
