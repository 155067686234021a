// SPDX-License-Identifier: MIT
/* /debug/pprof/heap and /debug/pprof/allocs, as Go's net/http/pprof serves them. */
#include <zlib.h>

#include "../profile/formats.h"
#include "../profile/process.h"
#include "profile/sampler.h"
#include "serve.h"

struct profile *heap_now(struct service *service)
{
	struct profile *profile = zeroed_array(1, sizeof(*profile));

	profile_read_sampling(profile, &service->selection);
	profile_finish(profile);
	return profile;
}

/* After an exit, an exec or a restart of the counts, there is nothing to subtract @base from. */
static bool goes_on(const struct profile *profile, const struct origin *base)
{
	for (const struct origin *later = profile->origins; !later->subtracted;
	     later = later->older)
		if (!later->dropped && later->session == base->session &&
		    !strcmp(later->label, base->label))
			return true;
	return false;
}

static int by_pid(const void *a, const void *b)
{
	return ((const struct share *)a)->origin->pid - ((const struct share *)b)->origin->pid;
}

/* Leaves one share for each process, and none for a process in which nothing changed. */
static void net_shares(struct sample *sample)
{
	struct share *shares = sample->shares;
	size_t kept = 0;

	qsort(shares, sample->share_count, sizeof(*shares), by_pid);
	for (size_t i = 0; i < sample->share_count; i++) {
		struct share net = shares[i];

		if (i + 1 < sample->share_count && !by_pid(&net, &shares[i + 1])) {
			profile_counts_add(&net.allocated, shares[++i].allocated);
			profile_counts_add(&net.live, shares[i].live);
		}
		if (net.allocated.bytes || net.live.bytes)
			shares[kept++] = net;
	}
	sample->share_count = kept;
}

static struct profile *heap_change(struct service *service, unsigned int seconds)
{
	struct profile *profile = zeroed_array(1, sizeof(*profile));
	u64 start = now_ms();
	struct origin *bases;

	profile->kind = PROFILE_CHANGE;
	profile_read_sampling(profile, &service->selection);
	bases = profile->origins;
	for (struct origin *base = bases; base; base = base->older)
		base->subtracted = true;
	sleep_ms(seconds * 1000UL);
	service_scan(service);
	profile->duration_ms = now_ms() - start;
	profile_read_sampling(profile, &service->selection);
	for (struct origin *base = bases; base; base = base->older)
		base->dropped |= !goes_on(profile, base);
	profile_finish(profile);
	for (size_t i = 0; i < profile->sample_count; i++)
		net_shares(profile->samples[i]);
	return profile;
}

/*
 * Pyroscope's scraper subtracts one profile from the next by the addresses of their stacks. A file's
 * real address is that in the first process, which may exit. So each gets one made from its identity.
 */
static void fix_addresses(struct profile *profile)
{
	for (size_t i = 0; i < profile->mapping_count; i++) {
		struct mapping *mapping = &profile->mappings[i];
		const char *identity = *mapping->build_id ? mapping->build_id : mapping->path;
		u64 base = (u64)(crc32(0, (const u8 *)identity, strlen(identity)) >> 1) << 32;

		mapping->start += base - mapping->base;
		mapping->end += base - mapping->base;
		mapping->base = base;
	}
}

static u64 sampling_period(const struct selection *selection)
{
	u64 period = 0;

	for_each_target(target, selection)
		period = max_size(period, target->options.profile_rate ?: SAMPLER_DEFAULT_RATE);
	return period ?: SAMPLER_DEFAULT_RATE;
}

static void write_profile(struct service *service, struct query query, const char *default_type,
			  FILE *out)
{
	struct profile *profile;

	service_scan(service);
	profile = query.seconds ? heap_change(service, query.seconds) : heap_now(service);
	if (query.text) {
		profile_write_text(profile, out);
		return;
	}
	fix_addresses(profile);
	profile_write_scrape(profile,
			     &(struct scrape){ sampling_period(&service->selection), default_type },
			     out);
}

void write_heap(struct service *service, struct query query, FILE *out)
{
	write_profile(service, query, NULL, out);
}

void write_allocs(struct service *service, struct query query, FILE *out)
{
	write_profile(service, query, "alloc_space", out);
}
