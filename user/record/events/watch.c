// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "perf/abi/stack.h"
#include "record/events/watch.h"
#include "record/target/proc.h"

#define RING_FOR_DWARF (4 << 20)
#define RING_FOR_CHAINS (1 << 20)
#define MAX_STACK (63 << 10) /* a record has 64 KiB at most */
#define MAX_WAIT_STACK (32 << 10)
#define USEFUL_STACK (8 << 10)
#define MAX_SCANS 8

struct open_event {
	int fd, cpu;
	enum pp_ring_kind kind;
};

/* Whether the kernel lets us open @attr on ourselves. */
static bool is_accepted(struct perf_event_attr attr)
{
	int fd = pp_event_open(&attr, 0, -1, -1, 0);

	return fd >= 0 && !close(fd);
}

static struct perf_event_attr software_event(uint64_t config)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = config,
		.disabled = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
}

/* A ring should hold an eighth of a second, since a busy machine can keep us from it that long. */
static uint32_t stack_size(const struct pp_rings *rings, uint32_t frequency)
{
	size_t ring = rings->size[PP_RING_SAMPLES] ?: rings->size[PP_RING_SWITCHES];
	size_t size = CLAMP(ring * 8 / frequency, MIN(USEFUL_STACK, ring / 8), MAX_STACK);

	return size & ~(sizeof(uint64_t) - 1);
}

static void add_stacks(struct perf_event_attr *attr, enum pp_call_graph call_graph, uint32_t size)
{
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->exclude_callchain_user = call_graph != PP_CALL_GRAPH_FP;
	if (call_graph != PP_CALL_GRAPH_DWARF)
		return;
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = pp_perf_host_regs();
	attr->sample_stack_user = size;
}

static void describe(struct pp_watch *watch, const struct pp_source_options *options,
		     bool sees_kernel)
{
	struct perf_event_attr *switches = &watch->attrs[PP_RING_SWITCHES];
	struct perf_event_attr *samples = &watch->attrs[PP_RING_SAMPLES];
	struct perf_event_attr *waits = &watch->attrs[PP_RING_WAITS];
	uint32_t stack = stack_size(&watch->rings, watch->leader.frequency);
	bool recent;

	*switches = software_event(PERF_COUNT_SW_DUMMY);
	switches->exclude_kernel = 1;
	switches->context_switch = switches->task = switches->comm = switches->comm_exec = 1;
	switches->mmap = switches->mmap2 = switches->build_id = 1;
	switches->read_format = PERF_FORMAT_LOST;
	/* Linux 6.0 has both. */
	switches->build_id = recent = is_accepted(*switches);

	*samples = watch->leader.attrs[0];
	/* Asked for its period, a software event with a fixed one samples every occurrence. */
	samples->sample_type |= PERF_SAMPLE_IP | (samples->freq ? PERF_SAMPLE_PERIOD : 0);
	samples->exclude_kernel |= !sees_kernel;
	samples->exclude_hv |= !sees_kernel;
	samples->exclude_callchain_kernel = !sees_kernel;
	if (options->call_graph != PP_CALL_GRAPH_NONE)
		add_stacks(samples, options->call_graph, stack);

	*waits = software_event(PERF_COUNT_SW_CONTEXT_SWITCHES);
	waits->sample_period = 1;
	add_stacks(waits, options->call_graph, MIN(stack, MAX_WAIT_STACK));

	for (struct perf_event_attr *attr = watch->attrs; attr < watch->attrs + PP_RING_KINDS;
	     attr++) {
		attr->sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
		attr->read_format =
			PERF_FORMAT_TOTAL_TIME_RUNNING | (recent ? PERF_FORMAT_LOST : 0);
		attr->sample_id_all = attr->disabled = 1;
		attr->inherit = !pp_target_is_ambient(watch->target->kind);
		attr->enable_on_exec = watch->target->kind == PP_TARGET_COMMAND;
	}
	watch->features = PP_HAS_SWITCHES | (samples->exclude_kernel ? 0 : PP_HAS_KERNEL_SAMPLES) |
			  (watch->rings.size[PP_RING_WAITS] ? PP_HAS_WAIT_STACKS : 0);
}

static int open_event(const struct pp_watch *watch, enum pp_ring_kind kind, pid_t tid, int cpu)
{
	unsigned long flags = watch->target->kind == PP_TARGET_CGROUP ? PERF_FLAG_PID_CGROUP : 0;
	pid_t pid = flags ? watch->target->cgroup_fd : tid;
	struct perf_event_attr attr = watch->attrs[kind];

	if (kind == PP_RING_SAMPLES)
		return pp_leader_open(&watch->leader, attr, pid, cpu, flags);
	return pp_event_open(&attr, pid, cpu, -1, flags);
}

