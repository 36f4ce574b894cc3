// SPDX-License-Identifier: GPL-2.0-only
/*
 * mechanisms WAY BPF_OBJECT: samples a fixed load with one way of adding a datum to each sample,
 * and prints what that cost and how often it was right. It is meant for a guest with one CPU whose
 * clock counts instructions.
 */
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <glib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "../workloads/workload.h"
#include "record/module/client.h"
#include "record/source/leader.h"
#include "record/source/perf_ring.h"

#define PAGE 4096UL
#define HUGE_PAGE (2UL << 20)
#define PERIOD (50 * USEC)
#define LOOPS 5000000
#define ROUNDS 2000
#define BPF_RECORD_SIZE 16

enum kind {
	SMALL,
	HUGETLB,
	TRANSPARENT,
	KINDS
};

static const struct way {
	const char *name;
	uint64_t sample_type;
	const char *sibling, *program;
	bool level, switches, mmaps, silent;
} ways[] = {
	{ "unsampled", .silent = true },
	{ .name = "plain" },
	{ "level-sibling", PERF_SAMPLE_READ, .sibling = "level", .level = true },
	{ "level-bpf", .program = "give_level", .level = true },
	{ "level-switches", .switches = true, .level = true },
	{ "page-bit", .sample_type = PERF_SAMPLE_CODE_PAGE_SIZE },
	{ "page-sibling", PERF_SAMPLE_READ, .sibling = "code_page_size" },
	{ "page-bpf", .program = "give_page_size" },
	{ "page-mmaps", .mmaps = true },
};

struct trial {
	const struct way *way;
	struct pp_perf_ring ring;
	struct ring_buffer *side;
	GQueue side_values;
	char *code[KINDS];
	uint64_t inferred[KINDS];
	uint64_t samples, sample_bytes, switch_bytes;
	uint64_t seen[KINDS], right[KINDS];
};

static __attribute__((used, section("movable"))) void count_down(long loops)
{
	while (loops--)
		__asm__ volatile("");
}

extern char movable_start[] __asm__("__start_movable"), movable_end[] __asm__("__stop_movable");

static void set(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);

	must(fd >= 0 && write(fd, text, strlen(text)) > 0 && !close(fd));
}

static char *copy_code(enum kind kind)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS;
	char *code = mmap(NULL, 3 * HUGE_PAGE, PROT_NONE, flags, -1, 0);

	code += HUGE_PAGE - (uintptr_t)code % HUGE_PAGE;
	must(mmap(code, HUGE_PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
		  flags | MAP_FIXED | (kind == HUGETLB ? MAP_HUGETLB : 0), -1, 0) == code);
	if (kind != HUGETLB)
		must(!madvise(code, HUGE_PAGE, kind == SMALL ? MADV_NOHUGEPAGE : MADV_HUGEPAGE));
	return memcpy(code, movable_start, movable_end - movable_start);
}

static int take_side(void *data, void *value, size_t size)
{
	g_queue_push_tail(data, GSIZE_TO_POINTER(*(uint64_t *)value));
	return 0;
}

static void attach_program(struct trial *trial, const char *path, int leader)
{
	struct bpf_object *object = bpf_object__open(path);

	must(object && !bpf_object__load(object));
	if (trial->way->level)
		must(bpf_program__attach(bpf_object__find_program_by_name(object, "count")));
	must(!ioctl(
		leader, PERF_EVENT_IOC_SET_BPF,
		bpf_program__fd(bpf_object__find_program_by_name(object, trial->way->program))));
	trial->side = ring_buffer__new(bpf_object__find_map_fd_by_name(object, "values"), take_side,
				       &trial->side_values, NULL);
	must(trial->side);
}

/* Returns the leader, or a negative errno. */
static int open_group(const struct way *way, pid_t pid, uint64_t period)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = period,
		.sample_type =
			PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | way->sample_type,
		.read_format = way->sibling ? PERF_FORMAT_GROUP : 0,
		.disabled = 1,
		.inherit = !pid,
		.context_switch = way->switches,
		.mmap = way->mmaps,
		.mmap2 = way->mmaps,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	int leader = pp_event_open(&attr, pid, 0, -1, 0);
	struct ppnl_info info;
	struct ppnl *module;

	if (leader < 0 || !way->sibling)
		return leader;
	must(!ppnl_open(&module, &info) && !ppnl_event_attr(&info, way->sibling, 0, NULL, &attr));
	attr.inherit = !pid;
	must(pp_event_open(&attr, pid, 0, leader, 0) >= 0);
	return leader;
}

static enum kind kind_at(const struct trial *trial, uint64_t address)
{
	enum kind kind = 0;

	while (kind < KINDS && address - (uintptr_t)trial->code[kind] >= HUGE_PAGE)
		kind++;
	return kind;
}

