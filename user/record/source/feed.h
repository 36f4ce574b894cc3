/* SPDX-License-Identifier: GPL-2.0-only */
/* A queue of byte strings from one thread to another, moved in batches. */
#ifndef PP_RECORD_SOURCE_FEED_H
#define PP_RECORD_SOURCE_FEED_H

#include <stdbool.h>
#include <stddef.h>

struct pp_feed;

struct pp_feed *pp_feed_new(void);
void pp_feed_free(struct pp_feed *feed);

/* Returns room for an item of @size bytes, to be filled before the next call. */
void *pp_feed_reserve(struct pp_feed *feed, size_t size);
void pp_feed_add(struct pp_feed *feed, const void *item, size_t size);
/* Hands over what has been added. */
void pp_feed_flush(struct pp_feed *feed);
/* The consumer is far behind. Leave data in the kernel, which counts what it must drop. */
bool pp_feed_full(struct pp_feed *feed);
/* The bytes that the consumer has yet to finish. */
size_t pp_feed_backlog(struct pp_feed *feed);
void pp_feed_end(struct pp_feed *feed);

/* Waits for the next item, which lasts until the next call. Returns NULL after the last. */
const void *pp_feed_next(struct pp_feed *feed, size_t *size);

#endif
