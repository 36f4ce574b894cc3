// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "stack/space/scan.h"

/* Scans on mere suspicion take about 2% of the time. */
#define POLL_PAUSE(cost) (50 * (cost))
/* Code is moved soon after its memory is mapped, so the longer ago that was, the rarer we look. */
#define POLL_INTERVAL(age) ((age) / 8)

/* No dlclose() unmaps these. */
static bool is_permanent(const struct pp_address_space *space, const struct pp_range *range)
{
	const char *path = ((struct pp_object *)range->value)->mapping.path;
	const char *name = strrchr(path, '/') ?: path;

	return range->start == space->program || path[0] == '[' || g_str_has_prefix(name, "/ld-") ||
	       g_str_has_prefix(name, "/libc.so") || g_str_has_prefix(name, "/libc-2.");
}

/* The libraries that we know between @start and @end left at some moment before @until. */
static void mark_libraries_stale(struct pp_address_space *space, uint64_t start, uint64_t end,
				 uint64_t until)
{
	pp_for_each_overlap(old, space->maps, start, end) {
		if (pp_object_is_elf(old->value) && !is_permanent(space, old))
			pp_space_mark_stale(space, MAX(old->start, start), MIN(old->end, end),
					    until);
	}
}

static bool is_file(const struct pp_region *region)
{
	return region->mapping.inode && region->mapping.path[0] == '/';
}

static bool has_elf(const struct pp_address_space *space, uint64_t start, uint64_t end)
{
	pp_for_each_overlap(range, space->maps, start, end) {
		if (pp_object_is_elf(range->value))
			return true;
	}
	return false;
}

static uint64_t lost_until(const struct pp_scan *scan)
{
	return MAX(scan->lost_until, scan->scanner->lost_until);
}

static bool has_lost(const struct pp_scan *scan)
{
	return scan->synced < lost_until(scan);
}

static void count_unreported(struct pp_scan *scan, uint64_t start, uint64_t now)
{
	/* Lost records are counted where they were lost. */
	if (!scan->scanner->counts || !scan->followed || has_lost(scan))
		return;
	scan->unreported = scan->unreported ?: g_hash_table_new(NULL, NULL);
	scan->scanner->nr_unreported += g_hash_table_insert(
		scan->unreported, GSIZE_TO_POINTER(start), GSIZE_TO_POINTER(now));
}

void pp_scan_note_reported(struct pp_scan *scan, const struct pp_mapping *mapping)
{
	struct pp_address_space *space = scan->space;
	uint64_t end = mapping->start + mapping->len, time = pp_space_time(space);

	/* The scan was ahead of the record. */
	if (scan->unreported)
		scan->scanner->nr_unreported -=
			g_hash_table_remove(scan->unreported, GSIZE_TO_POINTER(mapping->start));
	if (space->stale && pp_ranges_overlap(space->stale, mapping->start, end) &&
	    time >= lost_until(scan))
		pp_space_mark_stale(space, mapping->start, end, 0);
	/* It may undo what a later scan found. */
	scan->synced = MIN(scan->synced, time);
	scan->polled = 0;
}

/* Returns whether the region is new, and is code that no ELF file holds. */
static bool take_code(struct pp_scan *scan, const struct pp_mapping *mapping, uint64_t now)
{
	struct pp_address_space *space = scan->space;
	uint64_t end = mapping->start + mapping->len;
	bool covers_file;

	if (pp_space_has_mapped(space, mapping))
		return false;
	covers_file = has_elf(space, mapping->start, end);
	if (mapping->path[0] != '[')
		count_unreported(scan, mapping->start, now);
	pp_space_map(space, mapping);
	/* A copy of a file's code is compared with it, but nothing tells when two files swapped. */
	if (!has_elf(space, mapping->start, end))
		return mapping->start < INT64_MAX; /* not the vsyscall page */
	if (covers_file)
		pp_space_mark_stale(space, mapping->start, end, now);
	return false;
}

/*
 * A file whose code was replaced before we looked still has its other parts mapped: its start
 * somewhere before that code, or its data next after it.
 */
static void take_regions(struct pp_scan *scan, const GArray *regions, uint64_t now)
{
	const struct pp_region *head = NULL;
	bool after_generated = false;
	uint64_t end = 0;

	for (guint i = 0; i < regions->len; i++) {
		const struct pp_region *region = &g_array_index(regions, struct pp_region, i);
		const struct pp_mapping *mapping = &region->mapping;

		if (region->executable && has_lost(scan))
			mark_libraries_stale(scan->space, end, mapping->start, now);
		if (region->executable)
			end = mapping->start + mapping->len;
		if (region->executable && take_code(scan, mapping, now)) {
			if (head)
				pp_space_map_beside(scan->space, g_steal_pointer(&head));
			after_generated = true;
		} else if (is_file(region)) {
			if (after_generated && mapping->pgoff)
				pp_space_map_beside(scan->space, region);
			after_generated = false;
			head = mapping->pgoff ? head : region;
		}
	}
}

int pp_scan_now(struct pp_scan *scan)
{
	uint64_t now = pp_now();
	g_autoptr(GArray) regions = pp_procfs_regions(scan->space->access.pid);
	int err = regions ? 0 : -errno;

	if (regions)
		take_regions(scan, regions, now);
	if (has_lost(scan) && (!regions || !regions->len))
		mark_libraries_stale(scan->space, 0, UINT64_MAX, UINT64_MAX);
	/* A program that came and went unseen mapped itself, at least. */
	if (!pp_ranges_count(scan->space->maps))
		count_unreported(scan, 0, 0);
	scan->followed = true;
	scan->polled = now;
	if (has_lost(scan))
		scan->synced = now;
	return err;
}

void pp_scan_if_due(struct pp_scan *scan)
{
	const struct pp_machine *machine = scan->space->machine;
	struct pp_scanner *scanner = scan->scanner;
	uint64_t due = MAX(scan->polled, scanner->next_poll), start;
	uint64_t generated = scan->space->generated;

	if (has_lost(scan)) {
		pp_scan_now(scan);
		return;
	}
	if (!scanner->polls && generated)
		due += POLL_INTERVAL(pp_less(due, generated));
	if (!machine->live || (!scanner->polls && !generated) || machine->time <= due)
		return;
	start = pp_thread_cpu_time();
	pp_scan_now(scan);
	scanner->next_poll = scan->polled + POLL_PAUSE(pp_thread_cpu_time() - start);
}

void pp_scan_init(struct pp_scan *scan, struct pp_scanner *scanner, struct pp_address_space *space,
		  bool saw_start, const struct pp_scan *parent)
{
	*scan = (struct pp_scan){ scanner, space, saw_start, .synced = pp_space_time(space) };
	if (parent) {
		scan->synced = MIN(scan->synced, parent->synced);
		scan->lost_until = parent->lost_until;
	}
}

/* A scan from after the program's end saw the next one's mappings. */
static void discount_future(void *start, void *seen, void *data)
{
	struct pp_scan *scan = data;

	scan->scanner->nr_unreported -= GPOINTER_TO_SIZE(seen) > pp_space_time(scan->space);
}

void pp_scan_reset(struct pp_scan *scan)
{
	if (scan->unreported)
		g_hash_table_foreach(scan->unreported, discount_future, scan);
	g_clear_pointer(&scan->unreported, g_hash_table_unref);
	scan->synced = pp_space_time(scan->space);
	scan->followed = true;
}
