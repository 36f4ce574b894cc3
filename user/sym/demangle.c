// SPDX-License-Identifier: GPL-2.0-only
#include <demangle.h>
#include <glib.h>
#include <setjmp.h>
#include <stdbool.h>
#include <string.h>

#include "sym/demangle.h"

/* libiberty's use of the stack grows with the name, and its own limit of 1,024 bytes is too low. */
#define MAX_MANGLED 8192

struct output {
	char *text;
	size_t length;
	jmp_buf full;
};

/* Back-references let a short name expand exponentially, and libiberty cannot be asked to stop. */
static void append(const char *piece, size_t length, void *data)
{
	struct output *output = data;
	size_t fits = MIN(length, PP_NAME_MAX - 1 - output->length);

	memcpy(output->text + output->length, piece, fits);
	output->length += fits;
	output->text[output->length] = '\0';
	if (fits < length)
		longjmp(output->full, 1);
}

static bool expand(const char *mangled, char *out)
{
	struct output output = { .text = out };

	if (setjmp(output.full))
		return true;
	/* Rust first: its older names are valid C++ too. */
	if (rust_demangle_callback(mangled, DMGL_NO_OPTS, append, &output) && output.length)
		return true;
	output.length = 0;
	return cplus_demangle_v3_callback(mangled, DMGL_NO_RECURSE_LIMIT, append, &output) &&
	       output.length;
}

const char *pp_demangle(const char *name, char out[PP_NAME_MAX])
{
	size_t length = strnlen(name, MAX_MANGLED);
	const char *version = memchr(name, '@', length);
	char bare[MAX_MANGLED + 1];

	/* Go has module versions inside its names, which also have slashes. */
	if (version && version != name && !memchr(name, '/', length))
		length = version - name;
	memcpy(bare, name, length);
	bare[length] = '\0';
	if (bare[0] != '_' || (bare[1] != 'Z' && bare[1] != 'R') || !expand(bare, out))
		g_strlcpy(out, bare, PP_NAME_MAX);
	return out;
}
