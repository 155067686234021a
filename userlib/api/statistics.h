/* SPDX-License-Identifier: MIT */
/* The option stats_print. */
#ifndef API_STATISTICS_H
#define API_STATISTICS_H

#include "base/compiler.h"

/* For the constructor. It allocates. */
__cold void statistics_prepare_for_exit(void);
__cold void statistics_print_at_exit(void);

#endif
