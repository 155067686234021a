/* SPDX-License-Identifier: MIT */
/* The machine that the figures are from. */
#ifndef MEASURE_MACHINE_H
#define MEASURE_MACHINE_H

#include "../common/json.h"

/* Writes the key "machine". */
void machine_put_json(struct json *json);
const char *machine_in_words(void);
/* A line of /proc/meminfo, such as "MemAvailable", in bytes; NAN without it. */
double machine_memory(const char *name);

#endif
