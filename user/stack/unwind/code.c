// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "stack/unwind/code.h"

#define BLOCK_SIZE 4096
#define MAX_BLOCKS 256
#define MAX_PADDING 64

/* Blocks overlap, so that no instruction is split. */
struct block {
	size_t size;
	uint8_t bytes[BLOCK_SIZE + PP_MAX_INSN];
};

struct pp_code *pp_code_new(const struct pp_image *image)
{
	struct pp_code *code = g_new0(struct pp_code, 1);

	code->abi = pp_abi_of(image->header.e_machine);
	code->image = image;
	code->blocks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	pp_code_open(code, image);
	return code;
}

void pp_code_free(struct pp_code *code)
{
	pp_code_close(code);
	g_hash_table_unref(code->blocks);
	g_free(code);
}

void pp_code_open(struct pp_code *code, const struct pp_image *image)
{
	struct stat st = {};

	code->fd = fcntl(image->fd, F_DUPFD_CLOEXEC, 0);
	fstat(code->fd, &st);
	code->mtime = st.st_mtim;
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

static bool is_unchanged(const struct pp_code *code)
{
	struct stat st;

	return !fstat(code->fd, &st) && st.st_mtim.tv_sec == code->mtime.tv_sec &&
	       st.st_mtim.tv_nsec == code->mtime.tv_nsec;
}

static const struct block *read_block(struct pp_code *code, uint64_t offset)
{
	struct block *block = g_hash_table_lookup(code->blocks, GSIZE_TO_POINTER(offset));
	ssize_t got;

	if (block || code->fd < 0)
		return block;
	block = g_new(struct block, 1);
	got = pread(code->fd, block->bytes, sizeof(block->bytes), offset);
	block->size = got > 0 && is_unchanged(code) ? got : 0;
	if (g_hash_table_size(code->blocks) == MAX_BLOCKS)
		pp_code_forget(code);
	g_hash_table_insert(code->blocks, GSIZE_TO_POINTER(offset), block);
	return block;
}

/* Returns how many @bytes there are. They last until the next call. */
static size_t bytes_at(struct pp_code *code, uint64_t addr, const uint8_t **bytes)
{
	const GElf_Phdr *segment = pp_image_segment(code->image, addr);
	const struct block *block;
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
