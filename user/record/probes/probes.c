// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/diag.h"
#include "record/probes/probes.h"
#include "record/target/proc.h"

/* The analyzer takes it that no function of a system header frees its argument. */
void bpf_object__destroy_skeleton(struct bpf_object_skeleton *s);
#include "parprof.skel.h"

#define RING_MIN (2 << 20)
#define RING_USUAL (16 << 20)
#define RING_MAX (128 << 20)
#define RING_PER_CPU (1 << 20)
#define MAX_DESCENDANTS 32768
#define RECORDS_PER_PAUSE 4 /* each may hold the largest stack */

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list args)
{
	g_autofree char *text = NULL;
	g_auto(GStrv) lines = NULL;

	if (level == LIBBPF_DEBUG)
		return 0;
	text = g_strdup_vprintf(format, args);
	lines = g_strsplit(g_strchomp(text), "\n", -1);
	for (char **line = lines; *line; line++)
		pp_debug("%s", *line);
	return 0;
}

static void configure(struct pp_probes *probes, const struct pp_target *target)
{
	const unsigned int per_line = _Alignof(struct ppk_cpu) / sizeof(__u64);
	struct ppk_config *config = &probes->config;
	struct stat st;

	config->target = target->kind;
	config->some_cpus = target->only_cpus != NULL;
	if (target->kind == PP_TARGET_CGROUP && !fstat(target->cgroup_fd, &st))
		config->cgroup_id = st.st_ino;
	config->stopwatches_per_cpu = (probes->nr_cpus / per_line + 1) * per_line;
	config->ring_size = config->recording ? RING_USUAL : getpagesize();
	while (config->recording &&
	       config->ring_size < MIN((uint64_t)probes->nr_cpus * RING_PER_CPU, RING_MAX))
		config->ring_size *= 2;
}

static const char *hook_of(const struct bpf_program *program)
{
	return strchr(bpf_program__section_name(program), '/') + 1;
}

/*
 * PARPROF_WITHOUT names kernel functions and tracepoints to do without, so that one kernel can
 * exercise the ways in which older ones work.
 */
static bool may_use(const struct bpf_program *program)
{
	g_auto(GStrv) without = g_strsplit(getenv("PARPROF_WITHOUT") ?: "", ",", -1);

	return !g_strv_contains((const char *const *)without, hook_of(program));
}

static bool want(struct bpf_program *program, bool wanted)
{
	wanted = wanted && !bpf_program__set_attach_target(program, 0, hook_of(program));
	bpf_program__set_autoload(program, wanted);
	return wanted;
}

/* A kernel may forbid hooks on functions, and one refused program would fail all the others. */
static bool may_hook_functions(void)
{
	const struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					    { .code = BPF_JMP | BPF_EXIT } };
	LIBBPF_OPTS(bpf_prog_load_opts, opts, .expected_attach_type = BPF_TRACE_FENTRY);
	int fd, id = libbpf_find_vmlinux_btf_id("schedule", BPF_TRACE_FENTRY);

	opts.attach_btf_id = id;
	fd = id < 0 ? id :
		      bpf_prog_load(BPF_PROG_TYPE_TRACING, NULL, "GPL", nothing,
				    G_N_ELEMENTS(nothing), &opts);
	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

static void choose_programs(struct parprof_bpf *bpf, const struct ppk_config *config)
{
	bool functions = config->recording && may_hook_functions();
	/* It also sees arrivals that some kernels hide from sched_switch, so it is always wanted. */
	bool by_tracepoint =
		want(bpf->progs.on_sched_exit, true) && may_use(bpf->progs.on_sched_exit);
	bool by_function = want(bpf->progs.after_schedule,
				functions && !by_tracepoint && may_use(bpf->progs.after_schedule));

	want(bpf->progs.after_first_switch, by_function);
	want(bpf->progs.after_rt_mutex, by_function);
	want(bpf->progs.on_mmap, functions && may_use(bpf->progs.on_mmap));
	bpf_program__set_autoload(bpf->progs.on_sample, config->recording);
	bpf_program__set_autoload(bpf->progs.name_function, config->recording);
	bpf_program__set_autoload(bpf->progs.on_waking, config->recording);
	bpf_program__set_autoload(bpf->progs.on_rename, config->recording);
	bpf_program__set_autoload(bpf->progs.on_cgroup_move, pp_target_is_ambient(config->target));
}

