// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/select.h"

/* The trimmed items of a list with commas, or NULL after a message if there are none. */
static char **split_list(const char *option, const char *text)
{
	char **items = g_strsplit(text, ",", -1), **kept = items;

	for (char **item = items; *item; item++) {
		if (*g_strstrip(*item))
			*kept++ = *item;
		else
			g_free(*item);
	}
	*kept = NULL;
	if (*items)
		return items;
	pp_error("--%s needs a list with commas, and '%s' is empty", option, text);
	g_free(items);
	return NULL;
}

/* A name may itself have commas or outer spaces, so the whole text is one of the names too. */
static bool take_names(char ***names, const char *option, const char *text)
{
	g_autoptr(GStrvBuilder) all = g_strv_builder_new();
	g_auto(GStrv) items = split_list(option, text);

	if (!items)
		return false;
	if (*names)
		g_strv_builder_addv(all, (const char **)*names);
	g_strv_builder_addv(all, (const char **)items);
	g_strv_builder_add(all, text);
	g_strfreev(*names);
	*names = g_strv_builder_end(all);
	return true;
}

static bool take_ids(GArray **ids, const char *option, const char *text)
{
	g_auto(GStrv) items = split_list(option, text);

	for (char **item = items; item && *item; item++) {
		uint64_t value;
		uint32_t id;

		if (!pp_parse_count(*item, 0, UINT32_MAX, &value)) {
			pp_error("--%s needs numbers such as 4711,4712, not '%s'", option, *item);
			return false;
		}
		id = value;
		*ids = *ids ?: g_array_new(FALSE, FALSE, sizeof(id));
		g_array_append_val(*ids, id);
	}
	return items;
}

static bool take_levels(struct pp_filter *filter, const char *text)
{
	g_auto(GStrv) items = split_list("parallelism", text);

	for (char **item = items; item && *item; item++) {
		g_auto(GStrv) ends = g_strsplit(*item, "-", 2);
		uint64_t low, high = PP_MAX_LEVEL;
		const char *last = ends[1] ?: ends[0];

		if (!pp_parse_count(ends[0], 0, PP_MAX_LEVEL, &low) ||
		    (*last && !pp_parse_count(last, low, PP_MAX_LEVEL, &high))) {
			pp_error(
				"--parallelism needs levels from 0 to %d, such as 1, 1-2 or 8-, not '%s'",
				PP_MAX_LEVEL, *item);
			return false;
		}
		for (; low <= high; low++)
			filter->levels[low / 8] |= 1 << low % 8;
	}
	filter->by_level = true;
	return items;
}

static bool take_classes(struct pp_filter *filter, const char *text)
{
	g_auto(GStrv) items = split_list("class", text);
	const char *names[PP_WAIT_CLASSES + 1] = {};

	for (int i = 0; i < PP_WAIT_CLASSES; i++)
		names[i] = pp_wait_class_name(i);
	for (char **item = items; item && *item; item++) {
		int chosen = pp_choose("wait class", *item, names);

		if (chosen < 0)
			return false;
		filter->classes |= 1U << chosen;
	}
	return items;
}

/* Decimal or 0x, with K, M or G for page sizes. */
static bool parse_value(const char *text, uint64_t *value)
{
	static const char units[] = "KMG";
	g_autofree char *digits = g_strstrip(g_ascii_strup(text, -1));
	size_t length = strlen(digits);
	const char *unit = length ? strchr(units, digits[length - 1]) : NULL;
	unsigned int shift = unit ? 10 * (unit - units + 1) : 0;

	if (g_str_has_prefix(digits, "0X"))
		return g_ascii_string_to_unsigned(digits + 2, 16, 0, UINT64_MAX, value, NULL);
	digits[length - !!unit] = '\0';
	if (!pp_parse_count(digits, 0, UINT64_MAX >> shift, value))
		return false;
	*value <<= shift;
	return true;
}

static bool parse_range(const char *text, struct pp_value_range *range)
{
	char relation = *text;
	bool equal = relation == '=' || (relation && text[1] == '=');
	g_autofree char *rest =
		g_strstrip(g_strdup(text + !!relation + (relation && text[1] == '=')));
	uint64_t value;

	range->unknown = relation == '=' && !strcmp(rest, "unknown");
	if (range->unknown)
		return true;
	if (!parse_value(rest, &value))
		return false;
	range->min = relation == '<' ? 0 : value + !equal;
	range->max = relation == '>' ? UINT64_MAX : value - !equal;
	/* Nothing is below 0 or above the largest number. */
	return equal || value != (relation == '<' ? 0 : UINT64_MAX);
}

static bool take_value(struct pp_filter *filter, const char *text)
{
	size_t length = strcspn(text, "<>=");
	g_autofree char *name = g_strstrip(g_strndup(text, length));
	struct pp_value_range range = {};

	if (!*name || !parse_range(text + length, &range)) {
		pp_error(
			"--where needs a test such as tier=1, data_page_size>=2M or bpf=unknown, not '%s'",
			text);
		return false;
	}
	if (filter->nr_values == PP_MAX_VALUES) {
		pp_error("--where can be given at most %d times", PP_MAX_VALUES);
		return false;
	}
	range.typed = g_steal_pointer(&name);
	filter->values[filter->nr_values++] = range;
	return true;
}

