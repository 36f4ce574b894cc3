/* SPDX-License-Identifier: GPL-2.0-only */
/* Moves a source's data into a recording for the length of a run. */
#ifndef PP_RECORD_RECORDER_H
#define PP_RECORD_RECORDER_H

#include "record/pipeline.h"
#include "record/run.h"

struct pp_recorder;

/*
 * Starts the worker, which reads the kernel's symbols. Both arguments outlive the recorder.
 */
struct pp_recorder *pp_recorder_new(struct pp_output *output, struct pp_run *run);
/* Waits for the worker's preparations, so that they do not compete with the target. */
void pp_recorder_connect(struct pp_recorder *recorder, struct pp_source *source,
			 const struct pp_target *target, const struct pp_source_options *options);
/* Returns when the run is over or writing has failed. */
void pp_recorder_run(struct pp_recorder *recorder);
/* Waits for the worker and frees the recorder. */
struct pp_recording_totals pp_recorder_finish(struct pp_recorder *recorder);

#endif
