// SPDX-License-Identifier: MIT
/* jemalloc refuses an alignment that glibc 2.36 rounds up. The linker gives this libc's name. */
#include <errno.h>

#include "base/compiler.h"
#include "pcmalloc.h"

__export void *jemalloc_aligned_alloc(size_t alignment, size_t size);

void *jemalloc_aligned_alloc(size_t alignment, size_t size)
{
	if (is_power_of_2(alignment))
		return pcmalloc_aligned_alloc(alignment, size);
	errno = EINVAL;
	return NULL;
}
