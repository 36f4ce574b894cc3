// SPDX-License-Identifier: GPL-2.0-only
/* What a BPF program on the leader made of the sample. */
#include "pmu/sample.h"

u64 pp_event_bpf(const struct pp_sample *sample)
{
	return sample->has_value ? sample->value : PARPROF_UNKNOWN;
}
