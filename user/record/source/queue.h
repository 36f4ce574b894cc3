/* SPDX-License-Identifier: GPL-2.0-only */
/* A queue of byte strings from one thread to another, moved in batches. */
#ifndef PP_RECORD_SOURCE_QUEUE_H
#define PP_RECORD_SOURCE_QUEUE_H

#include <stdbool.h>
#include <stddef.h>

struct pp_queue;

struct pp_queue *pp_queue_new(void);
void pp_queue_free(struct pp_queue *queue);

/* Returns room for an item of @size bytes, to be filled before the next call. */
void *pp_queue_reserve(struct pp_queue *queue, size_t size);
void pp_queue_add(struct pp_queue *queue, const void *item, size_t size);
/* Hands over what has been added. */
void pp_queue_flush(struct pp_queue *queue);
/* The consumer is far behind. Leave data in the kernel, which counts what it must drop. */
bool pp_queue_full(struct pp_queue *queue);
/* The bytes that the consumer has yet to finish. */
size_t pp_queue_backlog(struct pp_queue *queue);
void pp_queue_end(struct pp_queue *queue);

/* Waits for the next item, which lasts until the next call. Returns NULL after the last. */
const void *pp_queue_next(struct pp_queue *queue, size_t *size);

#endif
