// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

#include "record/source/queue.h"

#define BATCH_SIZE (96 << 10) /* small enough for malloc() to reuse without page faults */
#define BACKLOG_LIMIT (40 << 20)

/* Each item is a word with its size, and then whole words. An empty batch ends the queue. */
struct queue_batch {
	size_t capacity, used, read; /* in words */
	uint64_t words[];
};

struct pp_queue {
	GAsyncQueue *batches;
	atomic_size_t backlog;
	struct queue_batch *filling, *reading;
};

static size_t words_for(size_t size)
{
	return 1 + (size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
}

static struct queue_batch *new_batch(size_t capacity)
{
	struct queue_batch *batch = g_malloc(sizeof(*batch) + capacity * sizeof(uint64_t));

	*batch = (struct queue_batch){ .capacity = capacity };
	return batch;
}

struct pp_queue *pp_queue_new(void)
{
	struct pp_queue *queue = g_new0(struct pp_queue, 1);

	queue->batches = g_async_queue_new_full(g_free);
	return queue;
}

void pp_queue_free(struct pp_queue *queue)
{
	g_async_queue_unref(queue->batches);
	g_free(queue->filling);
	g_free(queue->reading);
	g_free(queue);
}

void pp_queue_flush(struct pp_queue *queue)
{
	if (!queue->filling)
		return;
	queue->backlog += queue->filling->used * sizeof(uint64_t);
	g_async_queue_push(queue->batches, g_steal_pointer(&queue->filling));
}

void *pp_queue_reserve(struct pp_queue *queue, size_t size)
{
	size_t words = words_for(size);
	uint64_t *item;

	if (queue->filling && queue->filling->used + words > queue->filling->capacity)
		pp_queue_flush(queue);
	if (!queue->filling)
		queue->filling = new_batch(MAX(words, words_for(BATCH_SIZE)));
	item = queue->filling->words + queue->filling->used;
	queue->filling->used += words;
	*item = size;
	return item + 1;
}

void pp_queue_add(struct pp_queue *queue, const void *item, size_t size)
{
	memcpy(pp_queue_reserve(queue, size), item, size);
}

size_t pp_queue_backlog(struct pp_queue *queue)
{
	return queue->backlog;
}

bool pp_queue_full(struct pp_queue *queue)
{
	return queue->backlog > BACKLOG_LIMIT;
}

void pp_queue_end(struct pp_queue *queue)
{
	pp_queue_flush(queue);
	g_async_queue_push(queue->batches, new_batch(0));
}

const void *pp_queue_next(struct pp_queue *queue, size_t *size)
{
	struct queue_batch *batch = queue->reading;
	const uint64_t *item;

	if (batch && batch->read == batch->used) {
		queue->backlog -= batch->used * sizeof(uint64_t);
		g_clear_pointer(&queue->reading, g_free);
	}
	if (!queue->reading)
		queue->reading = g_async_queue_pop(queue->batches);
	batch = queue->reading;
	if (!batch->used)
		return NULL;
	item = batch->words + batch->read;
	*size = *item;
	batch->read += words_for(*size);
	return item + 1;
}
