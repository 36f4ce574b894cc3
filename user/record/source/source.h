/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Where records come from. The main thread empties the kernel's buffers into the queue, and never
 * waits for a disk or a symbol table. The worker turns what was queued into records.
 */
#ifndef PP_RECORD_SOURCE_SOURCE_H
#define PP_RECORD_SOURCE_SOURCE_H

#include "file/argv.h"
#include "record/source/decoder.h"
#include "record/source/queue.h"
#include "record/target/target.h"

#define PP_DATA_ADDRESS "addr"
#define PP_MAX_PRECISE 3
#define PP_MOST_PRECISE (PP_MAX_PRECISE + 1) /* whatever the machine can do */

enum pp_call_graph {
	PP_CALL_GRAPH_DWARF,
	PP_CALL_GRAPH_FP,
	PP_CALL_GRAPH_NONE,
};

struct pp_source_options {
	uint32_t frequency;
	uint64_t period; /* in events; if not 0, it takes the place of @frequency */
	const char *event; /* NULL for the best there is */
	bool exclude_user, exclude_kernel;
	unsigned int precise; /* as precise_ip, or PP_MOST_PRECISE */
	bool data_address; /* each sample that has one gets the value PP_DATA_ADDRESS */
	enum pp_call_graph call_graph;
	uint64_t threshold; /* 0 to adapt */
	const char *const *with; /* NULL-terminated */
	const char *with_bpf; /* or NULL */
	enum pp_argv argv;
};

enum pp_drain {
	PP_DRAIN_POLL, /* every 10 to 40 ms, and when @fd is readable; skipped while the queue is full */
	PP_DRAIN_CHECKPOINT, /* once or twice a second: must lead to STATE records and then a CHECKPOINT */
	PP_DRAIN_FINAL, /* stop measuring; must lead to a last CHECKPOINT, and END */
};

struct pp_source {
	const struct pp_source_ops *ops;
	struct pp_item_decoder *decoder; /* of what it queues; set by start() at the latest */
	int fd; /* readable when a buffer is filling up, or -1 */
	bool command_exited; /* set before PP_DRAIN_FINAL */
};

struct pp_source_ops {
	const char *name;

	/*
	 * Gets ready to measure: a command from its exec, and other targets from start().
	 * @target and @options outlive the source. A failure prints nothing, leaves nothing behind,
	 * and returns NULL with "cause; remedy" in @why, for g_free().
	 */
	struct pp_source *(*open)(const struct pp_target *target,
				  const struct pp_source_options *options, char **why);
	/* Called once the worker has ended. */
	void (*close)(struct pp_source *source);
	void (*drain)(struct pp_source *source, enum pp_drain reason, struct pp_queue *queue);
	/* Called once, before the first drain. With -D, the target has been running since open(). */
	void (*start)(struct pp_source *source);
};

extern const struct pp_source_ops pp_module_source, pp_bpf_source, pp_events_source;

#endif
