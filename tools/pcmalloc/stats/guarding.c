// SPDX-License-Identifier: MIT
#include "../commands.h"
#include "../target/description.h"
#include "guarding.h"

const struct guard_outcome_words guard_outcome_words[NR_GUARD_OUTCOMES] = {
	[GUARD_PLACED] = { "guarded", "were guarded" },
	[GUARD_POOL_FULL] = { "pool_full", "found the pool full of live blocks" },
	[GUARD_SITE_FULL] = { "site_full",
			      "came from a call site that has its share of live blocks" },
	[GUARD_UNFIT] = { "unfit", "were too long, or aligned to more than a page" },
	[GUARD_REFUSED] = { "refused", "were refused by the kernel, or came after a report" },
};

static void read_counts(const struct target *target, size_t index, struct guard_counts *counts)
{
	const struct layout_entry *table = &target->layout[VARIABLE_GUARD_COUNTS];
	struct record copy;

	target_read_struct(target, table->value + index * table->size, STRUCT_GUARD_COUNTS, &copy);
	counts->time_ns = target_get(target, copy, FIELD_GUARD_COUNTS_TIME_NS);
	for (size_t i = 0; i < NR_GUARD_OUTCOMES; i++)
		counts->blocks[i] = record_number(
			record_element(copy, &target->layout[FIELD_GUARD_COUNTS_BLOCKS], i));
	record_free(copy);
}

void guarding_read(const struct target *target, struct guarding *guarding)
{
	struct guard_counts now, then;

	*guarding = (struct guarding){ .on = target->options.guard };
	if (!target_knows(target, VARIABLE_GUARD_COUNTS) ||
	    !target_knows(target, FIELD_GUARD_COUNTS_TIME_NS) ||
	    !target_knows(target, FIELD_GUARD_COUNTS_BLOCKS))
		return;
	read_counts(target, GUARD_COUNTS_OLDER, &then);
	if (!then.time_ns)
		read_counts(target, GUARD_COUNTS_RECENT, &then);
	read_counts(target, GUARD_COUNTS_NOW, &now);
	guarding->known = guarding->on || now.time_ns;
	guarding->seconds = then.time_ns ? (double)sub_or_zero(now.time_ns, then.time_ns) / 1e9 : 0;
	for (size_t i = 0; i < NR_GUARD_OUTCOMES; i++) {
		guarding->total[i] = now.blocks[i];
		guarding->lately[i] = sub_or_zero(now.blocks[i], then.blocks[i]);
	}
}

void guarding_add(struct guarding *sum, const struct guarding *guarding)
{
	sum->known |= guarding->known;
	sum->on |= guarding->on;
	if (guarding->seconds > sum->seconds)
		sum->seconds = guarding->seconds;
	for (size_t i = 0; i < NR_GUARD_OUTCOMES; i++) {
		sum->total[i] += guarding->total[i];
		sum->lately[i] += guarding->lately[i];
	}
}

void guarding_print_text(const struct guarding *guarding)
{
	u64 passed_over = 0;

	if (!guarding->known)
		return;
	for (size_t i = GUARD_PLACED + 1; i < NR_GUARD_OUTCOMES; i++)
		passed_over += guarding->lately[i];
	if (!passed_over && !guarding->total[GUARD_PLACED]) {
		puts("guarding: on; no block has been picked yet");
		return;
	}
	printf("guarding: %s; %lu blocks guarded and %lu passed over in %.1f s up to the last pick, %lu guarded in all\n",
	       guarding->on ? "on" : "off", guarding->lately[GUARD_PLACED], passed_over,
	       guarding->seconds, guarding->total[GUARD_PLACED]);
	for (size_t i = GUARD_PLACED + 1; i < NR_GUARD_OUTCOMES; i++)
		if (guarding->lately[i])
			printf("  %lu %s\n", guarding->lately[i], guard_outcome_words[i].reason);
}

static void print_outcomes(struct json *json, const u64 blocks[NR_GUARD_OUTCOMES])
{
	for (size_t i = 0; i < NR_GUARD_OUTCOMES; i++)
		json_unsigned(json, guard_outcome_words[i].key, blocks[i]);
}

void guarding_print_json(const struct guarding *guarding, struct json *json)
{
	if (!guarding->known)
		return;
	json_begin_object(json, "guard");
	fputs(guarding->on ? "true" : "false", json_raw(json, "on"));
	json_begin_object(json, "total");
	print_outcomes(json, guarding->total);
	json_end_object(json);
	json_begin_object(json, "lately");
	json_real(json, "seconds", "%.3f", guarding->seconds);
	print_outcomes(json, guarding->lately);
	json_end_object(json);
	json_end_object(json);
}