static int load(struct pp_probes *probes, const struct pp_target *target)
{
	struct parprof_bpf *bpf = parprof_bpf__open();
	unsigned int cpus = probes->nr_cpus;
	int err;

	if (!bpf)
		return -errno;
	bpf->rodata->config = probes->config;
	bpf_map__set_max_entries(bpf->maps.ring, probes->config.ring_size);
	bpf_map__set_max_entries(bpf->maps.sample_ring, probes->config.samples_in_nmi ?
								probes->config.ring_size :
								(__u32)getpagesize());
	bpf_map__set_max_entries(bpf->maps.cpus, cpus);
	bpf_map__set_max_entries(bpf->maps.logs, probes->config.recording ? cpus : 1);
	bpf_map__set_max_entries(bpf->maps.notes, cpus);
	bpf_map__set_max_entries(bpf->maps.stopwatches, cpus * probes->config.stopwatches_per_cpu);
	bpf_map__set_max_entries(bpf->maps.events, cpus * PPK_SLOTS);
	bpf_map__set_max_entries(bpf->maps.named,
				 target->nr_pids + (target->descendants ? MAX_DESCENDANTS : 1));
	choose_programs(bpf, &probes->config);
	err = parprof_bpf__load(bpf);
	if (err)
		parprof_bpf__destroy(bpf);
	else
		probes->skeleton = bpf;
	return err;
}

static size_t size_of(const struct bpf_map *map)
{
	return (size_t)bpf_map__value_size(map) * bpf_map__max_entries(map);
}

static void *map_array(const struct bpf_map *map)
{
	void *memory =
		mmap(NULL, size_of(map), PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);

	return memory == MAP_FAILED ? NULL : memory;
}

static void unmap_array(const struct bpf_map *map, const volatile void *memory)
{
	if (memory)
		munmap((void *)memory, size_of(map));
}

int pp_probes_name_members(struct pp_probes *probes)
{
	g_autoptr(GArray) pids = pp_target_named(probes->target);
	int err = 0, map = bpf_map__fd(probes->skeleton->maps.named);
	const __u8 yes = 1;

	for (size_t i = 0; i < pids->len && !err; i++)
		err = bpf_map_update_elem(map, &g_array_index(pids, pid_t, i), &yes, 0);
	return err;
}

static int prepare(struct pp_probes *probes, const struct pp_target *target)
{
	struct parprof_bpf *bpf = probes->skeleton;
	LIBBPF_OPTS(bpf_test_run_opts, here);

	probes->shared = &bpf->bss->shared;
	probes->ring_fd = bpf_map__fd(bpf->maps.ring);
	probes->sample_ring_fd = bpf_map__fd(bpf->maps.sample_ring);
	probes->events_fd = bpf_map__fd(bpf->maps.events);
	probes->user_program_fd = bpf_map__fd(bpf->maps.user_program);
	probes->sample_fd = bpf_program__fd(bpf->progs.on_sample);
	probes->cpus = map_array(bpf->maps.cpus);
	probes->logs = map_array(bpf->maps.logs);
	probes->stopwatches = map_array(bpf->maps.stopwatches);
	probes->notes = map_array(bpf->maps.notes);
	if (!probes->cpus || !probes->logs || !probes->stopwatches || !probes->notes)
		return -ENOMEM;
	probes->shared->stall_stopwatch = pp_stopwatch_edge(0);
	for (unsigned int cpu = 0; cpu < probes->nr_cpus; cpu++)
		probes->cpus[cpu].excluded = !pp_target_has_cpu(target, cpu);
	return pp_probes_name_members(probes) ?:
		       bpf_prog_test_run_opts(bpf_program__fd(bpf->progs.find_namespace), &here);
}

