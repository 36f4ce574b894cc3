// SPDX-License-Identifier: GPL-2.0-only
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <string.h>

#include "base/diag.h"
#include "stack/symbols/binary.h"

static const char plt_name[] = "[plt]";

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
	binary->bytes += image->dwarf_bytes;
	binary->dwarf = pp_image_begin_dwarf(image);
	if (!binary->dwarf)
		return;
	if (binary->shared) {
		binary->bytes += binary->shared->dwarf_bytes;
		binary->shared_dwarf = pp_image_begin_dwarf(binary->shared);
	}
	if (binary->shared_dwarf)
		dwarf_setalt(binary->dwarf, binary->shared_dwarf);
	binary->inlines = pp_inlines_new(binary->dwarf);
	pp_name_index_add_strings(binary->name_index, pp_image_data(image, ".debug_str"));
	if (binary->shared_dwarf)
		pp_name_index_add_strings(binary->name_index,
					  pp_image_data(binary->shared, ".debug_str"));
}

static void add_stubs(struct pp_binary *binary, const char *section)
{
	struct pp_symbol stubs = { .name = plt_name };
	GElf_Shdr header;

	if (!pp_image_section(binary->image, section, &header))
		return;
	stubs.start = header.sh_addr;
	stubs.size = header.sh_size;
	g_array_append_val(binary->symbols, stubs);
}

/* Whether it is a program that brings its own C library. */
static bool is_static_program(struct pp_image *image)
{
	if (image->has_interpreter || !image->header.e_entry)
		return false;
	return image->header.e_type == ET_EXEC || pp_image_dynamic(image, DT_FLAGS_1) & DF_1_PIE;
}

/* Any C library exports much the same names as ours, and hides the rest behind reserved ones. */
static bool has_libc_name(void *libc, const struct pp_symbol *symbol)
{
	const char *name = symbol->name;

	/* These thunks come with whichever object needs one first. */
	if (g_str_has_prefix(name, "__x86"))
		return false;
	if (g_str_has_prefix(name, "__") || g_str_has_prefix(name, "_IO_"))
		return true;
	return symbol->binding != PP_BIND_LOCAL && !g_str_has_prefix(name, "_Z") && libc &&
	       dlsym(libc, name);
}

/* A wait is named after the C library's caller, which must be told from the library. */
static void mark_libc(GArray *symbols)
{
	struct pp_symbol *all = (struct pp_symbol *)symbols->data, *last_global = NULL;
	void *libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);

	for (guint i = 0; i < symbols->len; i++) {
		struct pp_symbol *symbol = &all[i];

		symbol->in_libc = has_libc_name(libc, symbol);
		if (symbol->binding == PP_BIND_LOCAL)
			continue;
		/* The linker lays out a library in one piece, with its static functions. */
		if (last_global && last_global->in_libc && symbol->in_libc) {
			while (++last_global < symbol)
				last_global->in_libc = true;
		}
		last_global = symbol;
	}
	if (libc)
		dlclose(libc);
}

static void load_symbols(struct pp_binary *binary)
{
	GArray *symbols = binary->symbols = pp_symtab_new();

	binary->files = g_ptr_array_new();
	pp_symtab_add_section(symbols, binary->files, binary->image, ".symtab");
	if (!symbols->len)
		pp_symtab_add_section(symbols, binary->files, binary->debug, ".symtab");
	if (!symbols->len) {
		binary->embedded = pp_debugfile_embedded(binary->image);
		pp_symtab_add_section(symbols, binary->files, binary->embedded, ".symtab");
	}
	if (binary->image->has_sections)
		pp_symtab_add_section(symbols, binary->files, binary->image, ".dynsym");
	else
		pp_symtab_add_dynamic(symbols, binary->files, binary->image);
	add_stubs(binary, ".plt");
	add_stubs(binary, ".plt.sec");
	add_stubs(binary, ".plt.got");
	pp_symtab_finish(symbols);
	binary->name_index = pp_name_index_new(symbols, binary->files);
	binary->is_static = is_static_program(binary->image);
	if (binary->is_static)
		mark_libc(symbols);
	binary->bytes += symbols->len * sizeof(struct pp_symbol);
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
	binary->code = pp_code_new(image);
	binary->bytes += pp_image_seal(image) + pp_image_seal(binary->debug) +
			 pp_image_seal(binary->shared) + pp_image_seal(binary->embedded);
	return binary;
}

