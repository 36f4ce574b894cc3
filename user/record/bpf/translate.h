/* SPDX-License-Identifier: GPL-2.0-only */
/* From the records of our BPF programs to those of the file. This runs on the worker. */
#ifndef PP_RECORD_BPF_TRANSLATE_H
#define PP_RECORD_BPF_TRANSLATE_H

#include "record/bpf/probes.h"
#include "record/source/source.h"

struct pp_translator;

/* @value_names names the values of a sample, and ends with NULL. Both outlive the translator. */
struct pp_translator *pp_translator_new(const struct pp_probes *probes,
					const char *const *value_names);
void pp_translator_free(struct pp_translator *translator);

/* Only a mapping may come before START. Returns the sink's error, if any. */
int pp_translate(struct pp_translator *translator, const struct ppk_head *head,
		 const struct pp_stream *stream);
/*
 * After the last sweep, which every living thread answers. Ends the others where they were last
 * seen, or the wait that they were in would seem to last to the end.
 */
int pp_translate_lost_exits(struct pp_translator *translator, const struct pp_stream *stream);
void pp_translator_move_stacks(struct pp_translator *translator, struct pp_stacks *stacks);

/* How much of the @size bytes at @head is in use. */
size_t pp_translate_used(const struct ppk_head *head, size_t size);

#endif
