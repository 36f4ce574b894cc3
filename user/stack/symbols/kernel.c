// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/diag.h"
#include "base/text.h"
#include "stack/maps/ranges.h"
#include "stack/symbols/kallsyms.h"
#include "stack/symbols/kernel.h"

#define KALLSYMS "/proc/kallsyms"
#define BPF_DSO "[bpf]"
/* The kernel's limit for one program. */
#define MAX_BPF_FUNCTIONS 256
#define MAX_SITES 65536
#define RECENT_SITES 4096
#define MODULE_CHECK_INTERVAL (100 * PP_MSEC)
/* The call to a tracer ends here at the latest: after ENDBR or BTI, and arm64's saving of x30. */
#define MAX_FENTRY_OFFSET 12

struct kernel_site {
	uint64_t addr;
	uint64_t start; /* of the function */
	const char *name; /* NULL if unknown */
	const char *dso, *build_id;
	bool tracing; /* may be part of what took the stack, rather than of the stack */
	bool entry; /* of an interrupt or exception, so the next address is not one to return to */

	/* Its frames, by whether @addr came from a return address. */
	const struct pp_frame *frames[2];
	unsigned int generations[2];
};

struct imported_module {
	const char *dso, *build_id;
	uint64_t local_start; /* where the same build is loaded here, or 0 */
};

struct pp_kernel {
	bool live, warned;
	struct pp_kallsyms *table;
	GHashTable *sites;
	struct kernel_site *recent[RECENT_SITES]; /* some of them, by address modulo that */
	GStringChunk *strings;
	struct pp_build_id running_id, id;
	const char *id_text;

	/* Live: modules and BPF programs come and go. */
	guint modules_hash;
	uint64_t modules_checked;
	struct pp_ranges *programs; /* of their names */
	uint32_t last_program_id;

	/* Imported: the same build lies at another address after every boot. */
	const char *anchor;
	uint64_t anchor_addr;
	struct pp_kallsyms *running; /* only to recognise a kernel that came without a build id */
	struct pp_ranges *modules;
};

static void forget_sites(struct pp_kernel *kernel)
{
	g_hash_table_remove_all(kernel->sites);
	memset(kernel->recent, 0, sizeof(kernel->recent));
}

static const char *keep(struct pp_kernel *kernel, const char *text)
{
	return g_string_chunk_insert_const(kernel->strings, text);
}

static struct pp_build_id read_notes(const char *path)
{
	struct pp_build_id id = {};
	g_autofree char *notes = NULL;
	gsize size;

	if (g_file_get_contents(path, &notes, &size, NULL))
		pp_build_id_from_notes(notes, size, &id);
	return id;
}

/* @dso is "[name]". */
static struct pp_build_id module_build_id(const char *dso)
{
	g_autofree char *path = g_strdup_printf("/sys/module/%.*s/notes/.note.gnu.build-id",
						(int)strcspn(dso + 1, "]/"), dso + 1);

	return read_notes(path);
}

struct pp_kernel *pp_kernel_new(bool live)
{
	struct pp_kernel *kernel = g_new0(struct pp_kernel, 1);

	kernel->live = live;
	kernel->sites = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	kernel->strings = g_string_chunk_new(4096);
	kernel->modules = pp_ranges_new(g_rc_box_acquire, g_rc_box_release);
	kernel->running_id = read_notes("/sys/kernel/notes");
	if (live)
		kernel->id = kernel->running_id;
	kernel->id_text = keep(kernel, pp_build_id_hex(&kernel->id).s);
	kernel->programs = pp_ranges_new(g_rc_box_acquire, g_rc_box_release);
	return kernel;
}

void pp_kernel_free(struct pp_kernel *kernel)
{
	pp_ranges_free(kernel->programs);
	pp_ranges_free(kernel->modules);
	pp_kallsyms_free(kernel->running);
	pp_kallsyms_free(kernel->table);
	g_hash_table_unref(kernel->sites);
	g_string_chunk_free(kernel->strings);
	g_free(kernel);
}

bool pp_kernel_is_ours(const struct pp_kernel *kernel)
{
	return kernel->live || pp_build_id_equal(&kernel->id, &kernel->running_id);
}

