// SPDX-License-Identifier: GPL-2.0-only
/* One object, so that the verifier sees the same constant configuration in every program. */
#include "mappings.h"
#include "sample.h"
#include "sched.h"
#include "survey.h"
#include "tasks.h"

char LICENSE[] SEC("license") = "GPL";
