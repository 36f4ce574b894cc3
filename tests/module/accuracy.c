// SPDX-License-Identifier: GPL-2.0-only
/* Workloads, and the raw facts from which the tests work out what the module should have said. */
#include "lab.h"

#define JITTER_THREADS 6
#define JITTER_ROUNDS 25

static void *jitter_thread(void *seed)
{
	for (int round = 0; round < JITTER_ROUNDS; round++) {
		spin(rand_r(seed) % 9000 * USEC);
		nap(rand_r(seed) % 12000 * USEC);
	}
	return NULL;
}

/* More threads than CPUs, which run and sleep at random, between two serial parts. */
SCENARIO(jitter)
{
	static unsigned int seeds[JITTER_THREADS];
	pthread_t threads[JITTER_THREADS];

	spin(5 * MSEC);
	for (int i = 0; i < JITTER_THREADS; i++) {
		seeds[i] = i + 1;
		threads[i] = start_thread(jitter_thread, &seeds[i]);
	}
	for (int i = 0; i < JITTER_THREADS; i++)
		pthread_join(threads[i], NULL);
	nap(10 * MSEC);
}

/*
 * Under -icount the CPUs take turns until the next timer. A turn may end between the module's probe
 * and perf's record of the same switch, which then lie a whole round apart. A timer on each
 * CPU keeps the turns short.
 */
static void start_metronomes(void)
{
	struct perf_event_attr timer = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = 50 * USEC,
		.exclude_user = 1,
		.exclude_kernel = 1,
	};

	for (int cpu = 0; cpu < cpu_count(); cpu++)
		must(open_attr(timer, -1, cpu, -1, 0) >= 0);
}

static void watch_switches(struct ring *rings)
{
	struct perf_event_attr switches = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.context_switch = 1,
	};
	cpu_set_t allowed = allowed_cpus();

	start_metronomes();
	for (int cpu = 0; cpu < cpu_count(); cpu++)
		rings[cpu] = ring_map(open_attr(switches, -1, cpu, -1, 0));
	/* So that each CPU has a record that says what it is running. */
	for (int cpu = cpu_count(); cpu--;)
		pin_to(0, cpu);
	must(!sched_setaffinity(0, sizeof(allowed), &allowed));
}

/* Each is [time, cpu, pid before, pid after]. */
static void print_switches(struct ring *rings)
{
	const char *comma = "";

	printf("\"switches\": [");
	for (int cpu = 0; cpu < cpu_count(); cpu++) {
		struct perf_event_header header;
		const uint64_t *words;

		while ((words = ring_next(&rings[cpu], &header))) {
			if (header.type != PERF_RECORD_SWITCH_CPU_WIDE ||
			    !(header.misc & PERF_RECORD_MISC_SWITCH_OUT))
				continue;
			printf("%s[%" PRIu64 ", %d, %d, %d]", comma, words[2], cpu, (pid_t)words[1],
			       (pid_t)words[0]);
			comma = ", ";
		}
	}
	printf("]");
}

static void print_context(const char *name, uint64_t id)
{
	const struct ppnl_context *context = snapshot(id);

	printf("\"%s\": {\"start\": %" PRIu64 ", \"now\": %" PRIu64 ", \"switches\": %" PRIu64
	       ", \"cgroup_switches\": %" PRIu64 ", \"levels\": [",
	       name, context->start_ns, context->now_ns, context->switches,
	       context->cgroup_switches);
	for (uint32_t level = 0; level < context->level_count; level++)
		printf("%s%" PRIu64, level ? ", " : "", context->level_ns[level]);
	printf("]},\n");
}

static void print_meters(const struct meters *meters)
{
	for (size_t kind = 0; kind < COUNT(meter_names); kind++) {
		printf("\"%s\": [", meter_names[kind]);
		for (int cpu = 0; cpu < cpu_count(); cpu++)
			printf("%s%" PRIu64, cpu ? ", " : "", count_of(meters->fds[kind][cpu]));
		printf("],\n");
	}
}

/* Three overlapping contexts and perf's own switch records, with an outsider at work. */
SCENARIO(replay)
{
	struct job target = job_prepare("jitter", NULL), outsider = job_prepare("phases", "10");
	struct ring rings[MAX_CPUS] = { 0 };
	uint64_t process, cgroup, system;
	struct meters meters;

	watch_switches(rings);
	nap(10 * MSEC);
	cgroup = context_of_cgroup("replay");
	system = context_of_system();
	process = context_of_process(target.pid, true);
	meters_open(&meters, process);
	cgroup_move("replay/made-later", target.pid);
	cgroup_move("replay-sibling", outsider.pid);
	job_start(outsider);
	job_start(target);
	reap(outsider.pid);
	reap(target.pid);
	meters_check(&meters, process);

	printf("{\"target\": %d, \"outsider\": %d,\n", target.pid, outsider.pid);
	print_context("process", process);
	print_context("cgroup", cgroup);
	print_context("system", system);
	print_meters(&meters);
	print_switches(rings);
	printf("}\n");
}

/* usage: watch COMMAND...  Prints the machine's switches after the command's own output. */
SCENARIO(watch)
{
	struct ring rings[MAX_CPUS] = { 0 };
	pid_t pid;

	watch_switches(rings);
	in_child(pid)
		must(!execvp(argv[1], argv + 1));
	reap(pid);
	printf("{");
	print_switches(rings);
	printf("}\n");
}

static atomic_ulong phase_end;

/* Not shared, so that a profile tells them apart. */
NAMED void serial_phase(void)
{
	while (now() < phase_end)
		stay_busy();
}

NAMED void *parallel_phase(void *cpu)
{
	pin_to(0, *(int *)cpu);
	while (now() < phase_end)
		stay_busy();
	return NULL;
}

/* One thread, every CPU, and none, each for its argument in milliseconds. */
SCENARIO(phases)
{
	uint64_t length = argument(argc, argv, 1, 100) * MSEC, start = now(), middle;
	int cpus[MAX_CPUS], count = cpu_count();
	pthread_t threads[MAX_CPUS];

	phase_end = start + length;
	serial_phase();
	middle = now();
	phase_end = middle + length;
	for (int i = 0; i < count; i++) {
		cpus[i] = i;
		threads[i] = start_thread(parallel_phase, &cpus[i]);
	}
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	nap(length);
	printf("{\"pid\": %d, \"start\": %" PRIu64 ", \"serial\": %" PRIu64
	       ", \"parallel\": %" PRIu64 "}\n",
	       getpid(), start, middle - start, phase_end - middle);
}