/* Returns a hash of where all modules are, and in @start, if given, where @dso is. */
static guint read_modules(const char *dso, uint64_t *start)
{
	FILE *file = fopen("/proc/modules", "re");
	char name[80] = "[";
	guint hash = 0;
	uint64_t addr;

	if (!file)
		return 0;
	while (fscanf(file, "%64s %*s %*s %*s %*s %" SCNx64 "%*[^\n]", name + 1, &addr) == 2) {
		g_strlcat(name, "]", sizeof(name));
		hash = hash * 31 + (g_str_hash(name) ^ g_int64_hash(&addr));
		if (start && !strcmp(name, dso))
			*start = addr;
	}
	fclose(file);
	return hash;
}

/* From ".../snd-pcm.ko.xz" to "[snd_pcm]", as the kernel spells it. */
static const char *module_name(struct pp_kernel *kernel, const char *path)
{
	g_autofree char *base = g_path_get_basename(path);
	g_autofree char *name = *path == '[' ?
					g_strdup(path) :
					g_strdup_printf("[%.*s]", (int)strcspn(base, "."), base);

	return keep(kernel, g_strdelimit(name, "-", '_'));
}

static void map_module(struct pp_kernel *kernel, const struct pp_mapping *mapping)
{
	struct pp_range range = { .start = mapping->start, .origin = mapping->start };
	struct pp_build_id local;
	struct imported_module *module;

	if (!mapping->len || __builtin_add_overflow(mapping->start, mapping->len, &range.end))
		return;
	module = range.value = g_rc_box_new0(struct imported_module);
	module->dso = module_name(kernel, mapping->path);
	module->build_id = keep(kernel, pp_build_id_hex(&mapping->build_id).s);
	local = module_build_id(module->dso);
	if (pp_build_id_equal(&local, &mapping->build_id))
		read_modules(module->dso, &module->local_start);
	pp_ranges_add(kernel->modules, &range);
}

/*
 * A profile without build ids. The start alone is the same in all kernels that do not randomise
 * it, but the size of the code is not.
 */
static bool is_where_ours_is(struct pp_kernel *kernel, const struct pp_mapping *mapping)
{
	uint64_t end = mapping->start + mapping->len;

	if (!kernel->running)
		kernel->running = pp_kallsyms_read(KALLSYMS);
	return mapping->pgoff &&
	       mapping->pgoff == pp_kallsyms_anchor(kernel->running, kernel->anchor) &&
	       end == pp_kallsyms_anchor(kernel->running, "_etext");
}

void pp_kernel_map(struct pp_kernel *kernel, const struct pp_mapping *mapping)
{
	if (kernel->live || !mapping->path || !*mapping->path)
		return;
	forget_sites(kernel);
	if (!g_str_has_prefix(mapping->path, PP_KERNEL_DSO)) {
		map_module(kernel, mapping);
		return;
	}
	kernel->anchor = keep(kernel, mapping->path + strlen(PP_KERNEL_DSO));
	kernel->anchor_addr = mapping->pgoff;
	kernel->id = mapping->build_id.size || !is_where_ours_is(kernel, mapping) ?
			     mapping->build_id :
			     kernel->running_id;
	if (strcmp(kernel->id_text, pp_build_id_hex(&kernel->id).s) != 0)
		g_clear_pointer(&kernel->table, pp_kallsyms_free);
	kernel->id_text = keep(kernel, pp_build_id_hex(&kernel->id).s);
}

void pp_kernel_load(struct pp_kernel *kernel)
{
	g_autofree char *cached = NULL;

	if (kernel->table)
		return;
	cached = pp_build_id_perf_cache(&kernel->id, "kallsyms");
	kernel->modules_hash = read_modules(NULL, NULL);
	kernel->table = pp_kallsyms_read(pp_kernel_is_ours(kernel) ? KALLSYMS :
					 kernel->id.size	   ? cached :
								     "");
}

static uint64_t slide(const struct pp_kernel *kernel)
{
	uint64_t here = kernel->anchor ? pp_kallsyms_anchor(kernel->table, kernel->anchor) : 0;

	return here && kernel->anchor_addr ? here - kernel->anchor_addr : 0;
}

static bool is_outdated(struct pp_kernel *kernel, uint64_t addr)
{
	struct pp_kernel_symbol symbol;

	if (pp_kallsyms_is_core(kernel->table, addr) ||
	    !pp_kallsyms_anchor(kernel->table, "_stext"))
		return false;
	/* Even an address that has a name may be in a module that has taken another's place. */
	if (pp_kallsyms_find(kernel->table, addr, &symbol) &&
	    pp_now() - kernel->modules_checked < MODULE_CHECK_INTERVAL)
		return false;
	kernel->modules_checked = pp_now();
	return read_modules(NULL, NULL) != kernel->modules_hash;
}

