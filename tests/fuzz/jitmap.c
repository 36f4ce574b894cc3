// SPDX-License-Identifier: GPL-2.0-only
/* A JIT map must read the same whole as when it arrives in two parts. */
#include <glib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "sym/jitmap.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct pp_jitmap *read_in_parts(const uint8_t *data, size_t size, size_t first)
{
	int fd = memfd_create("map", 0);
	struct pp_jitmap *map = pp_jitmap_new(fd);

	g_assert(write(fd, data, first) == (ssize_t)first);
	pp_jitmap_update(map);
	g_assert(write(fd, data + first, size - first) == (ssize_t)(size - first));
	pp_jitmap_update(map);
	return map;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pp_jitmap *whole = read_in_parts(data, size, 0);
	struct pp_jitmap *parts = read_in_parts(data, size, size / 2);

	for (uint64_t addr = 0; addr < 512; addr++) {
		const struct pp_range *a = pp_jitmap_find(whole, addr);
		const struct pp_range *b = pp_jitmap_find(parts, addr);

		g_assert(!a == !b);
		if (!a)
			continue;
		g_assert(a->origin <= a->start && a->start <= addr && addr < a->end);
		g_assert(a->origin == b->origin && !strcmp(a->value, b->value));
		g_assert(!strpbrk(a->value, "\r\n"));
	}
	pp_jitmap_free(parts);
	pp_jitmap_free(whole);
	return 0;
}
