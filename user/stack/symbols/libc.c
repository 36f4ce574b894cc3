// SPDX-License-Identifier: GPL-2.0-only
#include <dlfcn.h>
#include <gnu/lib-names.h>

#include "stack/symbols/libc.h"
#include "stack/elf/symtab.h"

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

void pp_libc_mark(GArray *symbols)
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
