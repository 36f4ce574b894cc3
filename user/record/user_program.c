// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/libbpf.h>
#include <errno.h>
#include <glib.h>
#include <unistd.h>

#include "record/user_program.h"

#define HOOK "user_value" /* in bpf/sample.h */
#define LOG_SIZE (16 << 20)
#define RECIPE "compile it with 'clang -target bpf -O2 -g -c'"

struct pp_user_program {
	struct bpf_object *object;
	struct bpf_link *link;
};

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
		"the verifier rejected %s: %s%s%s%s; it must be one function, 'long f(struct bpf_perf_event_data *)', that the verifier can prove safe",
		path, reason, source ? " (at '" : "", source ?: "", source ? "')" : "");
}

static char *load(struct pp_user_program *user, const char *path, int host)
{
	g_autofree char *log = g_malloc0(LOG_SIZE);
	struct bpf_program *program;
	int err;

	if (access(path, R_OK))
		return g_strdup_printf("cannot read %s: %m; check the path", path);
	user->object = bpf_object__open(path);
	if (!user->object)
		return g_strdup_printf("%s is not a BPF object file; " RECIPE, path);
	if (!bpf_object__btf(user->object))
		return g_strdup_printf("%s has no type information; " RECIPE, path);
	program = bpf_object__next_program(user->object, NULL);
	if (!program || bpf_object__next_program(user->object, program))
		return g_strdup_printf("%s has %s; it needs one, in SEC(\"perf_event\")", path,
				       program ? "several programs" : "no program");

	bpf_program__set_type(program, BPF_PROG_TYPE_EXT);
	bpf_program__set_log_buf(program, log, LOG_SIZE);
	err = bpf_program__set_attach_target(program, host, HOOK) ?: bpf_object__load(user->object);
	if (err)
		return rejection(path, log, err);
	user->link = bpf_program__attach_freplace(program, 0, NULL);
	if (!user->link)
		return g_strdup_printf("cannot attach %s: %m; enable the BPF JIT", path);
	return NULL;
}

struct pp_user_program *pp_user_program_load(const char *path, int host, char **why)
{
	struct pp_user_program *program = g_new0(struct pp_user_program, 1);

	*why = load(program, path, host);
	if (*why)
		g_clear_pointer(&program, pp_user_program_free);
	return program;
}

void pp_user_program_free(struct pp_user_program *program)
{
	if (!program)
		return;
	bpf_link__destroy(program->link);
	bpf_object__close(program->object);
	g_free(program);
}
