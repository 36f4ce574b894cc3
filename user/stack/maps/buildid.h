/* SPDX-License-Identifier: GPL-2.0-only */
/* Build ids: the hashes by which a linker identifies its output. */
#ifndef PP_STACK_MAPS_BUILDID_H
#define PP_STACK_MAPS_BUILDID_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PP_BUILD_ID_MAX 20

struct pp_build_id {
	uint8_t size; /* 0 if unknown */
	uint8_t bytes[PP_BUILD_ID_MAX];
};

struct pp_build_id_text {
	char s[2 * PP_BUILD_ID_MAX + 1];
};

struct pp_build_id_text pp_build_id_hex(const struct pp_build_id *id);
/* False if either is unknown. */
bool pp_build_id_equal(const struct pp_build_id *a, const struct pp_build_id *b);
/* Searches ELF notes in our own byte order. Leaves @id alone if they have none. */
void pp_build_id_from_notes(const void *notes, size_t size, struct pp_build_id *id);
/* The file @name in perf's cache of profiled binaries. Free the path with g_free(). */
char *pp_build_id_perf_cache(const struct pp_build_id *id, const char *name);

#endif
