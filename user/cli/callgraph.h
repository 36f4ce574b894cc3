/* SPDX-License-Identifier: GPL-2.0-only */
/* The option -g of report, as perf spells it. */
#ifndef PP_CLI_CALLGRAPH_H
#define PP_CLI_CALLGRAPH_H

#include "view/text/callgraph.h"

/* perf's defaults, without a layout. */
#define PP_DEFAULT_GRAPH_STYLE                     \
	{                                          \
		.threshold = 0.5, .max_stack = 127 \
	}

/* The value of -g may be left out. Gives each such -g in @argv its default, for getopt. */
void pp_complete_graph_options(int argc, char **argv);

/* Parses "graph,0.5,caller" and the like. Returns false after telling the user what is wrong. */
bool pp_parse_graph_style(const char *text, struct pp_graph_style *style);

#endif
