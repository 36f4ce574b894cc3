/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * C++ names from DWARF's declarations, spelled as the demangler would. GCC gives no linker's name
 * to a function of internal linkage, so an inlined lambda would be just "operator()".
 */
#ifndef PP_STACK_SYMBOLS_DECLARATION_H
#define PP_STACK_SYMBOLS_DECLARATION_H

#include <elfutils/libdw.h>
#include <stdbool.h>

/* With its scopes, and with its parameters if it is overloaded. Free the result. */
char *pp_declaration_name(Dwarf_Die *function);
/* Whether its scope declares another of its name, with other parameters. */
bool pp_declaration_is_overloaded(Dwarf_Die *function);

#endif
