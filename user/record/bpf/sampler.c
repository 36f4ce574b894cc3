// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "perf/abi/pmu.h"
#include "record/bpf/sampler.h"

/* Our program swallows the samples, so a leader's buffer gets only THROTTLE and UNTHROTTLE. */
#define THROTTLE_RECORD_SIZE (sizeof(struct perf_event_header) + 3 * sizeof(uint64_t))
#define BUFFER_SIZE (2 * (size_t)getpagesize())
#define FIRST_AFFINITY_CHECK (50 * PP_MSEC)
#define DITHER_SAMPLES 32 /* a timer keeps one period for so many samples */
#define DITHER_RANGE 0.125

struct event_times {
	uint64_t count, enabled, active;
};

struct event_group {
	int fds[PPK_SLOTS + 1]; /* the leader first */
	unsigned int nr_fds;
	const volatile struct perf_event_mmap_page *buffer; /* or NULL */
	struct event_times last;
};

struct sampled_cpu {
	/* The module's. They interrupt nobody, and the target's first switch here needs them. */
	struct event_group clocks;
	struct event_group samples;
	uint64_t generation;
	uint64_t switches; /* of the target, as last read */
	uint64_t dithered; /* when */
	bool wanted; /* to be sampled */
	bool used; /* by the target, since the last check of affinity */
	bool left_once;
};

struct pp_sampler {
	const struct pp_counter *counter;
	const struct pp_target *target;
	const struct pp_leader *leader;
	const char *const *siblings;
	const char *failed; /* the event that could not be opened */
	long nr_online;
	uint64_t checked, check_interval;
	struct pp_checkpoint closed; /* the totals of groups that are gone */
	struct sampled_cpu cpus[];
};

static void add_totals(const struct event_group *group, struct pp_checkpoint *totals)
{
	if (group->buffer)
		totals->throttles += (group->buffer->data_head / THROTTLE_RECORD_SIZE + 1) / 2;
	totals->enabled += group->last.enabled;
	totals->active += group->last.active;
}

static void close_group(struct pp_sampler *sampler, struct event_group *group)
{
	add_totals(group, &sampler->closed);
	if (group->buffer)
		munmap((void *)group->buffer, BUFFER_SIZE);
	for (unsigned int i = 0; i < group->nr_fds; i++)
		close(group->fds[i]);
	*group = (struct event_group){};
}

static int open_leader(const struct pp_leader *leader, unsigned int cpu)
{
	struct perf_event_attr attr = leader->attrs[0];

	attr.disabled = 1;
	attr.exclude_idle = attr.type == PERF_TYPE_SOFTWARE;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	if (attr.freq)
		attr.sample_freq = MIN(attr.sample_freq, pp_leader_max_frequency());
	/* The kernel lets BPF take a precise event's stack only from such a chain. */
	if (attr.precise_ip)
		attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	return pp_leader_open(leader, attr, -1, cpu, 0);
}

static int open_slot(struct pp_sampler *sampler, unsigned int cpu, enum ppk_slot slot,
		     const char *name)
{
	const struct pp_counter *counter = sampler->counter;
	/* The clocks stand alone, since they must also run while the group is multiplexed out. */
	bool is_clock = slot < PPK_SLOT_LEVEL;
	struct event_group *group =
		is_clock ? &sampler->cpus[cpu].clocks : &sampler->cpus[cpu].samples;
	__u32 index = cpu * PPK_SLOTS + slot;
	struct perf_event_attr attr;
	int fd;

	sampler->failed = name;
	fd = ppnl_event_attr(&counter->module_info, name, counter->context,
			     &counter->probes->notes[cpu], &attr);
	if (!fd)
		fd = pp_event_open(&attr, -1, cpu, is_clock ? -1 : group->fds[0], 0);
	if (fd < 0)
		return fd;
	group->fds[group->nr_fds++] = fd;
	return bpf_map_update_elem(counter->probes->events_fd, &index, &fd, BPF_ANY);
}

static int open_clocks(struct pp_sampler *sampler, unsigned int cpu)
{
	int err = open_slot(sampler, cpu, PPK_SLOT_WALL, "wall") ?:
			  open_slot(sampler, cpu, PPK_SLOT_STALL, "stall");

	if (err)
		close_group(sampler, &sampler->cpus[cpu].clocks);
	return err;
}

