// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "stack/elf/locate.h"
#include "stack/elf/symtab.h"
#include "stack/space/moved.h"

/* No page is smaller, so a block is either all mapped or not at all. */
#define BLOCK_SIZE 4096

/* The last comparison of one block. It stands once no process can be asked any more. */
struct compared_block {
	uint32_t pid;
	uint64_t time;
	uint8_t *difference; /* the two XORed, or NULL if they are equal */
};

/* Shared by the processes that a fork gave it. */
struct original_code {
	struct pp_range range;
	bool searched;
	struct pp_image *image; /* open, or NULL */
	GHashTable *blocks; /* by address */
};

static void free_block(void *block)
{
	g_free(((struct compared_block *)block)->difference);
	g_free(block);
}

static void clear_original(void *data)
{
	struct original_code *original = data;

	g_hash_table_unref(original->blocks);
	pp_image_free(original->image);
	pp_object_unref(original->range.value);
}

static void put_original(void *original)
{
	g_rc_box_release_full(original, clear_original);
}

struct pp_ranges *pp_moved_new(void)
{
	return pp_ranges_new(g_rc_box_acquire, put_original);
}

void pp_moved_add(struct pp_ranges *moved, const struct pp_range *file)
{
	struct original_code *original = g_rc_box_new0(struct original_code);
	struct pp_range range = *file;

	original->range = *file;
	original->blocks = g_hash_table_new_full(NULL, NULL, NULL, free_block);
	pp_object_ref(file->value);
	range.value = original;
	pp_ranges_add(moved, &range);
}

static uint64_t page_start(uint64_t addr)
{
	return addr & -(uint64_t)getpagesize();
}

/* Two segments can share a page of the file, but then they differ in what they may do. */
static bool find_bias(const struct pp_image *image, const struct pp_region *region, uint64_t *bias)
{
	const struct pp_mapping *mapping = &region->mapping;

	pp_for_each_segment(segment, image) {
		if (!!(segment->p_flags & PF_X) == region->executable &&
		    page_start(segment->p_offset) <= mapping->pgoff &&
		    mapping->pgoff < segment->p_offset + segment->p_filesz) {
			*bias = mapping->start - mapping->pgoff + segment->p_offset -
				segment->p_vaddr;
			return true;
		}
	}
	return false;
}

void pp_moved_add_beside(struct pp_ranges *moved, struct pp_object *object,
			 const struct pp_region *region, const struct pp_access *access)
{
	struct pp_image *image = pp_locate(&region->mapping, access);
	uint64_t bias;

	if (image && find_bias(image, region, &bias)) {
		pp_for_each_segment(segment, image) {
			uint64_t start = bias + segment->p_vaddr, end = start + segment->p_filesz;

			if (segment->p_flags & PF_X && start < end)
				pp_moved_add(moved, &(struct pp_range){ start, end,
									start - segment->p_offset,
									object });
		}
	}
	pp_image_free(image);
}

static struct compared_block *compare(struct original_code *original, uint64_t start, uint64_t time,
				      const struct pp_access *access)
{
	struct compared_block *block =
		g_hash_table_lookup(original->blocks, GSIZE_TO_POINTER(start));
	uint8_t memory[BLOCK_SIZE], file[BLOCK_SIZE] = {};
	uint64_t now;

	if (block && block->pid == access->pid && block->time >= time)
		return block;
	now = pp_now();
	if (!pp_access_read_memory(access, start, memory, sizeof(memory)) ||
	    pread(original->image->fd, file, sizeof(file), start - original->range.origin) <= 0)
		return block;
	block = g_new0(struct compared_block, 1);
	*block = (struct compared_block){ .pid = access->pid, .time = now };
	if (memcmp(memory, file, sizeof(file)) != 0) {
		block->difference = g_malloc(BLOCK_SIZE);
		for (size_t i = 0; i < BLOCK_SIZE; i++)
			block->difference[i] = memory[i] ^ file[i];
	}
	g_hash_table_insert(original->blocks, GSIZE_TO_POINTER(start), block);
	return block;
}

/* Whether the part of the function at @addr that lies in its block is free of differences. */
static bool is_intact(const struct pp_binary *binary, const struct pp_range *range, uint64_t addr,
		      const uint8_t *difference)
{
	uint64_t inside = pp_image_address(binary->image, addr - range->origin);
	const struct pp_symbol *symbol = pp_symtab_floor(binary->symbols, inside);
	uint64_t at = addr % BLOCK_SIZE, end;

	if (!symbol || inside - symbol->start >= symbol->size)
		return false;
	end = MIN(at + (symbol->start + symbol->size - inside), BLOCK_SIZE);
	for (at -= MIN(at, inside - symbol->start); at < end; at++) {
		if (difference[at])
			return false;
	}
	return true;
}

const struct pp_range *pp_moved_find(struct pp_ranges *moved, uint64_t addr, uint64_t time,
				     const struct pp_access *access)
{
	const struct pp_range *found = pp_ranges_find(moved, addr);
	struct original_code *original = found ? found->value : NULL;
	const struct pp_binary *binary;
	const struct compared_block *block;
	struct pp_object *object;

	if (!original)
		return NULL;
	object = original->range.value;
	if (!original->searched)
		original->image = pp_locate(&object->mapping, access);
	original->searched = true;
	/* Before the symbols are read, which a brief process may not outlive. */
	block = original->image ? compare(original, addr - addr % BLOCK_SIZE, time, access) : NULL;
	binary = block ? pp_object_load(object, &original->range, access) : NULL;
	if (!binary ||
	    (block->difference && !is_intact(binary, &original->range, addr, block->difference)))
		return NULL;
	return &original->range;
}