static int attach(struct pp_probes *probes, const struct bpf_program *program)
{
	struct bpf_link *link;

	if (!bpf_program__autoload(program))
		return -ENOENT;
	link = bpf_program__attach(program);
	if (!link)
		return -errno;
	g_ptr_array_add(probes->links, link);
	return 0;
}

static int attach_all(struct pp_probes *probes)
{
	typeof(probes->skeleton->progs) *progs = &probes->skeleton->progs;
	const struct bpf_program *const needed[] = {
		progs->on_switch, progs->on_waking, progs->on_new_task,
		progs->on_exec,	  progs->on_rename, progs->on_cgroup_move,
	};

	/* Some architectures know a function, and only now turn out to be unable to hook it. */
	if (!attach(probes, progs->on_sched_exit) && may_use(progs->on_sched_exit)) {
		probes->shared->return_hook = PPK_HOOK_ALL;
	} else if (!attach(probes, progs->after_schedule)) {
		probes->shared->return_hook = PPK_HOOK_SCHEDULE;
		attach(probes, progs->after_first_switch);
		attach(probes, progs->after_rt_mutex);
	}
	probes->sees_mappings = !attach(probes, progs->on_mmap);
	for (size_t i = 0; i < G_N_ELEMENTS(needed); i++) {
		int err = bpf_program__autoload(needed[i]) ? attach(probes, needed[i]) : 0;

		if (err)
			return err;
	}
	probes->sweep = bpf_program__attach_iter(progs->sweep, NULL);
	if (!probes->sweep)
		return -errno;
	g_ptr_array_add(probes->links, probes->sweep);
	return 0;
}

static char *obstacle(void)
{
	if (!pp_capable(CAP_BPF) || !pp_capable(CAP_PERFMON))
		return g_strdup(
			"BPF is not permitted; run as root, or with CAP_BPF and CAP_PERFMON");
	if (access("/sys/kernel/btf/vmlinux", R_OK))
		return g_strdup("this kernel has no BTF; build it with CONFIG_DEBUG_INFO_BTF=y");
	return NULL;
}

/* Lockdown takes away the helpers that read the kernel's memory, which the verifier calls EINVAL. */
static bool is_locked_down(void)
{
	const struct bpf_insn read_nothing[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_X,
		  .dst_reg = BPF_REG_1,
		  .src_reg = BPF_REG_10 },
		{ .code = BPF_ALU64 | BPF_ADD, .dst_reg = BPF_REG_1, .imm = -8 },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_2 },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_3 },
		{ .code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_probe_read },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	int fd = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "GPL", read_nothing,
			       G_N_ELEMENTS(read_nothing), NULL);

	if (fd >= 0)
		close(fd);
	return fd == -EINVAL && libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL) == 1;
}

static char *explain(int err)
{
	if (is_locked_down())
		return g_strdup(
			"kernel lockdown forbids BPF to read the kernel's memory; boot with lockdown=integrity in place of lockdown=confidentiality");
	if (err == -EPERM)
		return g_strdup(
			"BPF is not permitted; run outside the container or user namespace");
	if (err == -ENOMEM)
		return g_strdup(
			"there is too little memory for BPF; raise the cgroup's memory.max");
	return g_strdup_printf(
		"the kernel refused our BPF programs (%s); they need Linux 6.1 or later, and PARPROF_DEBUG=1 shows the details",
		g_strerror(-err));
}

static void destroy_link(void *link)
{
	bpf_link__destroy(link);
}

