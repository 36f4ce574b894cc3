// SPDX-License-Identifier: GPL-2.0-only
#include <stdint.h>
#include <string.h>

#include "base/table.h"

struct pp_table {
	size_t size;
	GHashTable *set;
	GPtrArray *entries;
	struct entry *probe;
};

/* GLib's hash functions take no context, so each entry says how long its key is. */
struct entry {
	size_t key_size;
	uint64_t words[];
};

static guint hash_entry(gconstpointer key)
{
	const struct entry *entry = key;
	uint64_t hash = 0;

	for (size_t i = 0; i < entry->key_size / sizeof(*entry->words); i++)
		hash = (hash ^ hash >> 29 ^ entry->words[i]) * 0x9e3779b97f4a7c15ULL;
	return hash >> 32;
}

static gboolean equal_entries(gconstpointer left, gconstpointer right)
{
	const struct entry *a = left, *b = right;

	return !memcmp(a->words, b->words, a->key_size);
}

struct pp_table *pp_table_new(size_t size, size_t key_size)
{
	struct pp_table *table = g_new(struct pp_table, 1);

	table->size = size;
	table->set = g_hash_table_new(hash_entry, equal_entries);
	table->entries = g_ptr_array_new_with_free_func(g_free);
	table->probe = g_malloc0(sizeof(struct entry) + size);
	table->probe->key_size = key_size;
	return table;
}

void pp_table_free(struct pp_table *table)
{
	g_free(table->probe);
	g_ptr_array_unref(table->entries);
	g_hash_table_unref(table->set);
	g_free(table);
}

void *pp_table_get(struct pp_table *table, const void *key)
{
	struct entry *entry;

	memcpy(table->probe->words, key, table->probe->key_size);
	entry = g_hash_table_lookup(table->set, table->probe);
	if (!entry) {
		entry = g_memdup2(table->probe, sizeof(*entry) + table->size);
		g_hash_table_add(table->set, entry);
		g_ptr_array_add(table->entries, entry);
	}
	return entry->words;
}

GArray *pp_table_finish(struct pp_table *table)
{
	GArray *array = g_array_sized_new(FALSE, FALSE, table->size, table->entries->len);

	for (size_t i = 0; i < table->entries->len; i++)
		g_array_append_vals(array, ((struct entry *)table->entries->pdata[i])->words, 1);
	pp_table_free(table);
	return array;
}
