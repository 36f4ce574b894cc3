// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "stack/inside.h"
#include "stack/scan.h"

/* Scans on mere suspicion take about 2% of the time. */
#define POLL_PAUSE(cost) (50 * (cost))
/* Code is moved soon after its memory is mapped, so the longer ago that was, the rarer we look. */
#define POLL_INTERVAL(age) ((age) / 8)

static void ignore(void *value)
{
}

static const struct pp_range_ops no_values = { ignore, ignore };

static void doubt(struct pp_process *process, uint64_t start, uint64_t end, uint64_t until)
{
	process->doubtful = process->doubtful ?: pp_ranges_new(&no_values);
	pp_ranges_add(process->doubtful, &(struct pp_range){ start, end, .origin = until });
}

bool pp_scan_doubts(struct pp_process *process, uint64_t addr)
{
	const struct pp_range *range = pp_ranges_find(process->doubtful, addr);

	return range && pp_resolver_time(process->resolver) < range->origin;
}

/* No dlclose() unmaps these. */
static bool is_permanent(const struct pp_process *process, const struct pp_range *range)
{
	const char *path = ((struct pp_object *)range->value)->mapping.path;
	const char *name = strrchr(path, '/') ?: path;

	return range->start == process->program || path[0] == '[' ||
	       g_str_has_prefix(name, "/ld-") || g_str_has_prefix(name, "/libc.so") ||
	       g_str_has_prefix(name, "/libc-2.");
}

/* The libraries that we know between @start and @end left at some moment before @until. */
static void doubt_libraries(struct pp_process *process, uint64_t start, uint64_t end,
			    uint64_t until)
{
	const struct pp_range *old;

	for (uint64_t at = start; (old = pp_ranges_overlap(process->maps, at, end));
	     at = old->end) {
		if (pp_object_is_elf(old->value) && !is_permanent(process, old))
			doubt(process, MAX(old->start, start), MIN(old->end, end), until);
	}
}

static bool is_file(const struct pp_region *region)
{
	return region->mapping.inode && region->mapping.path[0] == '/';
}

static bool has_elf(const struct pp_process *process, uint64_t start, uint64_t end)
{
	const struct pp_range *range;

	for (; (range = pp_ranges_overlap(process->maps, start, end)); start = range->end) {
		if (pp_object_is_elf(range->value))
			return true;
	}
	return false;
}

/* Lost records are counted where they were lost. */
static bool counts_unheard(const struct pp_process *process, bool lost)
{
	return process->resolver->counts_unheard && process->followed && !lost;
}

static void note_unheard(struct pp_process *process, uint64_t start, uint64_t now)
{
	process->unheard = process->unheard ?: g_hash_table_new(NULL, NULL);
	process->resolver->unheard += g_hash_table_insert(process->unheard, GSIZE_TO_POINTER(start),
							  GSIZE_TO_POINTER(now));
}

void pp_scan_heard(struct pp_process *process, const struct pp_mapping *mapping)
{
	uint64_t end = mapping->start + mapping->len;

	/* The scan was ahead of the record. */
	if (process->unheard)
		process->resolver->unheard -=
			g_hash_table_remove(process->unheard, GSIZE_TO_POINTER(mapping->start));
	if (process->doubtful && pp_ranges_overlap(process->doubtful, mapping->start, end) &&
	    pp_resolver_time(process->resolver) >=
		    MAX(process->lost_until, process->resolver->lost_until))
		doubt(process, mapping->start, end, 0);
	/* It may undo what a later scan found. */
	process->synced = MIN(process->synced, pp_resolver_time(process->resolver));
	process->polled = 0;
}

