// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "stack/space/site.h"
#include "stack/unwind/stubs.h"

static const struct {
	const char *name;
	enum pp_site_role role;
} roles[] = {
	{ "_start", PP_SITE_OUTERMOST },
	{ "_dl_start_user", PP_SITE_OUTERMOST },
	{ "__start_context", PP_SITE_OUTERMOST },
	{ "runtime.goexit", PP_SITE_OUTERMOST },
	{ "runtime.goexit.abi0", PP_SITE_OUTERMOST },
	{ "runtime.mstart.abi0", PP_SITE_OUTERMOST },
	{ "runtime.mcall", PP_SITE_OUTERMOST },
	{ "main", PP_SITE_STARTUP },
	{ "__libc_start_call_main", PP_SITE_STARTUP },
	{ "__libc_start_main", PP_SITE_STARTUP },
	{ "start_thread", PP_SITE_STARTUP },
	{ "__kernel_rt_sigreturn", PP_SITE_SIGRETURN },
};

static enum pp_site_role role_of(const struct pp_object *object, struct pp_elf_function function)
{
	const char *name = function.symbol ? function.symbol->name : NULL;

	for (size_t i = 0; name && i < G_N_ELEMENTS(roles); i++) {
		size_t length = strlen(roles[i].name);

		if (!strncmp(name, roles[i].name, length) && (!name[length] || name[length] == '@'))
			return roles[i].role;
	}
	/* The entry of a 32-bit vDSO is that of its system calls. */
	if (function.start && function.start == object->binary->image->header.e_entry &&
	    strcmp(object->mapping.path, PP_VDSO) != 0)
		return PP_SITE_OUTERMOST;
	return PP_SITE_PLAIN;
}

static void free_site(gpointer site)
{
	g_free(((struct pp_site *)site)->inlined);
	g_free(site);
}

/* @space is NULL once the process has gone. */
static struct pp_code *code_of(const struct pp_site *site, struct pp_address_space *space,
			       uint64_t pc)
{
	const struct pp_range *range = space ? pp_space_find(space, pc - (site->key & 1)) : NULL;

	if (range && range->value == site->object)
		pp_object_open_code(site->object, range, &space->access);
	return site->object->binary->code;
}

static void describe(struct pp_site *site, struct pp_address_space *space, uint64_t pc)
{
	struct pp_binary *binary = site->object->binary;
	const struct pp_rule *rule = pp_cfi_rule(binary->cfi, site->inside);
	union pp_rule_draft stub;
	bool is_stub = !rule && pp_stub_rule(code_of(site, space, pc), site->addr, &stub);

	if (is_stub)
		rule = pp_cfi_intern(binary->cfi, &stub);
	/* A signal handler returns to the very start of its trampoline, which never called it. */
	if (rule && rule->signal)
		site->inside = site->addr;
	site->function = pp_binary_function(binary, site->inside);
	site->abi = binary->code->abi;
	site->rule = rule;
	if (rule && rule->outermost)
		site->role = PP_SITE_OUTERMOST;
	else if (is_stub && site->abi == &pp_abi_arm64)
		site->role = PP_SITE_SIGRETURN;
	else
		site->role = role_of(site->object, site->function);
}

static struct pp_site *find_or_add(struct pp_object *object, uint64_t key,
				   struct pp_address_space *space, uint64_t pc)
{
	struct pp_site_cache *sites = &object->sites;
	struct pp_site *site;

	if (!sites->by_key) {
		sites->by_key = g_hash_table_new_full(NULL, NULL, NULL, free_site);
		sites->names = g_hash_table_new(NULL, NULL);
	}
	site = g_hash_table_lookup(sites->by_key, GSIZE_TO_POINTER(key));
	if (site)
		return site;
	site = g_new0(struct pp_site, 1);
	site->key = key;
	site->object = object;
	site->inside = pp_image_address(object->binary->image, key >> 1);
	site->addr = site->inside + (key & 1);
	describe(site, space, pc);
	g_hash_table_insert(sites->by_key, GSIZE_TO_POINTER(key), site);
	object->cache->nr_sites++;
	return site;
}

struct pp_site *pp_site_at(struct pp_object *object, uint64_t key)
{
	return find_or_add(object, key, NULL, 0);
}

struct pp_site *pp_site_get(struct pp_address_space *space, uint64_t pc, bool returns,
			    struct pp_site *callee)
{
	const struct pp_range *range = pp_space_find(space, pc - returns);
	uint64_t key;

	if (!range)
		return NULL;
	key = (pc - returns - range->origin) << 1 | returns;
	if (!callee || callee->object != range->value)
		return find_or_add(range->value, key, space, pc);
	if (!callee->last_caller || callee->last_caller->key != key)
		callee->last_caller = find_or_add(range->value, key, space, pc);
	return callee->last_caller;
}

