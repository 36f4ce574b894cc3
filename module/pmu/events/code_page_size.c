// SPDX-License-Identifier: GPL-2.0-only
/* The size of the page at the sample's instruction pointer. */
#include "pmu/pages.h"
#include "pmu/sample.h"

u64 pp_event_code_page_size(const struct pp_sample *sample)
{
	return pp_page_size(sample->ip);
}
