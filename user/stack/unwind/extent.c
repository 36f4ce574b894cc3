// SPDX-License-Identifier: GPL-2.0-only
#include "stack/unwind/extent.h"

#define MAX_EXTENT 65536

enum mark {
	REACHED = 1 << 0,
	CALLED = 1 << 1, /* so it starts another function */
};

struct survey {
	struct pp_code *code;
	uint64_t start, size;
	uint8_t *marks; /* for each byte */
	GArray *pending; /* addresses */
};

static bool is_inside(const struct survey *survey, uint64_t addr)
{
	return addr - survey->start < survey->size;
}

/* Returns whether the next instruction belongs to the function too. */
static bool follow(struct survey *survey, const struct pp_insn *insn, uint64_t next)
{
	switch (insn->kind) {
	case PP_INSN_BRANCH:
		g_array_append_val(survey->pending, insn->target);
		return true;
	case PP_INSN_JUMP:
		/* A jump over nothing is a tail call of the neighbour. */
		if (insn->target != pp_code_skip_padding(survey->code, next))
			g_array_append_val(survey->pending, insn->target);
		return false;
	case PP_INSN_CALL:
		if (insn->target != survey->start && is_inside(survey, insn->target))
			survey->marks[insn->target - survey->start] |= CALLED;
		/* A call before the padding between functions does not return. */
		return pp_code_skip_padding(survey->code, next) == next;
	case PP_INSN_RETURN:
	case PP_INSN_LINKED_JUMP:
	case PP_INSN_COMPUTED_JUMP:
	case PP_INSN_TRAP:
		return false;
	default:
		return true;
	}
}

static void mark_from(struct survey *survey, uint64_t at)
{
	struct pp_insn insn;

	while (is_inside(survey, at) && !survey->marks[at - survey->start] &&
	       pp_code_decode(survey->code, at, &insn)) {
		survey->marks[at - survey->start] = REACHED;
		at += insn.length;
		if (!follow(survey, &insn, at))
			break;
	}
}

uint64_t pp_code_extent(struct pp_code *code, uint64_t start, uint64_t limit)
{
	uint64_t size = MIN(limit - start, MAX_EXTENT), end = start;
	g_autoptr(GArray) pending = g_array_new(false, false, sizeof(uint64_t));
	uint8_t *marks = g_malloc0(size);
	struct survey survey = { code, start, size, marks, pending };
	struct pp_insn insn;

	mark_from(&survey, start);
	for (guint i = 0; i < pending->len; i++)
		mark_from(&survey, g_array_index(pending, uint64_t, i));
	for (uint64_t at = start; is_inside(&survey, at) && pp_code_decode(code, at, &insn);) {
		bool ours = marks[at - start] == REACHED;

		if (!ours && insn.kind != PP_INSN_PADDING)
			break;
		at += insn.length;
		end = ours ? at : end;
	}
	g_free(marks);
	return MIN(end, limit);
}
