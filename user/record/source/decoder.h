/* SPDX-License-Identifier: GPL-2.0-only */
/* The half of a source that turns its queued items into records. It needs nothing of the kernel's. */
#ifndef PP_RECORD_SOURCE_DECODER_H
#define PP_RECORD_SOURCE_DECODER_H

#include "file/records.h"
#include "stack/resolver.h"

/* What the pipeline gives a decoder to make records with. */
struct pp_stream {
	struct pp_resolver *resolver;
	struct pp_stacks *stacks;
	/*
	 * Takes START before anything else. The decoder fills in its time, event, features and
	 * period; the sink adds the rest of it, and the cgroup's throttling to each CHECKPOINT.
	 */
	struct pp_sink *sink;
};

struct pp_item_decoder {
	/* Takes one item, 8-byte aligned. Returns the sink's error, if any. */
	int (*decode)(struct pp_item_decoder *decoder, const void *item, size_t size,
		      const struct pp_stream *stream);
	/* @stacks is about to replace the table. Moves the stacks and strings kept between items. */
	void (*move_stacks)(struct pp_item_decoder *decoder, struct pp_stacks *stacks);
	void (*free)(struct pp_item_decoder *decoder);
};

static inline void pp_item_decoder_free(struct pp_item_decoder *decoder)
{
	if (decoder)
		decoder->free(decoder);
}

#endif
