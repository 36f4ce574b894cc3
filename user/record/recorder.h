/* SPDX-License-Identifier: GPL-2.0-only */
/* Moves a source's data into a recording for the length of a run. */
#ifndef PP_RECORD_RECORDER_H
#define PP_RECORD_RECORDER_H

#include "base/output.h"
#include "record/run.h"
#include "record/source/source.h"

/* By enum pp_call_graph, and NULL-terminated. */
extern const char *const pp_call_graph_names[];

struct pp_recorder_result {
	bool failed; /* the user has been told */
	bool kept; /* the file has taken its name */
	uint64_t records, bytes;
	uint64_t waiting, serial, parallel; /* the time at level 0, 1 and above */
};

struct pp_recorder;

/*
 * Starts the worker, which reads the kernel's symbols. It commits @output, but over an earlier file
 * only once it holds data. Both arguments outlive the recorder.
 */
struct pp_recorder *pp_recorder_new(struct pp_output *output, struct pp_run *run);
/* After this, the worker's preparations no longer compete with the target. */
void pp_recorder_wait_ready(struct pp_recorder *recorder);
void pp_recorder_connect(struct pp_recorder *recorder, struct pp_source *source,
			 const struct pp_target *target, const struct pp_source_options *options);
/* Returns when the run is over or writing has failed. */
void pp_recorder_run(struct pp_recorder *recorder);
/* Waits for the worker and frees the recorder. */
struct pp_recorder_result pp_recorder_finish(struct pp_recorder *recorder);

#endif
