// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <stdatomic.h>
#include <string.h>

#include "base/clock.h"
#include "record/counter/counter.h"
#include "record/module/advice.h"

#define READ_ATTEMPTS 4
#define READ_TIMEOUT (200 * PP_USEC)
#define EXIT_TIMEOUT (200 * PP_MSEC)

static bool may_hold_us(const struct pp_target *target)
{
	return pp_target_is_ambient(target->kind) || target->descendants;
}

static char *open_context(struct pp_counter *counter, const struct pp_target *target)
{
	static const enum parprof_scope scopes[] = {
		[PP_TARGET_COMMAND] = PARPROF_SCOPE_PROCESSES,
		[PP_TARGET_PROCESSES] = PARPROF_SCOPE_PROCESSES,
		[PP_TARGET_THREADS] = PARPROF_SCOPE_THREADS,
		[PP_TARGET_CGROUP] = PARPROF_SCOPE_CGROUP,
		[PP_TARGET_SYSTEM] = PARPROF_SCOPE_SYSTEM,
	};
	struct ppnl_target wanted = {
		.scope = scopes[target->kind],
		.pids = target->pids,
		.pid_count = target->nr_pids,
		.on_exec = counter->for_command,
		.cgroup_fd = target->cgroup_fd,
		.exclude_owner = may_hold_us(target),
	};
	int err;

	if (target->only_cpus)
		return g_strdup("the module counts on all CPUs or none; use --source bpf with -C");
	err = ppnl_open(&counter->module, &counter->module_info);
	if (err)
		return pp_module_advice(err, &counter->module_info);
	err = ppnl_create(counter->module, &wanted, &counter->context);
	if (err == -EPERM)
		return g_strdup("the module is not permitted; run as root, or with CAP_PERFMON");
	if (err == -EOPNOTSUPP)
		return g_strdup(
			"the loaded module would count parprof itself; install and load this release's");
	if (err)
		return g_strdup_printf("the module cannot follow %s: %s; try --source bpf",
				       target->name, g_strerror(-err));
	return NULL;
}

struct pp_counter *pp_counter_open(const struct pp_target *target, const struct ppk_config *config,
				   char **why)
{
	struct pp_counter *counter = g_new0(struct pp_counter, 1);

	counter->for_command = target->kind == PP_TARGET_COMMAND;
	*why = config->use_module ? open_context(counter, target) : NULL;
	if (!*why && (config->recording || !config->use_module))
		counter->probes = pp_probes_open(target, config, why);
	if (*why) {
		pp_counter_close(counter);
		return NULL;
	}
	counter->counts.level_ns = g_new0(uint64_t, PP_MAX_LEVEL + 1);
	return counter;
}

void pp_counter_close(struct pp_counter *counter)
{
	if (!counter)
		return;
	pp_probes_close(counter->probes);
	ppnl_close(counter->module);
	ppnl_context_clear(&counter->base);
	ppnl_context_clear(&counter->snapshot);
	g_free(counter->counts.level_ns);
	g_free(counter);
}

static uint64_t time_at(const struct ppnl_context *context, uint32_t level)
{
	return level < context->level_count ? context->level_ns[level] : 0;
}

void pp_counter_start(struct pp_counter *counter)
{
	struct pp_probes *probes = counter->probes;

	if (counter->for_command)
		return;
	if (probes) {
		if (probes->target->descendants)
			pp_probes_name_members(probes);
		probes->shared->attaching = true;
		pp_probes_sweep(probes, 0, 0, NULL, NULL);
	}
	if (counter->module)
		ppnl_get(counter->module, counter->context, &counter->base);
	if (!probes)
		return;
	probes->shared->start_stall = time_at(&counter->base, 0);
	atomic_thread_fence(memory_order_release);
	probes->shared->start = counter->base.now_ns ?: pp_now();
	pp_probes_visit(probes, true);
	/* One may have been born between the search and the start. */
	if (probes->target->descendants && !pp_probes_name_members(probes))
		pp_probes_visit(probes, true);
	if (!probes->config.recording)
		pp_probes_sweep(probes, probes->shared->start, 0, NULL, NULL);
}

