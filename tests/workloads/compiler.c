// SPDX-License-Identifier: GPL-2.0-only
/*
 * A JIT compiler that takes its steps from the command line. Its code calls in_a() or in_b(), so
 * each stack shows which function was really running.
 *
 *   put:F     puts the code of F, which is a or b, in the slot     slot:N  chooses the slot
 *   name:F    writes the slot's line, with the name jit_F          run:F   sleeps in it
 *   reuse:N   N times: puts, names and computes in a, then in b    buffer  stops flushing the map
 *   fork      a child takes the steps up to "exit"                 exec    starts over
 *   pause     prints the pid, and waits for a line
 */
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "workload.h"

#define CODE ((char *)0x10000000)
#define SLOT_SIZE 64

static char *slot = CODE;
static FILE *map;
static bool buffered;

/* Each keeps a frame pointer and calls its argument. They differ after the call. */
static const unsigned char bodies[2][24] = {
#ifdef __aarch64__
	{ 0xfd, 0x7b, 0xbf, 0xa9, 0xfd, 0x03, 0x00, 0x91, 0x00, 0x00,
	  0x3f, 0xd6, 0xfd, 0x7b, 0xc1, 0xa8, 0xc0, 0x03, 0x5f, 0xd6 },
	{ 0xfd, 0x7b, 0xbf, 0xa9, 0xfd, 0x03, 0x00, 0x91, 0x00, 0x00, 0x3f, 0xd6,
	  0x1f, 0x20, 0x03, 0xd5, 0xfd, 0x7b, 0xc1, 0xa8, 0xc0, 0x03, 0x5f, 0xd6 },
#else
	{ 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 },
	{ 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x90, 0x5d, 0xc3 },
#endif
};

static uint64_t work_ns;

HELPER void pass_time(void)
{
	if (work_ns)
		work(work_ns);
	else
		nap(20 * MSEC);
}

NAMED void in_a(void)
{
	pass_time();
}

NAMED void in_b(void)
{
	pass_time();
}

static void put(char function)
{
	memcpy(slot, bodies[function == 'b'], sizeof(*bodies));
	__builtin___clear_cache(slot, slot + SLOT_SIZE);
}

static void name(char function)
{
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	must(map = map ?: fopen(path, "ae"));
	fprintf(map, "%" PRIxPTR " %x jit_%c\n", (uintptr_t)slot, SLOT_SIZE, function);
	must(buffered || !fflush(map));
}

NAMED void run(char function, uint64_t ns)
{
	work_ns = ns;
	((void (*)(void (*)(void)))slot)(function == 'b' ? in_b : in_a);
}

static void reuse(long rounds)
{
	for (long i = 0; i < 2 * rounds; i++) {
		char function = "ab"[i % 2];

		put(function);
		name(function);
		run(function, (i % 2 ? 1 : 3) * MSEC);
	}
}

/* Returns the step before the caller's next one. */
static char **fork_until_exit(char **step)
{
	pid_t child = fork();

	if (!child) {
		map = NULL;
		return step;
	}
	must(waitpid(child, NULL, 0) == child);
	while (strcmp(*step, "exit") != 0)
		step++;
	return step;
}

static bool is(const char *step, const char *verb)
{
	return !strncmp(step, verb, strlen(verb));
}

int main(int argc, char **argv)
{
	must(mmap(CODE, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
		  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == CODE);
	for (char **step = argv + 1; *step && !is(*step, "exit"); step++) {
		const char *value = (strchr(*step, ':') ?: ":") + 1;

		if (is(*step, "slot:"))
			slot = CODE + strtol(value, NULL, 0) * SLOT_SIZE;
		else if (is(*step, "put:"))
			put(*value);
		else if (is(*step, "name:"))
			name(*value);
		else if (is(*step, "run:"))
			run(*value, 0);
		else if (is(*step, "reuse:"))
			reuse(strtol(value, NULL, 0));
		else if (is(*step, "buffer"))
			buffered = true;
		else if (is(*step, "fork"))
			step = fork_until_exit(step);
		else if (is(*step, "exec"))
			must(!execv(argv[0], step));
		else
			must(is(*step, "pause") && dprintf(1, "%d\n", getpid()) &&
			     getchar() == '\n');
	}
	return 0;
}
