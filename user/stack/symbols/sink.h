/* SPDX-License-Identifier: GPL-2.0-only */
/* Where the names go that become known after their frames were handed out. */
#ifndef PP_STACK_SYMBOLS_SINK_H
#define PP_STACK_SYMBOLS_SINK_H

#include "base/stacks.h"

struct pp_name_sink {
	/* @stack replaces each frame that has @ticket. */
	void (*name)(struct pp_name_sink *sink, uint32_t ticket, const struct pp_stack *stack);
	/* Tells the user of names that did not come. */
	void (*note)(struct pp_name_sink *sink, const char *text);
};

#endif
