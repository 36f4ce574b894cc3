/* SPDX-License-Identifier: GPL-2.0-only */
/* From a source's items to the file: decodes, unwinds, names and writes. It has no thread of its own. */
#ifndef PP_RECORD_PIPELINE_H
#define PP_RECORD_PIPELINE_H

#include "base/output.h"
#include "file/writer.h"
#include "record/source/source.h"

/* By enum pp_call_graph, and NULL-terminated. */
extern const char *const pp_call_graph_names[];

struct pp_recording_totals {
	bool failed; /* the user has been told */
	bool kept; /* the file has taken its name */
	uint64_t records, bytes;
	uint64_t waiting, serial, parallel; /* the time at level 0, 1 and above */
};

struct pp_pipeline {
	struct pp_sink sink;
	struct pp_stream stream;
	struct pp_recording_totals totals;
	pid_t helper; /* a process of ours to leave out, or 0 */
	uint32_t end_flags; /* for the END record */

	/* Private. */
	struct pp_output *output;
	struct pp_writer *writer;
	struct pp_start start;
	char *cgroup;
	uint64_t cpu_before, throttled_before;
	size_t kept_bytes; /* of the table of stacks, when it was last renewed */
	uint32_t helper_thread;
	bool kernel_only, has_data;
};

/* It commits @output, but over an earlier file only once it holds data. */
void pp_pipeline_init(struct pp_pipeline *pipeline, struct pp_output *output);
/* Gives what START says. The arguments outlive the pipeline. */
void pp_pipeline_describe(struct pp_pipeline *pipeline, const char *source,
			  const struct pp_target *target, const struct pp_source_options *options);
/* Our own CPU time and the cgroup's throttling count from here. */
void pp_pipeline_begin(struct pp_pipeline *pipeline);
/* Returns 0, or a negative errno after telling the user. */
int pp_pipeline_push(struct pp_pipeline *pipeline, struct pp_item_decoder *decoder,
		     const void *item, size_t size);
/* Leaves only @totals. */
void pp_pipeline_clear(struct pp_pipeline *pipeline);

#endif
