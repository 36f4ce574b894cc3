/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * How a language runtime takes part in unwinding and naming. Each is a folder beside this file,
 * and a line in stack/runtimes.h.
 */
#ifndef PP_STACK_RUNTIME_RUNTIME_H
#define PP_STACK_RUNTIME_RUNTIME_H

#include "stack/space/site.h"
#include "stack/symbols/sink.h"
#include "stack/unwind/cursor.h"

/* A frame of a user stack before it has a name. */
struct pp_native_frame {
	uint64_t pc;
	bool returns; /* @pc is a return address */
	struct pp_site *site; /* NULL outside any file that we could read */
};

struct pp_runtime {
	/* Returns what the runtime keeps for all processes. Both arguments outlive that. */
	void *(*open)(const struct pp_machine *machine, struct pp_stack_builder *builder);
	void (*close)(void *shared);

	/*
	 * Returns what it keeps for one program, which lasts from a fork or exec to the next exec or
	 * the exit. @time is 0 if that ran before we heard of it. @parent, or NULL, has forked it.
	 */
	void *(*start)(void *shared, struct pp_address_space *space, uint64_t time, void *parent);
	void (*end)(void *program);
	/* Hears of each mapping. Returns whether it claims the object, which is @range->value. */
	bool (*map)(void *program, const struct pp_range *range);

	/* Whether it knows of code at @addr, where no mapping was reported. */
	bool (*has_code)(void *program, uint64_t addr);
	/*
	 * These two are offered the frames that pp_runtimes_may_own(), and return false to pass.
	 * One moves @cursor to the caller; the other adds any number of frames to the builder.
	 */
	bool (*step)(void *program, const struct pp_native_frame *frame, struct pp_cursor *cursor);
	bool (*name)(void *program, const struct pp_native_frame *frame);
	/* Names earlier frames to which it gave tickets. After the @last time, no more can be. */
	void (*put_names)(void *shared, struct pp_name_sink *sink, bool last);
};

/* This test is all that the runtimes add to the cost of an ordinary frame. */
static inline bool pp_runtimes_may_own(const struct pp_native_frame *frame)
{
	return !frame->site || frame->site->object->claimed;
}

#endif
