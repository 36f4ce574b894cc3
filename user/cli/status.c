// SPDX-License-Identifier: GPL-2.0-only
#include <sys/utsname.h>

#include "base/text.h"
#include "cli/measure.h"
#include "record/run.h"
#include "record/source/leader.h"
#include "view/json/json.h"

#define OPT_JSON 256

/* The only sure test is to open the source, here on a command that never runs. */
static json_t *try_source(const struct pp_source_ops *ops, const struct pp_target *target)
{
	g_autofree char *why = NULL;
	struct pp_source *source = ops->open(target, &pp_default_source_options, &why);
	bool works = source;

	if (works)
		ops->close(source);
	if (works && ops == &pp_module_source)
		why = pp_module_remark();
	return json_pack("{ss sb so}", "name", ops->name, "works", works, "reason",
			 pp_json_text(why ?: ""));
}

static json_t *examine(const struct pp_target *target)
{
	json_t *sources = json_array();
	const char *chosen = NULL;
	struct pp_leader leader;
	g_autofree char *why = NULL;
	struct utsname system;

	for (const struct pp_source_ops *const *ops = pp_sources; *ops; ops++) {
		json_t *source = try_source(*ops, target);

		if (!chosen && json_is_true(json_object_get(source, "works")))
			chosen = (*ops)->name;
		json_array_append_new(sources, source);
	}
	uname(&system);
	pp_leader_choose(&leader, &pp_default_source_options, &why);
	return json_pack("{si so ss? ss? so}", "version", PP_JSON_VERSION, "kernel",
			 pp_json_text(system.release), "auto", chosen, "event",
			 chosen ? leader.name : NULL, "sources", sources);
}

static const char *text_of(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static void print_text(const json_t *status)
{
	const json_t *sources = json_object_get(status, "sources");

	printf("parprof %s on Linux %s\n\n", PP_VERSION, text_of(status, "kernel"));
	for (size_t i = 0; i < json_array_size(sources); i++) {
		const json_t *source = json_array_get(sources, i);
		g_autofree char *reason = pp_text_printable(text_of(source, "reason"));

		printf("  %-7s %s%s%s\n", text_of(source, "name"),
		       json_is_true(json_object_get(source, "works")) ? "works" : "unavailable",
		       *reason ? ": " : "", reason);
	}
	if (text_of(status, "auto"))
		printf("\nrecord will use the source '%s', and sample %s.\n",
		       text_of(status, "auto"), text_of(status, "event"));
	else
		puts("\nNo source works here. Follow one of the remedies above.");
}

static int run_status(const struct pp_command *command, int argc, char **argv)
{
	struct pp_target target = {};
	bool json = false, any;
	struct pp_run run;
	int interrupted;
	json_t *status;

	while (pp_next_option(command, argc, argv) != -1)
		json = true;
	if (optind < argc)
		return pp_usage_error(command, "'%s' is no option", argv[optind]);
	if (!pp_run_prepare(&run, &target, (char *[]){ "true", NULL }, (struct pp_window){}))
		return PP_FAILED;
	status = examine(&target);
	interrupted = pp_run_finish(&run, 0);
	pp_target_clear(&target);

	any = text_of(status, "auto");
	if (json)
		pp_json_write(stdout, json_incref(status), 0);
	else
		print_text(status);
	json_decref(status);
	return interrupted ?: any ? PP_OK : PP_FAILED;
}

static const struct pp_option options[] = {
	{ OPT_JSON, "json", NULL, "write one line of JSON" },
	{},
};

static const struct pp_command status_command = {
	.name = "status",
	.summary = "say which sources work here, and how to get the others",
	.usage = "[OPTIONS]",
	.examples = "  parprof status\n",
	.options = options,
	.run = run_status,
};
PP_COMMAND(status_command);
