// SPDX-License-Identifier: GPL-2.0-only
#include "base/diag.h"
#include "sym/binary.h"
#include "sym/symtab.h"

/* How far code that has neither a size nor a rule is taken to reach. */
#define MAX_ENTRY_CODE 128
#define MAX_UNSIZED_CODE 65536

static Dwarf *begin_dwarf(struct pp_binary *binary, struct pp_image *image)
{
	/* Otherwise libdw opens the linked file itself, even if it is a FIFO. */
	for (Elf_Scn *link; (link = pp_image_section(image, ".gnu_debugaltlink", NULL));)
		pp_image_hide(link);
	binary->bytes += image->dwarf_bytes;
	pp_image_inflate(image);
	return dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
}

static void load_dwarf(struct pp_binary *binary, const struct pp_debug_search *search, size_t room)
{
	struct pp_image *image =
		binary->debug && binary->debug->dwarf_bytes ? binary->debug : binary->image;

	if (!image->dwarf_bytes)
		return;
	binary->shared = pp_debugfile_shared(search, image);
	if (image->dwarf_bytes + (binary->shared ? binary->shared->dwarf_bytes : 0) > room) {
		pp_warn("the debug information of %s is too large to load; "
			"its inlined functions count as their callers",
			search->path);
		return;
	}
	binary->dwarf = begin_dwarf(binary, image);
	if (!binary->dwarf)
		return;
	if (binary->shared)
		binary->shared_dwarf = begin_dwarf(binary, binary->shared);
	if (binary->shared_dwarf)
		dwarf_setalt(binary->dwarf, binary->shared_dwarf);
	binary->inlines = pp_inlines_new(binary->dwarf);
}

static void add_stubs(struct pp_binary *binary, const char *section)
{
	struct pp_symbol stubs = { .name = "[plt]" };
	GElf_Shdr header;

	if (!pp_image_section(binary->image, section, &header))
		return;
	stubs.start = header.sh_addr;
	stubs.size = header.sh_size;
	g_array_append_val(binary->symbols, stubs);
}

static void load_symbols(struct pp_binary *binary)
{
	GArray *symbols = binary->symbols = pp_symtab_new();

	pp_symtab_add_section(symbols, binary->image, ".symtab");
	if (!symbols->len)
		pp_symtab_add_section(symbols, binary->debug, ".symtab");
	if (!symbols->len) {
		binary->embedded = pp_debugfile_embedded(binary->image);
		pp_symtab_add_section(symbols, binary->embedded, ".symtab");
	}
	if (binary->image->has_sections)
		pp_symtab_add_section(symbols, binary->image, ".dynsym");
	else
		pp_symtab_add_dynamic(symbols, binary->image);
	add_stubs(binary, ".plt");
	add_stubs(binary, ".plt.sec");
	add_stubs(binary, ".plt.got");
	pp_symtab_finish(symbols);
	binary->bytes += symbols->len * sizeof(struct pp_symbol);
}

static void seal(struct pp_binary *binary, struct pp_image *image)
{
	if (image)
		binary->bytes += image->table_bytes;
	pp_image_seal(image);
}

struct pp_binary *pp_binary_load(struct pp_image *image, const struct pp_debug_search *search,
				 size_t dwarf_room)
{
	struct pp_binary *binary = g_new0(struct pp_binary, 1);

	binary->image = image;
	if (!pp_image_section(image, ".debug_info", NULL) ||
	    !pp_image_section(image, ".symtab", NULL))
		binary->debug = pp_debugfile_find(search, image);
	load_symbols(binary);
	load_dwarf(binary, search, dwarf_room);
	binary->cfi = pp_cfi_new(image, binary->dwarf);
	seal(binary, binary->image);
	seal(binary, binary->debug);
	seal(binary, binary->shared);
	seal(binary, binary->embedded);
	return binary;
}

void pp_binary_free(struct pp_binary *binary)
{
	if (!binary)
		return;
	pp_cfi_free(binary->cfi);
	pp_inlines_free(binary->inlines);
	dwarf_end(binary->dwarf);
	dwarf_end(binary->shared_dwarf);
	g_array_unref(binary->symbols);
	pp_image_free(binary->embedded);
	pp_image_free(binary->shared);
	pp_image_free(binary->debug);
	pp_image_free(binary->image);
	g_free(binary);
}

struct pp_function pp_binary_function(struct pp_binary *binary, uint64_t addr, bool has_rule)
{
	const struct pp_symbol *symbol = pp_symtab_floor(binary->symbols, addr);
	uint64_t entry = binary->image->header.e_entry, described;

	if (symbol && addr - symbol->start < symbol->size)
		return (struct pp_function){ symbol->start, symbol->name };
	/* The nearest symbol below is no guide in a stripped file, but the unwind tables are. */
	described = pp_cfi_floor(binary->cfi, addr);
	if (symbol && !symbol->size && symbol->start >= described &&
	    addr - symbol->start < MAX_UNSIZED_CODE)
		return (struct pp_function){ symbol->start, symbol->name };
	if (has_rule)
		return (struct pp_function){ .start = described };
	if (entry >= described && addr - entry < MAX_ENTRY_CODE)
		return (struct pp_function){ .start = entry };
	return (struct pp_function){};
}
