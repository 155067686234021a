/* SPDX-License-Identifier: MIT */
/* Memory from the data segment. */
#ifndef HEAPS_SOURCE_SEGMENT_H
#define HEAPS_SOURCE_SEGMENT_H

#include "pages/source.h"

/* The data segment alone; and the data segment, then anonymous memory when that runs out. */
extern __hidden struct source segment_source, dss_source;

#endif
