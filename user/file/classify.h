/* SPDX-License-Identifier: GPL-2.0-only */
/* What the names on a kernel stack say about a wait. */
#ifndef PP_FILE_CLASSIFY_H
#define PP_FILE_CLASSIFY_H

#include "file/records.h"

/* From the stack of a blocked thread: the innermost function that has a class decides. */
enum pp_wait_class pp_wait_class_of(const struct pp_stack *stack);
enum pp_wait_class pp_wait_class_of_function(const char *name);
/* For when the kernel's names are hidden: from this architecture's system call number. */
enum pp_wait_class pp_wait_class_of_syscall(long number);

/*
 * From the @nr functions, leaf first and NULL if unknown, that led to a wake-up. Returns
 * PP_WAKER_THREAD if the running task did it, whoever that was. For an interrupt, @device is its
 * handler or kind, or NULL.
 */
enum pp_waker_kind pp_waker_kind_of(const char *const *functions, size_t nr, const char **device);

#endif
