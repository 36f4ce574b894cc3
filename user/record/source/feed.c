// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

#include "record/source/feed.h"

#define BATCH_SIZE (96 << 10) /* small enough for malloc() to reuse without page faults */
#define BACKLOG_LIMIT (40 << 20)

/* Each item is a word with its size, and then whole words. An empty batch ends the feed. */
struct batch {
	size_t capacity, used, read; /* in words */
	uint64_t words[];
};

struct pp_feed {
	GAsyncQueue *queue;
	atomic_size_t backlog;
	struct batch *filling, *reading;
};

static size_t words_for(size_t size)
{
	return 1 + (size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
}

static struct batch *new_batch(size_t capacity)
{
	struct batch *batch = g_malloc(sizeof(*batch) + capacity * sizeof(uint64_t));

	*batch = (struct batch){ .capacity = capacity };
	return batch;
}

struct pp_feed *pp_feed_new(void)
{
	struct pp_feed *feed = g_new0(struct pp_feed, 1);

	feed->queue = g_async_queue_new_full(g_free);
	return feed;
}

void pp_feed_free(struct pp_feed *feed)
{
	g_async_queue_unref(feed->queue);
	g_free(feed->filling);
	g_free(feed->reading);
	g_free(feed);
}

void pp_feed_flush(struct pp_feed *feed)
{
	if (!feed->filling)
		return;
	feed->backlog += feed->filling->used * sizeof(uint64_t);
	g_async_queue_push(feed->queue, g_steal_pointer(&feed->filling));
}

void *pp_feed_reserve(struct pp_feed *feed, size_t size)
{
	size_t words = words_for(size);
	uint64_t *item;

	if (feed->filling && feed->filling->used + words > feed->filling->capacity)
		pp_feed_flush(feed);
	if (!feed->filling)
		feed->filling = new_batch(MAX(words, words_for(BATCH_SIZE)));
	item = feed->filling->words + feed->filling->used;
	feed->filling->used += words;
	*item = size;
	return item + 1;
}

void pp_feed_add(struct pp_feed *feed, const void *item, size_t size)
{
	memcpy(pp_feed_reserve(feed, size), item, size);
}

size_t pp_feed_backlog(struct pp_feed *feed)
{
	return feed->backlog;
}

bool pp_feed_full(struct pp_feed *feed)
{
	return feed->backlog > BACKLOG_LIMIT;
}

void pp_feed_end(struct pp_feed *feed)
{
	pp_feed_flush(feed);
	g_async_queue_push(feed->queue, new_batch(0));
}

const void *pp_feed_next(struct pp_feed *feed, size_t *size)
{
	struct batch *batch = feed->reading;
	const uint64_t *item;

	if (batch && batch->read == batch->used) {
		feed->backlog -= batch->used * sizeof(uint64_t);
		g_clear_pointer(&feed->reading, g_free);
	}
	if (!feed->reading)
		feed->reading = g_async_queue_pop(feed->queue);
	batch = feed->reading;
	if (!batch->used)
		return NULL;
	item = batch->words + batch->read;
	*size = *item;
	batch->read += words_for(*size);
	return item + 1;
}
