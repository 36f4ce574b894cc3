// SPDX-License-Identifier: GPL-2.0-only
#include <demangle.h>
#include <glib.h>
#include <setjmp.h>
#include <stdbool.h>
#include <string.h>

#include "stack/symbols/demangle.h"

/* libiberty's use of the stack grows with the name, and its own limit of 1,024 bytes is too low. */
#define MAX_MANGLED 8192

struct demangled {
	char *text;
	size_t length;
	jmp_buf full;
};

/* Back-references let a short name expand exponentially, and libiberty cannot be asked to stop. */
static void append(const char *piece, size_t length, void *data)
{
	struct demangled *output = data;
	size_t fits = MIN(length, PP_NAME_MAX - 1 - output->length);

	memcpy(output->text + output->length, piece, fits);
	output->length += fits;
	output->text[output->length] = '\0';
	if (fits < length)
		longjmp(output->full, 1);
}

static bool expand(char *mangled, int options, char *out)
{
	struct demangled output = { .text = out };
	char *const suffix = strchr(mangled, '.');
	bool found;

	if (setjmp(output.full))
		return true;
	/* Rust first: its older names are valid C++ too. */
	if (rust_demangle_callback(mangled, DMGL_NO_OPTS, append, &output) && output.length)
		return true;
	output.length = 0;
	/* The compiler's copies of a function, such as ".cold" and ".isra.0", count as the function. */
	if (suffix)
		*suffix = '\0';
	found = cplus_demangle_v3_callback(mangled, options | DMGL_NO_RECURSE_LIMIT, append,
					   &output);
	if (suffix)
		*suffix = '.';
	return found && output.length;
}

static const char *demangle(const char *name, int options, char out[PP_NAME_MAX])
{
	size_t length = strnlen(name, MAX_MANGLED);
	const char *version = memchr(name, '@', length);
	char bare[MAX_MANGLED + 1];

	/* Go has module versions inside its names, which also have slashes. */
	if (version && version != name && !memchr(name, '/', length))
		length = version - name;
	memcpy(bare, name, length);
	bare[length] = '\0';
	if (bare[0] != '_' || (bare[1] != 'Z' && bare[1] != 'R') || !expand(bare, options, out))
		g_strlcpy(out, bare, PP_NAME_MAX);
	return out;
}

const char *pp_demangle(const char *name, char out[PP_NAME_MAX])
{
	return demangle(name, DMGL_NO_OPTS, out);
}

const char *pp_demangle_signature(const char *name, char out[PP_NAME_MAX])
{
	return demangle(name, DMGL_PARAMS | DMGL_RET_DROP, out);
}
