// SPDX-License-Identifier: GPL-2.0-only
#include <elf.h>
#include <glib.h>
#include <stdio.h>
#include <string.h>

#include "stack/maps/buildid.h"

struct pp_build_id_text pp_build_id_hex(const struct pp_build_id *id)
{
	struct pp_build_id_text text = {};

	for (int i = 0; i < MIN(id->size, PP_BUILD_ID_MAX); i++)
		snprintf(text.s + 2 * i, 3, "%02x", id->bytes[i]);
	return text;
}

bool pp_build_id_equal(const struct pp_build_id *a, const struct pp_build_id *b)
{
	if (!a->size || !b->size)
		return false;
	/* Older versions of perf pad short ids with zeros and forget their size. */
	for (int i = 0; i < PP_BUILD_ID_MAX; i++) {
		if ((i < a->size ? a->bytes[i] : 0) != (i < b->size ? b->bytes[i] : 0))
			return false;
	}
	return true;
}

static size_t padded(size_t size)
{
	return (size + 3) & ~(size_t)3;
}

void pp_build_id_from_notes(const void *notes, size_t size, struct pp_build_id *id)
{
	const char *bytes = notes;
	Elf64_Nhdr note;

	for (size_t at = 0; at + sizeof(note) <= size;) {
		size_t name = at + sizeof(note), desc;

		memcpy(&note, bytes + at, sizeof(note));
		desc = name + padded(note.n_namesz);
		if (desc + note.n_descsz > size)
			return;
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(bytes + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU))) {
			id->size = MIN(note.n_descsz, PP_BUILD_ID_MAX);
			memcpy(id->bytes, bytes + desc, id->size);
			return;
		}
		at = desc + padded(note.n_descsz);
	}
}

char *pp_build_id_perf_cache(const struct pp_build_id *id, const char *name)
{
	struct pp_build_id_text hex = pp_build_id_hex(id);

	return g_strdup_printf("%s/.debug/.build-id/%.2s/%s/%s", g_get_home_dir(), hex.s, hex.s + 2,
			       name);
}
