/* SPDX-License-Identifier: MIT */
/* pcmalloc stats: what was asked for, and the formats. */
#ifndef TOOL_STATS_H
#define TOOL_STATS_H

#include "readings.h"

#define DETAIL_FLAGS (PCMALLOC_STATS_CLASSES | PCMALLOC_STATS_ARENAS | PCMALLOC_STATS_CPUS)

struct label {
	char *name, *value;
};

struct stats_request {
	unsigned int flags; /* PCMALLOC_STATS_* */
	bool single; /* one bare PID, or a core file: no table, no total, and no pid label */
	bool watch;
	u64 interval_ms;
	struct label *labels;
	size_t label_count;
};

static inline void write_to_stdout(void *context __maybe_unused, const char *text)
{
	fputs(text, stdout);
}

/* There is at least one reading. */
void stats_print_text(const struct stats_request *request, const struct readings *readings);
void stats_print_json(const struct stats_request *request, const struct readings *readings);
void stats_print_metrics(const struct stats_request *request, const struct readings *readings,
			 FILE *out);

/* One sample without labels, after its HELP and TYPE. */
void stats_put_metric(FILE *out, const char *name, const char *type, const char *help, u64 value);

/* Both end the command if Prometheus would reject a label. @text is "NAME=VALUE". */
void stats_add_label(struct stats_request *request, const char *text);
void stats_check_labels(const struct stats_request *request);

#endif
