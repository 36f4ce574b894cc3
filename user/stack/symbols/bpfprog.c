// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <glib.h>
#include <unistd.h>

#include "stack/symbols/bpfprog.h"
#include "stack/elf/ranges.h"

/* The kernel's limit for one program. */
#define MAX_FUNCTIONS 256

struct pp_bpf_programs {
	uint32_t last_id;
	struct pp_ranges *code; /* of names */
};

static void get_name(void *name)
{
	g_ref_string_acquire(name);
}

static void put_name(void *name)
{
	g_ref_string_release(name);
}

static const struct pp_range_ops name_ops = { get_name, put_name };

struct pp_bpf_programs *pp_bpf_programs_new(void)
{
	struct pp_bpf_programs *programs = g_new0(struct pp_bpf_programs, 1);

	programs->code = pp_ranges_new(&name_ops);
	return programs;
}

void pp_bpf_programs_free(struct pp_bpf_programs *programs)
{
	pp_ranges_free(programs->code);
	g_free(programs);
}

static void add_program(struct pp_bpf_programs *programs, int fd)
{
	uint64_t starts[MAX_FUNCTIONS] = {};
	uint32_t sizes[MAX_FUNCTIONS] = {};
	struct bpf_prog_info info = {
		.jited_ksyms = (uintptr_t)starts,
		.nr_jited_ksyms = MAX_FUNCTIONS,
		.jited_func_lens = (uintptr_t)sizes,
		.nr_jited_func_lens = MAX_FUNCTIONS,
	};
	g_autofree char *name = NULL;
	uint32_t size = sizeof(info);

	if (bpf_obj_get_info_by_fd(fd, &info, &size))
		return;
	name = g_strdup_printf("bpf_prog_%.*s", (int)sizeof(info.name), info.name);
	for (int i = 0; i < MAX_FUNCTIONS && starts[i] && sizes[i]; i++)
		pp_ranges_add(programs->code,
			      &(struct pp_range){ starts[i], starts[i] + sizes[i], starts[i],
						  g_ref_string_new(name) });
}

bool pp_bpf_programs_find(struct pp_bpf_programs *programs, uint64_t addr,
			  struct pp_kernel_symbol *symbol)
{
	const struct pp_range *range;

	while (!bpf_prog_get_next_id(programs->last_id, &programs->last_id)) {
		int fd = bpf_prog_get_fd_by_id(programs->last_id);

		if (fd < 0)
			continue;
		add_program(programs, fd);
		close(fd);
	}
	range = pp_ranges_find(programs->code, addr);
	if (range)
		*symbol = (struct pp_kernel_symbol){ range->origin, range->value, PP_BPF_DSO };
	return range;
}