/* @tid is -1 for all that run on the CPU. */
static int attach_kind(struct pp_watch *watch, pid_t tid, const struct pp_ring_set *set,
		       enum pp_ring_kind kind)
{
	struct open_event event = { open_event(watch, kind, tid, set->cpu), set->cpu, kind };

	/* Where cores differ, no PMU owns an offline CPU, and the error is ENOENT. */
	if (event.fd < 0)
		return pp_cpu_is_online(set->cpu) ? event.fd : 0;
	g_array_append_val(watch->fds, event);
	return ioctl(event.fd, PERF_EVENT_IOC_SET_OUTPUT, pp_rings_output(set, kind)) ? -errno : 0;
}

/* With -C, the switches of the other CPUs tell a thread that runs there from one that waits. */
static int attach_on(struct pp_watch *watch, pid_t tid, const struct pp_ring_set *set)
{
	int nr_kinds = !pp_target_has_cpu(watch->target, set->cpu) ? PP_RING_SAMPLES :
		       watch->features & PP_HAS_WAIT_STACKS	   ? PP_RING_KINDS :
								     PP_RING_WAITS;
	int err = 0;

	for (int kind = 0; kind < nr_kinds && !err; kind++)
		err = attach_kind(watch, tid, set, kind);
	return err;
}

static int attach(struct pp_watch *watch, pid_t tid)
{
	int err = 0;

	for (size_t i = 0; i < watch->rings.nr_sets && !err; i++)
		err = attach_on(watch, tid, &watch->rings.sets[i]);
	return err;
}

/*
 * A thread that starts meanwhile may or may not inherit its parent's events, so look again until
 * there is no new one. If that gives a thread two sets of events, the replay does not mind.
 */
static int attach_threads(struct pp_watch *watch, pid_t *failed_tid)
{
	g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
	bool found_new = true, attached = false;

	*failed_tid = watch->target->pids[0];
	for (int scan = 0; found_new && scan < MAX_SCANS; scan++) {
		g_autoptr(GArray) tids = pp_target_threads(watch->target);

		found_new = false;
		for (size_t i = 0; i < tids->len; i++) {
			pid_t tid = g_array_index(tids, pid_t, i);
			int err;

			if (!g_hash_table_add(done, GINT_TO_POINTER(tid)))
				continue;
			found_new = true;
			err = attach(watch, tid);
			attached |= !err;
			if (err == -EACCES && watch->target->by_user) {
				watch->nr_refused++;
			} else if (err && err != -ESRCH) {
				*failed_tid = tid;
				return err;
			}
		}
	}
	return attached ? 0 : watch->nr_refused ? -EACCES : -ESRCH;
}

static int attach_cpus(struct pp_watch *watch)
{
	watch->generations = g_new0(uint64_t, watch->rings.nr_sets);
	for (size_t i = 0; i < watch->rings.nr_sets; i++)
		pp_cpu_was_plugged(watch->rings.sets[i].cpu, &watch->generations[i]);
	return attach(watch, -1);
}

