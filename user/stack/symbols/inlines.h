/* SPDX-License-Identifier: GPL-2.0-only */
/* The functions that the compiler inlined at an address, from DWARF. */
#ifndef PP_STACK_SYMBOLS_INLINES_H
#define PP_STACK_SYMBOLS_INLINES_H

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

#define PP_MAX_INLINES 64

struct pp_inlines;

/* @dwarf must outlive the result. */
struct pp_inlines *pp_inlines_new(Dwarf *dwarf);
void pp_inlines_free(struct pp_inlines *inlines);

/* Whether the function that was compiled at @addr is declared as one of several overloads. */
bool pp_inlines_is_overloaded(struct pp_inlines *inlines, uint64_t addr);
/* Gives their names, mangled if DWARF has them so, from the outermost inwards. Returns how many. */
unsigned int pp_inlines_at(struct pp_inlines *inlines, uint64_t addr,
			   const char *names[PP_MAX_INLINES]);

#endif
