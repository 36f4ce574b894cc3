// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <string.h>

#include "stack/elf/symtab.h"
#include "stack/symbols/kallsyms.h"

#define BLOCK_SIZE 65536
/* Symbols of one module that are farther apart lie in separate allocations. */
#define MAX_MODULE_FUNCTION 65536
#define MIN_PAGE_SIZE 4096

struct pp_kallsyms {
	GArray *symbols;
	GStringChunk *names; /* each is followed by a second string: its module, or "" */
	uint64_t text, stext, etext, core_end;
};

/* Returns whether code ends at the symbol. */
static bool note_boundary(struct pp_kallsyms *table, const char *name, uint64_t addr)
{
	if (!strcmp(name, "_text"))
		table->text = addr;
	else if (!strcmp(name, "_stext"))
		table->stext = addr;
	else if (!strcmp(name, "_etext"))
		table->etext = addr;
	return !strcmp(name, "_etext") || !strcmp(name, "_einittext");
}

static void parse_line(struct pp_kallsyms *table, char *line, size_t length)
{
	struct pp_symbol symbol = {};
	char *at = line, *name, *end = line + length;
	char type;

	for (; g_ascii_isxdigit(*at); at++)
		symbol.start =
			symbol.start << 4 | (*at <= '9' ? *at - '0' : (*at | 0x20) - 'a' + 10);
	if (!symbol.start || end - at < 5 || end[-1] != '\n')
		return;
	type = at[1];
	name = at + 3;
	end[-1] = '\0';
	at = strchrnul(name, '\t');
	if (!*at)
		table->core_end = MAX(table->core_end, symbol.start);
	*at = '\0';
	/* Padding before a function, and Arm's marks of code and data. */
	if (!strncmp(name, "__pfx_", 6) || *name == '$')
		return;
	if (!(*name == '_' && note_boundary(table, name, symbol.start)) && strchr("tTwW", type))
		symbol.name = g_string_chunk_insert_len(table->names, name, end - name);
	symbol.binding = type == 'T' ? PP_BIND_GLOBAL : type == 't' ? PP_BIND_LOCAL : PP_BIND_WEAK;
	g_array_append_val(table->symbols, symbol);
}

struct pp_kallsyms *pp_kallsyms_read(const char *path)
{
	struct pp_kallsyms *table = g_new0(struct pp_kallsyms, 1);
	char buffer[BLOCK_SIZE];
	FILE *file = fopen(path, "re");
	size_t capacity = 0;
	g_autofree char *line = NULL;
	ssize_t length;

	table->symbols = pp_symtab_new();
	table->names = g_string_chunk_new(BLOCK_SIZE);
	if (!file)
		return table;
	setvbuf(file, buffer, _IOFBF, sizeof(buffer));
	while ((length = getline(&line, &capacity, file)) > 0) {
		parse_line(table, line, length);
		/* The addresses are hidden; do not make the kernel print the rest. */
		if (!table->symbols->len && strstr(line, " T _stext"))
			break;
	}
	fclose(file);
	pp_symtab_finish(table->symbols);
	return table;
}

void pp_kallsyms_free(struct pp_kallsyms *table)
{
	if (!table)
		return;
	g_string_chunk_free(table->names);
	g_array_unref(table->symbols);
	g_free(table);
}

uint64_t pp_kallsyms_anchor(const struct pp_kallsyms *table, const char *name)
{
	if (!strcmp(name, "_text"))
		return table->text;
	if (!strcmp(name, "_etext"))
		return table->etext;
	return !strcmp(name, "_stext") ? table->stext : 0;
}

bool pp_kallsyms_is_core(const struct pp_kallsyms *table, uint64_t addr)
{
	return addr >= (table->text ?: table->stext) && addr < table->core_end;
}

static const char *module_of(const struct pp_symbol *symbol)
{
	return symbol->name + strlen(symbol->name) + 1;
}

/*
 * The file has no sizes, and between modules lies code that it does not list. So a module's last
 * function is sure to reach only to the end of its page.
 */
static uint64_t end_in_module(const struct pp_kallsyms *table, const struct pp_symbol *symbol)
{
	const struct pp_symbol *next = pp_symtab_next(table->symbols, symbol);

	if (next && next->name && next->start - symbol->start < MAX_MODULE_FUNCTION &&
	    !strcmp(module_of(next), module_of(symbol)))
		return next->start;
	return (symbol->start | (MIN_PAGE_SIZE - 1)) + 1;
}

bool pp_kallsyms_find(const struct pp_kallsyms *table, uint64_t addr,
		      struct pp_kernel_symbol *symbol)
{
	const struct pp_symbol *found = pp_symtab_floor(table->symbols, addr);
	const char *module;

	if (!found || !found->name)
		return false;
	module = module_of(found);
	if (addr >= (*module ? end_in_module(table, found) : table->core_end))
		return false;
	*symbol = (struct pp_kernel_symbol){ found->start, found->name, *module ? module : NULL };
	return true;
}
