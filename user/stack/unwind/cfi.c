// SPDX-License-Identifier: GPL-2.0-only
#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "stack/unwind/cfi.h"

#define BUCKET_SHIFT 10

/* The layout that every linker gives .eh_frame_hdr. Entries follow, sorted by start. */
struct eh_frame_header {
	uint8_t version, pointer_encoding, count_encoding, entry_encoding;
	int32_t eh_frame;
	uint32_t count;
};

struct eh_frame_entry {
	int32_t start, fde; /* relative to the index */
};

/* Addresses that are known to share a rule. */
struct cfi_row {
	uint64_t start, end;
	const struct pp_rule *rule;
	bool indexed; /* it is from .eh_frame */
};

struct pp_cfi {
	GHashTable *rules; /* each distinct one once: a few hundred, so they stay in the cache */
	GHashTable *rows; /* arrays of them, by the bucket of their start */
	Dwarf_CFI *eh_frame, *debug_frame;
	const struct pp_abi *abi;
	uint64_t index_base;
	const struct eh_frame_entry *index;
	size_t nr_entries;
	GArray *own_index;
};

static bool adopt_index(struct pp_cfi *cfi, struct pp_image *image)
{
	const struct eh_frame_header *header;
	GElf_Shdr section = { .sh_addr = image->eh_frame_hdr.p_vaddr };
	Elf_Data *data;

	if (image->has_sections)
		data = elf_getdata(pp_image_section(image, ".eh_frame_hdr", &section), NULL);
	else
		data = pp_image_bytes(image, section.sh_addr, image->eh_frame_hdr.p_filesz,
				      ELF_T_WORD);
	if (!data || !data->d_buf || data->d_size < sizeof(*header))
		return false;
	header = data->d_buf;
	if (header->version != 1 || (header->pointer_encoding & 7) != DW_EH_PE_udata4 ||
	    header->count_encoding != DW_EH_PE_udata4 ||
	    header->entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return false;
	cfi->index_base = section.sh_addr;
	cfi->index = (const struct eh_frame_entry *)(header + 1);
	cfi->nr_entries =
		MIN(header->count, (data->d_size - sizeof(*header)) / sizeof(*cfi->index));
	return true;
}

static int compare_entries(const void *left, const void *right)
{
	const struct eh_frame_entry *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

/* Static executables have no index. Their starts are 32 bits, relative to where they are stored. */
static void build_index(struct pp_cfi *cfi, const struct pp_image *image)
{
	GElf_Shdr section;
	Elf_Data *data = elf_getdata(pp_image_section(image, ".eh_frame", &section), NULL);
	Dwarf_CFI_Entry record;
	Dwarf_Off at = 0;

	if (!data || !data->d_buf)
		return;
	cfi->own_index = g_array_new(false, false, sizeof(struct eh_frame_entry));
	while (!dwarf_next_cfi(image->header.e_ident, data, true, at, &at, &record)) {
		struct eh_frame_entry entry = {};
		uint32_t relative;

		if (dwarf_cfi_cie_p(&record) || record.fde.end - record.fde.start < 4)
			continue;
		memcpy(&relative, record.fde.start, sizeof(relative));
		entry.start = relative + (record.fde.start - (const uint8_t *)data->d_buf);
		g_array_append_val(cfi->own_index, entry);
	}
	g_array_sort(cfi->own_index, compare_entries);
	cfi->index_base = section.sh_addr;
	cfi->index = (const struct eh_frame_entry *)cfi->own_index->data;
	cfi->nr_entries = cfi->own_index->len;
}

static size_t rule_size(const struct pp_rule *rule)
{
	return sizeof(*rule) + rule->nr_regs * sizeof(*rule->regs);
}

static guint rule_hash(gconstpointer key)
{
	const struct pp_rule *rule = key;
	guint hash = (guint)rule->cfa.offset * 31 + rule->cfa.base;

	for (uint32_t i = 0; i < rule->nr_regs; i++)
		hash = (hash * 31 + rule->regs[i].reg) * 31 + (guint)rule->regs[i].offset;
	return hash;
}

static gboolean rule_equal(gconstpointer a, gconstpointer b)
{
	return rule_size(a) == rule_size(b) && !memcmp(a, b, rule_size(a));
}

struct pp_cfi *pp_cfi_new(struct pp_image *image, Dwarf *dwarf)
{
	struct pp_cfi *cfi = g_new0(struct pp_cfi, 1);

	cfi->rules = g_hash_table_new_full(rule_hash, rule_equal, g_free, NULL);
	cfi->rows = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	/* The rules of other machines are never followed, but their extents still bound functions. */
	cfi->abi = pp_abi_of(image->header.e_machine) ?: &pp_abi_x86_64;
	/* Without sections, libdw follows PT_GNU_EH_FRAME and reads to the end of the file. */
	if (pp_image_section(image, ".eh_frame", NULL) ||
	    (!image->has_sections && pp_image_afford(image, image->file_size)))
		cfi->eh_frame = dwarf_getcfi_elf(image->elf);
	if (dwarf)
		cfi->debug_frame = dwarf_getcfi(dwarf);
	if (!adopt_index(cfi, image))
		build_index(cfi, image);
	return cfi;
}

void pp_cfi_free(struct pp_cfi *cfi)
{
	if (cfi->own_index)
		g_array_unref(cfi->own_index);
	g_hash_table_unref(cfi->rows);
	g_hash_table_unref(cfi->rules);
	dwarf_cfi_end(cfi->eh_frame);
	g_free(cfi);
}

void pp_cfi_forget(struct pp_cfi *cfi, const struct pp_image *image)
{
	g_hash_table_remove_all(cfi->rows);
	g_hash_table_remove_all(cfi->rules);
	/* libdw keeps every function that it has met. The sections stay with libelf. */
	if (cfi->eh_frame && image->has_sections) {
		dwarf_cfi_end(cfi->eh_frame);
		cfi->eh_frame = dwarf_getcfi_elf(image->elf);
	}
}

static size_t entries_up_to(const struct pp_cfi *cfi, uint64_t addr)
{
	size_t low = 0, high = cfi->nr_entries;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (cfi->index_base + cfi->index[middle].start <= addr)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

uint64_t pp_cfi_floor(const struct pp_cfi *cfi, uint64_t addr)
{
	size_t count = entries_up_to(cfi, addr);

	return count ? cfi->index_base + cfi->index[count - 1].start : 0;
}

uint64_t pp_cfi_ceiling(const struct pp_cfi *cfi, uint64_t addr)
{
	size_t count = entries_up_to(cfi, addr);

	return count < cfi->nr_entries ? cfi->index_base + cfi->index[count].start : UINT64_MAX;
}

/* An expression that is too long becomes an empty one, which fails. */
static struct pp_reg_rule by_expression(const Dwarf_Op *ops, size_t nr_ops)
{
	return (struct pp_reg_rule){
		.kind = PP_BY_EXPRESSION,
		.nr_ops = nr_ops <= UINT8_MAX ? nr_ops : 0,
		.ops = ops,
	};
}

/* libdw spells even the simple rules as expressions. Turns them back. */
static struct pp_reg_rule simplify(const Dwarf_Op *ops, size_t nr_ops)
{
	if (ops[0].atom == DW_OP_regx)
		return pp_reg_rule_from_reg(0, ops[0].number, 0);
	return (struct pp_reg_rule){
		.kind = ops[nr_ops - 1].atom == DW_OP_stack_value ? PP_FROM_CFA : PP_AT_CFA,
		.offset = nr_ops > 1 && ops[1].atom == DW_OP_plus_uconst ? ops[1].number : 0,
	};
}

static bool is_plain(const struct pp_cfi *cfi, const struct pp_rule *rule)
{
	for (uint32_t i = 0; i < rule->nr_regs; i++) {
		if (rule->regs[i].kind != PP_AT_CFA || rule->regs[i].reg == cfi->abi->sp)
			return false;
	}
	return !rule->signal && rule->nr_regs &&
	       rule->regs[rule->nr_regs - 1].reg == rule->return_reg;
}

/* @rule is zeroed, and has room for every register. */
static bool translate(const struct pp_cfi *cfi, Dwarf_Frame *frame, struct pp_rule *rule)
{
	int return_reg = dwarf_frame_info(frame, NULL, NULL, &rule->signal);
	Dwarf_Op simple[3], *ops;
	size_t nr_ops;

	if (return_reg < 0 || return_reg >= cfi->abi->nr_columns ||
	    dwarf_frame_cfa(frame, &ops, &nr_ops) || !nr_ops)
		return false;
	rule->return_reg = return_reg;
	if (nr_ops == 1 && ops->atom == DW_OP_bregx)
		rule->cfa = pp_reg_rule_from_reg(0, ops->number, ops->number2);
	else
		rule->cfa = by_expression(ops, nr_ops);

	for (int reg = 0; reg < cfi->abi->nr_columns; reg++) {
		struct pp_reg_rule how;

		if (dwarf_frame_register(frame, reg, simple, &ops, &nr_ops))
			return false;
		/* "Undefined" counts for nothing else, as libdw says it of an untouched %rbx. */
		if (!nr_ops) {
			rule->outermost |= reg == return_reg && ops;
			continue;
		}
		how = ops == simple ? simplify(ops, nr_ops) : by_expression(ops, nr_ops);
		how.reg = reg;
		/* Every step sets the stack pointer so. */
		if (reg != cfi->abi->sp || how.kind != PP_FROM_CFA || how.offset)
			rule->regs[rule->nr_regs++] = how;
	}
	return true;
}

const struct pp_rule *pp_cfi_intern(struct pp_cfi *cfi, union pp_rule_draft *draft)
{
	struct pp_rule *rule = &draft->rule, *known;

	rule->plain = is_plain(cfi, rule);
	known = g_hash_table_lookup(cfi->rules, rule);
	if (!known)
		g_hash_table_add(cfi->rules, known = g_memdup2(rule, rule_size(rule)));
	return known;
}

/*
 * libdw runs a function's instructions from its start for every address. It also tells where the
 * row starts, but wrongly after DW_CFA_restore_state, so a row counts from @addr only.
 */
static bool read_row(struct pp_cfi *cfi, uint64_t addr, struct cfi_row *row)
{
	union pp_rule_draft draft = {};
	Dwarf_Frame *frame;

	row->indexed = !dwarf_cfi_addrframe(cfi->eh_frame, addr, &frame);
	if (!row->indexed && dwarf_cfi_addrframe(cfi->debug_frame, addr, &frame))
		return false;
	row->rule = translate(cfi, frame, &draft.rule) ? pp_cfi_intern(cfi, &draft) : NULL;
	row->start = addr;
	dwarf_frame_info(frame, NULL, &row->end, NULL);
	free(frame);
	return true;
}

static struct cfi_row find_row(struct pp_cfi *cfi, uint64_t addr)
{
	gpointer bucket = GSIZE_TO_POINTER(addr >> BUCKET_SHIFT);
	GArray *rows = g_hash_table_lookup(cfi->rows, bucket);
	struct cfi_row row;

	for (guint i = 0; rows && i < rows->len; i++) {
		row = g_array_index(rows, struct cfi_row, i);
		if (row.start <= addr && addr < row.end)
			return row;
	}
	if (!read_row(cfi, addr, &row))
		return (struct cfi_row){};
	if (!rows) {
		rows = g_array_new(false, false, sizeof(row));
		g_hash_table_insert(cfi->rows, bucket, rows);
	}
	for (guint i = 0; i < rows->len; i++) {
		if (g_array_index(rows, struct cfi_row, i).end == row.end)
			g_array_remove_index_fast(rows, i);
	}
	g_array_append_val(rows, row);
	return row;
}

const struct pp_rule *pp_cfi_rule(struct pp_cfi *cfi, uint64_t addr)
{
	return find_row(cfi, addr).rule;
}

uint64_t pp_cfi_function(struct pp_cfi *cfi, uint64_t addr)
{
	return find_row(cfi, addr).indexed ? pp_cfi_floor(cfi, addr) : 0;
}
