/* SPDX-License-Identifier: GPL-2.0-only */
/* Appends records to a recording. */
#ifndef PP_FILE_WRITER_H
#define PP_FILE_WRITER_H

#include "file/records.h"

struct pp_writer;

/* Writes nothing yet, and never closes @fd. @name is for messages. */
struct pp_writer *pp_writer_new(int fd, const char *name);
void pp_writer_free(struct pp_writer *writer);

/* CHECKPOINT and END records are on their way to the disk when put() returns. */
struct pp_sink *pp_writer_sink(struct pp_writer *writer);

/* Forgets every stack seen so far. Call this before freeing the table that holds them. */
int pp_writer_new_epoch(struct pp_writer *writer);

uint64_t pp_writer_bytes(const struct pp_writer *writer);

#endif
