// SPDX-License-Identifier: GPL-2.0-only
#include "record/late_names.h"

struct output {
	struct pp_name_sink namer;
	struct pp_sink *sink;
	uint64_t time;
	int err;
};

static void put(struct pp_name_sink *namer, struct pp_record *record)
{
	struct output *output = (struct output *)namer;

	record->time = output->time;
	output->err = output->err ?: pp_sink_put(output->sink, record);
}

static void put_name(struct pp_name_sink *namer, uint32_t ticket, const struct pp_stack *stack)
{
	put(namer, &(struct pp_record){ .type = PP_REC_NAME, .name = { ticket, stack } });
}

static void put_note(struct pp_name_sink *namer, const char *text)
{
	put(namer, &(struct pp_record){ .type = PP_REC_NOTE, .note.text = text });
}

int pp_put_late_names(struct pp_resolver *sym, struct pp_sink *sink, const struct pp_record *next)
{
	struct output output = { { put_name, put_note }, .sink = sink, .time = next->time };

	pp_resolver_put_names(sym, &output.namer, next->type == PP_REC_END);
	return output.err;
}
