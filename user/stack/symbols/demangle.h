/* SPDX-License-Identifier: GPL-2.0-only */
/* From the linker's name of a function to the programmer's. */
#ifndef PP_STACK_SYMBOLS_DEMANGLE_H
#define PP_STACK_SYMBOLS_DEMANGLE_H

/* Longer names are cut. */
#define PP_NAME_MAX 4096

/*
 * Demangles C++ and Rust, leaving out parameters and hashes, and drops any symbol version. Other
 * names are copied. Returns @out.
 */
const char *pp_demangle(const char *name, char out[PP_NAME_MAX]);
/* The same, but a C++ function has its parameters and qualifiers: "Queue::at(int) const". */
const char *pp_demangle_signature(const char *name, char out[PP_NAME_MAX]);

#endif
