// SPDX-License-Identifier: GPL-2.0
/*
 * A process with something in every figure, which can alter its library's description. It obeys one
 * line of stdin at a time and answers with one. It allocates only when told to.
 */
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "stats/anchor.h"

#define BLOCKS 4096

static struct anchor *found;
static void *blocks[BLOCKS], *small, *large, *huge;

static void *written(size_t size)
{
	void *block = malloc(size);

	if (!block)
		abort();
	return memset(block, 1, size);
}

/* Leaves 64 MiB allocated, among cached blocks, holes, free pages and the remains of a huge block. */
static void fill(void)
{
	small = written(64);
	large = written(MiB);
	huge = written(62 * MiB);
	free(written(40 * MiB));
	for (size_t i = 0; i < BLOCKS; i++)
		blocks[i] = written(i % 2 ? 512 : 20000);
	for (size_t i = 0; i < BLOCKS; i += 2)
		free(blocks[i]);
}

static __attribute__((noinline)) void leak_here(void)
{
	static void *volatile leaked;

	for (int i = 0; i < 64; i++)
		leaked = written(64 * KiB);
	(void)leaked;
}

static int find_anchor(struct dl_phdr_info *library, size_t size __maybe_unused,
		       void *context __maybe_unused)
{
	for (int i = 0; strstr(library->dlpi_name, "libpcmalloc") && i < library->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
		u64 start = library->dlpi_addr + segment->p_vaddr;

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
			continue;
		for (u64 at = round_up(start, ANCHOR_ALIGN); at < start + segment->p_filesz;
		     at += ANCHOR_ALIGN)
			if (*(u64 *)at == ANCHOR_MAGIC)
				found = (struct anchor *)at;
	}
	return !!found;
}

/* Hides one entry, by giving it a name that no command knows. Returns its own, or "" past the last. */
static const char *hide_next(void)
{
	static char name[sizeof(found->layout->name)];
	static size_t next;

	if (next)
		found->layout[next - 1].name[0] = name[0];
	if (next == found->header.entries)
		return "";
	memcpy(name, found->layout[next].name, sizeof(name));
	found->layout[next++].name[0] = '_';
	return name;
}

static void write_text(void *context __maybe_unused, const char *text)
{
	if (write(STDERR_FILENO, text, strlen(text)) < 0)
		abort();
}

static const char *obey(const char *order)
{
	static char answer[64];

	if (!strcmp(order, "fill")) {
		fill();
		snprintf(answer, sizeof(answer), "%p %p %p %p", small, large, huge,
			 blocks[BLOCKS - 2]);
		return answer;
	}
	if (!strcmp(order, "fill_with_one_size")) {
		for (size_t i = 0; i < 1500; i++)
			blocks[i] = written(33000);
		snprintf(answer, sizeof(answer), "%p", blocks[1499]);
		return answer;
	}
	if (!strcmp(order, "hide_next"))
		return hide_next();
	if (!strcmp(order, "leak"))
		leak_here();
	else if (!strcmp(order, "allocate"))
		free(written(64));
	else if (!strcmp(order, "report"))
		pcmalloc_stats_print(write_text, NULL,
				     PCMALLOC_STATS_PROMETHEUS | PCMALLOC_STATS_CLASSES |
					     PCMALLOC_STATS_ARENAS | PCMALLOC_STATS_CPUS);
	else if (!strcmp(order, "be_1.0.0"))
		found->header = (struct anchor_header){ ANCHOR_MAGIC, (uintptr_t)found, 1,
							0x5a5a5a5a5a5a5a5a, "1.0.0" };
	else if (!strcmp(order, "be_of_a_new_form"))
		found->header.version++;
	else
		abort();
	return "ok";
}

int main(void)
{
	const char *answer = "ok";
	char line[80];
	ssize_t length;

	/* Where Yama restricts ptrace, the command is not an ancestor. */
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	if (!dl_iterate_phdr(find_anchor, NULL))
		abort();
	while (write(STDOUT_FILENO, line, snprintf(line, sizeof(line), "%s\n", answer)) > 0 &&
	       (length = read(STDIN_FILENO, line, sizeof(line))) > 0) {
		line[length - 1] = '\0';
		answer = obey(line);
	}
	return 0;
}
