// SPDX-License-Identifier: MIT
/* /metrics: those of "pcmalloc stats --prometheus", and how many processes they leave out. */
#include "../stats/stats.h"
#include "serve.h"

static void put_gauge(FILE *out, const char *name, const char *help, size_t value)
{
	stats_put_metric(out, name, "gauge", help, value);
}

void write_metrics(struct service *service, struct query query __maybe_unused, FILE *out)
{
	static const struct stats_request request = { .flags = PCMALLOC_STATS_PROMETHEUS };
	struct selection *selection = &service->selection;
	static struct readings readings;

	service_scan(service);
	readings_take(&readings, selection->targets, selection->count, READINGS_PSS);
	stats_print_metrics(&request, &readings, out);
	put_gauge(out, "pcmalloc_serve_processes", "processes whose metrics are served",
		  readings.count);
	put_gauge(out, "pcmalloc_serve_sampled_processes", "processes that the server has sampling",
		  service->logbook->sampled);
	put_gauge(out, "pcmalloc_serve_denied_processes",
		  "selected processes that may not be inspected",
		  selection_count(selection, EXIT_DENIED));
	put_gauge(out, "pcmalloc_serve_unreadable_processes",
		  "processes with another version or corrupt statistics",
		  selection_count(selection, EXIT_UNREADABLE));
}
