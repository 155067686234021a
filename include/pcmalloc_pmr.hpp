/* SPDX-License-Identifier: MIT */
/*
 * A std::pmr::memory_resource that owns an explicit heap. Needs C++17.
 *
 *	pcmalloc::heap_resource heap;
 *	std::pmr::vector<std::pmr::string> names(&heap);
 */
#ifndef PCMALLOC_PMR_HPP
#define PCMALLOC_PMR_HPP

#include <cstddef>
#include <cstdlib>
#include <memory_resource>
#include <new>
#include <system_error>

#include "pcmalloc.h"

namespace pcmalloc
{
/* Any thread may use it. Without exceptions, what would throw calls std::abort(). */
class heap_resource : public std::pmr::memory_resource
{
      public:
	heap_resource() : heap_resource(PCMALLOC_SOURCE_ANONYMOUS)
	{
	}

	/* Throws std::system_error, with the error of pcmalloc_heap_create(). */
	explicit heap_resource(enum pcmalloc_source source, const char *directory = nullptr)
	{
		if (int error = pcmalloc_heap_create(&heap_, source, directory))
			throw_or_abort(std::system_error(error, std::generic_category(),
							 "pcmalloc_heap_create"));
	}

	/* Containers hold its address, so it can be neither copied nor moved. */
	heap_resource(const heap_resource &) = delete;
	heap_resource &operator=(const heap_resource &) = delete;

	/* Frees every block that is left, and runs no destructor. */
	~heap_resource() override
	{
		pcmalloc_heap_destroy(heap_);
	}

	/* For pcmalloc_heap_walk() and the like. It stays the resource's. */
	struct pcmalloc_heap *native_handle() const noexcept
	{
		return heap_;
	}

	struct pcmalloc_heap_stats stats() const noexcept
	{
		struct pcmalloc_heap_stats figures;

		pcmalloc_heap_stats_get(heap_, &figures, sizeof(figures));
		return figures;
	}

      protected:
	void *do_allocate(std::size_t bytes, std::size_t alignment) override
	{
		void *block = pcmalloc_heap_aligned_alloc(heap_, alignment, bytes);

		if (!block)
			throw_or_abort(std::bad_alloc());
		return block;
	}

	/* Not free(), which is another allocator's beside the prefixed library. */
	void do_deallocate(void *block, std::size_t, std::size_t) override
	{
		pcmalloc_free(block);
	}

	/* Another heap could free our blocks, but a container that took them over would outlive them. */
	bool do_is_equal(const std::pmr::memory_resource &other) const noexcept override
	{
		return this == &other;
	}

      private:
	template <class Error>
	[[noreturn]] static void throw_or_abort([[maybe_unused]] const Error &error)
	{
#ifdef __cpp_exceptions
		throw error;
#else
		std::abort();
#endif
	}

	struct pcmalloc_heap *heap_ = nullptr;
};
} // namespace pcmalloc

#endif
