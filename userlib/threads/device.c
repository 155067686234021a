// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <string.h>

#include "base/report.h"
#include "base/syscall.h"
#include "options/options.h"
#include "threads/device.h"

long device_open(void)
{
	static bool warned;
	long result;

	if (option(kernel) == TRISTATE_OFF)
		return -ENODEV;
	/* Even an open that fails takes the lowest descriptor from other threads for a moment. */
	result = raw_syscall(SYS_faccessat, AT_FDCWD, PCMALLOC_DEVICE, F_OK);
	if (!result)
		result = raw_syscall(SYS_openat, AT_FDCWD, PCMALLOC_DEVICE, O_RDONLY | O_CLOEXEC);
	if (result < 0 && option(kernel) == TRISTATE_ON &&
	    !__atomic_exchange_n(&warned, true, __ATOMIC_RELAXED))
		report_warning("kernel:on, but cannot open %s (%s); going on without the module",
			       PCMALLOC_DEVICE, strerrordesc_np((int)-result));
	return result;
}
