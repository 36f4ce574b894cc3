/* SPDX-License-Identifier: GPL-2.0-only */
/* Groups things: a GHashTable of structures that begin with their key. */
#ifndef PP_BASE_TABLE_H
#define PP_BASE_TABLE_H

#include <glib.h>

struct pp_table;

/* The key is the first @key_size bytes of an entry: whole 64-bit words, without padding. */
struct pp_table *pp_table_new(size_t size, size_t key_size);
void pp_table_free(struct pp_table *table);

/* The entry with @key. A new one is zero past its key. Entries do not move. */
void *pp_table_get(struct pp_table *table, const void *key);

/* Frees @table, and returns its entries in order of first appearance. */
GArray *pp_table_finish(struct pp_table *table);

#endif
