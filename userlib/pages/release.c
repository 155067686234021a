// SPDX-License-Identifier: MIT
#include "pages/poison.h"
#include "pages/release.h"
#include "pages/spares.h"
#include "pages/thp.h"
#include "pages/zeroing.h"

/* The search for a whole step ends after this share of the kept pages, since the newer are in demand... */
#define SEARCHED_SHARE 4
/* ...or after so many runs, which cost less to look at than a discard. */
#define SEARCHED_RUNS 64

enum page_state release_to_kernel(struct chunk *chunk, size_t page, size_t pages, bool lazily)
{
	struct source *source = chunk->source;
	char *start = page_address(chunk, page);
	bool were_lazy = marks_count(chunk, page, pages, PAGE_LAZY);

	thp_withdraw(chunk, page, pages, lazily);
	if (lazily && source->release_lazily && source->release_lazily(start, pages * PAGE_BYTES))
		return PAGE_LAZY;
	if (source->discard(source, start, pages * PAGE_BYTES)) {
		thp_renew(chunk, page, pages);
		return PAGE_CLEAN;
	}
	/* A stuck page is handed out as it is, so it must not be under MADV_FREE. */
	if (were_lazy && source->release_lazily)
		touch_pages(start, pages);
	return PAGE_STUCK;
}

/* Unmaps @chunk if nothing in it is in use or resident. */
static void retire_if_empty(struct page_heap *heap, struct chunk *chunk)
{
	struct run *run = run_at(chunk, HEADER_PAGES);

	if (run->kind != RUN_FREE || run_end(run) != chunk->mapped_pages || run_is_resident(run))
		return;
	page_heap_unlist(heap, run);
	page_heap_unlock(heap);
	chunk_retire(chunk);
	page_heap_lock(heap);
}

/* A thread that extends this chunk holds only the grow lock meanwhile, so that is needed too. */
void release_growing_chunk(struct page_heap *heap)
{
	struct chunk *chunk = heap->growing;
	struct run *run = chunk ? run_at(chunk, HEADER_PAGES) : NULL;

	if (!run || run->kind != RUN_FREE || run_end(run) != chunk->mapped_pages ||
	    !trylock(&heap->grow_lock, RANK_GROW))
		return;
	heap->growing = NULL;
	unlock(&heap->grow_lock, RANK_GROW);
	retire_if_empty(heap, chunk);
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
	size_t pages = sub_or_zero(round_down(run_end(piece), unit), first);
	enum page_state state = PAGE_STUCK;

	if (pages) {
		poison_check_pages(chunk, first, pages);
		/* For the child of a fork, which cannot know how far the kernel got. */
		if (lazily)
			page_heap_mark(heap, piece, first, pages, PAGE_LAZY);
		heap->purging = piece;
		page_heap_unlock(heap);
		state = release_to_kernel(chunk, first, pages, lazily);
		page_heap_lock(heap);
		heap->purging = NULL;
	}
	if (pages < piece->pages)
		page_heap_mark(heap, piece, piece->page, piece->pages, PAGE_STUCK);
	page_heap_mark(heap, piece, first, pages, state);
	page_heap_merge(heap, piece, true);
	if (chunk != heap->growing)
		retire_if_empty(heap, chunk);
}

/* It bypasses the free lists, or a sparse block could take these resident pages first. */
void release_step_rest(struct page_heap *heap)
{
	struct run *run = heap->step_rest;

	if (!run)
		return;
	heap->step_rest = NULL;
	page_heap_deactivate(heap, run);
	release_piece(heap, run, false);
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

/* Where in a free run to look for pages to give back. */
struct victim {
	struct run *run;
	size_t first, end;
};

static struct victim choose_victim(const struct page_heap *heap, enum stage stage, bool whole_steps)
{
	struct list_node *oldest = heap->by_age[stage].first, *node = oldest;
	size_t may_pass = whole_steps ? heap->counts.kept[stage] / SEARCHED_SHARE : 0;
	struct run *run;

	for (int i = 0; may_pass && node && i < SEARCHED_RUNS; i++, node = node->next) {
		size_t first, end;

		run = container_of(node - stage, struct run, by_age);
		first = round_up(run->page, STEP_PAGES);
		end = round_down(run_end(run), STEP_PAGES);
		if (first < end && marks_count(chunk_of(run), first, end - first, (int)stage))
			return (struct victim){ run, first, end };
		may_pass = sub_or_zero(may_pass, run->kept[stage]);
	}
	run = container_of(oldest - stage, struct run, by_age);
	return (struct victim){ run, run->page, run_end(run) };
}

/* From the back, since allocation takes the front. It splits no huge page that it need not. */
static size_t release_from_run(struct page_heap *heap, enum stage stage, size_t most,
			       enum release_way way)
{
	struct victim victim = choose_victim(heap, stage, way == RELEASE_WHOLE_STEPS_FIRST);
	struct run *run = victim.run;
	struct chunk *chunk = chunk_of(run);
	enum page_state state = (enum page_state)stage;
	size_t end = marks_skip_back(chunk, victim.first, victim.end, state, true);
	size_t lowest = sub_or_zero(end, most), unit = PAGES(os_page_size), first, pages;

	if (thp_may_hold(chunk, lowest, 1))
		lowest = round_down(lowest, STEP_PAGES);
	first = marks_skip_back(chunk, max_size(lowest, victim.first), end, state, false);
	pages = end - first;
	ASSERT(pages);
	if (way != RELEASE_LAZILY)
		widen_to_steps(run, &first, &end);
	first = max_size(round_down(first, unit), run->page);
	end = min_size(round_up(end, unit), run_end(run));
	release_piece(heap, cut_out(heap, run, first, end), way == RELEASE_LAZILY);
	return pages;
}

size_t release_pages(struct page_heap *heap, enum stage stage, size_t pages, enum release_way way,
		     size_t *effort)
{
	size_t done = 0;

	assert_locked(&heap->purge_lock, RANK_PURGE);
	while (done < pages && *effort && heap->counts.kept[stage]) {
		size_t moved = min_size(pages - done, *effort);

		moved = heap->by_age[stage].first ? release_from_run(heap, stage, moved, way) :
						    spares_release(heap, moved);
		if (!moved)
			break;
		*effort = sub_or_zero(*effort, moved + EFFORT_PER_SYSCALL);
		done += moved;
	}
	return done;
}

bool release_begin(struct page_heap *heap, bool may_wait)
{
	struct run *piece;

	if (!lock_if(&heap->purge_lock, RANK_PURGE, may_wait))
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
