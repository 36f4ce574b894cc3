// SPDX-License-Identifier: GPL-2.0-only
/*
 * dwarf_getscopes() walks a whole compilation unit for each address, and finds the unit through
 * .debug_aranges, which clang omits. So index the units once, and a unit's functions on first use.
 */
#include <dwarf.h>
#include <glib.h>
#include <stdbool.h>

#include "stack/maps/ranges.h"
#include "stack/symbols/declaration.h"
#include "stack/symbols/inlines.h"

#define MAX_NESTING 128
/* Entries can share a long list of ranges. Real units stay far below this much work a search. */
#define MAX_STEPS (4 << 20)

struct code_scope {
	Dwarf_Die die;
	struct pp_ranges *functions; /* of a unit that has been used */
};

struct pp_inlines {
	struct pp_ranges *units;
	GHashTable *spelled; /* the names that were put together, by their entries */
	long steps_left; /* once it runs out, it stays out */
};

static void clear_scope(gpointer scope)
{
	pp_ranges_free(((struct code_scope *)scope)->functions);
}

static void put_scope(void *scope)
{
	g_rc_box_release_full(scope, clear_scope);
}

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
	struct pp_range range = { .value = g_rc_box_new0(struct code_scope) };
	ptrdiff_t at = 0;
	Dwarf_Addr base;

	((struct code_scope *)range.value)->die = *die;
	while (next_range(inlines, die, &at, &base, &range)) {
		/* The linker moves the code that it discards to address 0 or 1. */
		if (range.start <= 1 || range.start >= range.end)
			continue;
		g_rc_box_acquire(range.value);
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

	inlines->units = pp_ranges_new(g_rc_box_acquire, put_scope);
	inlines->spelled = g_hash_table_new_full(NULL, NULL, NULL, g_free);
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
	g_hash_table_unref(inlines->spelled);
	pp_ranges_free(inlines->units);
	g_free(inlines);
}

static const char *mangled_name(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	const char *name = dwarf_formstring(
		dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute) ?:
			dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &attribute));

	/* In C, a linkage name is an alias for the linker's sake, such as "__GI_write". */
	return name && (g_str_has_prefix(name, "_Z") || g_str_has_prefix(name, "_R")) ? name : NULL;
}

static bool is_cxx(Dwarf_Die *die)
{
	Dwarf_Die unit;

	switch (dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1) {
	case DW_LANG_C_plus_plus:
	case DW_LANG_C_plus_plus_03:
	case DW_LANG_C_plus_plus_11:
	case DW_LANG_C_plus_plus_14:
		return true;
	default:
		return false;
	}
}

static const char *name_of(struct pp_inlines *inlines, Dwarf_Die *die)
{
	const char *name = mangled_name(die);
	Dwarf_Attribute attribute;
	Dwarf_Die origin;

	if (name || !dwarf_diename(die) || !is_cxx(die) ||
	    !dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &attribute), &origin))
		return name ?: dwarf_diename(die);
	if (!g_hash_table_contains(inlines->spelled, origin.addr))
		g_hash_table_insert(inlines->spelled, origin.addr, pp_declaration_name(&origin));
	return g_hash_table_lookup(inlines->spelled, origin.addr);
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

static bool find_function(struct pp_inlines *inlines, uint64_t addr, Dwarf_Die *die)
{
	const struct pp_range *range = pp_ranges_find(inlines->units, addr);
	struct code_scope *unit;

	if (!range || inlines->steps_left <= 0)
		return false;
	inlines->steps_left = MAX_STEPS;
	unit = range->value;
	if (!unit->functions) {
		unit->functions = pp_ranges_new(g_rc_box_acquire, put_scope);
		index_functions(inlines, unit->functions, &unit->die, 0);
	}
	range = pp_ranges_find(unit->functions, addr);
	if (range)
		*die = ((struct code_scope *)range->value)->die;
	return range;
}

bool pp_inlines_is_overloaded(struct pp_inlines *inlines, uint64_t addr)
{
	Dwarf_Die die;

	/* Overloads that have linker's names are found by those, which is quicker. */
	return find_function(inlines, addr, &die) && is_cxx(&die) && !mangled_name(&die) &&
	       pp_declaration_is_overloaded(&die);
}

unsigned int pp_inlines_at(struct pp_inlines *inlines, uint64_t addr,
			   const char *names[PP_MAX_INLINES])
{
	unsigned int count = 0;
	Dwarf_Die die;

	if (!find_function(inlines, addr, &die))
		return 0;
	while (count < PP_MAX_INLINES && descend(inlines, &die, addr)) {
		if (dwarf_tag(&die) != DW_TAG_inlined_subroutine || is_transparent(&die))
			continue;
		names[count] = name_of(inlines, &die);
		count += names[count] != NULL;
	}
	return count;
}