static int open_samples(struct pp_sampler *sampler, unsigned int cpu)
{
	struct event_group *group = &sampler->cpus[cpu].samples;
	int err = 0, fd = open_leader(sampler->leader, cpu);
	void *buffer;

	sampler->failed = sampler->leader->name;
	if (fd < 0)
		return fd;
	group->fds[group->nr_fds++] = fd;
	if (sampler->counter->module)
		err = open_slot(sampler, cpu, PPK_SLOT_LEVEL, "level");
	for (int i = 0; sampler->siblings[i] && !err; i++)
		err = open_slot(sampler, cpu, PPK_SLOT_VALUES + i, sampler->siblings[i]);
	buffer = mmap(NULL, BUFFER_SIZE, PROT_READ, MAP_SHARED, fd, 0);
	group->buffer = buffer == MAP_FAILED ? NULL : buffer;
	if (!err && (ioctl(fd, PERF_EVENT_IOC_SET_BPF, sampler->counter->probes->sample_fd) ||
		     ioctl(fd, PERF_EVENT_IOC_ENABLE, 0)))
		err = -errno;
	if (err)
		close_group(sampler, group);
	return err;
}

static bool lacks_clocks(const struct pp_sampler *sampler, const struct sampled_cpu *cpu)
{
	return sampler->counter->module && !cpu->clocks.nr_fds;
}

static bool lacks_samples(const struct sampled_cpu *cpu)
{
	return cpu->wanted && !cpu->samples.nr_fds;
}

static int open_lacking(struct pp_sampler *sampler, unsigned int index)
{
	const struct sampled_cpu *cpu = &sampler->cpus[index];
	int err = lacks_clocks(sampler, cpu) ? open_clocks(sampler, index) : 0;

	return !err && lacks_samples(cpu) ? open_samples(sampler, index) : err;
}

static void expect_cpus(struct pp_sampler *sampler)
{
	struct pp_cpus expected = {};

	sampler->nr_online = sysconf(_SC_NPROCESSORS_ONLN);
	pp_target_expected_cpus(sampler->target, &expected);
	for (unsigned int cpu = 0; cpu < sampler->counter->probes->nr_cpus; cpu++)
		sampler->cpus[cpu].wanted |= pp_cpus_has(&expected, cpu);
}

struct pp_sampler *pp_sampler_open(const struct pp_counter *counter, const struct pp_target *target,
				   const struct pp_leader *leader, const char *const *siblings,
				   char **why)
{
	unsigned int nr_cpus = counter->probes->nr_cpus;
	struct pp_sampler *sampler =
		g_malloc0(sizeof(*sampler) + nr_cpus * sizeof(struct sampled_cpu));

	sampler->counter = counter;
	sampler->target = target;
	sampler->leader = leader;
	sampler->siblings = siblings;
	sampler->check_interval = FIRST_AFFINITY_CHECK;
	expect_cpus(sampler);
	for (unsigned int cpu = 0; cpu < nr_cpus; cpu++) {
		int err;

		pp_cpu_was_plugged(cpu, &sampler->cpus[cpu].generation);
		err = open_lacking(sampler, cpu);
		/* Where cores differ, no PMU owns an offline CPU, and the error is ENOENT. */
		if (!err || err == -ENODEV || !pp_cpu_is_online(cpu))
			continue;
		*why = g_strdup_printf(
			"cannot open %s on CPU %u: %s; %s", sampler->failed, cpu, g_strerror(-err),
			err == -EACCES || err == -EPERM ?
				"run as root, or set kernel.perf_event_paranoid to 2 or less" :
			err == -EMFILE			? "raise ulimit -n" :
			sampler->failed == leader->name ? "try -e cpu-clock" :
							  "install this release's module");
		pp_sampler_close(sampler);
		return NULL;
	}
	return sampler;
}

static void close_cpu(struct pp_sampler *sampler, struct sampled_cpu *cpu)
{
	close_group(sampler, &cpu->samples);
	close_group(sampler, &cpu->clocks);
}

void pp_sampler_close(struct pp_sampler *sampler)
{
	if (!sampler)
		return;
	for (unsigned int cpu = 0; cpu < sampler->counter->probes->nr_cpus; cpu++)
		close_cpu(sampler, &sampler->cpus[cpu]);
	g_free(sampler);
}

