// SPDX-License-Identifier: MIT
/* Surveys the selection now and then, and between surveys sends heartbeats to what it found. */
#include <signal.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "../profile/heartbeat.h"
#include "serve.h"
#include "usage.h"

/* Often enough that a "pcmalloc profile" beside us never takes us for dead, and ends the sampling. */
#define BEAT_MS (HEARTBEAT_SILENCE_MS / 3)
/* Surveys take a fiftieth of a CPU, as far as these bounds allow. */
#define SURVEY_SHARE 50
#define SURVEY_MS_MIN 1000
#define SURVEY_MS_MAX 15000

/* A copy of a target with its memory held open, so that no write can reach a later program. */
struct held {
	struct target target;
	struct target_failure failure;
	struct heartbeat heartbeat;
};

static struct held *held; /* by PID */
static size_t held_count;
static u64 beat_at;

static void beat_if_due(void)
{
	if (now_ms() < beat_at)
		return;
	beat_at = now_ms() + BEAT_MS;
	for (size_t i = 0; i < held_count; i++)
		if (!target_failed(&held[i].target))
			heartbeat_write(&held[i].heartbeat, &held[i].target);
}

static void let_go(struct held *list, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		target_end_writes(&list[i].target);
		heartbeat_end(&list[i].heartbeat, &list[i].target);
	}
	free(list);
}

static int compare_to_held(const void *pid, const void *element)
{
	return *(const pid_t *)pid - ((const struct held *)element)->target.pid;
}

/* Takes over the heartbeat, if the process had one from us. */
static void hold(struct held *new, const struct target *target)
{
	struct held *old = held_count ? bsearch(&target->pid, held, held_count, sizeof(*held),
						compare_to_held) :
					NULL;

	*new = (struct held){ .target = *target };
	new->target.failure = &new->failure;
	if (old) {
		target_end_writes(&old->target);
		if (!target_failed(&old->target))
			new->heartbeat = old->heartbeat;
		old->heartbeat.ours = 0;
	}
	if (target_begin_writes(&new->target))
		heartbeat_write(&new->heartbeat, &new->target);
}

static void note_sampling(struct logbook *logbook)
{
	struct target_failure problem = { 0 };
	size_t sampled = 0;

	for (size_t i = 0; i < held_count; i++) {
		sampled += !held[i].failure.code;
		if (held[i].failure.code && held[i].failure.code != EXIT_GONE)
			problem = held[i].failure;
	}
	if (problem.code && !logbook->not_sampled.code)
		warn_line("not sampled: %s", problem.text);
	logbook->not_sampled = problem;
	logbook->sampled = sampled;
}

static void hold_selection(struct service *service)
{
	struct held *list =
		resize_array(NULL, selection_count(&service->selection, 0), sizeof(*list));
	size_t count = 0;

	for_each_target(target, &service->selection)
		hold(&list[count++], target);
	let_go(held, held_count);
	held = list;
	held_count = count;
	beat_at = now_ms() + BEAT_MS;
	note_sampling(service->logbook);
}

static void record_usage(struct service *service)
{
	struct tally tally = { .several = selection_count(&service->selection, 0) > 1 };

	for_each_target(target, &service->selection) {
		tally_add(&tally, target);
		beat_if_due();
	}
	history_add(&service->logbook->history, now_ms(), tally_result(&tally));
}

/* Only when the state begins, or a log would get the same line every second. */
static void note_obstacle(const struct service *service)
{
	const struct target_failure *obstacle = service_obstacle(service);
	static bool said;

	if (obstacle && !said)
		warn_line("skipped: %s", obstacle->text);
	said = obstacle;
}

/* Returns the time until the next one. */
static u64 survey(struct service *service)
{
	clock_t start = clock();
	u64 cost_ms;

	service_scan(service);
	note_obstacle(service);
	if (service->samples)
		hold_selection(service);
	record_usage(service);
	cost_ms = (clock() - start) / (CLOCKS_PER_SEC / 1000);
	return min_size(max_size(cost_ms * SURVEY_SHARE, SURVEY_MS_MIN), SURVEY_MS_MAX);
}

/* Each process takes one. */
static void allow_all_descriptors(void)
{
	struct rlimit files;

	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
}

void keeper_run(struct service *service)
{
	struct timespec pause;
	u64 survey_at = 0;
	sigset_t ending;

	/* The server has blocked those that end it. */
	sigprocmask(SIG_BLOCK, NULL, &ending);
	sigdelset(&ending, SIGCHLD);
	allow_all_descriptors();
	do {
		u64 wait;

		if (now_ms() >= survey_at) {
			wait = survey(service);
			survey_at = now_ms() + wait;
		}
		beat_if_due();
		wait = sub_or_zero(held_count ? min_size(survey_at, beat_at) : survey_at, now_ms());
		pause = (struct timespec){ (time_t)(wait / 1000), (long)(wait % 1000) * 1000000 };
	} while (sigtimedwait(&ending, NULL, &pause) < 0);
	let_go(held, held_count);
	_exit(EXIT_SUCCESS);
}
