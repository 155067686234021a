// SPDX-License-Identifier: GPL-2.0
/* One test for each way of ending, for verdicts.sh. */
#include "harness.h"

TEST(passes, .conf = "junk:on")
{
	check(strstr(getenv("PCMALLOC_CONF") ?: "", "junk:on"), "the test's options are missing");
}

TEST(fails)
{
	check_eq(getpid(), 0);
}

TEST(crashes)
{
	raise(SIGSEGV);
}

TEST(hangs, .timeout = 1)
{
	pause();
}

TEST(skips)
{
	skip("for a reason");
}