static bool is_alive(struct event_group *group)
{
	struct event_times first;

	return read(group->fds[0], &first, sizeof(first)) == sizeof(first) &&
	       read(group->fds[0], &group->last, sizeof(first)) == sizeof(first) &&
	       group->last.enabled != first.enabled;
}

/* To read an event interrupts its CPU, so only those that sample anyway are read. */
static void drop_if_dead(struct pp_sampler *sampler, unsigned int index)
{
	struct sampled_cpu *cpu = &sampler->cpus[index];
	bool plugged = pp_cpu_was_plugged(index, &cpu->generation);

	if ((cpu->samples.nr_fds && !is_alive(&cpu->samples)) || plugged)
		close_cpu(sampler, cpu);
}

/* Whether the target has run on the CPU since the last call. */
static bool was_used(struct pp_sampler *sampler, unsigned int cpu)
{
	const volatile struct ppk_cpu *counts = &sampler->counter->probes->cpus[cpu];
	uint64_t before = sampler->cpus[cpu].switches;

	sampler->cpus[cpu].switches = counts->switches;
	return counts->counted || sampler->cpus[cpu].switches != before;
}

/*
 * A launcher such as taskset, or the program itself, narrows its CPUs some time after the start.
 * The checks grow rarer, since each asks every thread. We know only the affinity of the threads
 * that were named, so a CPU to which the target returns is sampled for good.
 */
static void leave_unused_cpus(struct pp_sampler *sampler)
{
	struct pp_cpus expected = {};
	uint64_t now = pp_now();

	sampler->checked = sampler->checked ?: now;
	if (now - sampler->checked < sampler->check_interval)
		return;
	sampler->checked = now;
	sampler->check_interval += sampler->check_interval / 4;
	pp_target_expected_cpus(sampler->target, &expected);
	for (unsigned int i = 0; i < sampler->counter->probes->nr_cpus; i++) {
		struct sampled_cpu *cpu = &sampler->cpus[i];

		if (cpu->wanted && !cpu->used && !cpu->left_once && !pp_cpus_has(&expected, i)) {
			close_group(sampler, &cpu->samples);
			cpu->wanted = false;
			cpu->left_once = true;
		}
		cpu->used = false;
	}
}

/*
 * A loop whose turn is a multiple of the sampling period would meet every sample in the same place.
 * To set a period restarts the timer, which costs half a sample on average; the mean makes up for it.
 */
static void dither(const struct pp_leader *leader, struct sampled_cpu *cpu)
{
	uint64_t period = leader->attrs[0].sample_period, now = pp_now();

	if (!leader->is_steady || !cpu->samples.nr_fds)
		return;
	cpu->dithered = cpu->dithered ?: now;
	if (now - cpu->dithered < DITHER_SAMPLES * period)
		return;
	period *= 1 - 0.5 * period / (now - cpu->dithered) +
		  g_random_double_range(-DITHER_RANGE, DITHER_RANGE);
	ioctl(cpu->samples.fds[0], PERF_EVENT_IOC_PERIOD, &period);
	cpu->dithered = now;
}

bool pp_sampler_follow_cpus(struct pp_sampler *sampler, bool thorough)
{
	bool opened = false;

	if (sysconf(_SC_NPROCESSORS_ONLN) != sampler->nr_online) {
		expect_cpus(sampler);
		thorough = true;
	}
	for (unsigned int i = 0; i < sampler->counter->probes->nr_cpus; i++) {
		struct sampled_cpu *cpu = &sampler->cpus[i];
		bool used = was_used(sampler, i) && pp_target_has_cpu(sampler->target, i);
		bool arrived = used && !cpu->wanted;

		cpu->used |= used;
		cpu->wanted |= used;
		if (used)
			dither(sampler->leader, cpu);
		if (!thorough && !arrived)
			continue;
		drop_if_dead(sampler, i);
		if ((lacks_clocks(sampler, cpu) || lacks_samples(cpu)) && !open_lacking(sampler, i))
			opened = true;
	}
	leave_unused_cpus(sampler);
	return opened;
}

void pp_sampler_totals(const struct pp_sampler *sampler, struct pp_checkpoint *totals)
{
	totals->throttles = sampler->closed.throttles;
	totals->enabled = sampler->closed.enabled;
	totals->active = sampler->closed.active;
	for (unsigned int cpu = 0; cpu < sampler->counter->probes->nr_cpus; cpu++)
		add_totals(&sampler->cpus[cpu].samples, totals);
}