static void take(const struct perf_event_header *header, void *data)
{
	const uint64_t *words = (const uint64_t *)(header + 1);
	uint64_t value = words[header->size / sizeof(*words) - 2];
	struct trial *trial = data;
	enum kind kind;

	if (header->type == PERF_RECORD_SWITCH_CPU_WIDE)
		trial->switch_bytes += header->size;
	kind = kind_at(trial, words[header->type == PERF_RECORD_MMAP2]);
	if (header->type == PERF_RECORD_MMAP2 && kind < KINDS)
		trial->inferred[kind] = (words[7] >> 32) & MAP_HUGETLB ? HUGE_PAGE : PAGE;
	if (header->type != PERF_RECORD_SAMPLE)
		return;
	trial->samples++;
	trial->sample_bytes += header->size + (trial->side ? BPF_RECORD_SIZE : 0);
	if (trial->side)
		value = GPOINTER_TO_SIZE(g_queue_pop_head(&trial->side_values));
	if (kind == KINDS)
		return;
	if (trial->way->mmaps)
		value = trial->inferred[kind];
	trial->seen[kind]++;
	trial->right[kind] += value == (kind == SMALL ? PAGE : HUGE_PAGE);
}

static void collect(struct trial *trial)
{
	if (trial->side)
		ring_buffer__consume(trial->side);
	pp_perf_ring_drain(&trial->ring, take, NULL, trial);
}

static uint64_t time_loops(const struct trial *trial)
{
	uint64_t start = now();

	for (enum kind kind = 0; kind < KINDS; kind++)
		((typeof(count_down) *)trial->code[kind])(LOOPS);
	return now() - start;
}

static uint64_t time_switches(void)
{
	int ping[2], pong[2];
	uint64_t start = 0;
	char byte;

	must(!pipe(ping) && !pipe(pong));
	if (!fork()) {
		close(ping[1]);
		while (read(ping[0], &byte, 1) == 1 && write(pong[1], &byte, 1) == 1)
			;
		_exit(0);
	}
	for (int round = -100; round < ROUNDS; round++) {
		start = round ? start : now();
		must(write(ping[1], "", 1) == 1 && read(pong[0], &byte, 1) == 1);
	}
	return now() - start;
}

int main(int argc, char **argv)
{
	struct trial trial = { .way = ways };
	uint64_t loops_ns, switches_ns, never = SEC * 1000;
	int leader;

	must(argc == 3);
	while (strcmp(trial.way->name, argv[1]) != 0)
		must(++trial.way < ways + G_N_ELEMENTS(ways));
	set("/proc/sys/vm/nr_hugepages", "4");
	set("/sys/kernel/mm/transparent_hugepage/enabled", "madvise");

	leader = open_group(trial.way, -1, trial.way->silent ? never : PERIOD);
	must(leader >= 0 && !pp_perf_ring_map(&trial.ring, leader, 4 << 20));
	if (trial.way->program)
		attach_program(&trial, argv[2], leader);
	nap(10 * SEC); /* for the kernel's deferred work */
	must(!ioctl(leader, PERF_EVENT_IOC_ENABLE, 0));
	for (enum kind kind = 0; kind < KINDS; kind++)
		trial.code[kind] = copy_code(kind);
	must(!ioctl(leader, PERF_EVENT_IOC_DISABLE, 0));
	collect(&trial);
	trial.samples = trial.sample_bytes = 0;

	must(!ioctl(leader, PERF_EVENT_IOC_ENABLE, 0));
	loops_ns = time_loops(&trial);
	must(!ioctl(leader, PERF_EVENT_IOC_DISABLE, 0));
	collect(&trial);

	must(!ioctl(leader, PERF_EVENT_IOC_PERIOD, &never) &&
	     !ioctl(leader, PERF_EVENT_IOC_ENABLE, 0));
	switches_ns = time_switches();
	trial.switch_bytes = 0;
	printf("{\"loops_ns\": %lu, \"samples\": %lu, \"sample_bytes\": %lu, ", loops_ns,
	       trial.samples, trial.sample_bytes);
	printf("\"seen\": [%lu, %lu, %lu], \"right\": [%lu, %lu, %lu], ", trial.seen[0],
	       trial.seen[1], trial.seen[2], trial.right[0], trial.right[1], trial.right[2]);
	collect(&trial);
	printf("\"switch_ns\": %.1f, \"switch_bytes\": %.0f, \"inherits\": %s}\n",
	       switches_ns / (2.0 * ROUNDS), trial.switch_bytes / (2.0 * (ROUNDS + 100)),
	       open_group(trial.way, 0, never) >= 0 ? "true" : "false");
	return 0;
}