/* The pages in which ftrace and kprobes generate code. */
static bool is_builtin(const char *module)
{
	return module && g_str_has_prefix(module, "[__builtin__");
}

static void add_bpf_program(struct pp_kernel *kernel, int fd)
{
	uint64_t starts[MAX_BPF_FUNCTIONS] = {};
	uint32_t sizes[MAX_BPF_FUNCTIONS] = {};
	struct bpf_prog_info info = {
		.jited_ksyms = (uintptr_t)starts,
		.nr_jited_ksyms = MAX_BPF_FUNCTIONS,
		.jited_func_lens = (uintptr_t)sizes,
		.nr_jited_func_lens = MAX_BPF_FUNCTIONS,
	};
	g_autofree char *name = NULL;
	uint32_t size = sizeof(info);

	if (bpf_obj_get_info_by_fd(fd, &info, &size))
		return;
	name = g_strdup_printf("bpf_prog_%.*s", (int)sizeof(info.name), info.name);
	for (int i = 0; i < MAX_BPF_FUNCTIONS && starts[i] && sizes[i]; i++)
		pp_ranges_add(kernel->programs,
			      &(struct pp_range){ starts[i], starts[i] + sizes[i], starts[i],
						  g_rc_box_dup(strlen(name) + 1, name) });
}

/*
 * Programs come and go all the time, ours among them, and asking for the new ones takes
 * microseconds where reading /proc/kallsyms again takes a tenth of a second. Needs CAP_SYS_ADMIN.
 */
static bool find_bpf_program(struct pp_kernel *kernel, uint64_t addr,
			     struct pp_kernel_symbol *symbol)
{
	const struct pp_range *range;

	while (!bpf_prog_get_next_id(kernel->last_program_id, &kernel->last_program_id)) {
		int fd = bpf_prog_get_fd_by_id(kernel->last_program_id);

		if (fd < 0)
			continue;
		add_bpf_program(kernel, fd);
		close(fd);
	}
	range = pp_ranges_find(kernel->programs, addr);
	if (range)
		*symbol = (struct pp_kernel_symbol){ range->origin, range->value, BPF_DSO };
	return range;
}

static bool find_symbol(struct pp_kernel *kernel, uint64_t addr, struct pp_kernel_symbol *symbol)
{
	/*
	 * Generated code comes and goes, and is packed tightly. Without sizes, kallsyms would give it
	 * the name of whatever lay before it when the file was read.
	 */
	if (pp_kallsyms_find(kernel->table, addr, symbol) && g_strcmp0(symbol->module, BPF_DSO) &&
	    !is_builtin(symbol->module))
		return true;
	return kernel->live && find_bpf_program(kernel, addr, symbol);
}

static bool is_tracing(const char *name)
{
	static const char *const prefixes[] = {
		"bpf_prog_",   "bpf_trace_run", "__bpf_trace_", "bpf_get_stack", "__bpf_get_stack",
		"__bpf_prog_", "__traceiter_",	"perf_trace_",	"__probestub_",	 NULL,
	};

	return pp_text_has_prefix(name, prefixes);
}

/* Exceptions count too, but not arm64's entries from user mode, which end the kernel's stack. */
static bool is_entry(const char *name)
{
	return g_str_has_prefix(name, "asm_sysvec_") || g_str_has_prefix(name, "asm_exc_") ||
	       !strcmp(name, "asm_common_interrupt") ||
	       (g_str_has_prefix(name, "el1h_64_") && !g_str_has_suffix(name, "_handler"));
}

static void describe(struct pp_kernel *kernel, struct kernel_site *site)
{
	const struct pp_range *range = pp_ranges_find(kernel->modules, site->addr);
	const struct imported_module *module = range ? range->value : NULL;
	uint64_t local = site->addr + slide(kernel);
	struct pp_kernel_symbol symbol;

	site->dso = module ? module->dso : PP_KERNEL_DSO;
	site->build_id = module ? module->build_id : kernel->id_text;
	if (module)
		local = module->local_start ? site->addr - range->origin + module->local_start : 0;
	/* What has no symbol at all is a trampoline, or a BPF program that we may not see. */
	site->tracing = pp_kallsyms_anchor(kernel->table, "_stext");
	if (!find_symbol(kernel, local, &symbol))
		return;
	if (!kernel->live && g_strcmp0(symbol.module, module ? module->dso : NULL))
		return;
	site->name = keep(kernel, symbol.name);
	site->start = site->addr - (local - symbol.start);
	site->tracing = is_tracing(symbol.name) || !g_strcmp0(symbol.module, BPF_DSO);
	site->entry = is_entry(symbol.name);
	if (kernel->live && symbol.module) {
		struct pp_build_id id = module_build_id(symbol.module);

		site->dso = keep(kernel, symbol.module);
		site->build_id = keep(kernel, pp_build_id_hex(&id).s);
	}
}

