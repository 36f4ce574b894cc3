// SPDX-License-Identifier: GPL-2.0-only
/*
 * Demangling every name of a large program would hold up a recording for seconds. So names are
 * grouped by their leading identifiers, and a group is demangled when one of its names is wanted.
 */
#include <stdio.h>
#include <string.h>

#include "stack/symbols/unique.h"

struct indexed_name {
	const char *name;
	const struct pp_symbol *symbol; /* NULL if the name is from DWARF */
	guint next; /* in its chain: 1 + the index, or 0 */
};

struct pp_name_index {
	const GArray *symbols;
	const GPtrArray *files;
	GPtrArray *strings; /* sections that have not been read yet */
	GArray *entries; /* NULL until the first use */
	/* Each entry is on one chain, by the hash of its stem or, later, of its short name. */
	GHashTable *by_stem, *by_name;
};

struct pp_name_index *pp_name_index_new(const GArray *symbols, const GPtrArray *files)
{
	struct pp_name_index *names = g_new0(struct pp_name_index, 1);

	names->symbols = symbols;
	names->files = files;
	names->strings = g_ptr_array_new();
	names->by_stem = g_hash_table_new(NULL, NULL);
	names->by_name = g_hash_table_new(NULL, NULL);
	return names;
}

void pp_name_index_free(struct pp_name_index *names)
{
	if (names->entries)
		g_array_unref(names->entries);
	g_hash_table_unref(names->by_name);
	g_hash_table_unref(names->by_stem);
	g_ptr_array_unref(names->strings);
	g_free(names);
}

void pp_name_index_add_strings(struct pp_name_index *names, const Elf_Data *strings)
{
	if (strings)
		g_ptr_array_add(names->strings, (gpointer)strings);
}

static bool is_mangled(const char *name)
{
	return name[0] == '_' && name[1] == 'Z';
}

static guint hash_text(guint hash, const char *text, size_t length)
{
	while (length--)
		hash = hash * 33 + (unsigned char)*text++;
	return hash;
}

/* Equal for all overloads: it covers "app" and "Queue" of _ZNK3app5QueueIiE2atEi. */
static guint hash_stem(const char *name)
{
	size_t marks;
	bool nested;
	guint hash = 0;

	if (!is_mangled(name))
		return hash_text(0, name, strcspn(name, "@"));
	/* Local, static, nested; volatile, const and reference qualifiers; "std". */
	marks = strspn(name + 2, "ZLNVKROSt");
	nested = memchr(name + 2, 'N', marks);
	name += 2 + marks;
	while (g_ascii_isdigit(*name)) {
		char *text;
		size_t length = g_ascii_strtoull(name, &text, 10);

		length = strnlen(text, MIN(length, PP_NAME_MAX));
		hash = hash_text(hash, text, length);
		if (!nested)
			break;
		name = text + length + (text[length] == 'L');
	}
	return hash;
}

static struct indexed_name *entry_at(const struct pp_name_index *names, guint link)
{
	return link ? &g_array_index(names->entries, struct indexed_name, link - 1) : NULL;
}

static guint chain_of(GHashTable *chains, guint hash)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(chains, GUINT_TO_POINTER(hash)));
}

static void prepend(struct pp_name_index *names, GHashTable *chains, guint hash, guint link)
{
	entry_at(names, link)->next = chain_of(chains, hash);
	g_hash_table_insert(chains, GUINT_TO_POINTER(hash), GUINT_TO_POINTER(link));
}

static void add_entry(struct pp_name_index *names, const char *name, const struct pp_symbol *symbol)
{
	struct indexed_name entry = { .name = name, .symbol = symbol };

	g_array_append_val(names->entries, entry);
	prepend(names, names->by_stem, hash_stem(name), names->entries->len);
}

/* Rust has no overloads, and ends its names with a hash. */
static bool is_rust(const char *name, size_t length)
{
	const size_t hash = strlen("17h0123456789abcdefE");

	return length > hash && g_str_has_prefix(name + length - hash, "17h");
}

static void read_strings(struct pp_name_index *names, const Elf_Data *strings)
{
	const char *at = strings->d_buf, *end = at + strings->d_size, *nul;

	for (; (nul = memchr(at, '\0', end - at)); at = nul + 1) {
		if (is_mangled(at) && !is_rust(at, nul - at))
			add_entry(names, at, NULL);
	}
}

