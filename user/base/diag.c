// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/diag.h"
#include "base/progress.h"
#include "base/text.h"

static void say(const char *prefix, const char *fmt, va_list args)
{
	g_autofree char *message = g_strdup_vprintf(fmt, args);
	g_autofree char *printable = pp_text_printable(message);

	pp_progress_clear();
	fprintf(stderr, "parprof: %s%s\n", prefix, printable);
}

#define DEFINE_MESSAGE(name, prefix, enabled) \
	void name(const char *fmt, ...)       \
	{                                     \
		va_list args;                 \
                                              \
		if (!(enabled))               \
			return;               \
		va_start(args, fmt);          \
		say(prefix, fmt, args);       \
		va_end(args);                 \
	}

DEFINE_MESSAGE(pp_error, "error: ", true)
DEFINE_MESSAGE(pp_warn, "warning: ", true)
DEFINE_MESSAGE(pp_notice, "", true)
DEFINE_MESSAGE(pp_debug, "debug: ", getenv("PARPROF_DEBUG"))
