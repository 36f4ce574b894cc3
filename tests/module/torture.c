// SPDX-License-Identifier: GPL-2.0-only
/* Everything at once. The kernel's own checks judge most of it. */
#include "lab.h"

#include <linux/netlink.h>

static unsigned int seed = 1;

static unsigned int pick(unsigned int choices)
{
	return rand_r(&seed) % choices;
}

static void *return_at_once(void *unused)
{
	return NULL;
}

static void *exec_exit(void *unused)
{
	exec_lab(NULL, "exit", NULL);
	return NULL;
}

/* Some of the threads are still there when their process ends. */
static void fork_storm(void)
{
	pid_t children[4];

	for (size_t i = 0; i < COUNT(children); i++) {
		in_child(children[i]) {
			for (int thread = 0; thread < 3; thread++)
				start_thread(return_at_once, NULL);
		}
	}
	for (size_t i = 0; i < COUNT(children); i++)
		reap(children[i]);
}

static void thread_exec(void)
{
	start_thread(exec_exit, NULL);
	pause();
}

static void setuid_exec(void)
{
	become(USER);
	must(count_of(open_event("running", 0, 0, -1)));
	exec_lab(setuid_copy(), "exit", NULL);
}

static void move_cgroups(void)
{
	uint64_t id = context_of_cgroup("torture/brief");

	cgroup_move("torture/brief", 0);
	await(snapshot(id)->level == 1);
	cgroup_move("torture", 0);
	must(!rmdir(CGROUPS "torture/brief"));
	await(!snapshot(id)->level);
}

static void hotplug(void)
{
	write_file("/sys/devices/system/cpu/cpu1/online", "0");
	nap(10 * MSEC);
	write_file("/sys/devices/system/cpu/cpu1/online", "1");
}

/* A sampling group with every event that it may have. Returns its leader, or an error. */
static int open_group(enum perf_sw_ids config, uint64_t period, uint64_t context, pid_t pid,
		      int cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = config,
		.sample_period = period,
		.sample_type = PERF_SAMPLE_READ,
		.read_format = PERF_FORMAT_GROUP,
		.disabled = 1,
	};
	int leader = open_attr(attr, pid, cpu, -1, 0);

	for (const struct ppnl_event *event = ppnl_events; leader >= 0 && event->name; event++) {
		if (pid < 0 || event->number != PARPROF_EVENT_stall)
			must(open_attr(attr_of(event->name, context), pid, cpu, leader, 0) >= 0);
	}
	expect_between(leader, 0, INT32_MAX);
	return leader;
}

/* Through throttling, the counts that samples carry never go back. */
static void throttle(void)
{
	int leader = open_group(PERF_COUNT_SW_CPU_CLOCK, 100 * USEC, 0, 0, -1);
	struct ring ring = ring_map(leader);
	uint64_t wall = 0, throttles = 0;
	struct perf_event_header header;
	const uint64_t *words;

	must(!ioctl(leader, PERF_EVENT_IOC_ENABLE, 0));
	while (throttles < 3) {
		words = ring_next(&ring, &header);
		if (!words) {
			stay_busy();
		} else if (header.type == PERF_RECORD_SAMPLE) {
			expect_between(words[2], wall, INT64_MAX);
			wall = words[2];
		} else {
			throttles += header.type == PERF_RECORD_UNTHROTTLE;
		}
	}
}

static void *churn_mappings(void *unused)
{
	for (int i = 0; i < 20; i++) {
		size_t size = 8UL * getpagesize();

		munmap(memset(shared_memory(size), 1, size), size);
	}
	return NULL;
}

static void sample_faults(void)
{
	int leader = open_group(PERF_COUNT_SW_PAGE_FAULTS, 1, 0, 0, -1);
	pthread_t other = start_thread(churn_mappings, NULL);

	ring_map(leader);
	must(!ioctl(leader, PERF_EVENT_IOC_ENABLE, 0));
	churn_mappings(NULL);
	pthread_join(other, NULL);
}

