// SPDX-License-Identifier: GPL-2.0-only
/* The sources "module" and "bpf". They differ only in who keeps the level and the clocks. */
#include <string.h>

#include "base/clock.h"
#include "base/diag.h"
#include "record/bpf/log.h"
#include "record/bpf/mmaps.h"
#include "record/bpf/sampler.h"
#include "record/probes/rings.h"
#include "record/probes/user_program.h"
#include "record/translate/translate.h"

#define WORKER_TIMEOUT (5 * PP_SEC)

struct bpf_source {
	struct pp_source base;
	struct pp_leader leader;
	const char *value_names[PPK_MAX_VALUES + 1];
	struct pp_counter *counter;
	struct pp_sampler *sampler;
	struct pp_mmaps *mmaps; /* or NULL */
	struct pp_bpf_rings *rings;
	struct pp_queue *queue;
	uint64_t reported_until, *reported; /* by level */
	struct pp_level *levels;
	uint64_t *logs_read; /* by CPU */
	bool started;
};

static void queue_start_once(struct bpf_source *source)
{
	const volatile struct ppk_shared *shared = source->counter->probes->shared;
	struct pp_start_item *item;

	if (source->started)
		return;
	source->started = true;
	item = pp_queue_reserve(source->queue, sizeof(*item));
	/* A command that is killed before its exec never starts. */
	item->head = (struct ppk_head){ .type = PP_ITEM_START, .time = shared->start ?: pp_now() };
	item->stall = shared->start_stall;
	item->start = (struct pp_start){
		.event = source->leader.name,
		.period = source->leader.period,
		.features = PP_HAS_SWITCHES | PP_HAS_WAIT_STACKS | PP_HAS_WAKE_TIMES |
			    PP_HAS_WAKERS |
			    (source->leader.attrs[0].exclude_kernel ? 0 : PP_HAS_KERNEL_SAMPLES),
	};
}

static bool take_record(const struct ppk_head *head, size_t size, void *data)
{
	struct bpf_source *source = data;

	if (source->mmaps)
		pp_mmaps_queue(source->mmaps, head->time, source->queue);
	if (head->type != PPK_WAKE_TOOL && head->type != PPK_MAPPING)
		queue_start_once(source);
	if (head->type != PPK_WAKE_TOOL)
		pp_queue_add(source->queue, head, pp_translate_used(head, size));
	return !pp_queue_full(source->queue);
}

/* A sweep can wait for the worker, where the scheduler's hooks cannot. */
static void empty_ring(void *data)
{
	struct bpf_source *source = data;
	uint64_t limit = pp_now() + WORKER_TIMEOUT;

	while (!pp_bpf_rings_drain(source->rings, take_record, source) && pp_now() < limit) {
		pp_queue_flush(source->queue);
		g_usleep(G_TIME_SPAN_MILLISECOND);
	}
}

/*
 * A reading may run past the end of the run, or find a level slightly ahead. What does not fit
 * before @until stays unreported for now: first that of the current level, which is the newest.
 */
static void queue_levels(struct bpf_source *source, const struct pp_counts *counts, uint64_t until)
{
	uint64_t from = source->reported_until ?: counts->start, room = pp_less(until, from);
	struct pp_levels_item *item;
	size_t nr = 0;

	source->reported_until = from;
	for (uint32_t i = 1; i <= counts->nr_levels; i++) {
		uint32_t level = (counts->level + i) % counts->nr_levels;
		uint64_t ns = counts->level_ns[level];

		ns = MIN(pp_less(ns, source->reported[level]), room);
		if (ns)
			source->levels[nr++] = (struct pp_level){ level, ns };
		source->reported[level] += ns;
		source->reported_until += ns;
		room -= ns;
	}
	if (!nr)
		return;
	item = pp_queue_reserve(source->queue, sizeof(*item) + nr * sizeof(struct pp_level));
	item->head = (struct ppk_head){ .type = PP_ITEM_LEVELS, .time = source->reported_until };
	item->from = from;
	memcpy(item->levels, source->levels, nr * sizeof(struct pp_level));
}