/* Returns the first of a chain that holds all those which @name's short form, @text, stands for. */
static const struct indexed_name *with_short_name(struct pp_name_index *names, const char *name,
						  const char *text)
{
	guint stem = hash_stem(name), next;
	char other[PP_NAME_MAX];

	if (!names->entries) {
		const struct pp_symbol *symbol = NULL;

		names->entries = g_array_new(false, false, sizeof(struct indexed_name));
		while ((symbol = pp_symtab_next(names->symbols, symbol)))
			add_entry(names, symbol->name, symbol);
	}
	while (is_mangled(name) && names->strings->len)
		read_strings(names, g_ptr_array_steal_index(names->strings, 0));
	for (guint link = chain_of(names->by_stem, stem); link; link = next) {
		const struct indexed_name *entry = entry_at(names, link);

		next = entry->next;
		prepend(names, names->by_name, g_str_hash(pp_demangle(entry->name, other)), link);
	}
	g_hash_table_remove(names->by_stem, GUINT_TO_POINTER(stem));
	return entry_at(names, chain_of(names->by_name, g_str_hash(text)));
}

/* Gives @name its parameters in @text, which holds it without them, if it needs them. */
static void add_parameters(struct pp_name_index *names, const char *name, bool overloaded,
			   char text[PP_NAME_MAX])
{
	char signature[PP_NAME_MAX], other[PP_NAME_MAX];

	if (!is_mangled(name) || !strcmp(pp_demangle_signature(name, signature), text))
		return;
	for (const struct indexed_name *entry = with_short_name(names, name, text);
	     entry && !overloaded; entry = entry_at(names, entry->next)) {
		overloaded = strcmp(pp_demangle_signature(entry->name, other), signature) != 0 &&
			     !strcmp(pp_demangle(entry->name, other), text);
	}
	if (overloaded)
		g_strlcpy(text, signature, PP_NAME_MAX);
}

const char *pp_unique_inlined_name(struct pp_name_index *names, const char *name,
				   char out[PP_NAME_MAX])
{
	pp_demangle(name, out);
	add_parameters(names, name, false, out);
	return out;
}

static const char *file_of(const struct pp_name_index *names, const struct pp_symbol *symbol)
{
	const char *path = symbol->file ? names->files->pdata[symbol->file - 1] : "";
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* The compiler's local copies of a shared C++ function, such as ".isra.0", are all that function. */
static bool is_private(const struct pp_symbol *symbol)
{
	const char *name = symbol->name;

	return symbol->file && (!is_mangled(name) || !strchr(name, '.') || name[2] == 'L' ||
				strstr(name, "_GLOBAL__N_"));
}

static bool is_duplicate(const struct pp_symbol *symbol, const struct pp_symbol *other)
{
	size_t length = strcspn(symbol->name, is_mangled(symbol->name) ? "." : "");

	/* A program need not make way for the internals of its C library. */
	if (!other || other->file == symbol->file || (other->in_libc && !symbol->in_libc))
		return false;
	return !strncmp(symbol->name, other->name, length) &&
	       (!other->name[length] || other->name[length] == '.');
}

const char *pp_unique_symbol_name(struct pp_name_index *names, const struct pp_symbol *symbol,
				  bool overloaded, char out[PP_NAME_MAX])
{
	const char *file = file_of(names, symbol);
	const struct indexed_name *entry = NULL;
	bool has_duplicate = false, file_repeats = false;
	size_t length;

	pp_demangle(symbol->name, out);
	add_parameters(names, symbol->name, overloaded, out);
	if (is_private(symbol)) {
		char text[PP_NAME_MAX];

		entry = with_short_name(names, symbol->name, pp_demangle(symbol->name, text));
	}
	for (; entry; entry = entry_at(names, entry->next)) {
		if (!is_duplicate(symbol, entry->symbol))
			continue;
		has_duplicate = true;
		file_repeats |= !strcmp(file_of(names, entry->symbol), file);
	}
	length = strlen(out);
	/* Symbols do not say in which folder a file is, so its place in the link has to do. */
	if (file_repeats)
		snprintf(out + length, PP_NAME_MAX - length, " [%s #%u]", file, symbol->file);
	else if (has_duplicate)
		snprintf(out + length, PP_NAME_MAX - length, " [%s]", file);
	return out;
}
