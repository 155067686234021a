// SPDX-License-Identifier: MIT
#include <math.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "../common/text.h"
#include "busy.h"
#include "progress.h"

#define CLEAR_LINE "\r\033[K"
#define REDRAW_SECONDS 0.9

static struct {
	int steps, done;
	double step_seconds; /* the mean so far */
	double started, step_started, drawn;
	const char *label;
} progress;

void progress_plan(int steps, double seconds)
{
	progress.steps = steps;
	progress.done = 0;
	progress.step_seconds = seconds;
	progress.started = progress.step_started = now_seconds();
}

void progress_step_done(void)
{
	progress.step_started = now_seconds();
	progress.step_seconds = (progress.step_started - progress.started) / ++progress.done;
}

void progress_step_skipped(void)
{
	progress.steps--;
}

static void describe_plan(char *text, size_t size)
{
	double in_step = fmin(now_seconds() - progress.step_started, progress.step_seconds);
	long left = lround((progress.steps - progress.done) * progress.step_seconds - in_step);
	int percent = 100 * progress.done / (progress.steps ?: 1);

	if (!progress.step_seconds)
		snprintf(text, size, "%.0f s", now_seconds() - progress.step_started);
	else if (left < 100)
		snprintf(text, size, "%d%%, about %ld s left", percent, left);
	else
		snprintf(text, size, "%d%%, about %ld min left", percent, (left + 30) / 60);
}

/* A line that wrapped could not be erased, so it is cut at the terminal's width. */
static void draw(void)
{
	struct winsize window;
	char plan[64], line[256];

	if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window))
		return;
	describe_plan(plan, sizeof(plan));
	snprintf(line, sizeof(line), "[%s] %s", plan, progress.label);
	fprintf(stderr, CLEAR_LINE "%.*s", (window.ws_col ?: 80) - 1, line);
	progress.drawn = now_seconds();
}

void progress_show(const char *label)
{
	progress.label = label;
	draw();
}

void progress_refresh(void)
{
	if (progress.label && now_seconds() > progress.drawn + REDRAW_SECONDS)
		draw();
}

void progress_clear(void)
{
	if (progress.label && isatty(STDERR_FILENO))
		fputs(CLEAR_LINE, stderr);
	progress.label = NULL;
}
