// SPDX-License-Identifier: GPL-2.0-only
/* The verifier knows @config, and removes the code that it rules out from every program. */
#include "state.h"

const volatile struct ppk_config config SEC(".rodata");
struct ppk_shared shared;
struct ppk_bucket buckets[1 << PPK_BUCKET_BITS];

char LICENSE[] SEC("license") = "GPL";
