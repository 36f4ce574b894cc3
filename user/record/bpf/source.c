// SPDX-License-Identifier: GPL-2.0-only
/* The sources "module" and "bpf". They differ only in who keeps the level and the clocks. */
#include <string.h>

#include "base/clock.h"
#include "base/diag.h"
#include "record/bpf/mmaps.h"
#include "record/bpf/rings.h"
#include "record/bpf/sampler.h"
#include "record/bpf/translate.h"
#include "record/bpf/user_program.h"

#define FEED_PATIENCE (5 * PP_SEC)

/* What the main thread adds to the records of the BPF programs. */
enum {
	ITEM_LEVELS = PPK_TOOL_RECORDS,
	ITEM_CHECKPOINT,
	ITEM_END,
};

struct levels_item {
	struct ppk_head head;
	uint64_t from;
	struct pp_level levels[];
};

struct checkpoint_item {
	struct ppk_head head;
	struct pp_checkpoint totals;
};

struct bpf_source {
	struct pp_source base;
	struct pp_leader leader;
	const char *value_names[PPK_MAX_VALUES + 1];
	struct pp_counter *counter;
	struct pp_sampler *sampler;
	struct pp_mmaps *mmaps; /* or NULL */
	struct pp_bpf_rings *rings;

	/* The main thread's. */
	struct pp_feed *feed;
	uint64_t reported_until, *reported; /* by level */
	struct pp_level *levels;

	/* The worker's. */
	struct pp_translator *translator;
	bool started, lost;
	uint64_t latest;
};

static bool take_record(const struct ppk_head *head, size_t size, void *data)
{
	struct bpf_source *source = data;

	if (source->mmaps)
		pp_mmaps_feed(source->mmaps, head->time, source->feed);
	if (head->type != PPK_WAKE_TOOL)
		pp_feed_add(source->feed, head, pp_translate_used(head, size));
	return !pp_feed_full(source->feed);
}

/* A sweep can wait for the worker, where the scheduler's hooks cannot. */
static void empty_ring(void *data)
{
	struct bpf_source *source = data;
	uint64_t limit = pp_now() + FEED_PATIENCE;

	while (!pp_bpf_rings_drain(source->rings, take_record, source) && pp_now() < limit) {
		pp_feed_flush(source->feed);
		g_usleep(G_TIME_SPAN_MILLISECOND);
	}
}

/*
 * A reading may run past the end of the run, or find a level slightly ahead. What does not fit
 * before @until stays unreported for now: first that of the current level, which is the newest.
 */
static void feed_levels(struct bpf_source *source, const struct pp_counts *counts, uint64_t until)
{
	uint64_t from = source->reported_until ?: counts->start, room = until - MIN(from, until);
	struct levels_item *item;
	size_t nr = 0;

	source->reported_until = from;
	for (uint32_t i = 1; i <= counts->nr_levels; i++) {
		uint32_t level = (counts->level + i) % counts->nr_levels;
		uint64_t ns = counts->level_ns[level];

		ns = MIN(ns - MIN(ns, source->reported[level]), room);
		if (ns)
			source->levels[nr++] = (struct pp_level){ level, ns };
		source->reported[level] += ns;
		source->reported_until += ns;
		room -= ns;
	}
	if (!nr)
		return;
	item = pp_feed_reserve(source->feed, sizeof(*item) + nr * sizeof(struct pp_level));
	item->head = (struct ppk_head){ .type = ITEM_LEVELS, .time = source->reported_until };
	item->from = from;
	memcpy(item->levels, source->levels, nr * sizeof(struct pp_level));
}

static void feed_checkpoint(struct bpf_source *source, uint64_t time)
{
	const struct pp_probes *probes = source->counter->probes;
	struct checkpoint_item item = { .head = { .type = ITEM_CHECKPOINT, .time = time } };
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
	pp_feed_add(source->feed, &item, sizeof(item));
}

