// SPDX-License-Identifier: GPL-2.0-only
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/progress.h"

#define QUIET_NS PP_SEC
#define REDRAW_NS (100 * PP_MSEC)

static uint64_t next_draw;
static bool visible;

void pp_progress(const char *task, uint64_t done, uint64_t total)
{
	uint64_t now = pp_now();

	if (!next_draw)
		next_draw = isatty(STDERR_FILENO) ? now + QUIET_NS : UINT64_MAX;
	if (now < next_draw)
		return;
	next_draw = now + REDRAW_NS;
	visible = true;
	if (total)
		fprintf(stderr, "\rparprof: %s: %.0f%%\033[K", task, 100.0 * done / total);
	else
		fprintf(stderr, "\rparprof: %s...\033[K", task);
}

void pp_progress_clear(void)
{
	if (visible)
		fputs("\r\033[K", stderr);
	visible = false;
}
