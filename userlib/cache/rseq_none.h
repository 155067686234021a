/* SPDX-License-Identifier: MIT */
/* Other architectures use the fallback, so these never run. */
#ifndef CACHE_RSEQ_NONE_H
#define CACHE_RSEQ_NONE_H

static inline bool rseq_pop(size_t class __maybe_unused, void **block __maybe_unused)
{
	return false;
}

static inline bool rseq_push(size_t class __maybe_unused, void *block __maybe_unused)
{
	return false;
}

static inline size_t rseq_pop_batch(size_t class __maybe_unused, void **blocks __maybe_unused,
				    size_t count __maybe_unused)
{
	return 0;
}

static inline size_t rseq_push_batch(size_t class __maybe_unused, void **blocks __maybe_unused,
				     size_t count __maybe_unused)
{
	return 0;
}

#endif