static void drain(struct pp_source *base, enum pp_drain reason, struct pp_feed *feed)
{
	struct bpf_source *source = (struct bpf_source *)base;
	struct pp_probes *probes = source->counter->probes;
	volatile struct ppk_shared *shared = probes->shared;
	bool final = reason == PP_DRAIN_FINAL, survey = reason != PP_DRAIN_POLL, search;
	const struct pp_counts *counts;
	uint64_t until, stall;

	source->feed = feed;
	counts = final ? pp_counter_stop(source->counter, base->command_exited) :
			 pp_counter_read(source->counter);
	until = MIN(counts->now, shared->end ?: UINT64_MAX);
	/* The fork of a process must come before its mappings, and may still be in the ring. */
	if (pp_bpf_rings_drain(source->rings, take_record, source) && source->mmaps)
		pp_mmaps_feed(source->mmaps, counts->now, feed);
	search = pp_sampler_follow_cpus(source->sampler, survey) || shared->attaching ||
		 shared->moved;
	if (counts->start) {
		feed_levels(source, counts, until);
		stall = shared->start_stall + source->reported[0];
		if (survey || search) {
			shared->moved = false;
			pp_probes_visit(probes, search);
			pp_probes_sweep(probes, until, stall, empty_ring, source);
			empty_ring(source);
		}
	}
	if (final || (counts->start && reason == PP_DRAIN_CHECKPOINT))
		feed_checkpoint(source, until);
	if (final)
		pp_feed_add(feed, &(struct ppk_head){ .type = ITEM_END }, sizeof(struct ppk_head));
}

static int put_start(struct bpf_source *source, const struct pp_stream *stream)
{
	/* A command that is killed before its exec never starts. */
	struct pp_record record = {
		.type = PP_REC_START,
		.time = source->counter->probes->shared->start ?: pp_now(),
	};

	record.start = (struct pp_start){
		.event = source->leader.name,
		.period = source->leader.period,
		.features = PP_HAS_SWITCHES | PP_HAS_WAIT_STACKS | PP_HAS_WAKE_TIMES |
			    PP_HAS_WAKERS |
			    (source->leader.attrs[0].exclude_kernel ? 0 : PP_HAS_KERNEL_SAMPLES),
	};
	source->started = true;
	source->latest = record.time;
	return pp_sink_put(stream->sink, &record);
}

static int convert(struct pp_source *base, const void *item, size_t size,
		   const struct pp_stream *stream)
{
	struct bpf_source *source = (struct bpf_source *)base;
	const struct checkpoint_item *checkpoint = item;
	const struct levels_item *levels = item;
	const struct ppk_head *head = item;
	struct pp_record record = {};
	int err;

	if (head->type == PPK_MAPPING)
		return pp_translate(source->translator, head, stream);
	err = source->started ? 0 : put_start(source, stream);
	if (err)
		return err;
	source->latest = MAX(source->latest, head->time);
	record.time = source->latest;
	switch (head->type) {
	case ITEM_LEVELS:
		record.type = PP_REC_LEVELS;
		record.time = head->time;
		record.levels = (struct pp_levels){
			.from = levels->from,
			.nr = (size - sizeof(*levels)) / sizeof(struct pp_level),
			.levels = levels->levels,
		};
		break;
	case ITEM_CHECKPOINT:
		record.type = PP_REC_CHECKPOINT;
		record.checkpoint = checkpoint->totals;
		source->lost = checkpoint->totals.lost;
		break;
	case ITEM_END:
		record.type = PP_REC_END;
		err = source->lost ? pp_translate_lost_exits(source->translator, stream) : 0;
		break;
	default:
		return pp_translate(source->translator, head, stream);
	}
	return err ?: pp_sink_put(stream->sink, &record);
}

static void move_stacks(struct pp_source *base, struct pp_stacks *stacks)
{
	pp_translator_move_stacks(((struct bpf_source *)base)->translator, stacks);
}

static void close_source(struct pp_source *base)
{
	struct bpf_source *source = (struct bpf_source *)base;

	pp_translator_free(source->translator);
	pp_mmaps_close(source->mmaps);
	pp_bpf_rings_close(source->rings);
	pp_sampler_close(source->sampler);
	pp_counter_close(source->counter);
	g_free(source->reported);
	g_free(source->levels);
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
	source->translator = pp_translator_new(probes, source->value_names);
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
	"module", open_module, close_source, drain, convert, move_stacks, start_source,
};

const struct pp_source_ops pp_bpf_source = {
	"bpf", open_bpf, close_source, drain, convert, move_stacks, start_source,
};
