// SPDX-License-Identifier: MIT
#include "../commands.h"
#include "../target/description.h"
#include "control/cgroup.h"
#include "limit.h"
#include "rules.h"
#include "stats/cgroup_state.h"

/* A little before the library starts to purge at every turn. */
#define NEAR_PERCENT 80

static const struct state_words {
	const char *key, *reason;
	const char *remedy; /* beside limit:SIZE */
} state_words[NR_CGROUP_STATES] = {
	[CGROUP_NO_THREADS] = { "no-threads", "the program has no thread from pthread_create",
				"restart it with purge_thread:always" },
	[CGROUP_FOLLOWED] = { "followed", "", NULL },
	[CGROUP_ABSENT] = { "absent", "the process sees no memory cgroup at /sys/fs/cgroup", NULL },
	[CGROUP_BESIDE_THREADS] = { "beside-threads",
				    "a thread that pcmalloc did not start, such as a timer's, came first",
				    "restart it with purge_thread:always" },
	[CGROUP_SHORT_THREADS] = { "short-threads",
				   "its threads came straight after a long row of short ones",
				   "restart it with purge_thread:always" },
	[CGROUP_FILTERED] = { "filtered", "the program has added a seccomp filter", NULL },
	[CGROUP_FILES_CLOSED] = { "closed", "the program has closed pcmalloc's descriptors", NULL },
	[CGROUP_MOVED] = { "moved", "the process has been moved to another cgroup",
			   "restart it in that cgroup" },
	[CGROUP_NO_DESCRIPTORS] = { "no-descriptors", "no descriptors were free from 1000 up",
				    "restart it with a higher 'ulimit -n'" },
	[CGROUP_BYPASSED] = { "bypassed", "pthread_create does not pass through pcmalloc",
			      "preload the library" },
	[CGROUP_NOT_ASKED] = { "not-asked", "limit:auto was set after its first thread began",
			       "restart it with limit:auto" },
};

struct following {
	const struct state_words *words; /* NULL if there is nothing to say */
	bool on, was_read;
	u64 used; /* of the limit, by the whole cgroup; 0 if unknown */
};

static u64 read_variable(const struct target *target, enum layout_name name)
{
	u64 value = 0;

	target_read_number(target, 0, name, &value);
	return value;
}

static struct following following_of(const struct target *target)
{
	u64 state;

	if (target->options.limit != LIMIT_AUTO || !target_knows(target, VARIABLE_CGROUP_STATE))
		return (struct following){ 0 };
	state = read_variable(target, VARIABLE_CGROUP_STATE);
	return (struct following){ .words = state < NR_CGROUP_STATES ? &state_words[state] : NULL,
				   .on = state == CGROUP_FOLLOWED,
				   .was_read = read_variable(target, VARIABLE_CGROUP_READ),
				   .used = read_variable(target, VARIABLE_CGROUP_USED) };
}

u64 limit_cgroup_used(const struct target *target)
{
	struct following following = following_of(target);

	return following.on ? following.used : 0;
}

static const char *verdict(const struct following *following)
{
	return following->was_read ? "not followed" : "never read";
}

void limit_print_text(const struct target *target, bool heap_is_unused)
{
	struct following following = following_of(target);

	if (!following.words)
		return;
	/* The library takes no note of threads until its heap is used, and no setting would help. */
	if (heap_is_unused && following.words == &state_words[CGROUP_NO_THREADS])
		printf("cgroup: %s, as the heap is unused\n", verdict(&following));
	else if (!following.on)
		printf("cgroup: %s, as %s. If it has a limit, set limit:SIZE%s%s\n",
		       verdict(&following), following.words->reason,
		       following.words->remedy ? ", or " : "", following.words->remedy ?: "");
	else if (following.used)
		printf("cgroup: followed; it has %s that the kernel cannot reclaim\n",
		       format_size((int64_t)following.used).text);
	else
		printf("cgroup: followed\n");
}

