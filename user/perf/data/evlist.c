// SPDX-License-Identifier: GPL-2.0-only
#include "perf/data/evlist.h"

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

static void free_evsel(void *data)
{
	struct pp_evsel *evsel = data;

	g_free(evsel->name);
	g_free(evsel);
}

void pp_evlist_init(struct pp_evlist *evlist)
{
	*evlist = (struct pp_evlist){
		.evsels = g_ptr_array_new_with_free_func(free_evsel),
		.by_id = g_hash_table_new(pp_hash_word, NULL),
		.tracepoints = pp_tracepoints_new(),
	};
}

void pp_evlist_clear(struct pp_evlist *evlist)
{
	g_ptr_array_unref(evlist->evsels);
	g_hash_table_unref(evlist->by_id);
	g_hash_table_unref(evlist->tracepoints);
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

struct pp_evsel *pp_evlist_add(struct pp_evlist *evlist, struct pp_bytes attr, struct pp_bytes ids)
{
	struct pp_evsel *evsel = g_new0(struct pp_evsel, 1);

	memcpy(&evsel->attr, attr.at, MIN(attr.left, sizeof(evsel->attr)));
	evsel->name = default_name(&evsel->attr);
	g_ptr_array_add(evlist->evsels, evsel);
	while (ids.left >= sizeof(uint64_t))
		g_hash_table_insert(evlist->by_id, GSIZE_TO_POINTER(pp_take_u64(&ids)), evsel);
	return evsel;
}

struct pp_evsel *pp_evlist_find(const struct pp_evlist *evlist, uint64_t id)
{
	return g_hash_table_lookup(evlist->by_id, GSIZE_TO_POINTER(id));
}

void pp_evsel_set_name(struct pp_evsel *evsel, const char *name)
{
	if (!*name)
		return;
	g_free(evsel->name);
	evsel->name = g_strndup(name, MIN(strlen(name), MAX_NAME));
	evsel->named = true;
}

static bool is_software(const struct pp_evsel *evsel, uint64_t config)
{
	return evsel->attr.type == PERF_TYPE_SOFTWARE && evsel->attr.config == config;
}

bool pp_evsel_is_clock(const struct pp_evsel *evsel)
{
	return is_software(evsel, PERF_COUNT_SW_CPU_CLOCK) ||
	       is_software(evsel, PERF_COUNT_SW_TASK_CLOCK);
}

bool pp_evsel_is_cycles(const struct pp_evsel *evsel)
{
	if (evsel->attr.type == PERF_TYPE_HARDWARE)
		return (evsel->attr.config & PERF_HW_EVENT_MASK) == PERF_COUNT_HW_CPU_CYCLES;
	return strstr(evsel->name, "/cycles/") || strstr(evsel->name, "/cpu-cycles/");
}

static enum pp_evsel_role role_of(const struct pp_evsel *evsel)
{
	const char *name = evsel->tracepoint ? evsel->tracepoint->name : "";
	bool takes_all = !evsel->attr.freq && evsel->attr.sample_period == 1;

	if (is_software(evsel, PERF_COUNT_SW_BPF_OUTPUT) &&
	    g_str_has_prefix(evsel->name, "offcpu-time"))
		return PP_ROLE_OFF_CPU;
	if (takes_all && is_software(evsel, PERF_COUNT_SW_CONTEXT_SWITCHES))
		return PP_ROLE_LEAVING;
	if (takes_all && !strcmp(name, "sched:sched_switch"))
		return PP_ROLE_SCHED_SWITCH;
	if (!strcmp(name, "sched:sched_waking") || !strcmp(name, "sched:sched_wakeup"))
		return PP_ROLE_SCHED_WAKE;
	return PP_ROLE_PLAIN;
}

static const struct ppnl_event *find_ours(const struct pp_evlist *evlist,
					  const struct pp_evsel *evsel)
{
	uint32_t type = evsel->attr.type;

	if (type != PARPROF_PMU_FIXED_TYPE && (!type || type != evlist->our_type) &&
	    !g_str_has_prefix(evsel->name, PARPROF_PMU_NAME "/"))
		return NULL;
	for (const struct ppnl_event *event = ppnl_events; event->name; event++) {
		if (event->number == (evsel->attr.config & PARPROF_CONFIG_EVENT))
			return event;
	}
	return NULL;
}

void pp_evlist_assign_roles(struct pp_evlist *evlist)
{
	for (size_t i = 0; i < evlist->evsels->len; i++) {
		struct pp_evsel *evsel = evlist->evsels->pdata[i];

		if (evsel->attr.type == PERF_TYPE_TRACEPOINT)
			evsel->tracepoint = g_hash_table_lookup(
				evlist->tracepoints, GSIZE_TO_POINTER(evsel->attr.config));
		if (evsel->tracepoint && !evsel->named)
			pp_evsel_set_name(evsel, evsel->tracepoint->name);
		evsel->role = role_of(evsel);
		evsel->ours = find_ours(evlist, evsel);
	}
}

bool pp_evlist_parse(const struct pp_evlist *evlist, const void *record,
		     struct pp_perf_event *event)
{
	const struct pp_evsel *first, *evsel = NULL;
	uint64_t id;

	if (!evlist->evsels->len)
		return false;
	first = evlist->evsels->pdata[0];
	/* The records that perf makes up itself have the id 0, and the first event's layout. */
	id = evlist->evsels->len > 1 ? pp_perf_record_id(record, &first->attr) : 0;
	if (id)
		evsel = pp_evlist_find(evlist, id);
	if (id && !evsel && pp_perf_header(record).type == PERF_RECORD_SAMPLE)
		return false;
	return pp_perf_parse(record, &(evsel ?: first)->attr, event);
}
