/* SPDX-License-Identifier: GPL-2.0-only */
/* From the kernel's records in probes/abi.h, and the tool's items, to the records of the file. */
#ifndef PP_RECORD_TRANSLATE_TRANSLATE_H
#define PP_RECORD_TRANSLATE_TRANSLATE_H

#include "record/source/decoder.h"
#include "record/translate/items.h"
#include "record/translate/kernel_stacks.h"

/* @value_names names the values of a sample, ends with NULL, and outlives the translator. */
struct pp_item_decoder *pp_translator_new(const struct ppk_config *config,
					  const char *const *value_names,
					  struct pp_kernel_namer namer);

/* How much of the kernel's record of @size bytes at @head is in use. */
size_t pp_translate_used(const struct ppk_head *head, size_t size);

#endif
