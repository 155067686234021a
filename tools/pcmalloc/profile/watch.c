// SPDX-License-Identifier: MIT
/* Keeps running processes sampling for a while, and takes snapshots of them. */
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "../target/processes.h"
#include "../target/remote_heap.h"
#include "account.h"
#include "heartbeat.h"
#include "process.h"
#include "profile/sampler.h"

#define DEFAULT_DURATION_MS 10000
#define DEFAULT_GROWTH_DURATION_MS 60000
#define HEARTBEAT_MS 100
/* Snapshots are this fraction of the time so far apart, so there are enough whenever it ends. */
#define SNAPSHOT_DIVISOR 30

struct watch {
	struct target *target;
	struct origin *origin;
	struct heartbeat heartbeat;
};

static u64 resident_bytes(const struct target *target)
{
	FILE *statm = process_open(target->thread, "statm");
	u64 pages = 0;

	if (statm && fscanf(statm, "%*u %lu", &pages) != 1)
		pages = 0;
	if (statm)
		fclose(statm);
	return pages * getpagesize();
}

static u64 heap_bytes(struct target *target)
{
	struct snapshot statistics = { 0 };

	if (!remote_counts(target, &statistics) || !snapshot_knows(&statistics, allocated))
		return 0;
	return statistics.totals.allocated;
}

static void take_snapshot(struct profile *profile, struct watch *watch)
{
	struct origin *origin = watch->origin;
	struct profile_table table;
	struct moment *moment;

	if (!heartbeat_read_table(&watch->heartbeat, watch->target, &table))
		return;
	moment = profile_start_snapshot(origin, now_ms());
	if (profile->kind == PROFILE_GROWTH)
		moment->heap_bytes = heap_bytes(watch->target);
	origin->time_of_day_ms = time_of_day_us() / 1000;
	origin->resident = moment->resident = resident_bytes(watch->target);
	/* A process that has not woken up yet still holds an earlier session's counts. */
	if (!sampler_wanted(&watch->target->options) &&
	    (table.restart || sampler_wanted(&watch->target->asked)))
		table.newest = NULL;
	else
		profile_set_session(origin, table.session);
	profile_read_stacks(profile, origin, watch->target, &table);
}

static u64 default_duration(const struct profile *profile, const struct selection *selection)
{
	if (profile->kind == PROFILE_GROWTH)
		return DEFAULT_GROWTH_DURATION_MS;
	for_each_target(target, selection)
		if (profile->kind == PROFILE_CHURN || !sampler_wanted(&target->asked))
			return DEFAULT_DURATION_MS;
	return 0;
}

static void note_other_commands(const struct watch *watches, size_t count)
{
	size_t shared = 0;

	for (size_t i = 0; i < count; i++)
		shared += heartbeat_is_fresh(watches[i].heartbeat.others) &&
			  !sampler_wanted(&watches[i].target->asked);
	if (shared)
		warn_line(
			"another command is sampling already, so the profile counts from its start");
}

/* Returns how many processes are left. */
static size_t send_heartbeats(struct watch *watches, size_t count)
{
	size_t alive = 0;

	for (size_t i = 0; i < count; i++) {
		heartbeat_send(&watches[i].heartbeat, watches[i].target);
		alive += !target_failed(watches[i].target);
	}
	return alive;
}

/* Reading many large profiles can take longer than the heartbeat's timeout. */
static void take_snapshots(struct profile *profile, struct watch *watches, size_t count)
{
	u64 sent_at = now_ms();

	for (size_t i = 0; i < count; i++) {
		/* Without a heartbeat from us, only a process that samples by itself has a profile. */
		if (watches[i].heartbeat.ours || sampler_wanted(&watches[i].target->asked))
			take_snapshot(profile, &watches[i]);
		if (watches[i].heartbeat.ours && now_ms() - sent_at >= HEARTBEAT_MS) {
			send_heartbeats(watches, count);
			sent_at = now_ms();
		}
	}
}

/* Returns the time that passed, which is less than @duration if one of @signals came. */
static u64 keep_sampling(struct profile *profile, struct watch *watches, size_t count, u64 duration,
			 const sigset_t *signals)
{
	u64 start = now_ms(), snapshot_at = 0;
	bool begun = false;

	if (!duration)
		return 0;
	for (u64 passed = 0; passed < duration && send_heartbeats(watches, count);
	     passed = now_ms() - start) {
		u64 pause_ms = min_size(duration - passed, HEARTBEAT_MS);
		struct timespec pause = { .tv_nsec = (long)pause_ms * 1000000 };

		if (!begun && profile->kind == PROFILE_CHURN)
			take_snapshots(profile, watches, count);
		else if (!begun)
			note_other_commands(watches, count);
		begun = true;
		if (profile->kind == PROFILE_GROWTH && passed >= snapshot_at) {
			take_snapshots(profile, watches, count);
			snapshot_at = passed + passed / SNAPSHOT_DIVISOR;
		}
		if (sigtimedwait(signals, NULL, &pause) > 0)
			break;
	}
	return now_ms() - start ?: 1;
}

static void survey_for_growth(const struct profile *profile, struct watch *watches, size_t count)
{
	for (size_t i = 0; i < count && profile->kind == PROFILE_GROWTH; i++)
		account_survey(watches[i].origin, watches[i].target);
}

static void choose_ending_signals(sigset_t *signals)
{
	struct sigaction hangup;

	sigemptyset(signals);
	sigaddset(signals, SIGINT);
	sigaddset(signals, SIGTERM);
	/* A blocked signal arrives even if it is ignored, as it is under nohup. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(signals, SIGHUP);
}

void profile_watch(struct profile *profile, struct selection *selection, u64 duration_ms)
{
	struct watch *watches = NULL;
	sigset_t signals, before;
	size_t count = 0;

	for_each_target(target, selection) {
		struct origin *origin = profile_add_target(profile, target);

		*append(watches, count) = (struct watch){ .target = target, .origin = origin };
	}
	if (duration_ms == DURATION_UNSET)
		duration_ms = default_duration(profile, selection);
	if (duration_ms && count && isatty(STDERR_FILENO))
		warn_line("sampling %s%s for %g s; Ctrl-C ends it early", watches->origin->label,
			  count > 1 ? " and others" : "", (double)duration_ms / 1000);
	survey_for_growth(profile, watches, count);
	choose_ending_signals(&signals);
	sigprocmask(SIG_BLOCK, &signals, &before);
	profile->duration_ms = keep_sampling(profile, watches, count, duration_ms, &signals);
	take_snapshots(profile, watches, count);
	for (size_t i = 0; i < count; i++)
		heartbeat_end(&watches[i].heartbeat, watches[i].target);
	survey_for_growth(profile, watches, count);
	for (size_t i = 0; i < count; i++)
		watches[i].origin->dropped = target_failed(watches[i].target);
	sigprocmask(SIG_SETMASK, &before, NULL);
	free(watches);
}

void profile_read_sampling(struct profile *profile, struct selection *selection)
{
	for_each_target(target, selection) {
		struct watch watch = { target, .origin = profile_add_target(profile, target) };
		struct profile_table table;

		if (profile_read_table(target, &table) &&
		    (table.heartbeat || sampler_wanted(&target->asked)))
			take_snapshot(profile, &watch);
		watch.origin->dropped = target_failed(target) || !watch.origin->snapshot_count;
	}
}
