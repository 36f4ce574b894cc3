// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>
#include <inttypes.h>

#include "base/text.h"
#include "view/json/json.h"

json_t *pp_json_add(json_t *object, const struct pp_json_member *members)
{
	for (; members->key; members++)
		json_object_set_new(object, members->key, members->value);
	return object;
}

json_t *pp_json_printable(const char *text)
{
	g_autofree char *printable = pp_text_printable(text);

	return json_string(printable);
}

json_t *pp_json_text(const char *text)
{
	if (!text)
		return json_null();
	return g_utf8_validate(text, -1, NULL) ? json_string_nocheck(text) :
						 pp_json_printable(text);
}

json_t *pp_json_count(uint64_t value)
{
	return value > INT64_MAX ? json_sprintf("%" PRIu64, value) : json_integer(value);
}

json_t *pp_json_address(uint64_t address)
{
	return address ? json_sprintf("%#" PRIx64, address) : json_null();
}

json_t *pp_json_warnings(const struct pp_selection *selection, enum pp_metric metric,
			 json_t *(*spell)(const char *text))
{
	g_auto(GStrv) warnings = pp_warnings(selection, metric);
	json_t *list = json_array();

	for (char **warning = warnings; *warning; warning++)
		json_array_append_new(list, spell(*warning));
	return list;
}

static void set_ns(json_t *object, const char *prefix, const char *name, uint64_t ns)
{
	char key[32];

	snprintf(key, sizeof(key), "%s%s_ns", prefix, name);
	json_object_set_new(object, key, json_integer(ns));
}

void pp_json_set_metrics(json_t *object, const char *prefix, const uint64_t ns[PP_METRICS])
{
	for (int metric = 0; metric < PP_METRICS; metric++) {
		set_ns(object, prefix, pp_metric_names[metric], ns[metric]);
		if (metric == PP_METRIC_CPU)
			set_ns(object, prefix, "wait", ns[PP_METRIC_THREAD] - ns[PP_METRIC_CPU]);
	}
}

void pp_json_release(void *value)
{
	json_decref(value);
}

void pp_json_write(FILE *out, json_t *value, size_t flags)
{
	json_dumpf(value, out, flags | JSON_REAL_PRECISION(6));
	fputc('\n', out);
	json_decref(value);
}