const struct pp_rule *pp_site_derived_rule(struct pp_site *site, struct pp_address_space *space,
					   uint64_t pc)
{
	if (!site->has_derived) {
		/* Another process may yet lead us to the file. */
		site->has_derived = code_of(site, space, pc)->fd >= 0;
		if (site->has_derived)
			site->derived_rule = pp_binary_derive_rule(site->object->binary, site->addr,
								   site->key & 1);
	}
	return site->derived_rule;
}

bool pp_site_may_be_returned_to(struct pp_site *site, struct pp_address_space *space, uint64_t pc)
{
	if (site->role == PP_SITE_SIGRETURN || (site->rule && site->rule->signal))
		return true;
	if (!site->has_checked_call) {
		site->has_checked_call = true;
		site->follows_call = pp_code_may_follow_call(code_of(site, space, pc), site->addr);
	}
	return site->follows_call;
}

static const char *function_name(const struct pp_site *site, char text[PP_NAME_MAX])
{
	const char *path = site->object->mapping.path, *slash = strrchr(path, '/');

	if (site->function.symbol)
		return pp_binary_symbol_name(site->object->binary, site->function.symbol, text);
	if (!site->function.start)
		return PP_UNKNOWN;
	snprintf(text, PP_NAME_MAX, "%s+0x%" PRIx64, slash ? slash + 1 : path,
		 site->function.start);
	return text;
}

/* @mangled is that of an inlined function, or NULL for the site's real one. */
static const char *interned_name(struct pp_stack_builder *builder, const struct pp_site *site,
				 const char *mangled)
{
	GHashTable *names = site->object->sites.names;
	/* Nothing of ours lies in the kernel's half of the address space. */
	gpointer key = (gpointer)mangled		       ?:
			       (gpointer)site->function.symbol ?:
			       GSIZE_TO_POINTER(~site->function.start | 1ULL << 63);
	const char *name = g_hash_table_lookup(names, key);
	char text[PP_NAME_MAX];

	if (name)
		return name;
	name = pp_stacks_string(
		builder->stacks,
		mangled ? pp_unique_inlined_name(site->object->binary->name_index, mangled, text) :
			  function_name(site, text));
	g_hash_table_insert(names, key, (gpointer)name);
	return name;
}

static void renew_strings(struct pp_stack_builder *builder, struct pp_object *object)
{
	struct pp_site_cache *sites = &object->sites;

	if (sites->generation == builder->generation)
		return;
	sites->generation = builder->generation;
	sites->dso = pp_stacks_string(builder->stacks, object->mapping.path);
	sites->build_id = pp_stacks_string(builder->stacks, object->build_id.s);
	g_hash_table_remove_all(sites->names);
}

void pp_site_name(struct pp_stack_builder *builder, struct pp_site *site)
{
	struct pp_object *object = site->object;
	const char *names[PP_MAX_INLINES];
	struct pp_frame frame;

	if (site->generation == builder->generation)
		return;
	site->generation = builder->generation;
	renew_strings(builder, object);
	frame = (struct pp_frame){
		.sym = interned_name(builder, site, NULL),
		.dso = object->sites.dso,
		.build_id = object->sites.build_id,
		.addr = site->addr,
		.offset = site->function.start ? site->addr - site->function.start : 0,
		.flags = site->function.in_libc ? PP_FRAME_LIBC : 0,
	};
	site->frame = pp_stacks_frame_of_interned(builder->stacks, &frame);
	if (!object->binary->inlines)
		return;
	site->nr_inlined = pp_inlines_at(object->binary->inlines, site->inside, names);
	site->inlined = g_renew(const struct pp_frame *, site->inlined, site->nr_inlined);
	frame.flags |= PP_FRAME_INLINED;
	for (unsigned int i = 0; i < site->nr_inlined; i++) {
		frame.sym = interned_name(builder, site, names[site->nr_inlined - 1 - i]);
		site->inlined[i] = pp_stacks_frame_of_interned(builder->stacks, &frame);
	}
}

struct pp_frame pp_unknown_frame(struct pp_address_space *space, uint64_t pc, bool returns)
{
	const struct pp_range *range = pp_ranges_find(space->maps, pc - returns);
	struct pp_frame frame = { .sym = PP_UNKNOWN, .dso = PP_UNKNOWN, .addr = pc };

	if (range) {
		const struct pp_object *object = range->value;

		frame.dso = object->mapping.path;
		frame.build_id = object->build_id.s;
		frame.addr -= range->origin;
	}
	return frame;
}
