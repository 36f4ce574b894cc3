/* SPDX-License-Identifier: GPL-2.0-only */
/* Makes the dependency graph of a recording. */
#ifndef PP_MODEL_INFER_INFER_H
#define PP_MODEL_INFER_INFER_H

#include "model/graph/graph.h"

/* Without context switches, the graph has no nodes. */
struct pp_graph pp_infer_graph(const struct pp_tables *tables);

#endif
