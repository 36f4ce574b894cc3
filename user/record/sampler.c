// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "netlink/events.h"
#include "record/sampler.h"

/* Our program swallows the samples, so a leader's buffer gets only THROTTLE and UNTHROTTLE. */
#define THROTTLE_RECORD_SIZE (sizeof(struct perf_event_header) + 3 * sizeof(uint64_t))
#define BUFFER_SIZE (2 * (size_t)getpagesize())

struct reading {
	uint64_t count, enabled, active;
};

struct group {
	int fds[PPK_SLOTS + 1]; /* the leader first */
	unsigned int nr_fds;
	const volatile struct perf_event_mmap_page *buffer; /* or NULL */
	struct reading last;
};

struct pp_sampler {
	const struct pp_counter *counter;
	const struct pp_leader *leader;
	const char *const *siblings;
	const char *failed; /* the event that could not be opened */
	long nr_open;
	struct pp_checkpoint closed; /* the totals of groups that are gone */
	struct group groups[];
};

static void add_totals(const struct group *group, struct pp_checkpoint *totals)
{
	if (group->buffer)
		totals->throttles += (group->buffer->data_head / THROTTLE_RECORD_SIZE + 1) / 2;
	totals->enabled += group->last.enabled;
	totals->active += group->last.active;
}

static void close_group(struct pp_sampler *sampler, struct group *group)
{
	add_totals(group, &sampler->closed);
	if (group->buffer)
		munmap((void *)group->buffer, BUFFER_SIZE);
	for (unsigned int i = 0; i < group->nr_fds; i++)
		close(group->fds[i]);
	*group = (struct group){};
}

static int open_leader(const struct pp_leader *leader, unsigned int cpu)
{
	int fd = -ENOENT;

	for (unsigned int i = 0; i < leader->nr_attrs && (fd == -ENOENT || fd == -EINVAL); i++) {
		struct perf_event_attr attr = leader->attrs[i];

		attr.disabled = 1;
		attr.exclude_idle = attr.type == PERF_TYPE_SOFTWARE;
		attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
		fd = pp_event_open(&attr, -1, cpu, -1, 0);
	}
	return fd;
}

static int open_slot(struct pp_sampler *sampler, unsigned int cpu, enum ppk_slot slot,
		     const char *name)
{
	const struct pp_counter *counter = sampler->counter;
	struct group *group = &sampler->groups[cpu];
	__u32 index = cpu * PPK_SLOTS + slot;
	struct perf_event_attr attr;
	int fd;

	sampler->failed = name;
	fd = ppnl_event_attr(&counter->module_info, name, counter->context,
			     &counter->probes->notes[cpu], &attr);
	/* The clocks stand alone, since they must also run while the group is multiplexed out. */
	if (!fd)
		fd = pp_event_open(&attr, -1, cpu, slot < PPK_SLOT_LEVEL ? -1 : group->fds[0], 0);
	if (fd < 0)
		return fd;
	group->fds[group->nr_fds++] = fd;
	return bpf_map_update_elem(counter->probes->events_fd, &index, &fd, BPF_ANY);
}

static int open_group(struct pp_sampler *sampler, unsigned int cpu)
{
	struct group *group = &sampler->groups[cpu];
	int err = 0, fd = open_leader(sampler->leader, cpu);
	void *buffer;

	sampler->failed = sampler->leader->name;
	if (fd < 0)
		return fd;
	group->fds[group->nr_fds++] = fd;
	if (sampler->counter->module)
		err = open_slot(sampler, cpu, PPK_SLOT_WALL, "wall")	       ?:
			      open_slot(sampler, cpu, PPK_SLOT_STALL, "stall") ?:
			      open_slot(sampler, cpu, PPK_SLOT_LEVEL, "level");
	for (int i = 0; sampler->siblings[i] && !err; i++)
		err = open_slot(sampler, cpu, PPK_SLOT_VALUES + i, sampler->siblings[i]);
	buffer = mmap(NULL, BUFFER_SIZE, PROT_READ, MAP_SHARED, fd, 0);
	group->buffer = buffer == MAP_FAILED ? NULL : buffer;
	if (!err && (ioctl(fd, PERF_EVENT_IOC_SET_BPF, sampler->counter->probes->sample_fd) ||
		     ioctl(fd, PERF_EVENT_IOC_ENABLE, 0)))
		err = -errno;
	if (err)
		close_group(sampler, group);
	else
		sampler->nr_open++;
	return err;
}

struct pp_sampler *pp_sampler_open(const struct pp_counter *counter, const struct pp_leader *leader,
				   const char *const *siblings, char **why)
{
	unsigned int nr_cpus = counter->probes->nr_cpus;
	struct pp_sampler *sampler = g_malloc0(sizeof(*sampler) + nr_cpus * sizeof(struct group));

	sampler->counter = counter;
	sampler->leader = leader;
	sampler->siblings = siblings;
	for (unsigned int cpu = 0; cpu < nr_cpus; cpu++) {
		int err = open_group(sampler, cpu);

		if (!err || err == -ENODEV)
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

void pp_sampler_close(struct pp_sampler *sampler)
{
	if (!sampler)
		return;
	for (unsigned int cpu = 0; cpu < sampler->counter->probes->nr_cpus; cpu++)
		close_group(sampler, &sampler->groups[cpu]);
	g_free(sampler);
}

static bool is_alive(struct group *group)
{
	struct reading first;

	return read(group->fds[0], &first, sizeof(first)) == sizeof(first) &&
	       read(group->fds[0], &group->last, sizeof(first)) == sizeof(first) &&
	       group->last.enabled != first.enabled;
}

bool pp_sampler_follow_cpus(struct pp_sampler *sampler, bool thorough)
{
	bool opened = false;

	if (!thorough && sysconf(_SC_NPROCESSORS_ONLN) == sampler->nr_open)
		return false;
	for (unsigned int cpu = 0; cpu < sampler->counter->probes->nr_cpus; cpu++) {
		struct group *group = &sampler->groups[cpu];

		if (group->nr_fds && !is_alive(group)) {
			close_group(sampler, group);
			sampler->nr_open--;
		}
		if (!group->nr_fds && !open_group(sampler, cpu))
			opened = true;
	}
	return opened;
}

void pp_sampler_totals(const struct pp_sampler *sampler, struct pp_checkpoint *totals)
{
	totals->throttles = sampler->closed.throttles;
	totals->enabled = sampler->closed.enabled;
	totals->active = sampler->closed.active;
	for (unsigned int cpu = 0; cpu < sampler->counter->probes->nr_cpus; cpu++)
		add_totals(&sampler->groups[cpu], totals);
}
