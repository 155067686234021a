// SPDX-License-Identifier: MIT
/* Decides which allocators are compared, and what must be preloaded to get each. */
#include <gnu/lib-names.h>

#include "compare.h"

static struct field *admitted;
static const char *witness, *glibc;

/* The library whose malloc a shell gets with @preload, if its path has @word; or NULL. */
static const char *probe(const char *preload, const char *word)
{
	struct job *job;

	witness_begin();
	job = job_start_shell(":", format("%s:%s", witness, preload), -1);
	while (job_has_processes(job))
		jobs_wait(1);
	job_stop(job);
	return witness_library_with(word);
}

static bool is_admitted(const char *name)
{
	for (size_t i = 0; i < admitted->count; i++)
		if (!strcasecmp(name, admitted->contenders[i].name))
			return true;
	return false;
}

static struct contender *admit(const char *name)
{
	if (admitted->count == MAX_CONTENDERS)
		fail_usage("at most %d allocators can be compared", MAX_CONTENDERS);
	admitted->contenders[admitted->count].name = name;
	return &admitted->contenders[admitted->count++];
}

static void use_library(struct contender *contender, const char *path)
{
	contender->source = path;
	contender->library = scratch_share(path);
	contender->preload = format("%s:%s", witness, contender->library);
	if (!probe(contender->library, contender->library))
		fail(EXIT_FAILURE, "%s cannot be preloaded, or does not replace malloc", path);
}

static void add_peer_if_installed(const struct peer *peer)
{
	struct contender *contender;
	const char *path;

	if (!peer->soname) {
		contender = admit(peer->name);
		contender->source = contender->library = glibc;
		contender->preload = witness;
	} else if ((path = probe(peer->soname, peer->soname))) {
		use_library(admit(peer->name), path);
	}
}

static void add_library(const char *given)
{
	const char *path = access(given, F_OK) ? probe(given, given) : given;

	if (!path)
		fail_usage("--with: no allocator is found at '%s'", given);
	use_library(admit(name_library(given, is_admitted)), path);
}

void field_find(struct field *field, const struct plan *plan)
{
	const char *missing;

	admitted = field;
	witness = witness_init();
	glibc = probe(LIBC_SO, LIBC_SO);
	if (!glibc)
		fail(EXIT_FAILURE, "cannot preload %s; if it is mounted noexec, set TMPDIR",
		     witness);
	if (is_wanted(plan->only, "pcmalloc"))
		use_library(admit("pcmalloc"), beside_us("libpcmalloc.so.1"));
	for (const struct peer *peer = peers; peer->name; peer++)
		if (is_wanted(plan->only, peer->name))
			add_peer_if_installed(peer);
	for (size_t i = 0; i < plan->nr_libraries; i++)
		add_library(plan->libraries[i]);
	missing = first_unavailable(plan->only, is_admitted);
	if (missing)
		fail_usage("--only: no allocator named '%s' is available", missing);
}

struct contender field_as_it_is(void)
{
	return (struct contender){ .preload = witness };
}

void field_displace_linked(struct field *field)
{
	const char *linked = witness_library_other_than(glibc);
	bool links_jemalloc = witness_library_with("libjemalloc.so");

	if (!linked)
		return;
	add_note(format("the command brings %s along. Each row replaces its malloc and new, but "
			"only pcmalloc replaces calls such as jemalloc's mallocx",
			linked));
	for (struct contender *c = field->contenders; c < field->contenders + field->count; c++) {
		/* Allocators define C++'s new as well. That of libstdc++ calls malloc. */
		if (c->library == glibc)
			c->preload = format("%s:%s:libstdc++.so.6", witness, glibc);
		else if (links_jemalloc && !strcmp(c->name, "pcmalloc"))
			use_library(c, beside_us("libpcmalloc-jemalloc.so"));
	}
}
