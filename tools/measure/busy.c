// SPDX-License-Identifier: MIT
#include <err.h>
#include <math.h>
#include <time.h>
#include <unistd.h>

#include "busy.h"
#include "cpus.h"
#include "../common/text.h"

/* An idle desktop or server stays well below this share. */
#define BUSY_SHARE 0.1
/* /proc/stat counts whole ticks, so each CPU's figure may be off by a few. */
#define UNCERTAIN_TICKS 3

static struct reading {
	double time, others; /* seconds; the second is summed over the CPUs */
	int cpus;
} at_start;

double now_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

double cpu_seconds_of(const struct rusage *usage)
{
	return (double)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) +
	       (double)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) / 1e6;
}

/* Interrupts are left out: most are caused by what is being measured. */
static struct reading take_reading(void)
{
	struct reading reading = { .time = now_seconds() };
	FILE *stat = fopen("/proc/stat", "re");
	double user, nice, system, stolen;
	struct rusage self, children;
	struct cpu_mask allowed = cpus_allowed();
	char line[256];
	int cpu;

	if (!stat)
		err(1, "cannot tell how busy this machine is");
	while (fgets(line, sizeof(line), stat)) {
		if (line[3] == ' ' ||
		    sscanf(line, "cpu%d %lf %lf %lf %*f %*f %*f %*f %lf", &cpu, &user, &nice,
			   &system, &stolen) != 5 ||
		    !cpus_has(&allowed, cpu))
			continue;
		reading.others += (user + nice + system + stolen) / (double)sysconf(_SC_CLK_TCK);
	}
	fclose(stat);
	reading.cpus = cpus_count(&allowed);
	getrusage(RUSAGE_SELF, &self);
	getrusage(RUSAGE_CHILDREN, &children);
	reading.others -= cpu_seconds_of(&self) + cpu_seconds_of(&children);
	return reading;
}

void busy_watch_start(void)
{
	at_start = take_reading();
}

double busy_watch_stop(void)
{
	struct reading now = take_reading();
	double each_cpu = (now.others - at_start.others) / now.cpus -
			  UNCERTAIN_TICKS / (double)sysconf(_SC_CLK_TCK);

	return fmin(fmax(each_cpu / (now.time - at_start.time), 0), 1);
}

const char *busy_warning(double share)
{
	if (share < BUSY_SHARE)
		return NULL;
	return format("the machine was busy: other programs took %.0f%% of its CPU time, "
		      "so do not trust the times",
		      share * 100);
}
