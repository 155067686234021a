/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * The interface of /dev/pcmalloc.
 *
 * A descriptor serves the address space that opened it; any other caller gets EPERM.
 *
 * Arguments only ever grow at the end, and the size in the ioctl number says how much the caller
 * knows. One shorter than in version 1 gets EINVAL. A longer one than the module knows is accepted
 * if the excess is zero, and gets E2BIG otherwise. No flags are defined yet: any gets EINVAL.
 */
#ifndef _UAPI_LINUX_PCMALLOC_H
#define _UAPI_LINUX_PCMALLOC_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define PCMALLOC_DEVICE "/dev/pcmalloc"
/* Rises when something is added. Nothing is ever changed or removed. */
#define PCMALLOC_ABI_VERSION 1

#define PCMALLOC_MAX_SLOTS 65536
#define PCMALLOC_MAX_RANGES 1024

struct pcmalloc_abi_info {
	__u32 flags; /* in */
	__u32 version;
	__u32 max_slots; /* for each process; at most PCMALLOC_MAX_SLOTS */
	__u32 max_ranges; /* for each scan */
};

/*
 * Mapping the device read-only gives an array of max_slots records, which the kernel updates.
 * The lowest free slot is taken first, so those in use all precede the first of generation 0.
 *
 * To read another thread's record, load generation and then alive, both with acquire ordering,
 * then the rest. The copy is one live thread's if alive was set and, after a read barrier,
 * generation is unchanged.
 */
struct pcmalloc_record {
	__u64 generation; /* how many threads have had this slot */
	__u32 alive; /* cleared by exit and exec; the rest stays until the slot is reused */
	__s32 tid; /* in the thread's own PID namespace */
	__u32 last_cpu;
	__u32 padding;
	__u64 switches; /* times it left a CPU since attaching */
	__u64 migrations; /* times it came back on another */
	__u64 reserved[3];
};

struct pcmalloc_attach {
	__u32 flags; /* in */
	__u32 slot;
};

/* The counts are of base pages and add up to the length. */
struct pcmalloc_range {
	__u64 start; /* in; page-aligned, in private anonymous memory */
	__u64 length; /* in; bytes, page-aligned */
	__u64 lazy; /* given up by MADV_FREE and still held */
	__u64 redirtied; /* given up, then written again */
	__u64 resident; /* ordinary memory */
	__u64 swapped; /* in swap, or being migrated */
	__u64 absent; /* reclaimed, or never written */
	__u64 reserved; /* in; zero */
};

struct pcmalloc_scan {
	__u32 flags; /* in */
	__u32 count; /* in */
	__aligned_u64 ranges; /* in; the address of count struct pcmalloc_range */
};

#define PCMALLOC_IOC_TYPE 0xBE
#define PCMALLOC_IOC_INFO _IOWR(PCMALLOC_IOC_TYPE, 0, struct pcmalloc_abi_info)
/* Gives the calling thread a slot, or names the one it has. */
#define PCMALLOC_IOC_ATTACH _IOWR(PCMALLOC_IOC_TYPE, 1, struct pcmalloc_attach)
#define PCMALLOC_IOC_SCAN _IOWR(PCMALLOC_IOC_TYPE, 2, struct pcmalloc_scan)

#endif
