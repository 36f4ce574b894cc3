/* SPDX-License-Identifier: GPL-2.0-only */
/* What a thread waited for, and what ended the wait. Every source decides both here. */
#ifndef PP_FILE_CLASSIFY_H
#define PP_FILE_CLASSIFY_H

#include <stdbool.h>

#include "file/records.h"

#define PP_NO_SYSCALL (-1)

/* What led to a wake-up, whichever task or interrupt carried it out. */
enum pp_wake_cause {
	PP_CAUSE_OTHER,
	PP_CAUSE_TIMEOUT, /* the wait's own timer, and not one that sends a signal */
	PP_CAUSE_SIGNAL,
	PP_CAUSE_DISK,
	PP_CAUSE_SOCKET,
	PP_CAUSE_PIPE,
	PP_CAUSES
};

struct pp_wake {
	/* PP_WAKER_THREAD if the running task did it, whoever that was. */
	enum pp_waker_kind kind;
	enum pp_wake_cause cause;
	const char *device; /* an interrupt's handler or kind, or NULL */
};

/* A row of the table in classify.c. NULL stands for a wait that matches none. */
struct pp_wait_kind;

/* What the kernel knows about a blocked thread. */
struct pp_wait_evidence {
	const struct pp_wait_kind *by_stack; /* as pp_wait_kind_of_functions() */
	long syscall; /* by this architecture's own numbers, or PP_NO_SYSCALL */
	/* The file that the call's first argument refers to, if it is a descriptor. */
	unsigned int file_type; /* as in st_mode; 0 for an anonymous inode */
	const char *anonymous_name; /* such as "[eventfd]", or "" */
	bool in_iowait;
};

/* These two take the @nr kernel functions of a stack, leaf first and NULL where unknown. */
const struct pp_wait_kind *pp_wait_kind_of_functions(const char *const *functions, size_t nr);
struct pp_wake pp_wake_of_functions(const char *const *functions, size_t nr);

const struct pp_wait_kind *pp_wait_kind_of(const struct pp_wait_evidence *evidence);
/* For a source that has only the stack: by its kernel frames, or else by the C library's. */
const struct pp_wait_kind *pp_wait_kind_of_stack(const struct pp_stack *stack);
struct pp_wake pp_wake_of_stack(const struct pp_stack *stack);

enum pp_wait_class pp_wait_class_of(const struct pp_wait_kind *kind, enum pp_wake_cause cause);

#endif