void limit_print_json(const struct target *target, struct json *json)
{
	struct following following = following_of(target);

	if (!following.words)
		return;
	json_begin_object(json, "cgroup");
	json_string(json, "state", following.words->key);
	fputs(following.was_read ? "true" : "false", json_raw(json, "read"));
	json_unsigned(json, "used", limit_cgroup_used(target));
	json_end_object(json);
}

/* False unless the command itself sees the process's cgroup, as on the host or in its container. */
static bool read_present_limit(const struct diagnosis *diagnosis, struct cgroup_limit *limit)
{
	struct cgroup_memory memory;
	struct cgroup cgroup;

	if (!diagnosis->running || !cgroup_open(&cgroup, "", diagnosis->pid))
		return false;
	cgroup_read(&cgroup, &memory);
	cgroup_close(&cgroup);
	*limit = cgroup_nearest(&memory);
	return cgroup.exact;
}

static bool is_near(u64 used, u64 limit)
{
	return limit && used >= limit / 100 * NEAR_PERCENT;
}

/* What to raise a limit to, in MiB. */
static u64 roomy_mib(u64 used)
{
	return used / MiB * 3 / 2 + 1;
}

static void report_near(const struct diagnosis *diagnosis, const char *user, u64 used, u64 limit,
			char *advice)
{
	add_finding(
		diagnosis, "limit", used,
		format("The memory limit is near: %s uses %.0f%% of %s. From about there, free pages are purged at once, which costs page faults.",
		       user, 100 * (double)used / (double)limit, format_size((int64_t)limit).text),
		advice);
}

static void report_outdated(const struct diagnosis *diagnosis, const struct following *following,
			    u64 used, u64 present)
{
	u64 known = diagnosis->totals->limit;
	char *setting = present ? format("%luM", max_size(present / MiB, 1)) : format("off");

	add_finding(diagnosis, "limit_unseen", used,
		    format("The cgroup's limit is %s, but the process goes by %s, as %s.",
			   present ? format_size((int64_t)present).text : "gone",
			   known ? format_size((int64_t)known).text : "none",
			   following->words ? following->words->reason :
					      "its library does not follow the cgroup"),
		    format("'pcmalloc set %s limit:%s'.", diagnosis->pid, setting));
	free(setting);
}

static void diagnose_cgroup(const struct diagnosis *diagnosis, u64 own)
{
	struct following following = following_of(diagnosis->target);
	bool whole = following.on && following.used;
	struct cgroup_limit present,
		limit = { diagnosis->totals->limit, whole ? following.used : own };
	bool sure = read_present_limit(diagnosis, &present);

	if (sure && !following.on && present.bytes != limit.bytes) {
		if (is_near(own, limit.bytes) || is_near(own, present.bytes))
			report_outdated(diagnosis, &following, own, present.bytes);
		return;
	}
	/* An idle process reads its cgroup only once in two seconds. */
	if (sure && following.on) {
		whole = present.used;
		limit = (struct cgroup_limit){ present.bytes, present.used ?: own };
	}
	if (!is_near(limit.used, limit.bytes))
		return;
	report_near(
		diagnosis, whole ? "its cgroup" : "the process", limit.used, limit.bytes,
		sure || following.on ?
			format("raise its cgroup's limit to %luM before the kernel kills it, or have it hold less.",
			       roomy_mib(limit.used)) :
			format("look up its cgroup's limit, which the process does not follow. If that has changed, 'pcmalloc set %s limit:SIZE'; if not, the process needs %luM.",
			       diagnosis->pid, roomy_mib(limit.used)));
}

void diagnose_limit(const struct diagnosis *diagnosis, u64 heap, u64 unreclaimable)
{
	u64 limit = diagnosis->totals->limit;

	if (diagnosis->target->options.limit == LIMIT_AUTO)
		diagnose_cgroup(diagnosis, unreclaimable);
	else if (is_near(heap, limit))
		report_near(diagnosis, "the heap", heap, limit,
			    format("'pcmalloc set %s limit:%luM', or have the program hold less.",
				   diagnosis->pid, roomy_mib(heap)));
}