struct pp_probes *pp_probes_open(const struct pp_target *target, const struct ppk_config *config,
				 char **why)
{
	struct pp_probes *probes;
	int err;

	*why = obstacle();
	if (*why)
		return NULL;
	libbpf_set_print(print_libbpf);
	err = libbpf_num_possible_cpus();
	if (err < 0 || err > (int)PP_WALL_FRACTION) {
		*why = g_strdup("cannot count the CPUs; mount sysfs at /sys");
		return NULL;
	}
	probes = g_new0(struct pp_probes, 1);
	probes->nr_cpus = err;
	probes->config = *config;
	probes->target = target;
	probes->links = g_ptr_array_new_with_free_func(destroy_link);
	configure(probes, target);
	while ((err = load(probes, target)) == -ENOMEM && probes->config.ring_size > RING_MIN) {
		probes->config.ring_size /= 2;
		probes->ring_shrunk = true;
	}
	err = err ?: prepare(probes, target) ?: attach_all(probes);
	if (!err)
		return probes;
	*why = explain(err);
	pp_probes_close(probes);
	return NULL;
}

void pp_probes_close(struct pp_probes *probes)
{
	struct parprof_bpf *bpf;

	if (!probes)
		return;
	bpf = probes->skeleton;
	g_ptr_array_unref(probes->links);
	if (bpf) {
		unmap_array(bpf->maps.cpus, probes->cpus);
		unmap_array(bpf->maps.logs, probes->logs);
		unmap_array(bpf->maps.stopwatches, probes->stopwatches);
		unmap_array(bpf->maps.notes, probes->notes);
		parprof_bpf__destroy(bpf);
	}
	g_free(probes);
}

const char *pp_probes_function_at(void *data, uint64_t address)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &address, .ctx_size_in = sizeof(address));
	const struct pp_probes *probes = data;
	char *name = probes->skeleton->bss->function_name;

	if (bpf_prog_test_run_opts(bpf_program__fd(probes->skeleton->progs.name_function), &run))
		return NULL;
	/* The kernel appends the module's name, and prints a number for what it does not know. */
	*strchrnul(name, ' ') = 0;
	return g_ascii_isdigit(*name) ? NULL : name;
}

void pp_probes_visit(struct pp_probes *probes, bool search)
{
	int program = bpf_program__fd(probes->skeleton->progs.visit_cpu);
	LIBBPF_OPTS(bpf_test_run_opts, on, .flags = BPF_F_TEST_RUN_ON_CPU);
	struct pp_cpus usable = {};

	if (search)
		pp_target_usable_cpus(probes->target, &usable);
	/* Our own CPU needs no interrupt, so it is first. One that is offline fails, and runs nothing. */
	for (unsigned int i = 0, own = MAX(sched_getcpu(), 0); i < probes->nr_cpus; i++) {
		on.cpu = (own + i) % probes->nr_cpus;
		/* A sweep follows a search, and may take in a thread just as it gets on a CPU. */
		if (probes->cpus[on.cpu].counted || pp_cpus_has(&usable, on.cpu) ||
		    pp_cpus_has(&probes->searched, on.cpu))
			bpf_prog_test_run_opts(program, &on);
	}
	probes->searched = usable;
}

void pp_probes_sweep(struct pp_probes *probes, uint64_t time, uint64_t stall,
		     void (*pause)(void *data), void *data)
{
	int fd = bpf_iter_create(bpf_link__fd(probes->sweep));
	char marks[RECORDS_PER_PAUSE];
	ssize_t got;

	if (fd < 0) {
		pp_warn("cannot list the waiting threads: %m; their waits show only when they end");
		return;
	}
	probes->shared->sweep_time = time;
	probes->shared->sweep_stall = stall;
	while ((got = read(fd, marks, sizeof(marks))) > 0 || (got && errno == EAGAIN))
		if (pause)
			pause(data);
	close(fd);
	if (probes->shared->start)
		probes->shared->attaching = false;
}
