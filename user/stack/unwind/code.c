// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "stack/maps/version.h"
#include "stack/unwind/code.h"

#define BLOCK_SIZE 4096
#define MAX_BLOCKS 256
#define MAX_PADDING 64
#define MAX_EXTENT 65536

/* Blocks overlap, so that no instruction is split. */
struct code_block {
	size_t size;
	uint8_t bytes[BLOCK_SIZE + PP_MAX_INSN];
};

struct pp_code *pp_code_new(const struct pp_image *image)
{
	struct pp_code *code = g_new0(struct pp_code, 1);

	code->abi = pp_abi_of(image->header.e_machine);
	code->image = image;
	code->blocks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	code->extents = g_hash_table_new(NULL, NULL);
	code->callees = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	pp_code_open(code, image);
	return code;
}

void pp_code_free(struct pp_code *code)
{
	pp_code_close(code);
	g_hash_table_unref(code->callees);
	g_hash_table_unref(code->extents);
	g_hash_table_unref(code->blocks);
	g_free(code);
}

void pp_code_open(struct pp_code *code, const struct pp_image *image)
{
	code->fd = fcntl(image->fd, F_DUPFD_CLOEXEC, 0);
	fstat(code->fd, &code->version);
}

void pp_code_close(struct pp_code *code)
{
	if (code->fd >= 0)
		close(code->fd);
	code->fd = -1;
}

void pp_code_forget(struct pp_code *code)
{
	g_hash_table_remove_all(code->blocks);
}

static const struct code_block *read_block(struct pp_code *code, uint64_t offset)
{
	struct code_block *block = g_hash_table_lookup(code->blocks, GSIZE_TO_POINTER(offset));
	struct stat st;
	ssize_t got;

	if (block || code->fd < 0)
		return block;
	block = g_new(struct code_block, 1);
	got = pread(code->fd, block->bytes, sizeof(block->bytes), offset);
	block->size =
		got > 0 && !fstat(code->fd, &st) && pp_same_version(&st, &code->version) ? got : 0;
	if (g_hash_table_size(code->blocks) == MAX_BLOCKS)
		pp_code_forget(code);
	g_hash_table_insert(code->blocks, GSIZE_TO_POINTER(offset), block);
	return block;
}

/* Returns how many @bytes there are. They last until the next call. */
static size_t bytes_at(struct pp_code *code, uint64_t addr, const uint8_t **bytes)
{
	const GElf_Phdr *segment = pp_image_segment(code->image, addr);
	const struct code_block *block;
	uint64_t offset, skip;

	if (!code->abi || !segment || !(segment->p_flags & PF_X))
		return 0;
	offset = addr - segment->p_vaddr + segment->p_offset;
	skip = offset % BLOCK_SIZE;
	block = read_block(code, offset - skip);
	if (!block || block->size <= skip)
		return 0;
	*bytes = block->bytes + skip;
	return MIN(block->size - skip, segment->p_filesz - (addr - segment->p_vaddr));
}

bool pp_code_matches(struct pp_code *code, uint64_t addr, const void *bytes, size_t size)
{
	const uint8_t *actual = NULL;

	return bytes_at(code, addr, &actual) >= size && actual && !memcmp(actual, bytes, size);
}

bool pp_code_decode(struct pp_code *code, uint64_t addr, struct pp_insn *insn)
{
	const uint8_t *bytes;
	size_t size = bytes_at(code, addr, &bytes);

	*insn = (struct pp_insn){};
	if (!size)
		return false;
	if (code->abi == &pp_abi_arm64)
		return pp_decode_arm64(bytes, size, addr, insn);
	return pp_decode_x86(code->abi, bytes, size, addr, insn);
}