static void read_module(struct pp_counter *counter)
{
	const struct ppnl_context *now = &counter->snapshot, *base = &counter->base;
	struct pp_counts *counts = &counter->counts;
	uint64_t start;

	if (ppnl_get(counter->module, counter->context, &counter->snapshot) || !now->start_ns)
		return;
	start = base->now_ns ?: now->start_ns;
	counts->start = counter->probes ? counter->probes->shared->start : start;
	counts->now = now->now_ns;
	counts->level = now->level;
	counts->nr_levels = CLAMP(now->level_count, 2, PP_MAX_LEVEL + 1);
	for (uint32_t level = 0; level < counts->nr_levels; level++)
		counts->level_ns[level] = time_at(now, level) - time_at(base, level);
	/* The module and BPF see a command's exec one after the other, while it runs alone. */
	if (counts->start && counts->start <= counts->now)
		counts->level_ns[1] =
			MAX((int64_t)(counts->level_ns[1] + start - counts->start), 0);
	else
		counts->start = 0;
	counts->switches = now->switches - base->switches;
	counts->cgroup_switches = now->cgroup_switches - base->cgroup_switches;
	counts->missed = now->missed;
}

static void sum_stopwatches(const struct pp_probes *probes, struct pp_counts *counts)
{
	const volatile __u64 *row = probes->stopwatches;

	memset(counts->level_ns, 0, counts->nr_levels * sizeof(uint64_t));
	counts->level_ns[0] = probes->shared->stall_stopwatch;
	for (unsigned int cpu = 0; cpu < probes->nr_cpus; cpu++) {
		for (uint32_t level = 1; level < counts->nr_levels; level++)
			counts->level_ns[level] += row[level];
		row += probes->config.stopwatches_per_cpu;
	}
}

/*
 * The stopwatches are not read at one instant, so a change of level in between makes this reading
 * wrong by as long as it takes. The next one does not inherit the error.
 */
static void read_probes(const struct pp_probes *probes, struct pp_counts *counts)
{
	counts->start = probes->shared->start;
	if (!counts->start)
		return;
	counts->nr_levels = probes->nr_cpus + 1;
	for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
		uint64_t before = pp_now();

		sum_stopwatches(probes, counts);
		counts->now = pp_now();
		if (counts->now - before < READ_TIMEOUT)
			break;
	}
	counts->now = probes->shared->end ?: counts->now;
	counts->level = pp_line_level(probes->shared->line);
	for (uint32_t level = 0; level < counts->nr_levels; level++)
		counts->level_ns[level] =
			pp_stopwatch_read(counts->level_ns[level], counts->now - counts->start);
	counts->switches = counts->cgroup_switches = counts->missed = 0;
	for (unsigned int cpu = 0; cpu < probes->nr_cpus; cpu++) {
		counts->switches += probes->cpus[cpu].switches;
		counts->cgroup_switches += probes->cpus[cpu].cgroup_switches;
		if (!probes->config.recording)
			counts->missed += probes->cpus[cpu].lost;
	}
}

const struct pp_counts *pp_counter_read(struct pp_counter *counter)
{
	struct pp_probes *probes = counter->probes;

	if (counter->module) {
		read_module(counter);
		return &counter->counts;
	}
	if (!probes->config.recording && probes->shared->moved) {
		probes->shared->moved = false;
		pp_probes_sweep(probes, pp_now(), 0, NULL, NULL);
		pp_probes_visit(probes, true);
	}
	read_probes(probes, &counter->counts);
	return &counter->counts;
}

const struct pp_counts *pp_counter_stop(struct pp_counter *counter, bool command_exited)
{
	uint64_t limit = pp_now() + EXIT_TIMEOUT;
	volatile struct ppk_shared *shared;

	if (!counter->probes) {
		read_module(counter);
		return &counter->counts;
	}
	shared = counter->probes->shared;
	/* A process tells its parent that it is dead before its last switch, which ends the run. */
	while (command_exited && counter->for_command && shared->start && !shared->end &&
	       pp_now() < limit)
		g_usleep(100);
	if (!shared->end)
		shared->end = pp_now();
	/* The module goes on counting, so it is read first. BPF is still once the visit is over. */
	pp_counter_read(counter);
	pp_probes_visit(counter->probes, false);
	return counter->module ? &counter->counts : pp_counter_read(counter);
}

uint64_t pp_counts_cpu(const struct pp_counts *counts)
{
	uint64_t sum = 0;

	for (uint32_t level = 1; level < counts->nr_levels; level++)
		sum += level * counts->level_ns[level];
	return sum;
}