/* Records the whole torture, in every way, and is killed at some point of that. */
static void killed_recorder(void)
{
	pid_t target = getppid(), recorder;

	in_child(recorder) {
		uint64_t ids[] = { context_of_process(target, false), context_of_cgroup("torture"),
				   context_of_system() };

		for (size_t i = 0; i < COUNT(ids); i++) {
			int leader = open_group(PERF_COUNT_SW_CPU_CLOCK, 20 * MSEC, ids[i], -1, 0);

			ring_map(leader);
			must(!ioctl(leader, PERF_EVENT_IOC_ENABLE, 0));
		}
		for (;; nap(10 * MSEC))
			snapshot(ids[pick(COUNT(ids))]);
	}
	nap(pick(1500) * MSEC);
	kill_and_reap(recorder);
}

/* Mostly small values, so that some requests get past the first check. */
static uint64_t any_value(void)
{
	return pick(4) ? pick(5) : (uint64_t)rand_r(&seed) << pick(40);
}

static void bad_messages(void)
{
	for (int round = 0; round < 10; round++) {
		struct raw_request request = { pick(6), pick(4) ? 0 : NLM_F_DUMP, 0, { 0 } };

		for (unsigned int left = pick(4); left; left--) {
			uint64_t value = any_value();

			raw_put(&request, pick(4) ? PARPROF_A_ID + pick(5) : pick(40), &value,
				pick(2) ? 4 : pick(9));
		}
		if (request.length && !pick(4))
			request.attributes[pick(request.length)] = pick(256);
		expect_between(raw_send(&request), -4095, 0);
	}
}

static void bad_attributes(void)
{
	struct perf_event_attr attr = attr_of("wall", 0);

	for (int round = 0, group = -1; round < 20; round++) {
		int cpu = (int)pick(3) - 1, fd;

		attr.config = pick(10) | (pick(3) ? 0 : any_value() << 8);
		attr.config1 = pick(4) ? 0 : any_value();
		attr.config2 = pick(4) ? 0 : any_value();
		attr.sample_period = pick(8) ? 0 : any_value();
		attr.inherit = pick(2);
		attr.pinned = !pick(8);
		attr.disabled = !pick(4);
		fd = open_attr(attr, (int)pick(2) - 1, cpu, pick(2) ? group : -1,
			       pick(8) ? 0 : PERF_FLAG_PID_CGROUP);
		if (fd >= 0 && read(fd, &attr.config1, sizeof(attr.config1)) > 0)
			group = fd;
	}
}

static void (*const torments[])(void) = {
	fork_storm,	 thread_exec, setuid_exec,   start_io_worker, move_cgroups,   hotplug,
	killed_recorder, throttle,    sample_faults, bad_messages,    bad_attributes,
};

/* Each torment has a process of its own, and each of its rounds a child of that. */
SCENARIO(torments)
{
	long rounds = argument(argc, argv, 1, 1);
	pid_t pids[COUNT(torments)], child;

	for (size_t i = 0; i < COUNT(torments); i++) {
		in_child(pids[i]) {
			for (seed = 1; seed <= rounds; seed++) {
				in_child(child)
					torments[i]();
				reap(child);
			}
		}
	}
	for (size_t i = 0; i < COUNT(torments); i++)
		reap(pids[i]);
}

/* usage: torture ROUNDS */
SCENARIO(torture)
{
	struct job job = job_prepare("torments", argv[1]);
	struct perf_event_attr attr = attr_of("wall", 0);
	uint64_t ids[] = { context_of_process(job.pid, true), context_of_cgroup("torture"), 0 };
	uint64_t system = context_of_system(), missed = module_info().missed;
	int inherited;

	write_file("/proc/sys/kernel/perf_event_paranoid", "2");
	write_file("/proc/sys/kernel/perf_event_max_sample_rate", "250");
	setuid_copy();
	cgroup_move("torture", job.pid);
	attr.inherit = 1;
	inherited = open_attr(attr, job.pid, -1, -1, 0);
	ids[2] = implicit_context(getpid());
	job_start(job);
	reap(job.pid);

	for (size_t i = 0; i < COUNT(ids); i++) {
		await(!snapshot(ids[i])->threads && !snapshot(ids[i])->level);
		must(snapshot(ids[i])->switches);
	}
	await(snapshot(system)->level == 1);
	expect(module_info().missed, missed);
	must(count_of(inherited));
	printf("%" PRIu64 " threads, %" PRIu64 " switches\n", snapshot(ids[0])->threads_seen,
	       snapshot(ids[0])->switches);
}