bool pp_code_may_follow_call(struct pp_code *code, uint64_t addr)
{
	/* The commonest first. Without its prefixes, a longer call is still a call. */
	static const uint8_t lengths[] = { 5, 4, 2, 3, 6, 7 };
	struct pp_insn insn;

	for (size_t i = 0; i < sizeof(lengths); i++) {
		if (pp_code_decode(code, addr - lengths[i], &insn) && insn.length == lengths[i] &&
		    (insn.kind == PP_INSN_CALL || insn.kind == PP_INSN_SYSTEM_CALL))
			return true;
	}
	return code->fd < 0;
}

uint64_t pp_code_skip_padding(struct pp_code *code, uint64_t addr)
{
	uint64_t at = addr;
	struct pp_insn insn;

	while (at - addr < MAX_PADDING && pp_code_decode(code, at, &insn) &&
	       insn.kind == PP_INSN_PADDING)
		at += insn.length;
	return at;
}

enum extent_mark {
	REACHED = 1 << 0,
	CALLED = 1 << 1, /* so it starts another function */
};

struct extent_search {
	struct pp_code *code;
	uint64_t start, size;
	uint8_t *marks; /* for each byte */
	GArray *pending; /* addresses */
};

static bool is_inside(const struct extent_search *search, uint64_t addr)
{
	return addr - search->start < search->size;
}

/* Returns whether the next instruction belongs to the function too. */
static bool follow(struct extent_search *search, const struct pp_insn *insn, uint64_t next)
{
	switch (insn->kind) {
	case PP_INSN_BRANCH:
		g_array_append_val(search->pending, insn->target);
		return true;
	case PP_INSN_JUMP:
		/* A jump over nothing is a tail call of the neighbour. */
		if (insn->target != pp_code_skip_padding(search->code, next))
			g_array_append_val(search->pending, insn->target);
		return false;
	case PP_INSN_CALL:
		if (insn->target != search->start && is_inside(search, insn->target))
			search->marks[insn->target - search->start] |= CALLED;
		/* A call before the padding between functions does not return. */
		return pp_code_skip_padding(search->code, next) == next;
	case PP_INSN_RETURN:
	case PP_INSN_LINKED_JUMP:
	case PP_INSN_COMPUTED_JUMP:
	case PP_INSN_TRAP:
		return false;
	default:
		return true;
	}
}

static void mark_from(struct extent_search *search, uint64_t at)
{
	struct pp_insn insn;

	while (is_inside(search, at) && !search->marks[at - search->start] &&
	       pp_code_decode(search->code, at, &insn)) {
		search->marks[at - search->start] = REACHED;
		at += insn.length;
		if (!follow(search, &insn, at))
			break;
	}
}

static uint64_t find_extent(struct pp_code *code, uint64_t start, uint64_t limit)
{
	uint64_t size = MIN(limit - start, MAX_EXTENT), end = start;
	g_autoptr(GArray) pending = g_array_new(false, false, sizeof(uint64_t));
	uint8_t *marks = g_malloc0(size);
	struct extent_search search = { code, start, size, marks, pending };
	struct pp_insn insn;

	mark_from(&search, start);
	for (guint i = 0; i < pending->len; i++)
		mark_from(&search, g_array_index(pending, uint64_t, i));
	for (uint64_t at = start; is_inside(&search, at) && pp_code_decode(code, at, &insn);) {
		bool ours = marks[at - start] == REACHED;

		if (!ours && insn.kind != PP_INSN_PADDING)
			break;
		at += insn.length;
		end = ours ? at : end;
	}
	g_free(marks);
	return MIN(end, limit);
}

uint64_t pp_code_extent(struct pp_code *code, uint64_t start, uint64_t limit)
{
	void *key = GSIZE_TO_POINTER(start);

	if (code->fd >= 0 && !g_hash_table_contains(code->extents, key))
		g_hash_table_insert(code->extents, key,
				    GSIZE_TO_POINTER(find_extent(code, start, limit)));
	return GPOINTER_TO_SIZE(g_hash_table_lookup(code->extents, key));
}
