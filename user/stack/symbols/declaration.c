// SPDX-License-Identifier: GPL-2.0-only
#include <dwarf.h>
#include <glib.h>
#include <string.h>

#include "stack/symbols/declaration.h"
#include "stack/symbols/demangle.h"

/* Damaged entries can refer to themselves. */
#define MAX_NESTING 32
#define MAX_STEPS (1 << 20)

struct name_writer {
	GString *text;
	int nesting;
	long *steps_left; /* shared with the writers that compare overloads */
};

static bool referent(Dwarf_Die *die, int name, Dwarf_Die *result)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr(die, name, &attribute), result);
}

/* The entry that stands in the scope, to which definitions and inlined copies refer. */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
	for (int i = 0; i < MAX_NESTING; i++) {
		Dwarf_Die next;

		if (!referent(&die, DW_AT_abstract_origin, &next) &&
		    !referent(&die, DW_AT_specification, &next))
			break;
		die = next;
	}
	return die;
}

static bool next_sibling(struct name_writer *writer, Dwarf_Die *die)
{
	return (*writer->steps_left)-- > 0 && !dwarf_siblingof(die, die);
}

/* Entries have no link to their parent, but each lies before its children. */
static bool find_parent(struct name_writer *writer, Dwarf_Die *die, Dwarf_Die *parent)
{
	Dwarf_Die child, next;

	if (!dwarf_diecu(die, parent, NULL, NULL))
		return false;
	while (!dwarf_child(parent, &child)) {
		for (next = child; next_sibling(writer, &next) && next.addr <= die->addr;)
			child = next;
		if (child.addr == die->addr)
			return true;
		*parent = child;
	}
	return false;
}

static bool descend(struct name_writer *writer)
{
	if (writer->nesting == MAX_NESTING || writer->text->len >= PP_NAME_MAX ||
	    (*writer->steps_left)-- <= 0)
		return false;
	writer->nesting++;
	return true;
}

static void write_name(struct name_writer *writer, Dwarf_Die *entity);
static void write_parameters(struct name_writer *writer, Dwarf_Die *function);

static const char *base_type_name(Dwarf_Die *type)
{
	static const char *const spellings[][2] = {
		{ "short int", "short" },
		{ "short unsigned int", "unsigned short" },
		{ "long int", "long" },
		{ "long unsigned int", "unsigned long" },
		{ "long long int", "long long" },
		{ "long long unsigned int", "unsigned long long" },
	};
	const char *name = dwarf_diename(type) ?: "?";

	for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
		if (!strcmp(name, spellings[i][0]))
			return spellings[i][1];
	}
	return name;
}

/* What a type adds to the one that it is made from, or NULL if it stands by itself. */
static const char *modifier_of(unsigned int tag)
{
	static const char *const modifiers[] = {
		[DW_TAG_const_type] = " const",	       [DW_TAG_volatile_type] = " volatile",
		[DW_TAG_pointer_type] = "*",	       [DW_TAG_reference_type] = "&",
		[DW_TAG_rvalue_reference_type] = "&&", [DW_TAG_ptr_to_member_type] = "::*",
		[DW_TAG_array_type] = " []",	       [DW_TAG_typedef] = "",
		[DW_TAG_restrict_type] = "",	       [DW_TAG_subroutine_type] = "",
	};

	return tag < G_N_ELEMENTS(modifiers) ? modifiers[tag] : NULL;
}

/* Writes the type of @owner. A parameter's own qualifiers are no part of a signature. */
static void write_type(struct name_writer *writer, Dwarf_Die *owner, bool outermost)
{
	Dwarf_Die type, inner;
	bool qualifier;
	int tag;

	if (!referent(owner, DW_AT_type, &type)) {
		g_string_append(writer->text, "void");
		return;
	}
	if (!descend(writer))
		return;
	tag = dwarf_tag(&type);
	qualifier = tag == DW_TAG_const_type || tag == DW_TAG_volatile_type;
	if (tag == DW_TAG_base_type) {
		g_string_append(writer->text, base_type_name(&type));
	} else if (!modifier_of(tag) ||
		   (tag == DW_TAG_typedef && referent(&type, DW_AT_type, &inner) &&
		    !modifier_of(dwarf_tag(&inner)) && !dwarf_diename(&inner))) {
		write_name(writer, &type);
	} else {
		write_type(writer, &type, outermost && (qualifier || tag == DW_TAG_typedef));
		g_string_append(writer->text, outermost && qualifier ? "" : modifier_of(tag));
		if (tag == DW_TAG_subroutine_type)
			write_parameters(writer, &type);
	}
	writer->nesting--;
}

static bool points_to_const(Dwarf_Die *parameter)
{
	Dwarf_Die type;

	return referent(parameter, DW_AT_type, &type) && !dwarf_peel_type(&type, &type) &&
	       referent(&type, DW_AT_type, &type) && dwarf_tag(&type) == DW_TAG_const_type;
}

