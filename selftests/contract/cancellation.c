// SPDX-License-Identifier: GPL-2.0
/* Nothing in the allocator acts on a pending cancellation, although some of it writes to streams. */
#include "load.h"

static void *call_while_cancelled(void *finished)
{
	FILE *null = fopen("/dev/null", "w");

	check(null && !setvbuf(null, NULL, _IONBF, 0), "/dev/null: %m");
	dup2(fileno(null), STDERR_FILENO);
	pthread_cancel(pthread_self());
	list_free(list_mixed(8 * MiB));
	malloc_stats();
	malloc_info(0, null);
	mallinfo2();
	malloc_trim(0);
	*(bool *)finished = true;
	pthread_testcancel();
	return NULL;
}

TEST(no_function_is_a_cancellation_point)
{
	bool finished = false;
	void *result;

	pthread_join(spawn(call_while_cancelled, &finished), &result);
	check(finished, "the thread was cancelled inside the allocator");
	check(result == PTHREAD_CANCELED, "the cancellation was lost");
}