static bool parse_moment(char *text, struct pp_moment *moment)
{
	*moment = (struct pp_moment){ .given = *g_strstrip(text) };
	moment->percent = g_str_has_suffix(text, "%");
	if (!moment->percent)
		return !moment->given || pp_parse_time(text, PP_SEC, &moment->ns);
	text[strlen(text) - 1] = '\0';
	return !text[strspn(text, "0123456789. ")] && pp_parse_time(text, PP_SEC, &moment->ns) &&
	       moment->ns <= 100 * PP_SEC;
}

static bool take_time(struct pp_filter_options *options, const char *text)
{
	g_auto(GStrv) ends = g_strsplit(text, strchr(text, ',') ? "," : "-", -1);

	if (g_strv_length(ends) == 2 && (*ends[0] || strchr(text, ',')) &&
	    parse_moment(ends[0], &options->from) && parse_moment(ends[1], &options->to))
		return true;
	pp_error("--time needs FROM,TO such as 0.5,2 or 500ms,2s or 10%%,50%%, not '%s'", text);
	return false;
}

bool pp_take_filter_option(struct pp_filter_options *options, int key, const char *argument)
{
	struct pp_filter *filter = &options->filter;

	switch (key) {
	case PP_OPT_TIME:
		return take_time(options, argument);
	case PP_OPT_PARALLELISM:
		return take_levels(filter, argument);
	case PP_OPT_COMMS:
		return take_names(&filter->comms, "comms", argument);
	case PP_OPT_PID:
		return take_ids(&filter->pids, "pid", argument);
	case PP_OPT_TID:
		return take_ids(&filter->tids, "tid", argument);
	case PP_OPT_DSOS:
		return take_names(&filter->dsos, "dsos", argument);
	case PP_OPT_SYMBOLS:
		return take_names(&filter->syms, "symbols", argument);
	case PP_OPT_CLASS:
		return take_classes(filter, argument);
	case PP_OPT_WHERE:
		return take_value(filter, argument);
	default:
		return false;
	}
}

/* A time that is too late to count from the start may be a timestamp from 'parprof script'. */
static uint64_t since_start(const struct pp_tables *tables, const struct pp_moment *moment)
{
	uint64_t elapsed = tables->t1 - tables->t0;

	if (moment->percent)
		return (unsigned __int128)elapsed * moment->ns / (100 * PP_SEC);
	if (moment->ns > elapsed && moment->ns + PP_SEC >= tables->t0 &&
	    moment->ns <= tables->t1 + PP_SEC)
		return MAX(moment->ns, tables->t0) - tables->t0;
	return moment->ns;
}

static bool resolve_time(struct pp_filter_options *options, const struct pp_tables *tables)
{
	struct pp_filter *filter = &options->filter;

	filter->from = since_start(tables, &options->from);
	filter->to = since_start(tables, &options->to);
	if (options->to.given && filter->to <= filter->from)
		pp_error("--time ends at %s, which is not after its start at %s",
			 pp_format_time(filter->to).s, pp_format_time(filter->from).s);
	else if (filter->from && filter->from >= tables->t1 - tables->t0)
		pp_error("--time starts at %s, but the recording lasts only %s",
			 pp_format_time(filter->from).s, pp_format_time(tables->t1 - tables->t0).s);
	else
		return true;
	return false;
}

bool pp_resolve_filter(struct pp_filter_options *options, const struct pp_profile *profile)
{
	const char *const *names = profile->tables->value_names;
	struct pp_filter *filter = &options->filter;

	if (filter->nr_values && !*names) {
		pp_error("--where needs samples with values; record with --with or --with-bpf");
		return false;
	}
	for (uint32_t i = 0; i < filter->nr_values; i++) {
		int chosen = pp_choose("value", filter->values[i].typed, names);

		if (chosen < 0)
			return false;
		filter->values[i].name = names[chosen];
	}
	return resolve_time(options, profile->tables);
}

bool pp_parse_percent(const char *option, const char *text, double *percent)
{
	g_autofree char *copy = g_strstrip(g_strdup(text));
	size_t digits = strspn(copy, "0123456789.");
	char *end;

	*percent = g_ascii_strtod(copy, &end);
	if (digits && end == copy + digits && isfinite(*percent) &&
	    (!*end || !strcmp(g_strchug(end), "%")))
		return true;
	pp_error("--%s needs a percentage such as 0.5 or 5%%, not '%s'", option, text);
	return false;
}

void pp_warn_unmatched(const struct pp_profile *profile)
{
	if (profile->total[PP_METRIC_THREAD])
		pp_warn("nothing matched the selection; leave out options to see what the recording has");
}
