/* SPDX-License-Identifier: GPL-2.0-only */
/* Turns a chunk's payload into records. */
#ifndef PP_FILE_DECODE_H
#define PP_FILE_DECODE_H

#include "file/records.h"

struct pp_decoder;

/* Interns into @stacks, up to @budget bytes beyond what its allowance gives. */
struct pp_decoder *pp_decoder_new(struct pp_stacks *stacks, size_t budget);
void pp_decoder_free(struct pp_decoder *decoder);

/* Forgets the definitions. */
void pp_decoder_new_epoch(struct pp_decoder *decoder);

/*
 * Returns 0 or the sink's error. At the first malformed record it stops, returns -EBADMSG and sets
 * @fault to what was wrong.
 */
int pp_decode(struct pp_decoder *decoder, const void *payload, size_t size, struct pp_sink *sink,
	      const char **fault);

#endif
