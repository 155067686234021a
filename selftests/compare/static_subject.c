// SPDX-License-Identifier: GPL-2.0
/* Works for a while, in a program that takes no preload. */
#include <time.h>

int main(void)
{
	while (clock() < CLOCKS_PER_SEC / 4)
		;
	return 0;
}
