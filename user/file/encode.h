/* SPDX-License-Identifier: GPL-2.0-only */
/* Turns records into a chunk's payload, and defines their strings and stacks on first use. */
#ifndef PP_FILE_ENCODE_H
#define PP_FILE_ENCODE_H

#include <glib.h>
#include <stdbool.h>

#include "file/records.h"

struct pp_encoder;

struct pp_encoder *pp_encoder_new(void);
void pp_encoder_free(struct pp_encoder *encoder);

void pp_encode(struct pp_encoder *encoder, const struct pp_record *record);
const GString *pp_encoder_payload(const struct pp_encoder *encoder);
/* Whether the payload holds a record of @thread. */
bool pp_encoder_mentions(const struct pp_encoder *encoder, uint32_t thread);

/* Empties the payload. */
void pp_encoder_new_chunk(struct pp_encoder *encoder);
/* Forgets the definitions. */
void pp_encoder_new_epoch(struct pp_encoder *encoder);

#endif
