// SPDX-License-Identifier: MIT
/*
 * Keeps running processes sampling, and takes snapshots of them. The heartbeat that it writes into
 * their profile tables is the time of day, by which another command can tell that this one is alive.
 */
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "../target/description.h"
#include "../target/processes.h"
#include "../target/remote_heap.h"
#include "process.h"
#include "profile/sampler.h"

#define DEFAULT_DURATION_MS 10000
#define DEFAULT_GROWTH_DURATION_MS 60000
#define HEARTBEAT_MS 100
/* A command that has missed this many heartbeats is taken for dead. */
#define SILENCE_US (10L * HEARTBEAT_MS * 1000)
/* Snapshots are this fraction of the time so far apart, so there are enough whenever it ends. */
#define SNAPSHOT_DIVISOR 30

struct watch {
	struct target *target;
	struct origin *origin;
	u64 heartbeat; /* as we last wrote it */
	u64 other_heartbeat; /* as another command last did */
};

static u64 time_of_day_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static bool is_fresh(u64 heartbeat)
{
	return time_of_day_us() - heartbeat + SILENCE_US < 2 * SILENCE_US;
}

static bool write_heartbeat(const struct target *target, u64 heartbeat)
{
	return target_require(target, "sampling", FIELD_PROFILE_LEASE) &&
	       target_write_number(target, target->profile, FIELD_PROFILE_LEASE, heartbeat);
}

static bool ask_for_restart(const struct target *target)
{
	return target_require(target, "sampling", FIELD_PROFILE_RESTART) &&
	       target_write_number(target, target->profile, FIELD_PROFILE_RESTART, true);
}

/* @refresh is target_refresh() or target_begin_writes(). */
static bool read_table(struct watch *watch, struct profile_table *table,
		       bool (*refresh)(struct target *target))
{
	const struct target *target = watch->target;

	if (target_failed(target))
		return false;
	if (!target_alive(target)) {
		target_fail(
			target, EXIT_GONE,
			"process %d (%s) exited; to profile a whole run, start it with profile_leaks:on",
			target->pid, target->name);
		return false;
	}
	if (!refresh(watch->target) || !profile_read_table(target, table))
		return false;
	if (table->heartbeat && table->heartbeat != watch->heartbeat)
		watch->other_heartbeat = table->heartbeat;
	return true;
}

static void extend_heartbeat(struct watch *watch, u64 found)
{
	const struct target *target = watch->target;

	if (watch->heartbeat && !found && !is_fresh(watch->heartbeat))
		warn_line(
			"process %d (%s) stopped sampling while this command was held up, and starts again",
			target->pid, target->name);
	if (!watch->heartbeat && !sampler_wanted(&target->asked) && !is_fresh(found))
		ask_for_restart(target);
	watch->heartbeat = time_of_day_us();
	if (write_heartbeat(target, watch->heartbeat) && !is_fresh(found))
		target_ring(target);
}

static void send_heartbeat(struct watch *watch)
{
	struct profile_table table;

	if (read_table(watch, &table, target_begin_writes))
		extend_heartbeat(watch, table.heartbeat);
	target_end_writes(watch->target);
}

/* While another command is sampling, the heartbeat is left for it to end. */
static void end_heartbeat(struct watch *watch)
{
	struct profile_table table;

	if (watch->heartbeat && read_table(watch, &table, target_begin_writes) &&
	    !is_fresh(watch->other_heartbeat) && write_heartbeat(watch->target, 0))
		target_ring(watch->target);
	target_end_writes(watch->target);
}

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

	if (!read_table(watch, &table, target_refresh))
		return;
	moment = profile_start_snapshot(origin, now_ms());
	if (profile->kind == PROFILE_GROWTH)
		moment->heap_bytes = heap_bytes(watch->target);
	origin->time_of_day_ms = time_of_day_us() / 1000;
	origin->resident = resident_bytes(watch->target);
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
		shared += is_fresh(watches[i].other_heartbeat) &&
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
		send_heartbeat(&watches[i]);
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
		if (watches[i].heartbeat || sampler_wanted(&watches[i].target->asked))
			take_snapshot(profile, &watches[i]);
		if (watches[i].heartbeat && now_ms() - sent_at >= HEARTBEAT_MS) {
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
	choose_ending_signals(&signals);
	sigprocmask(SIG_BLOCK, &signals, &before);
	profile->duration_ms = keep_sampling(profile, watches, count, duration_ms, &signals);
	take_snapshots(profile, watches, count);
	for (size_t i = 0; i < count; i++) {
		end_heartbeat(&watches[i]);
		watches[i].origin->dropped = target_failed(watches[i].target);
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	free(watches);
}
