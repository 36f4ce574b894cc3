// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <glib.h>
#include <unistd.h>

#include "record/probes/user_program.h"

#define LOG_SIZE (16 << 20)
#define RECIPE "compile it with 'clang -target bpf -O2 -g -c'"

/* The log ends with the reason and some statistics, and quotes source lines after a semicolon. */
static char *rejection(const char *path, const char *log, int err)
{
	g_auto(GStrv) lines = g_strsplit(log, "\n", -1);
	const char *reason = NULL, *source = NULL;

	for (char **line = lines; *line; line++) {
		if (g_str_has_prefix(*line, "; "))
			source = *line + 2;
		else if (**line && !g_str_has_prefix(*line, "processed "))
			reason = *line;
	}
	if (!reason)
		return g_strdup_printf("cannot load %s: %s; PARPROF_DEBUG=1 shows the details",
				       path, g_strerror(-err));
	return g_strdup_printf(
		"the verifier rejected %s: %s%s%s%s; change the program so that it can be proved safe",
		path, reason, source ? " (at '" : "", source ?: "", source ? "')" : "");
}

static char *load(struct bpf_object *object, const char *path, int slot_map, char *log)
{
	struct bpf_program *program = bpf_object__next_program(object, NULL);
	const __u32 slot = 0;
	int err, fd;

	if (!program || bpf_object__next_program(object, program))
		return g_strdup_printf("%s has %s; it needs one, in SEC(\"perf_event\")", path,
				       program ? "several programs" : "no program");
	bpf_program__set_type(program, BPF_PROG_TYPE_PERF_EVENT);
	bpf_program__set_log_buf(program, log, LOG_SIZE);
	err = bpf_object__load(object);
	if (err)
		return rejection(path, log, err);
	fd = bpf_program__fd(program);
	if (bpf_map_update_elem(slot_map, &slot, &fd, BPF_ANY))
		return g_strdup_printf("cannot attach %s: %m; enable the BPF JIT", path);
	return NULL;
}

char *pp_user_program_load(const char *path, int slot_map)
{
	struct bpf_object *object;
	char *why, *log;

	if (access(path, R_OK))
		return g_strdup_printf("cannot read %s: %m; check the path", path);
	object = bpf_object__open(path);
	if (!object)
		return g_strdup_printf("%s is not a BPF object file; " RECIPE, path);
	log = g_malloc0(LOG_SIZE);
	why = load(object, path, slot_map, log);
	bpf_object__close(object);
	g_free(log);
	return why;
}
