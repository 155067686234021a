/* SPDX-License-Identifier: MIT */
/* Linux 3.10 has the call, but did not install its header. */
#define KCMP_VM 1
