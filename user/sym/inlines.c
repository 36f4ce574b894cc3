// SPDX-License-Identifier: GPL-2.0-only
/*
 * dwarf_getscopes() walks a whole compilation unit for each address, and finds the unit through
 * .debug_aranges, which clang omits. So index the units once, and a unit's functions on first use.
 */
#include <dwarf.h>
#include <glib.h>
#include <stdbool.h>

#include "sym/inlines.h"
#include "sym/ranges.h"

#define MAX_NESTING 128
/* Entries can share a long list of ranges. Real units stay far below this much work a search. */
#define MAX_STEPS (4 << 20)

struct scope {
	Dwarf_Die die;
	struct pp_ranges *functions; /* of a unit that has been used */
};

struct pp_inlines {
	struct pp_ranges *units;
	long steps_left; /* once it runs out, it stays out */
};

static void clear_scope(gpointer scope)
{
	pp_ranges_free(((struct scope *)scope)->functions);
}

static void get_scope(void *scope)
{
	g_rc_box_acquire(scope);
}

static void put_scope(void *scope)
{
	g_rc_box_release_full(scope, clear_scope);
}

static const struct pp_range_ops scope_ops = { get_scope, put_scope };

static bool next_range(struct pp_inlines *inlines, Dwarf_Die *die, ptrdiff_t *at, Dwarf_Addr *base,
		       struct pp_range *range)
{
	if (inlines->steps_left-- <= 0)
		return false;
	*at = dwarf_ranges(die, *at, base, &range->start, &range->end);
	return *at > 0;
}

static void add_scope(struct pp_inlines *inlines, struct pp_ranges *index, Dwarf_Die *die)
{
	struct pp_range range = { .value = g_rc_box_new0(struct scope) };
	ptrdiff_t at = 0;
	Dwarf_Addr base;

	((struct scope *)range.value)->die = *die;
	while (next_range(inlines, die, &at, &base, &range)) {
		/* The linker moves the code that it discards to address 0 or 1. */
		if (range.start <= 1 || range.start >= range.end)
			continue;
		get_scope(range.value);
		pp_ranges_add(index, &range);
	}
	put_scope(range.value);
}

static bool covers(struct pp_inlines *inlines, Dwarf_Die *die, uint64_t addr)
{
	struct pp_range range;
	ptrdiff_t at = 0;
	Dwarf_Addr base;

	while (next_range(inlines, die, &at, &base, &range)) {
		if (range.start <= addr && addr < range.end)
			return true;
	}
	return false;
}

static void index_functions(struct pp_inlines *inlines, struct pp_ranges *index, Dwarf_Die *parent,
			    int nesting)
{
	Dwarf_Die die;

	if (nesting > MAX_NESTING || dwarf_child(parent, &die))
		return;
	do {
		switch (dwarf_tag(&die)) {
		case DW_TAG_subprogram:
			add_scope(inlines, index, &die);
			/* Lambdas and nested functions are described inside their function. */
			__attribute__((fallthrough));
		case DW_TAG_namespace:
		case DW_TAG_module:
		case DW_TAG_class_type:
		case DW_TAG_structure_type:
		case DW_TAG_union_type:
		case DW_TAG_lexical_block:
			index_functions(inlines, index, &die, nesting + 1);
			break;
		default:
			break;
		}
	} while (inlines->steps_left-- > 0 && !dwarf_siblingof(&die, &die));
}

struct pp_inlines *pp_inlines_new(Dwarf *dwarf)
{
	struct pp_inlines *inlines = g_new0(struct pp_inlines, 1);
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	uint8_t type;

	inlines->units = pp_ranges_new(&scope_ops);
	inlines->steps_left = MAX_STEPS;
	/* For a skeleton unit libdw would open whatever file it names, without our precautions. */
	while (inlines->steps_left-- > 0 &&
	       !dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, NULL)) {
		if (type == DW_UT_compile)
			add_scope(inlines, inlines->units, &die);
	}
	return inlines;
}

void pp_inlines_free(struct pp_inlines *inlines)
{
	if (!inlines)
		return;
	pp_ranges_free(inlines->units);
	g_free(inlines);
}

static const char *name_of(Dwarf_Die *die)
{
	static const int kinds[] = { DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name };
	Dwarf_Attribute attribute;
	const char *name = NULL;

	for (size_t i = 0; !name && i < G_N_ELEMENTS(kinds); i++) {
		name = dwarf_formstring(dwarf_attr_integrate(die, kinds[i], &attribute));
		/* In C, a linkage name is an alias for the linker's sake, such as "__GI_write". */
		if (name && kinds[i] != DW_AT_name && !g_str_has_prefix(name, "_Z") &&
		    !g_str_has_prefix(name, "_R"))
			name = NULL;
	}
	return name;
}

/*
 * Intrinsics and fortified wrappers ask to be seen as part of their caller. The same mark on a
 * method only says that the compiler wrote it, as it does for a lambda.
 */
static bool is_transparent(Dwarf_Die *die)
{
	return dwarf_hasattr_integrate(die, DW_AT_artificial) &&
	       !dwarf_hasattr_integrate(die, DW_AT_object_pointer);
}

/* Replaces @die with its child that covers @addr. */
static bool descend(struct pp_inlines *inlines, Dwarf_Die *die, uint64_t addr)
{
	if (dwarf_child(die, die))
		return false;
	do {
		int tag = dwarf_tag(die);

		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
		    covers(inlines, die, addr))
			return true;
	} while (inlines->steps_left-- > 0 && !dwarf_siblingof(die, die));
	return false;
}

unsigned int pp_inlines_at(struct pp_inlines *inlines, uint64_t addr,
			   const char *names[PP_MAX_INLINES])
{
	const struct pp_range *range = pp_ranges_find(inlines->units, addr);
	unsigned int count = 0;
	struct scope *unit;
	Dwarf_Die die;

	if (!range || inlines->steps_left <= 0)
		return 0;
	inlines->steps_left = MAX_STEPS;
	unit = range->value;
	if (!unit->functions) {
		unit->functions = pp_ranges_new(&scope_ops);
		index_functions(inlines, unit->functions, &unit->die, 0);
	}
	range = pp_ranges_find(unit->functions, addr);
	if (!range)
		return 0;
	die = ((struct scope *)range->value)->die;
	while (count < PP_MAX_INLINES && descend(inlines, &die, addr)) {
		if (dwarf_tag(&die) != DW_TAG_inlined_subroutine || is_transparent(&die))
			continue;
		names[count] = name_of(&die);
		count += names[count] != NULL;
	}
	return count;
}