static void queue_checkpoint(struct bpf_source *source, uint64_t time)
{
	const struct pp_probes *probes = source->counter->probes;
	struct pp_checkpoint_item item = { .head = { .type = PP_ITEM_CHECKPOINT, .time = time } };
	uint64_t backlog = 0;

	for (unsigned int cpu = 0; cpu < probes->nr_cpus; cpu++) {
		struct pp_budget budget = probes->cpus[cpu].budget;

		item.totals.switches += probes->cpus[cpu].switches;
		item.totals.lost += probes->cpus[cpu].lost;
		backlog = MAX(backlog, pp_budget_backlog(&budget, time));
	}
	item.totals.lost += source->counter->counts.missed + pp_mmaps_lost(source->mmaps);
	item.totals.threshold =
		pp_threshold(probes->config.threshold, pp_quantum(MIN(backlog, PP_BACKLOG_MAX)));
	pp_sampler_totals(source->sampler, &item.totals);
	pp_queue_add(source->queue, &item, sizeof(item));
}

static void drain(struct pp_source *base, enum pp_drain reason, struct pp_queue *queue)
{
	struct bpf_source *source = (struct bpf_source *)base;
	struct pp_probes *probes = source->counter->probes;
	volatile struct ppk_shared *shared = probes->shared;
	bool final = reason == PP_DRAIN_FINAL, sweep = reason != PP_DRAIN_POLL, search;
	const struct pp_counts *counts;
	uint64_t until, stall;

	source->queue = queue;
	counts = final ? pp_counter_stop(source->counter, base->command_exited) :
			 pp_counter_read(source->counter);
	until = MIN(counts->now, shared->end ?: UINT64_MAX);
	/* The fork of a process must come before its mappings, and may still be in the ring. */
	if (pp_bpf_rings_drain(source->rings, take_record, source) && source->mmaps)
		pp_mmaps_queue(source->mmaps, counts->now, queue);
	search = pp_sampler_follow_cpus(source->sampler, sweep) || shared->attaching ||
		 shared->moved;
	if (counts->start || final)
		queue_start_once(source);
	if (counts->start) {
		queue_levels(source, counts, until);
		pp_queue_logs(probes, source->logs_read, sweep, queue);
		stall = shared->start_stall + source->reported[0];
		if (sweep || search) {
			shared->moved = false;
			pp_probes_visit(probes, search);
			pp_probes_sweep(probes, until, stall, empty_ring, source);
			empty_ring(source);
		}
	}
	if (final || (counts->start && reason == PP_DRAIN_CHECKPOINT))
		queue_checkpoint(source, until);
	if (final)
		pp_queue_add(queue, &(struct ppk_head){ .type = PP_ITEM_END, .time = shared->end },
			     sizeof(struct ppk_head));
}

static void close_source(struct pp_source *base)
{
	struct bpf_source *source = (struct bpf_source *)base;

	pp_item_decoder_free(base->decoder);
	pp_mmaps_close(source->mmaps);
	pp_bpf_rings_close(source->rings);
	pp_sampler_close(source->sampler);
	pp_counter_close(source->counter);
	g_free(source->reported);
	g_free(source->levels);
	g_free(source->logs_read);
	g_free(source);
}

