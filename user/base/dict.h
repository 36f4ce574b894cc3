/* SPDX-License-Identifier: GPL-2.0-only */
/* A GHashTable of structures that begin with their key, for sums by that key. */
#ifndef PP_BASE_DICT_H
#define PP_BASE_DICT_H

#include <glib.h>

struct pp_dict;

/* The key is the first @key_size bytes of an entry: whole 64-bit words, without padding. */
struct pp_dict *pp_dict_new_sized(size_t size, size_t key_size);
/* The key is all that precedes @first_value. */
#define pp_dict_new(type, first_value) pp_dict_new_sized(sizeof(type), offsetof(type, first_value))
void pp_dict_free(struct pp_dict *dict);

/* The entry with @key. A new one is zero past its key. Entries do not move. */
void *pp_dict_get(struct pp_dict *dict, const void *key);

/* Frees @dict, and returns its entries in order of first appearance. */
GArray *pp_dict_finish(struct pp_dict *dict);

#endif