/* Returns whether the region is new, and is code that no ELF file holds. */
static bool take_code(struct pp_process *process, const struct pp_mapping *mapping, bool lost,
		      uint64_t now)
{
	uint64_t end = mapping->start + mapping->len;
	bool covers_file;

	if (pp_process_has_mapped(process, mapping))
		return false;
	covers_file = has_elf(process, mapping->start, end);
	if (counts_unheard(process, lost) && mapping->path[0] != '[')
		note_unheard(process, mapping->start, now);
	pp_process_map(process, mapping);
	/* A copy of a file's code is compared with it, but nothing tells when two files swapped. */
	if (!has_elf(process, mapping->start, end))
		return mapping->start < INT64_MAX; /* not the vsyscall page */
	if (covers_file)
		doubt(process, mapping->start, end, now);
	return false;
}

/*
 * A file whose code was replaced before we looked still has its other parts mapped: its start
 * somewhere before that code, or its data next after it.
 */
static void take_regions(struct pp_process *process, const GArray *regions, bool lost, uint64_t now)
{
	const struct pp_region *head = NULL;
	bool after_generated = false;
	uint64_t end = 0;

	for (guint i = 0; i < regions->len; i++) {
		const struct pp_region *region = &g_array_index(regions, struct pp_region, i);
		const struct pp_mapping *mapping = &region->mapping;

		if (region->executable && lost)
			doubt_libraries(process, end, mapping->start, now);
		if (region->executable)
			end = mapping->start + mapping->len;
		if (region->executable && take_code(process, mapping, lost, now)) {
			if (head)
				pp_process_map_beside(process, g_steal_pointer(&head));
			after_generated = true;
		} else if (is_file(region)) {
			if (after_generated && mapping->pgoff)
				pp_process_map_beside(process, region);
			after_generated = false;
			head = mapping->pgoff ? head : region;
		}
	}
}

static int scan(struct pp_process *process, bool lost)
{
	uint64_t now = pp_now();
	g_autoptr(GArray) regions = pp_procfs_regions(process->access.pid);
	int err = regions ? 0 : -errno;

	if (regions)
		take_regions(process, regions, lost, now);
	if (lost && (!regions || !regions->len))
		doubt_libraries(process, 0, UINT64_MAX, UINT64_MAX);
	/* A program that came and went unseen mapped itself, at least. */
	if (counts_unheard(process, lost) && !pp_ranges_count(process->maps))
		note_unheard(process, 0, 0);
	process->followed = true;
	process->polled = now;
	if (lost)
		process->synced = now;
	return err;
}

static bool has_lost(const struct pp_process *process)
{
	return process->synced < MAX(process->lost_until, process->resolver->lost_until);
}

int pp_scan(struct pp_process *process)
{
	return scan(process, has_lost(process));
}

void pp_scan_if_due(struct pp_process *process)
{
	struct pp_resolver *resolver = process->resolver;
	uint64_t time = resolver->time, due = MAX(process->polled, resolver->next_poll), start;

	if (has_lost(process)) {
		scan(process, true);
		return;
	}
	if (!resolver->polls && process->generated)
		due += POLL_INTERVAL(due - MIN(due, process->generated));
	if (!resolver->live || (!resolver->polls && !process->generated) || time <= due)
		return;
	start = pp_thread_cpu_time();
	scan(process, false);
	resolver->next_poll = process->polled + POLL_PAUSE(pp_thread_cpu_time() - start);
}

void pp_scan_inherit(struct pp_process *child, const struct pp_process *parent)
{
	child->synced = MIN(child->synced, parent->synced);
	child->lost_until = parent->lost_until;
	child->doubtful = parent->doubtful ? pp_ranges_copy(parent->doubtful) : NULL;
}

/* A scan from after the program's end saw the next one's mappings. */
static void discount_future(void *start, void *seen, void *data)
{
	struct pp_resolver *resolver = data;

	resolver->unheard -= GPOINTER_TO_SIZE(seen) > pp_resolver_time(resolver);
}

void pp_scan_forget(struct pp_process *process)
{
	if (process->unheard)
		g_hash_table_foreach(process->unheard, discount_future, process->resolver);
	g_clear_pointer(&process->unheard, g_hash_table_unref);
	g_clear_pointer(&process->doubtful, pp_ranges_free);
}
