// SPDX-License-Identifier: GPL-2.0-only
#include <stdint.h>
#include <string.h>

#include "base/dict.h"

struct pp_dict {
	size_t size;
	GHashTable *set;
	GPtrArray *entries;
	struct dict_entry *probe;
};

/* GLib's hash functions take no context, so each entry says how long its key is. */
struct dict_entry {
	size_t key_size;
	uint64_t words[];
};

static guint hash_entry(gconstpointer key)
{
	const struct dict_entry *entry = key;
	uint64_t hash = 0;

	for (size_t i = 0; i < entry->key_size / sizeof(*entry->words); i++)
		hash = (hash ^ hash >> 29 ^ entry->words[i]) * 0x9e3779b97f4a7c15ULL;
	return hash >> 32;
}

static gboolean equal_entries(gconstpointer left, gconstpointer right)
{
	const struct dict_entry *a = left, *b = right;

	return !memcmp(a->words, b->words, a->key_size);
}

struct pp_dict *pp_dict_new_sized(size_t size, size_t key_size)
{
	struct pp_dict *dict = g_new(struct pp_dict, 1);

	dict->size = size;
	dict->set = g_hash_table_new(hash_entry, equal_entries);
	dict->entries = g_ptr_array_new_with_free_func(g_free);
	dict->probe = g_malloc0(sizeof(struct dict_entry) + size);
	dict->probe->key_size = key_size;
	return dict;
}

void pp_dict_free(struct pp_dict *dict)
{
	g_free(dict->probe);
	g_ptr_array_unref(dict->entries);
	g_hash_table_unref(dict->set);
	g_free(dict);
}

void *pp_dict_get(struct pp_dict *dict, const void *key)
{
	struct dict_entry *entry;

	memcpy(dict->probe->words, key, dict->probe->key_size);
	entry = g_hash_table_lookup(dict->set, dict->probe);
	if (!entry) {
		entry = g_memdup2(dict->probe, sizeof(*entry) + dict->size);
		g_hash_table_add(dict->set, entry);
		g_ptr_array_add(dict->entries, entry);
	}
	return entry->words;
}

GArray *pp_dict_finish(struct pp_dict *dict)
{
	GArray *array = g_array_sized_new(FALSE, FALSE, dict->size, dict->entries->len);

	for (size_t i = 0; i < dict->entries->len; i++)
		g_array_append_vals(array, ((struct dict_entry *)dict->entries->pdata[i])->words,
				    1);
	pp_dict_free(dict);
	return array;
}
