// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "stack/elf/symtab.h"

#define BLOCK_SIZE (sizeof(Elf32_Sym) * sizeof(Elf64_Sym) * 64)
/* The loader would take seconds for each look-up in a longer one. */
#define MAX_HASH_CHAIN 65536

GArray *pp_symtab_new(void)
{
	return g_array_new(false, false, sizeof(struct pp_symbol));
}

static bool is_function(const struct pp_image *image, const GElf_Sym *symbol, const char *name)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	GElf_Shdr section;

	if (!*name || symbol->st_shndx == SHN_UNDEF)
		return false;
	if (type == STT_FUNC || type == STT_GNU_IFUNC)
		return true;
	/* Assembly often leaves the type out. "$x" and "$d" only tell Arm code from data. */
	return type == STT_NOTYPE && *name != '$' && *name != '.' &&
	       gelf_getshdr(elf_getscn(image->elf, symbol->st_shndx), &section) &&
	       section.sh_flags & SHF_EXECINSTR;
}

static enum pp_binding binding_of(const GElf_Sym *symbol)
{
	int binding = GELF_ST_BIND(symbol->st_info);

	return binding == STB_LOCAL ? PP_BIND_LOCAL :
	       binding == STB_WEAK  ? PP_BIND_WEAK :
				      PP_BIND_GLOBAL;
}

static GElf_Sym widen(const Elf32_Sym *symbol)
{
	return (GElf_Sym){ .st_name = symbol->st_name,
			   .st_info = symbol->st_info,
			   .st_shndx = symbol->st_shndx,
			   .st_value = symbol->st_value,
			   .st_size = symbol->st_size };
}

struct symbol_reader {
	GArray *table;
	GPtrArray *files;
	const struct pp_image *image;
	const Elf_Data *strings;
	uint32_t file; /* whose local symbols come next */
};

static void add_symbol(struct symbol_reader *reader, GElf_Sym symbol)
{
	struct pp_symbol entry = {
		.start = symbol.st_value,
		.size = MIN(symbol.st_size, UINT32_MAX),
		.binding = binding_of(&symbol),
	};

	if (symbol.st_name >= reader->strings->d_size)
		return;
	entry.name = (const char *)reader->strings->d_buf + symbol.st_name;
	if (GELF_ST_TYPE(symbol.st_info) == STT_FILE) {
		g_ptr_array_add(reader->files, (char *)entry.name);
		reader->file = *entry.name ? reader->files->len : 0;
	} else if (is_function(reader->image, &symbol, entry.name)) {
		entry.file = entry.binding == PP_BIND_LOCAL ? reader->file : 0;
		g_array_append_val(reader->table, entry);
	}
}

/* libelf would keep the symbols for as long as the file, and we need them only once. */
static void add_symbols(struct symbol_reader *reader, uint64_t offset, uint64_t size)
{
	union {
		Elf32_Sym narrow[BLOCK_SIZE / sizeof(Elf32_Sym)];
		Elf64_Sym wide[BLOCK_SIZE / sizeof(Elf64_Sym)];
	} block;
	bool wide = gelf_getclass(reader->image->elf) == ELFCLASS64;
	const Elf_Data *strings = reader->strings;

	if (!strings || !strings->d_buf || !strings->d_size ||
	    ((const char *)strings->d_buf)[strings->d_size - 1])
		return;
	for (uint64_t at = 0; at < size; at += BLOCK_SIZE) {
		ssize_t got =
			pread(reader->image->fd, &block, MIN(size - at, BLOCK_SIZE), offset + at);

		if (got <= 0)
			return;
		for (size_t i = 0; i < got / (wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym)); i++)
			add_symbol(reader, wide ? block.wide[i] : widen(&block.narrow[i]));
	}
}

