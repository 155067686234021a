// SPDX-License-Identifier: GPL-2.0
/* A libFuzzer target: each eight bytes of input are one call on the shadow heap. */
#include "pcmalloc.h"
#include "shadow.h"

/* Ends a failed check with abort(), so that libFuzzer keeps the input. */
void __wrap__exit(int status __maybe_unused)
{
	abort();
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static struct shadow shadow;
	u64 operation, allocated;

	for (; size >= sizeof(operation); data += sizeof(operation), size -= sizeof(operation)) {
		memcpy(&operation, data, sizeof(operation));
		shadow_apply(&shadow, operation);
	}
	shadow_clear(&shadow);
	/* Each input starts from an empty heap, so that it fails again when run alone. */
	pcmalloc_trim();
	check_eq(pcmalloc_ctl("bytes.allocated", &allocated, NULL), 0);
	check_eq(allocated, 0);
	return 0;
}
