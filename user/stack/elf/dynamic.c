// SPDX-License-Identifier: GPL-2.0-only
#include <unistd.h>

#include "stack/elf/dynamic.h"

/* The loader would take seconds for each look-up in a longer one. */
#define MAX_HASH_CHAIN 65536

struct gnu_hash_header {
	uint32_t nr_buckets, first_symbol, bloom_words, bloom_shift;
};

/* Returns 0 if there is no such entry. */
static uint64_t value_of(Elf_Data *dynamic, int64_t tag)
{
	GElf_Dyn entry;

	for (int i = 0; gelf_getdyn(dynamic, i, &entry) && entry.d_tag != DT_NULL; i++) {
		if (entry.d_tag == tag)
			return entry.d_un.d_val;
	}
	return 0;
}

static uint64_t offset_of(const struct pp_image *image, uint64_t addr)
{
	const GElf_Phdr *segment = addr ? pp_image_segment(image, addr) : NULL;

	return segment ? addr - segment->p_vaddr + segment->p_offset : 0;
}

static bool read_at(const struct pp_image *image, uint64_t addr, void *to, size_t size)
{
	uint64_t offset = offset_of(image, addr);

	return offset && pread(image->fd, to, size, offset) == (ssize_t)size;
}

/* This table has no count. The last symbol ends the chain of the highest bucket. */
static uint64_t count_in_gnu_hash(struct pp_image *image, uint64_t addr)
{
	struct gnu_hash_header header;
	uint32_t last = 0, hash;
	Elf_Data *buckets;

	if (!read_at(image, addr, &header, sizeof(header)))
		return 0;
	addr += sizeof(header) + gelf_fsize(image->elf, ELF_T_ADDR, header.bloom_words, EV_CURRENT);
	buckets = pp_image_bytes(image, addr, header.nr_buckets * sizeof(hash), ELF_T_WORD);
	if (!buckets)
		return 0;
	for (uint32_t i = 0; i < header.nr_buckets; i++)
		last = MAX(last, ((const uint32_t *)buckets->d_buf)[i]);
	if (last < header.first_symbol)
		return header.first_symbol;
	addr += buckets->d_size + (last - header.first_symbol) * sizeof(hash);
	for (uint64_t i = 0; i < MAX_HASH_CHAIN; i++) {
		if (!read_at(image, addr + i * sizeof(hash), &hash, sizeof(hash)))
			break;
		if (hash & 1)
			return last + i + 1;
	}
	return 0;
}

static uint64_t count_symbols(struct pp_image *image, Elf_Data *dynamic)
{
	struct {
		uint32_t nr_buckets, nr_symbols;
	} hash;

	if (read_at(image, value_of(dynamic, DT_HASH), &hash, sizeof(hash)))
		return hash.nr_symbols;
	return count_in_gnu_hash(image, value_of(dynamic, DT_GNU_HASH));
}

static Elf_Data *read_dynamic(struct pp_image *image)
{
	return pp_image_bytes(image, image->dynamic.p_vaddr, image->dynamic.p_filesz, ELF_T_DYN);
}

bool pp_is_static_program(struct pp_image *image)
{
	if (image->has_interpreter || !image->header.e_entry)
		return false;
	return image->header.e_type == ET_EXEC ||
	       value_of(read_dynamic(image), DT_FLAGS_1) & DF_1_PIE;
}

bool pp_dynamic_symbols(struct pp_image *image, struct pp_dynamic_symbols *found)
{
	Elf_Data *dynamic = read_dynamic(image);

	if (!dynamic)
		return false;
	found->offset = offset_of(image, value_of(dynamic, DT_SYMTAB));
	found->size = gelf_fsize(image->elf, ELF_T_SYM, count_symbols(image, dynamic), EV_CURRENT);
	found->strings = pp_image_bytes(image, value_of(dynamic, DT_STRTAB),
					value_of(dynamic, DT_STRSZ), ELF_T_BYTE);
	return found->offset && found->size <= PP_IMAGE_LIMIT;
}
