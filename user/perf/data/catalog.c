// SPDX-License-Identifier: GPL-2.0-only
#include "perf/data/catalog.h"

#define MAX_NAME 255

static const char *const hardware_names[] = {
	"cycles",
	"instructions",
	"cache-references",
	"cache-misses",
	"branches",
	"branch-misses",
	"bus-cycles",
	"stalled-cycles-frontend",
	"stalled-cycles-backend",
	"ref-cycles",
};

static const char *const software_names[] = {
	"cpu-clock",	    "task-clock",   "page-faults",  "context-switches",
	"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
	"emulation-faults", "dummy",	    "bpf-output",   "cgroup-switches",
};

guint pp_hash_word(const void *key)
{
	return GPOINTER_TO_SIZE(key) * 0x9e3779b97f4a7c15ULL >> 32;
}

static void free_counter(void *data)
{
	struct pp_counter *counter = data;

	g_free(counter->name);
	g_free(counter);
}

void pp_catalog_init(struct pp_catalog *catalog)
{
	*catalog = (struct pp_catalog){
		.counters = g_ptr_array_new_with_free_func(free_counter),
		.by_id = g_hash_table_new(pp_hash_word, NULL),
		.tracepoints = pp_tracepoints_new(),
	};
}

void pp_catalog_clear(struct pp_catalog *catalog)
{
	g_ptr_array_unref(catalog->counters);
	g_hash_table_unref(catalog->by_id);
	g_hash_table_unref(catalog->tracepoints);
}

static char *default_name(const struct perf_event_attr *attr)
{
	uint32_t generic = attr->config & PERF_HW_EVENT_MASK;

	if (attr->type == PERF_TYPE_HARDWARE && generic < G_N_ELEMENTS(hardware_names))
		return g_strdup(hardware_names[generic]);
	if (attr->type == PERF_TYPE_SOFTWARE && attr->config < G_N_ELEMENTS(software_names))
		return g_strdup(software_names[attr->config]);
	if (attr->type == PERF_TYPE_RAW)
		return g_strdup_printf("r%llx", attr->config);
	return g_strdup_printf("%u:%#llx", attr->type, attr->config);
}

struct pp_counter *pp_catalog_add(struct pp_catalog *catalog, struct pp_bytes attr,
				  struct pp_bytes ids)
{
	struct pp_counter *counter = g_new0(struct pp_counter, 1);

	memcpy(&counter->attr, attr.at, MIN(attr.left, sizeof(counter->attr)));
	counter->name = default_name(&counter->attr);
	g_ptr_array_add(catalog->counters, counter);
	while (ids.left >= sizeof(uint64_t))
		g_hash_table_insert(catalog->by_id, GSIZE_TO_POINTER(pp_take_u64(&ids)), counter);
	return counter;
}

struct pp_counter *pp_catalog_find(const struct pp_catalog *catalog, uint64_t id)
{
	return g_hash_table_lookup(catalog->by_id, GSIZE_TO_POINTER(id));
}

void pp_counter_set_name(struct pp_counter *counter, const char *name)
{
	if (!*name)
		return;
	g_free(counter->name);
	counter->name = g_strndup(name, MIN(strlen(name), MAX_NAME));
	counter->named = true;
}

static bool is_software(const struct pp_counter *counter, uint64_t config)
{
	return counter->attr.type == PERF_TYPE_SOFTWARE && counter->attr.config == config;
}

bool pp_counter_is_clock(const struct pp_counter *counter)
{
	return is_software(counter, PERF_COUNT_SW_CPU_CLOCK) ||
	       is_software(counter, PERF_COUNT_SW_TASK_CLOCK);
}

bool pp_counter_is_cycles(const struct pp_counter *counter)
{
	if (counter->attr.type == PERF_TYPE_HARDWARE)
		return (counter->attr.config & PERF_HW_EVENT_MASK) == PERF_COUNT_HW_CPU_CYCLES;
	return strstr(counter->name, "/cycles/") || strstr(counter->name, "/cpu-cycles/");
}

static enum pp_role role_of(const struct pp_counter *counter)
{
	const char *name = counter->tracepoint ? counter->tracepoint->name : "";
	bool takes_all = !counter->attr.freq && counter->attr.sample_period == 1;

	if (is_software(counter, PERF_COUNT_SW_BPF_OUTPUT) &&
	    g_str_has_prefix(counter->name, "offcpu-time"))
		return PP_ROLE_OFF_CPU;
	if (takes_all && is_software(counter, PERF_COUNT_SW_CONTEXT_SWITCHES))
		return PP_ROLE_LEAVING;
	if (takes_all && !strcmp(name, "sched:sched_switch"))
		return PP_ROLE_SCHED_SWITCH;
	if (!strcmp(name, "sched:sched_waking") || !strcmp(name, "sched:sched_wakeup"))
		return PP_ROLE_SCHED_WAKE;
	return PP_ROLE_PLAIN;
}

static const struct ppnl_event *find_ours(const struct pp_catalog *catalog,
					  const struct pp_counter *counter)
{
	uint32_t type = counter->attr.type;

	if (type != PARPROF_PMU_FIXED_TYPE && (!type || type != catalog->our_type) &&
	    !g_str_has_prefix(counter->name, PARPROF_PMU_NAME "/"))
		return NULL;
	for (const struct ppnl_event *event = ppnl_events; event->name; event++) {
		if (event->number == (counter->attr.config & PARPROF_CONFIG_EVENT))
			return event;
	}
	return NULL;
}

void pp_catalog_review(struct pp_catalog *catalog)
{
	for (size_t i = 0; i < catalog->counters->len; i++) {
		struct pp_counter *counter = catalog->counters->pdata[i];

		if (counter->attr.type == PERF_TYPE_TRACEPOINT)
			counter->tracepoint = g_hash_table_lookup(
				catalog->tracepoints, GSIZE_TO_POINTER(counter->attr.config));
		if (counter->tracepoint && !counter->named)
			pp_counter_set_name(counter, counter->tracepoint->name);
		counter->role = role_of(counter);
		counter->ours = find_ours(catalog, counter);
	}
}

bool pp_catalog_parse(const struct pp_catalog *catalog, const void *record,
		      struct pp_perf_event *event)
{
	const struct pp_counter *first, *counter = NULL;
	uint64_t id;

	if (!catalog->counters->len)
		return false;
	first = catalog->counters->pdata[0];
	/* The records that perf makes up itself have the id 0, and the first event's layout. */
	id = catalog->counters->len > 1 ? pp_perf_record_id(record, &first->attr) : 0;
	if (id)
		counter = pp_catalog_find(catalog, id);
	if (id && !counter && pp_perf_header(record).type == PERF_RECORD_SAMPLE)
		return false;
	return pp_perf_parse(record, &(counter ?: first)->attr, event);
}