static void write_parameters(struct name_writer *writer, Dwarf_Die *function)
{
	const char *separator = "";
	bool is_const = false;
	Dwarf_Die die;

	g_string_append_c(writer->text, '(');
	for (bool more = !dwarf_child(function, &die); more; more = next_sibling(writer, &die)) {
		int tag = dwarf_tag(&die);

		if (tag != DW_TAG_formal_parameter && tag != DW_TAG_unspecified_parameters)
			continue;
		if (dwarf_hasattr(&die, DW_AT_artificial)) {
			is_const |= points_to_const(&die);
			continue;
		}
		g_string_append(writer->text, separator);
		separator = ", ";
		if (tag == DW_TAG_formal_parameter)
			write_type(writer, &die, true);
		else
			g_string_append(writer->text, "...");
	}
	g_string_append(writer->text, is_const ? ") const" : ")");
	if (dwarf_hasattr(function, DW_AT_reference))
		g_string_append(writer->text, " &");
	if (dwarf_hasattr(function, DW_AT_rvalue_reference))
		g_string_append(writer->text, " &&");
}

static char *parameters_of(const struct name_writer *parent, Dwarf_Die *function)
{
	struct name_writer writer = { g_string_new(NULL), parent->nesting, parent->steps_left };

	write_parameters(&writer, function);
	return g_string_free(writer.text, false);
}

static bool has_overload(struct name_writer *writer, Dwarf_Die *function, Dwarf_Die *scope)
{
	const char *name = dwarf_diename(function);
	g_autofree char *ours = NULL;
	Dwarf_Attribute attribute;
	Dwarf_Die die;

	for (bool more = name && !dwarf_child(scope, &die); more;
	     more = next_sibling(writer, &die)) {
		g_autofree char *theirs = NULL;

		if (die.addr == function->addr || dwarf_tag(&die) != DW_TAG_subprogram ||
		    g_strcmp0(dwarf_formstring(dwarf_attr(&die, DW_AT_name, &attribute)), name))
			continue;
		ours = ours ?: parameters_of(writer, function);
		theirs = parameters_of(writer, &die);
		if (strcmp(ours, theirs) != 0)
			return true;
	}
	return false;
}

static bool is_closure(struct name_writer *writer, Dwarf_Die *type)
{
	Dwarf_Die die;

	for (bool more = !dwarf_child(type, &die); more; more = next_sibling(writer, &die)) {
		if (g_str_has_prefix(dwarf_diename(&die) ?: "", "operator()"))
			return true;
	}
	return false;
}

/* The demangler numbers these, but DWARF may leave out some of those that it counts. */
static void write_unnamed(struct name_writer *writer, Dwarf_Die *die)
{
	int line = 0, column = 0;

	if (dwarf_tag(die) == DW_TAG_namespace) {
		g_string_append(writer->text, "(anonymous namespace)");
		return;
	}
	dwarf_decl_line(die, &line);
	dwarf_decl_column(die, &column);
	g_string_append_printf(writer->text, "{%s:%d:%d}",
			       is_closure(writer, die) ? "lambda" : "unnamed", line, column);
}

static void write_name(struct name_writer *writer, Dwarf_Die *entity)
{
	Dwarf_Die die = declaration_of(*entity), scope;
	int tag = dwarf_tag(&die);
	bool scoped;

	if (tag == DW_TAG_compile_unit || tag == DW_TAG_partial_unit || tag == DW_TAG_type_unit ||
	    !descend(writer))
		return;
	scoped = find_parent(writer, &die, &scope);
	if (scoped) {
		size_t before = writer->text->len;

		write_name(writer, &scope);
		if (writer->text->len > before && tag != DW_TAG_lexical_block)
			g_string_append(writer->text, "::");
	}
	if (dwarf_diename(&die))
		g_string_append(writer->text, dwarf_diename(&die));
	else if (tag != DW_TAG_lexical_block)
		write_unnamed(writer, &die);
	if (scoped && tag == DW_TAG_subprogram && has_overload(writer, &die, &scope))
		write_parameters(writer, &die);
	writer->nesting--;
}

char *pp_declaration_name(Dwarf_Die *function)
{
	long steps_left = MAX_STEPS;
	struct name_writer writer = { g_string_new(NULL), 0, &steps_left };

	write_name(&writer, function);
	if (steps_left <= 0)
		g_string_assign(writer.text, dwarf_diename(function) ?: "");
	return g_string_free(writer.text, false);
}

bool pp_declaration_is_overloaded(Dwarf_Die *function)
{
	long steps_left = MAX_STEPS;
	struct name_writer writer = { .steps_left = &steps_left };
	Dwarf_Die die = declaration_of(*function), scope;

	return find_parent(&writer, &die, &scope) && has_overload(&writer, &die, &scope);
}
