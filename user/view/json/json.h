/* SPDX-License-Identifier: GPL-2.0-only */
/* What the JSON outputs share. */
#ifndef PP_VIEW_JSON_JSON_H
#define PP_VIEW_JSON_JSON_H

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

#include "analysis/warnings.h"

#define PP_JSON_VERSION 1

/* For the "I" of json_pack(). */
#define PP_INT(value) ((json_int_t)(value))

/* Text that is not UTF-8 is spelled as on a terminal. NULL gives null. */
json_t *pp_json_text(const char *text);

/* A number of 2^63 or more becomes a string of digits, since few readers could hold it. */
json_t *pp_json_count(uint64_t value);

/* "0x7f3a...". 0 gives null. */
json_t *pp_json_address(uint64_t address);

#define PP_JSON_MAX_NAMES 128

/* The names of the stack's innermost functions, callers first. */
json_t *pp_json_names(const struct pp_stack *stack);

json_t *pp_json_warnings(const struct pp_profile *profile, const struct pp_doubts *doubts,
			 enum pp_metric metric);

/* Sets PREFIXwall_ns, PREFIXcpu_ns, PREFIXwait_ns, PREFIXthread_ns and PREFIXcritical_ns. */
void pp_json_set_metrics(json_t *object, const char *prefix, const uint64_t ns[PP_METRICS]);

/* Writes @value and a newline, and frees it. @flags are Jansson's. */
void pp_json_write(FILE *out, json_t *value, size_t flags);

#endif