void pp_symtab_add_section(GArray *table, GPtrArray *files, const struct pp_image *image,
			   const char *name)
{
	struct symbol_reader reader = { .table = table, .files = files, .image = image };
	GElf_Shdr header;

	if (!pp_image_section(image, name, &header))
		return;
	reader.strings = elf_getdata(elf_getscn(image->elf, header.sh_link), NULL);
	add_symbols(&reader, header.sh_offset, header.sh_size);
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
	struct {
		uint32_t nr_buckets, first_symbol, bloom_words, bloom_shift;
	} header;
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

void pp_symtab_add_dynamic(GArray *table, GPtrArray *files, struct pp_image *image)
{
	struct symbol_reader reader = { .table = table, .files = files, .image = image };
	uint64_t offset = offset_of(image, pp_image_dynamic(image, DT_SYMTAB)), count, size;
	struct {
		uint32_t nr_buckets, nr_symbols;
	} hash;

	if (read_at(image, pp_image_dynamic(image, DT_HASH), &hash, sizeof(hash)))
		count = hash.nr_symbols;
	else
		count = count_in_gnu_hash(image, pp_image_dynamic(image, DT_GNU_HASH));
	size = gelf_fsize(image->elf, ELF_T_SYM, count, EV_CURRENT);
	reader.strings = pp_image_bytes(image, pp_image_dynamic(image, DT_STRTAB),
					pp_image_dynamic(image, DT_STRSZ), ELF_T_BYTE);
	if (offset && size <= PP_IMAGE_LIMIT)
		add_symbols(&reader, offset, size);
}

/* Lower is better: "write" rather than "__write" or "__GI___libc_write". */
static uint32_t alias_rank(const struct pp_symbol *symbol)
{
	uint32_t underscores = 0, length = 0;

	if (!symbol->name)
		return UINT32_MAX;
	while (underscores < 7 && symbol->name[underscores] == '_')
		underscores++;
	while (length < 255 && symbol->name[length] && symbol->name[length] != '@')
		length++;
	return !symbol->size << 14 | (symbol->binding == PP_BIND_LOCAL) << 13 | underscores << 10 |
	       symbol->binding << 8 | length;
}

static int compare_starts(const void *left, const void *right)
{
	const struct pp_symbol *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

/* The kernel's own hundred thousand come in order, and only its modules after them do not. */
static void sort(struct pp_symbol *symbols, guint count)
{
	uint64_t lowest = UINT64_MAX;
	guint sorted = 1;

	while (sorted < count && symbols[sorted - 1].start <= symbols[sorted].start)
		sorted++;
	if (sorted >= count)
		return;
	for (guint i = sorted; i < count; i++)
		lowest = MIN(lowest, symbols[i].start);
	while (sorted && symbols[sorted - 1].start > lowest)
		sorted--;
	qsort(symbols + sorted, count - sorted, sizeof(*symbols), compare_starts);
}

void pp_symtab_finish(GArray *table)
{
	struct pp_symbol *symbols = (struct pp_symbol *)table->data;
	guint kept = 0;

	sort(symbols, table->len);
	for (guint i = 0; i < table->len; i++) {
		struct pp_symbol *last = kept ? &symbols[kept - 1] : NULL;

		if (last && last->start == symbols[i].start) {
			if (alias_rank(&symbols[i]) < alias_rank(last))
				*last = symbols[i];
		} else if (!last || symbols[i].size ||
			   symbols[i].start - last->start >= last->size) {
			/* What this leaves out are labels inside a function. */
			symbols[kept++] = symbols[i];
		}
	}
	g_array_set_size(table, kept);
}

const struct pp_symbol *pp_symtab_floor(const GArray *table, uint64_t addr)
{
	const struct pp_symbol *symbols = (const struct pp_symbol *)table->data;
	guint low = 0, high = table->len;

	while (low < high) {
		guint middle = low + (high - low) / 2;

		if (symbols[middle].start <= addr)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &symbols[low - 1] : NULL;
}

const struct pp_symbol *pp_symtab_next(const GArray *table, const struct pp_symbol *symbol)
{
	const struct pp_symbol *symbols = (const struct pp_symbol *)table->data;
	guint next = symbol ? symbol - symbols + 1 : 0;

	return next < table->len ? &symbols[next] : NULL;
}