/* Switches are enabled first and disabled last, so that every sample lies between two. */
static void set_enabled(const struct pp_watch *watch, size_t first, bool enabled)
{
	for (int step = 0; step < PP_RING_KINDS; step++) {
		enum pp_ring_kind kind = enabled ? step : PP_RING_KINDS - 1 - step;

		for (size_t i = first; i < watch->fds->len; i++) {
			const struct open_event *event =
				&g_array_index(watch->fds, struct open_event, i);

			if (event->kind == kind)
				ioctl(event->fd,
				      enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
		}
	}
}

static char *explain_refusal(const struct pp_watch *watch, pid_t failed_tid)
{
	int64_t paranoid = pp_read_number("/proc/sys/kernel/perf_event_paranoid", 2);

	if (failed_tid > 0)
		return g_strdup_printf(
			"%d is not yours to profile: it is another user's, or not dumpable; run as its owner or as root",
			failed_tid);
	if (failed_tid < 0)
		return g_strdup_printf(
			"%s needs CAP_PERFMON, since kernel.perf_event_paranoid is %ld; run as root, name processes with -p, or run `sysctl kernel.perf_event_paranoid=0` as root",
			watch->target->kind == PP_TARGET_CGROUP ? "-G" :
			watch->target->only_cpus		? "-C" :
								  "-a",
			paranoid);
	if (paranoid > 2)
		return g_strdup_printf(
			"kernel.perf_event_paranoid is %ld, which allows ordinary users no profiling; run `sysctl kernel.perf_event_paranoid=2` as root, or run parprof as root",
			paranoid);
	return g_strdup(
		"a seccomp filter or security module forbids perf_event_open; in a container, add CAP_PERFMON");
}

/* @failed_tid is the thread that could not be watched, -1 for the CPUs, or 0 for ourselves. */
static char *explain(const struct pp_watch *watch, int err, pid_t failed_tid)
{
	switch (err) {
	case -EACCES:
	case -EPERM:
		return explain_refusal(watch, failed_tid);
	case -ESRCH:
		return g_strdup_printf("%d has ended; name a running process", failed_tid);
	case -ENOMEM:
		return g_strdup(
			"too little memory can be locked for even the smallest buffers; raise `ulimit -l` or kernel.perf_event_mlock_kb");
	case -EMFILE:
		return g_strdup(
			"each thread needs descriptors on each CPU, and they ran out; raise `ulimit -n`, or use -G or -t");
	case -ENOSYS:
		return g_strdup("this kernel has no perf events; use one with CONFIG_PERF_EVENTS");
	default:
		return g_strdup_printf("perf_event_open failed: %s; try -e cpu-clock",
				       g_strerror(-err));
	}
}

bool pp_watch_open(struct pp_watch *watch, const struct pp_target *target,
		   const struct pp_source_options *options, char **why)
{
	bool sees_kernel = is_accepted(software_event(PERF_COUNT_SW_CONTEXT_SWITCHES));
	bool dwarf = options->call_graph == PP_CALL_GRAPH_DWARF;
	pid_t failed_tid = 0;
	int err;

	watch->target = target;
	watch->self = getpid();
	watch->fds = g_array_new(false, false, sizeof(struct open_event));
	if (!pp_leader_choose(&watch->leader, options, why))
		return false;
	err = pp_rings_open(&watch->rings, dwarf ? RING_FOR_DWARF : RING_FOR_CHAINS, sees_kernel);
	if (!err && options->exclude_user && !sees_kernel) {
		*why = g_strdup(
			"to sample the kernel needs CAP_PERFMON; run as root, or run `sysctl kernel.perf_event_paranoid=1` as root");
		return false;
	}
	if (!err) {
		describe(watch, options, sees_kernel);
		failed_tid = -1;
		err = pp_target_is_ambient(target->kind) ? attach_cpus(watch) :
							   attach_threads(watch, &failed_tid);
	}
	if (err) {
		*why = explain(watch, err, failed_tid);
		return false;
	}
	return true;
}

void pp_watch_start(struct pp_watch *watch)
{
	if (watch->target->kind == PP_TARGET_COMMAND)
		return;
	set_enabled(watch, 0, true);
	watch->start = pp_now();
}

void pp_watch_close(struct pp_watch *watch)
{
	for (size_t i = 0; i < watch->fds->len; i++)
		close(g_array_index(watch->fds, struct open_event, i).fd);
	g_array_unref(watch->fds);
	g_free(watch->generations);
	pp_rings_close(&watch->rings);
}

static void detach_from(struct pp_watch *watch, int cpu)
{
	for (size_t i = watch->fds->len; i--;) {
		const struct open_event *event = &g_array_index(watch->fds, struct open_event, i);

		if (event->cpu == cpu) {
			close(event->fd);
			g_array_remove_index_fast(watch->fds, i);
		}
	}
}

void pp_watch_follow_cpus(struct pp_watch *watch)
{
	for (size_t i = 0; watch->generations && i < watch->rings.nr_sets; i++) {
		const struct pp_ring_set *set = &watch->rings.sets[i];
		size_t first;

		if (!pp_cpu_was_plugged(set->cpu, &watch->generations[i]) || !watch->generations[i])
			continue;
		detach_from(watch, set->cpu);
		first = watch->fds->len;
		attach_on(watch, -1, set);
		set_enabled(watch, first, true);
	}
}

/* The switches' event is never multiplexed, so its time is what the samples' should have had. */
void pp_watch_stop(struct pp_watch *watch, struct pp_checkpoint *totals)
{
	uint64_t running[PP_RING_KINDS] = {}, lost[PP_RING_KINDS] = {};

	set_enabled(watch, 0, false);
	for (size_t i = 0; i < watch->fds->len; i++) {
		const struct open_event *event = &g_array_index(watch->fds, struct open_event, i);
		uint64_t values[3] = {};

		if (read(event->fd, values, sizeof(values)) > 0) {
			if (pp_target_has_cpu(watch->target, event->cpu))
				running[event->kind] += values[1];
			lost[event->kind] += values[2];
		}
	}
	totals->lost = lost[PP_RING_SWITCHES] + lost[PP_RING_SAMPLES];
	if (watch->attrs[PP_RING_SAMPLES].type != PERF_TYPE_SOFTWARE) {
		totals->enabled = running[PP_RING_SWITCHES];
		totals->active = MIN(running[PP_RING_SAMPLES], totals->enabled);
	}
}
