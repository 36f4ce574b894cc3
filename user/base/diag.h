/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Messages for the user, on standard error. Control characters in the arguments are made visible,
 * because most messages quote a name that somebody else chose.
 */
#ifndef PP_BASE_DIAG_H
#define PP_BASE_DIAG_H

#define PP_PRINTF(fmt, args) __attribute__((format(printf, fmt, args)))

/* "parprof: error: ...". Give the cause, then the remedy. */
void pp_error(const char *fmt, ...) PP_PRINTF(1, 2);
/* "parprof: warning: ..." */
void pp_warn(const char *fmt, ...) PP_PRINTF(1, 2);
/* "parprof: ..." */
void pp_notice(const char *fmt, ...) PP_PRINTF(1, 2);
/* Printed only when PARPROF_DEBUG is set in the environment. */
void pp_debug(const char *fmt, ...) PP_PRINTF(1, 2);

#endif
