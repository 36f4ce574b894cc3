// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/measure.h"
#include "record/module/advice.h"
#include "record/source/leader.h"

#define NR_SOURCES 3

const char *const pp_source_names[] = { "auto", "module", "bpf", "events", NULL };
const char *const pp_counter_names[] = { "auto", "module", "bpf", NULL };
const struct pp_source_ops *const pp_sources[NR_SOURCES + 1] = {
	&pp_module_source,
	&pp_bpf_source,
	&pp_events_source,
};

const struct pp_source_options pp_default_source_options = {
	.frequency = 499,
	.with = (const char *const[]){ NULL },
};

/* An unquoted $(pgrep NAME) gives a word for each. */
static bool take_pids(struct pp_target *target, enum pp_target_kind kind, char *const *argv)
{
	int err = pp_target_add_pids(target, kind, optarg);

	while (!err && argv[optind] && g_ascii_isdigit(*argv[optind]) &&
	       !argv[optind][strspn(argv[optind], "0123456789,")])
		err = pp_target_add_pids(target, kind, argv[optind++]);
	return !err;
}

bool pp_take_target_option(const struct pp_command *command, struct pp_target *target, int key,
			   char *const *argv)
{
	enum pp_target_kind kind = key == 't' ? PP_TARGET_THREADS : PP_TARGET_PROCESSES;
	bool more_pids = (key == 'p' || key == 't') && target->kind == kind && !target->by_user;

	if (key == 'C')
		return !pp_target_add_cpus(target, optarg);
	/* As in perf, any other target narrows -a. */
	if (key == 'a') {
		if (!target->name)
			pp_target_set_system(target);
		return true;
	}
	if (target->kind == PP_TARGET_SYSTEM)
		g_clear_pointer(&target->name, g_free);
	if (target->name && !more_pids)
		return !pp_usage_error(command, "choose one target: -p, -t, -u or -G");
	if (key == 'G')
		return !pp_target_set_cgroup(target, optarg);
	return key == 'u' ? !pp_target_set_user(target, optarg) : take_pids(target, kind, argv);
}

bool pp_take_delay(const struct pp_command *command, struct pp_window *window, const char *typed)
{
	g_auto(GStrv) ends = g_strsplit(typed, "-", 2);

	*window = (struct pp_window){};
	if (ends[0] && pp_parse_time(ends[0], PP_MSEC, &window->from) &&
	    (!ends[1] ||
	     (pp_parse_time(ends[1], PP_MSEC, &window->to) && window->to > window->from)))
		return true;
	return !pp_usage_error(
		command, "-D takes a time such as 500 or one range such as 1s-3s, not '%s'", typed);
}

bool pp_check_target(const struct pp_command *command, struct pp_target *target, char *const *argv)
{
	if (target->only_cpus && target->nr_pids)
		return !pp_usage_error(command, "-C goes with -a or -G, not with processes");
	if (target->only_cpus && target->kind != PP_TARGET_CGROUP)
		pp_target_set_cpus(target);
	return target->name || argv[0] ||
	       !pp_usage_error(command,
			       "give a command to run, or one of -p, -t, -u, -G, -C and -a");
}

char *pp_module_remark(void)
{
	struct ppnl_info info;
	struct ppnl *module;

	if (ppnl_open(&module, &info))
		return NULL;
	ppnl_close(module);
	return pp_module_advice(0, &info);
}

/* @whys is by source. A reason that the next source shares is said once. */
static void explain(char **whys, bool found)
{
	g_autoptr(GString) failure = g_string_new(NULL);

	for (int i = 0; i < NR_SOURCES; i++) {
		const char *name = pp_sources[i]->name;

		if (!whys[i])
			continue;
		if (found)
			pp_notice("not using the source '%s': %s", name, whys[i]);
		else if (g_strcmp0(whys[i], whys[i + 1]))
			g_string_append_printf(failure, "%s the source '%s': %s",
					       failure->len ? ". Nor" : "cannot use", name,
					       whys[i]);
		g_free(whys[i]);
	}
	if (!found)
		pp_error("%s", failure->str);
}

struct pp_source *pp_open_source(int choice, const struct pp_target *target,
				 const struct pp_source_options *options)
{
	char *whys[NR_SOURCES + 1] = {};
	struct pp_source *source = NULL;
	g_autofree char *remark = NULL;

	for (int i = 0; i < NR_SOURCES && !source; i++) {
		if (choice && choice != i + 1)
			continue;
		/* The module would count what they start during the delay, and BPF would not. */
		if (pp_sources[i] == &pp_module_source && target->kind == PP_TARGET_THREADS &&
		    target->descendants)
			whys[i] = g_strdup("it cannot do -D with -t; use -p");
		else if (pp_sources[i] != &pp_events_source ||
			 (!options->with[0] && !options->with_bpf))
			source = pp_sources[i]->open(target, options, &whys[i]);
		else if (choice)
			whys[i] = g_strdup("it cannot do --with or --with-bpf; choose another");
	}
	explain(whys, source);
	remark = source && source->ops == &pp_module_source ? pp_module_remark() : NULL;
	if (remark)
		pp_notice("%s", remark);
	if (source)
		pp_leader_explain(options);
	return source;
}

struct pp_counter *pp_open_counter(int *choice, const struct pp_target *target)
{
	char *whys[NR_SOURCES + 1] = {};
	struct pp_counter *counter = NULL;

	for (int i = 0; pp_counter_names[i + 1] && !counter; i++) {
		struct ppk_config config = { .use_module = pp_sources[i] == &pp_module_source };

		if (!*choice || *choice == i + 1)
			counter = pp_counter_open(target, &config, &whys[i]);
		if (counter)
			*choice = i + 1;
	}
	explain(whys, counter);
	return counter;
}
