// SPDX-License-Identifier: MIT
/*
 * For the static command. libdw would load the machine's libdebuginfod, and with it a second glibc,
 * which works only if that is the very version linked here. libdw does without when it is missing.
 */
#include <stddef.h>

void *__wrap_dlopen(const char *name, int flags);

void *__wrap_dlopen(const char *name, int flags)
{
	(void)name;
	(void)flags;
	return NULL;
}
