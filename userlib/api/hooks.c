// SPDX-License-Identifier: MIT
#include "api/init.h"
#include "control/gates.h"
#include "profile/hooks.h"

int pcmalloc_hooks_add(const struct pcmalloc_hooks *hooks)
{
	int error = hooks_add(hooks);

	ensure_initialized();
	gates_update();
	return error;
}

int pcmalloc_hooks_remove(const struct pcmalloc_hooks *hooks)
{
	int error = hooks_remove(hooks);

	ensure_initialized();
	gates_update();
	return error;
}
