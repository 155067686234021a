/* SPDX-License-Identifier: MIT */
/* The option stats_print. */
#ifndef API_STATS_H
#define API_STATS_H

#include "base/compiler.h"

/* For the constructor. It allocates. */
__cold void stats_prepare_for_exit(void);
__cold void stats_print_at_exit(void);

#endif
