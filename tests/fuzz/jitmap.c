// SPDX-License-Identifier: GPL-2.0-only
/* A JIT map must read the same whole as when it arrives in two parts. */
#include <glib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "stack/runtime/jit/jitmap.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The parts are written at the times 10 and 20. */
static struct pp_jitmap *read_in_parts(const uint8_t *data, size_t size, size_t first)
{
	struct pp_jitmap *map = pp_jitmap_new(0);
	int fd = memfd_create("map", 0);

	pp_jitmap_set_file(map, fd);
	g_assert(write(fd, data, first) == (ssize_t)first);
	pp_jitmap_read(map, &(struct pp_timed_write){ first, 10, 10 }, 1, UINT64_MAX);
	g_assert(write(fd, data + first, size - first) == (ssize_t)(size - first));
	pp_jitmap_read(map, &(struct pp_timed_write){ size, 20, 20 }, 1, UINT64_MAX);
	pp_jitmap_finish(map);
	close(fd);
	return map;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pp_jitmap *whole = read_in_parts(data, size, 0);
	struct pp_jitmap *parts = read_in_parts(data, size, size / 2);
	static struct pp_jit_function a, b;

	for (uint64_t addr = 0; addr < 512; addr++) {
		bool found = pp_jitmap_find(whole, addr, 30, &a);

		g_assert(found == pp_jitmap_find(parts, addr, 30, &b));
		if (!found)
			continue;
		g_assert(a.start <= addr && a.start == b.start && !strcmp(a.name, b.name));
		g_assert(!strpbrk(a.name, "\r\n"));
		g_assert(pp_jitmap_find(parts, addr, 15, &b) && b.start <= addr);
	}
	pp_jitmap_free(parts);
	pp_jitmap_free(whole);
	return 0;
}
