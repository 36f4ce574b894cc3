/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The pictures, and the formats of other tools. docs/export.md describes them. A failed write shows
 * in ferror(@out). Where a format holds every metric, @metric is the one that is shown first.
 */
#ifndef PP_VIEW_EXPORT_EXPORT_H
#define PP_VIEW_EXPORT_EXPORT_H

#include <stdio.h>

#include "analysis/selection.h"

typedef void pp_exporter(FILE *out, const struct pp_selection *selection, enum pp_metric metric);

pp_exporter pp_write_folded;
pp_exporter pp_write_html;
pp_exporter pp_write_perfetto;
pp_exporter pp_write_pprof;
pp_exporter pp_write_speedscope;
pp_exporter pp_write_svg;

#endif
