/* SPDX-License-Identifier: GPL-2.0-only */
/* Why the module cannot be used here, and what to do about it. */
#ifndef PP_RECORD_MODULE_ADVICE_H
#define PP_RECORD_MODULE_ADVICE_H

#include "record/module/client.h"

/*
 * Takes what ppnl_open() returned and filled in. Returns one line, "cause; remedy", to be freed
 * with g_free(), or NULL if the module is loaded and is of this tool's release. With an @error of
 * 0 the module works, and the line is only a notice.
 */
char *pp_module_advice(int error, const struct ppnl_info *info);

#endif
