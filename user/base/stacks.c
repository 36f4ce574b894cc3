// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>
#include <string.h>

#include "base/stacks.h"
#include "base/text.h"

#define BLOCK_SIZE (256 * 1024)
/* What GHashTable spends on an entry of a set, at its usual load. */
#define ENTRY_OVERHEAD 24
#define NODES_PER_PAGE 8192

struct pp_stacks {
	GHashTable *strings, *frames, *nodes;
	GPtrArray *blocks;
	GPtrArray *pages; /* of nodes, in order of id */
	uint32_t nr_nodes;
	char *spare;
	size_t spare_size, bytes, allowance;
};

static guint mix(uint64_t a, uint64_t b)
{
	return ((a * 0x9e3779b97f4a7c15ULL ^ b) * 0xff51afd7ed558ccdULL) >> 32;
}

static guint frame_hash(gconstpointer key)
{
	const struct pp_frame *frame = key;

	return mix((uintptr_t)frame->sym + 31 * (uintptr_t)frame->dso + frame->ticket, frame->addr);
}

static gboolean frame_equal(gconstpointer left, gconstpointer right)
{
	const struct pp_frame *a = left, *b = right;

	return a->sym == b->sym && a->dso == b->dso && a->build_id == b->build_id &&
	       a->addr == b->addr && a->offset == b->offset && a->flags == b->flags &&
	       a->ticket == b->ticket;
}

static guint node_hash(gconstpointer key)
{
	const struct pp_stack *node = key;

	return mix((uintptr_t)node->caller, (uintptr_t)node->frame);
}

static gboolean node_equal(gconstpointer left, gconstpointer right)
{
	const struct pp_stack *a = left, *b = right;

	return a->caller == b->caller && a->frame == b->frame;
}

struct pp_stacks *pp_stacks_new(void)
{
	struct pp_stacks *stacks = g_new0(struct pp_stacks, 1);

	stacks->strings = g_hash_table_new(g_str_hash, g_str_equal);
	stacks->frames = g_hash_table_new(frame_hash, frame_equal);
	stacks->nodes = g_hash_table_new(node_hash, node_equal);
	stacks->blocks = g_ptr_array_new_with_free_func(g_free);
	stacks->pages = g_ptr_array_new_with_free_func(g_free);
	return stacks;
}

void pp_stacks_free(struct pp_stacks *stacks)
{
	if (!stacks)
		return;
	g_ptr_array_unref(stacks->pages);
	g_ptr_array_unref(stacks->blocks);
	g_hash_table_unref(stacks->nodes);
	g_hash_table_unref(stacks->frames);
	g_hash_table_unref(stacks->strings);
	g_free(stacks);
}

static void *intern(struct pp_stacks *stacks, GHashTable *set, const void *key, size_t size)
{
	size_t padded = (size + 7) & ~(size_t)7;
	void *entry = g_hash_table_lookup(set, key);

	if (entry)
		return entry;
	if (padded > stacks->spare_size) {
		stacks->spare_size = MAX(padded, BLOCK_SIZE);
		stacks->spare = g_malloc(stacks->spare_size);
		g_ptr_array_add(stacks->blocks, stacks->spare);
	}
	entry = memcpy(stacks->spare, key, size);
	stacks->spare += padded;
	stacks->spare_size -= padded;
	stacks->bytes += padded + ENTRY_OVERHEAD;
	g_hash_table_add(set, entry);
	return entry;
}

const char *pp_stacks_string(struct pp_stacks *stacks, const char *text)
{
	text = text ?: "";
	return intern(stacks, stacks->strings, text, strlen(text) + 1);
}

const struct pp_frame *pp_stacks_frame_of_interned(struct pp_stacks *stacks,
						   const struct pp_frame *frame)
{
	struct pp_frame key = *frame;

	key.id = g_hash_table_size(stacks->frames) + 1;
	return intern(stacks, stacks->frames, &key, sizeof(key));
}

const struct pp_frame *pp_stacks_frame(struct pp_stacks *stacks, const struct pp_frame *frame)
{
	struct pp_frame key = *frame;

	key.sym = pp_stacks_string(stacks, frame->sym);
	key.dso = pp_stacks_string(stacks, frame->dso);
	key.build_id = pp_stacks_string(stacks, frame->build_id);
	return pp_stacks_frame_of_interned(stacks, &key);
}

static struct pp_stack *node_at(const struct pp_stacks *stacks, uint32_t index)
{
	struct pp_stack *page = stacks->pages->pdata[index / NODES_PER_PAGE];

	return &page[index % NODES_PER_PAGE];
}

const struct pp_stack *pp_stacks_by_id(const struct pp_stacks *stacks, uint32_t id)
{
	return id ? node_at(stacks, id - 1) : NULL;
}

/*
 * Most nodes of a deep stack are made right after their caller. Those are found by their id and
 * stay out of the hash table, which would double their size and miss the cache for each.
 */
const struct pp_stack *pp_stacks_push(struct pp_stacks *stacks, const struct pp_stack *caller,
				      const struct pp_frame *frame)
{
	struct pp_stack *node, key = { caller, frame, .depth = caller ? caller->depth + 1 : 1 };
	uint32_t after_caller = caller ? caller->id : 0;
	bool adjacent = after_caller == stacks->nr_nodes;

	if (!adjacent) {
		node = node_at(stacks, after_caller);
		if (node_equal(node, &key) || (node = g_hash_table_lookup(stacks->nodes, &key)))
			return node;
	}
	if (stacks->nr_nodes % NODES_PER_PAGE == 0)
		g_ptr_array_add(stacks->pages, g_new(struct pp_stack, NODES_PER_PAGE));
	node = node_at(stacks, stacks->nr_nodes);
	key.id = ++stacks->nr_nodes;
	*node = key;
	stacks->bytes += sizeof(key) + (adjacent ? 0 : ENTRY_OVERHEAD);
	if (!adjacent)
		g_hash_table_add(stacks->nodes, node);
	return node;
}

const struct pp_stack *pp_stacks_marker(struct pp_stacks *stacks, const char *name, uint32_t flags)
{
	struct pp_frame frame = { .sym = name, .dso = name, .flags = flags };

	return pp_stacks_push(stacks, NULL, pp_stacks_frame(stacks, &frame));
}

const struct pp_stack *pp_stacks_copy(struct pp_stacks *stacks, const struct pp_stack *stack)
{
	if (!stack)
		return NULL;
	return pp_stacks_push(stacks, pp_stacks_copy(stacks, stack->caller),
			      pp_stacks_frame(stacks, stack->frame));
}

uint32_t pp_stacks_count(const struct pp_stacks *stacks)
{
	return stacks->nr_nodes;
}

size_t pp_stacks_bytes(const struct pp_stacks *stacks)
{
	return stacks->bytes;
}

void pp_stacks_set_allowance(struct pp_stacks *stacks, size_t bytes)
{
	stacks->allowance = bytes;
}

size_t pp_stacks_allowance(const struct pp_stacks *stacks)
{
	return stacks->allowance;
}

const char *pp_frame_dso(const struct pp_frame *frame)
{
	const char *slash = strrchr(frame->dso, '/');

	return slash && slash[1] ? slash + 1 : frame->dso;
}

bool pp_frame_in_libc(const struct pp_frame *frame)
{
	static const char *const files[] = {
		"libc.",    "libc-2.",	"libpthread", "libm.so",
		"librt.so", "ld-linux", "ld-musl",    NULL,
	};

	return frame->flags & PP_FRAME_LIBC || pp_text_has_prefix(pp_frame_dso(frame), files);
}
