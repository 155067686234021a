// SPDX-License-Identifier: GPL-2.0
/* A program that no preload can reach. */
int main(void)
{
	return 7;
}