static struct kernel_site *find_or_add(struct pp_kernel *kernel, uint64_t addr)
{
	struct kernel_site *site = g_hash_table_lookup(kernel->sites, &addr);

	if (site)
		return site;
	if (kernel->live && kernel->table && is_outdated(kernel, addr)) {
		g_clear_pointer(&kernel->table, pp_kallsyms_free);
		forget_sites(kernel);
	}
	if (g_hash_table_size(kernel->sites) >= MAX_SITES)
		forget_sites(kernel);
	pp_kernel_load(kernel);
	if (pp_kernel_is_ours(kernel) && !kernel->warned &&
	    !pp_kallsyms_anchor(kernel->table, "_stext")) {
		pp_warn("kernel functions have no names, as %s hides their addresses; "
			"run as root or with CAP_SYSLOG, with kernel.kptr_restrict below 2",
			KALLSYMS);
		kernel->warned = true;
	}
	site = g_new0(struct kernel_site, 1);
	site->addr = addr;
	describe(kernel, site);
	g_hash_table_add(kernel->sites, site);
	return site;
}

/*
 * Every stack has a dozen kernel frames or more, and most are those of the stack before. A site
 * lasts until the next look-up.
 */
static struct kernel_site *site_at(struct pp_kernel *kernel, uint64_t addr)
{
	struct kernel_site **recent = &kernel->recent[addr % RECENT_SITES];

	if (!*recent || (*recent)->addr != addr)
		*recent = find_or_add(kernel, addr);
	return *recent;
}

const char *pp_kernel_name(struct pp_kernel *kernel, uint64_t addr)
{
	return site_at(kernel, addr)->name;
}

static const struct pp_frame *frame_of(struct pp_stack_builder *builder, struct kernel_site *site,
				       bool returns)
{
	if (site->generations[returns] != builder->generation) {
		struct pp_frame frame = {
			.sym = site->name ?: PP_UNKNOWN,
			.dso = site->dso,
			.build_id = site->build_id,
			.addr = site->addr + returns,
			.offset = site->name ? site->addr + returns - site->start : 0,
			.flags = PP_FRAME_KERNEL,
		};

		site->frames[returns] = pp_stacks_frame(builder->stacks, &frame);
		site->generations[returns] = builder->generation;
	}
	return site->frames[returns];
}

/* Whether frame @i of @raw is the call to a tracer with which a hooked function begins. */
static bool calls_tracer(struct pp_kernel *kernel, const struct pp_raw_stack *raw, uint32_t i)
{
	const struct kernel_site *site;

	if (i == raw->nr_kernel)
		return false;
	site = site_at(kernel, raw->kernel[i] - 1);
	return site->name && raw->kernel[i] - site->start <= MAX_FENTRY_OFFSET;
}

/*
 * To run a program when a function returns, BPF calls a trampoline from the function's first
 * instructions, which then calls the rest of it. That reads "schedule;[unknown];schedule". Frame
 * pointers skip the trampoline while the function sets up or removes its frame, so the trampoline
 * and the second copy are each left out on their own evidence.
 */
void pp_kernel_add_frames(struct pp_kernel *kernel, const struct pp_raw_stack *raw,
			  struct pp_stack_builder *builder)
{
	bool trimming = raw->flags & PP_RAW_TRIM_TRACING, interrupted = true;
	uint64_t callee = 0;

	for (uint32_t i = 0; i < raw->nr_kernel && !builder->full; i++) {
		bool returns = !interrupted;
		struct kernel_site *site = site_at(kernel, raw->kernel[i] - returns);

		interrupted = site->entry;
		trimming &= site->tracing;
		if (trimming)
			continue;
		if (!site->name) {
			if (calls_tracer(kernel, raw, i + 1))
				continue;
			/* That look-up may have freed it. */
			site = site_at(kernel, raw->kernel[i] - returns);
		} else if (site->start == callee && calls_tracer(kernel, raw, i)) {
			continue;
		}
		callee = site->start;
		pp_builder_add(builder, frame_of(builder, site, returns));
	}
}