void pp_binary_free(struct pp_binary *binary)
{
	if (!binary)
		return;
	pp_code_free(binary->code);
	pp_cfi_free(binary->cfi);
	pp_inlines_free(binary->inlines);
	dwarf_end(binary->dwarf);
	dwarf_end(binary->shared_dwarf);
	pp_name_index_free(binary->name_index);
	g_ptr_array_unref(binary->files);
	g_array_unref(binary->symbols);
	pp_image_free(binary->embedded);
	pp_image_free(binary->shared);
	pp_image_free(binary->debug);
	pp_image_free(binary->image);
	g_free(binary);
}

void pp_binary_forget(struct pp_binary *binary)
{
	pp_cfi_forget(binary->cfi, binary->image);
	pp_code_forget(binary->code);
}

static bool covers(const struct pp_symbol *symbol, uint64_t addr)
{
	return symbol && addr - symbol->start < symbol->size;
}

/* @symbol is the floor of @addr. */
static struct pp_bounds bounds_of(const struct pp_binary *binary, const struct pp_symbol *symbol,
				  uint64_t addr)
{
	const struct pp_symbol *next = pp_symtab_next(binary->symbols, symbol);
	const GElf_Phdr *segment = pp_image_segment(binary->image, addr);
	uint64_t low = MAX(pp_cfi_floor(binary->cfi, addr), segment ? segment->p_vaddr : addr);

	/* The cold part of a function is entered with the frame already made. */
	if (covers(symbol, addr))
		return (struct pp_bounds){ symbol->start, symbol->start + symbol->size,
					   symbol->name != plt_name &&
						   !strstr(symbol->name, ".cold") };
	return (struct pp_bounds){
		.low = MAX(low, symbol ? symbol->start + symbol->size : 0),
		.high = MIN(pp_cfi_ceiling(binary->cfi, addr), next ? next->start : UINT64_MAX),
	};
}

static bool runs_to(struct pp_binary *binary, uint64_t start, struct pp_bounds bounds,
		    uint64_t addr)
{
	return start >= bounds.low && start <= addr &&
	       (addr < pp_code_extent(binary->code, start, bounds.high) || addr == start);
}

static struct pp_elf_function function_of(const struct pp_symbol *symbol)
{
	return (struct pp_elf_function){ symbol->start, symbol, symbol->in_libc };
}

/* The nearest symbol below is no guide by itself: stripping leaves only those that are exported. */
struct pp_elf_function pp_binary_function(struct pp_binary *binary, uint64_t addr)
{
	const struct pp_symbol *symbol = pp_symtab_floor(binary->symbols, addr);
	uint64_t entry = binary->image->header.e_entry, described;
	bool unsized = symbol && !symbol->size;
	struct pp_bounds bounds;

	if (covers(symbol, addr))
		return function_of(symbol);
	described = pp_cfi_function(binary->cfi, addr);
	if (described && unsized && symbol->start >= described)
		return function_of(symbol);
	if (described)
		return (struct pp_elf_function){ .start = described };
	bounds = bounds_of(binary, symbol, addr);
	if (unsized && runs_to(binary, symbol->start, bounds, addr))
		return function_of(symbol);
	/* Where the program has tables, what lacks them is musl. */
	return (struct pp_elf_function){
		.start = entry && runs_to(binary, entry, bounds, addr) ? entry : 0,
		.in_libc = binary->is_static && pp_cfi_ceiling(binary->cfi, 0) != UINT64_MAX,
	};
}

const char *pp_binary_symbol_name(struct pp_binary *binary, const struct pp_symbol *symbol,
				  char out[PP_NAME_MAX])
{
	bool overloaded =
		binary->inlines && pp_inlines_is_overloaded(binary->inlines, symbol->start);

	return pp_unique_symbol_name(binary->name_index, symbol, overloaded, out);
}

const struct pp_rule *pp_binary_derive_rule(struct pp_binary *binary, uint64_t addr, bool returns)
{
	const struct pp_symbol *symbol = pp_symtab_floor(binary->symbols, addr - returns);
	union pp_rule_draft draft;

	if (!pp_flow_rule(binary->code, addr, returns, bounds_of(binary, symbol, addr - returns),
			  &draft))
		return NULL;
	return pp_cfi_intern(binary->cfi, &draft);
}
