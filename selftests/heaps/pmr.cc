// SPDX-License-Identifier: GPL-2.0
/* pcmalloc::heap_resource, under the standard containers. */
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "harness.h"
#include "pcmalloc_pmr.hpp"

static uint64_t allocated_in_process()
{
	uint64_t bytes = 0;

	pcmalloc_ctl("bytes.allocated", &bytes, NULL);
	return bytes;
}

TEST(containers_of_many_threads_live_in_the_heap)
{
	pcmalloc::heap_resource heap;
	std::vector<std::thread> threads;

	threads.reserve(4);
	for (char letter = 'a'; letter < 'e'; letter++) {
		threads.emplace_back([&heap, letter] {
			std::pmr::map<int, std::pmr::string> texts(&heap);

			for (int i = 0; i < 1000; i++)
				texts[i].assign(100 + i, letter);
			check(heap.stats().blocks >= 2000, "nodes or strings are elsewhere");
			for (const auto &[i, text] : texts)
				check(text.find_first_not_of(letter) == text.npos,
				      "text %d changed", i);
		});
	}
	for (std::thread &thread : threads)
		thread.join();
	check(!heap.stats().blocks, "blocks are left");
}

TEST(every_size_and_alignment_is_served)
{
	pcmalloc::heap_resource heap;

	for (size_t alignment = 1; alignment <= 4 * MiB; alignment *= 2) {
		for (size_t size : { 0, 1, 100, 5000000 }) {
			void *block = heap.allocate(size, alignment);

			check((uintptr_t)block % alignment == 0, "not aligned to %zu", alignment);
			check(malloc_usable_size(block) >= size, "shorter than %zu", size);
			heap.deallocate(block, size, alignment);
		}
	}
}

TEST(destruction_frees_what_is_left)
{
	uint64_t before = allocated_in_process();

	{
		pcmalloc::heap_resource heap;

		for (int i = 0; i < 64; i++)
			(void)heap.allocate(MiB);
		check(allocated_in_process() >= before + 64 * MiB, "the blocks do not count");
	}
	check(allocated_in_process() < before + MiB, "the blocks outlived the resource");
}

TEST(a_container_moved_to_another_resource_outlives_the_first)
{
	pcmalloc::heap_resource lasting;
	std::pmr::vector<int> kept(&lasting);

	{
		pcmalloc::heap_resource brief;

		kept = std::pmr::vector<int>(100000, 7, &brief);
	}
	check(lasting.stats().blocks == 1 && kept.back() == 7, "the block was taken over");
}

TEST(failures_are_exceptions)
{
	pcmalloc::heap_resource heap;
	int thrown = 0;

	try {
		(void)heap.allocate(SIZE_MAX / 4);
	} catch (const std::bad_alloc &) {
		thrown++;
	}
	try {
		pcmalloc::heap_resource nowhere(PCMALLOC_SOURCE_FILE, "/no/such/directory");
	} catch (const std::system_error &error) {
		thrown += error.code() == std::errc::no_such_file_or_directory;
	}
	check(thrown == 2, "%d of 2 were thrown", thrown);
}
