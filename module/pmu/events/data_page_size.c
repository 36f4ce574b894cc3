// SPDX-License-Identifier: GPL-2.0-only
/* The size of the page at the sample's data address. */
#include "pmu/pages.h"
#include "pmu/sample.h"

u64 pp_event_data_page_size(const struct pp_sample *sample)
{
	return sample->has_addr ? pp_page_size(sample->addr) : PARPROF_UNKNOWN;
}