static struct ppk_config configure(struct bpf_source *source,
				   const struct pp_source_options *options)
{
	static const enum ppk_call_graph call_graphs[] = {
		[PP_CALL_GRAPH_DWARF] = PPK_DWARF,
		[PP_CALL_GRAPH_FP] = PPK_FP,
		[PP_CALL_GRAPH_NONE] = PPK_NO_CALL_GRAPH,
	};
	struct ppk_config config = {
		.recording = true,
		.precise = source->leader.attrs[0].precise_ip,
		/* A precise clock is treated alike, so that machines without counters can test this. */
		.samples_in_nmi = source->leader.attrs[0].type != PERF_TYPE_SOFTWARE ||
				  source->leader.attrs[0].precise_ip,
		.use_module = source->base.ops == &pp_module_source,
		.call_graph = call_graphs[options->call_graph],
		.threshold = options->threshold,
		.has_address = source->leader.has_address,
		.has_user_program = !!options->with_bpf,
		.keeps_address = options->data_address,
	};

	for (; options->with[config.nr_siblings]; config.nr_siblings++)
		source->value_names[config.nr_siblings] = options->with[config.nr_siblings];
	if (options->with_bpf && !g_strv_contains(options->with, "bpf"))
		source->value_names[config.nr_siblings] = "bpf";
	if (options->data_address) {
		config.address_index = g_strv_length((char **)source->value_names);
		source->value_names[config.address_index] = PP_DATA_ADDRESS;
	}
	return config;
}

static bool set_up(struct bpf_source *source, const struct pp_target *target,
		   const struct pp_source_options *options, char **why)
{
	struct pp_probes *probes;
	struct ppk_config config;

	if (!pp_leader_choose(&source->leader, options, why))
		return false;
	config = configure(source, options);
	if (config.nr_siblings && !config.use_module) {
		*why = g_strdup(
			"--with needs the module; load it, or compute the value with --with-bpf");
		return false;
	}
	source->counter = pp_counter_open(target, &config, why);
	if (!source->counter)
		return false;
	probes = source->counter->probes;
	*why = options->with_bpf ?
		       pp_user_program_load(options->with_bpf, probes->user_program_fd) :
		       NULL;
	if (*why)
		return false;
	source->rings = pp_bpf_rings_open(probes);
	if (!source->rings) {
		*why = g_strdup_printf("cannot map the BPF buffer: %m; raise ulimit -v");
		return false;
	}
	source->sampler =
		pp_sampler_open(source->counter, target, &source->leader, options->with, why);
	return source->sampler;
}

static struct pp_source *open_source(const struct pp_source_ops *ops,
				     const struct pp_target *target,
				     const struct pp_source_options *options, char **why)
{
	struct bpf_source *source = g_new0(struct bpf_source, 1);
	struct pp_probes *probes;

	source->base.ops = ops;
	if (!set_up(source, target, options, why)) {
		close_source(&source->base);
		return NULL;
	}
	probes = source->counter->probes;
	if (probes->ring_shrunk)
		pp_notice("memory is short, so the buffer shrank to %u MiB",
			  probes->config.ring_size >> 20);
	if (!probes->sees_mappings)
		source->mmaps = pp_mmaps_open(target, probes->nr_cpus);
	source->base.fd = pp_bpf_rings_fd(source->rings);
	source->reported = g_new0(uint64_t, PP_MAX_LEVEL + 1);
	source->levels = g_new(struct pp_level, PP_MAX_LEVEL + 1);
	source->logs_read = g_new0(uint64_t, probes->nr_cpus);
	source->base.decoder =
		pp_translator_new(&probes->config, source->value_names,
				  (struct pp_kernel_namer){ pp_probes_function_at, probes });
	return &source->base;
}

static void start_source(struct pp_source *base)
{
	pp_counter_start(((struct bpf_source *)base)->counter);
}

static struct pp_source *open_module(const struct pp_target *target,
				     const struct pp_source_options *options, char **why)
{
	return open_source(&pp_module_source, target, options, why);
}

static struct pp_source *open_bpf(const struct pp_target *target,
				  const struct pp_source_options *options, char **why)
{
	return open_source(&pp_bpf_source, target, options, why);
}

const struct pp_source_ops pp_module_source = {
	"module", open_module, close_source, drain, start_source,
};

const struct pp_source_ops pp_bpf_source = {
	"bpf", open_bpf, close_source, drain, start_source,
};
