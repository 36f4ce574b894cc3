/* SPDX-License-Identifier: GPL-2.0-only */
/* The names and layouts of tracepoints, from the tracing data that perf copies out of tracefs. */
#ifndef PP_PERF_DATA_TRACING_H
#define PP_PERF_DATA_TRACING_H

#include <glib.h>

#include "file/records.h"
#include "perf/abi/bytes.h"

/* Only integers are kept. */
struct pp_trace_field {
	char name[40];
	uint16_t offset, size;
	bool is_signed;
};

struct pp_tracepoint {
	char name[128]; /* "system:event" */
	struct pp_trace_field fields[PP_MAX_VALUES];
	uint32_t nr_fields;
};

/* A table from attr.config, as a pointer, to struct pp_tracepoint. */
GHashTable *pp_tracepoints_new(void);
/* Adds what it can of @data. An entry never changes once it is there. */
void pp_tracepoints_read(GHashTable *tracepoints, struct pp_bytes data);

/* These return false if the sample's @raw data has no such field. */
bool pp_field_read(const struct pp_trace_field *field, struct pp_bytes raw, uint64_t *value);
bool pp_tracepoint_read(const struct pp_tracepoint *tracepoint, const char *field,
			struct pp_bytes raw, uint64_t *value);

#endif
