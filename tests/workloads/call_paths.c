// SPDX-License-Identifier: GPL-2.0-only
/* call_paths SCENE [N]: waits or computes below known callers, and prints how long that took. */
#include <signal.h>
#include <sys/mman.h>

#include "workload.h"

#define OPAQUE static __attribute__((noipa))
#define PAUSE (100 * MSEC)
#define JIT_ADDRESS ((void *)0x10000000)

static uint64_t heavy_ns, jit_ns;

OPAQUE void inner(void)
{
	/* Leaves rubbish below the stack pointer and in the frame pointer's register. */
	fprintf(stderr, "%s %f\n", "asleep for", 0.1);
	nap(PAUSE);
}

OPAQUE void outer(long unused)
{
	inner();
}

OPAQUE void descend(long depth)
{
	volatile char frame[1024];

	frame[0] = 0;
	if (depth > 1)
		descend(depth - 1);
	else
		nap(PAUSE);
	(void)frame[0];
}

OPAQUE void handler(int signal)
{
	nap(PAUSE);
}

OPAQUE void interrupted(long unused)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler }, NULL);
	raise(SIGUSR1);
}

OPAQUE void *thread_main(void *unused)
{
	nap(PAUSE);
	return NULL;
}

OPAQUE void threaded(long unused)
{
	pthread_join(start_thread(thread_main, NULL), NULL);
}

OPAQUE void branch(unsigned int path);

OPAQUE void left(unsigned int path)
{
	branch(path);
}

OPAQUE void right(unsigned int path)
{
	branch(path);
}

/* The bits of @path below the highest choose the callers. */
OPAQUE void branch(unsigned int path)
{
	if (path == 1)
		nap(USEC);
	else
		(path & 1 ? right : left)(path >> 1);
}

OPAQUE void heavy(uint64_t ns)
{
	nap(ns);
}

OPAQUE void many(long count)
{
	uint64_t start = now(), middle;

	for (long i = 0; i < count; i++)
		branch(1 << 15 | i);
	middle = now();
	heavy(middle - start);
	heavy_ns = now() - middle;
}

OPAQUE void first_loop(void)
{
	churn(20000);
}

OPAQUE void second_loop(void)
{
	churn(20001);
}

OPAQUE void compute(long ms)
{
	for (uint64_t end = cpu_time() + ms * MSEC; cpu_time() < end;) {
		first_loop();
		second_loop();
	}
}

OPAQUE void ask_time(long ms)
{
	for (uint64_t end = cpu_time() + ms * MSEC; cpu_time() < end;) {
		for (int i = 0; i < 10000; i++)
			now();
	}
}

OPAQUE void called_from_jit(void)
{
	nap(jit_ns);
}

/* Keeps a frame pointer, as JIT compilers do, and calls its argument. */
static const unsigned char jit_code[] = {
#ifdef __aarch64__
	0xfd, 0x7b, 0xbf, 0xa9, 0xfd, 0x03, 0x00, 0x91, 0x00, 0x00,
	0x3f, 0xd6, 0xfd, 0x7b, 0xc1, 0xa8, 0xc0, 0x03, 0x5f, 0xd6,
#else
	0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3,
#endif
};

/* Runs generated code for @ms. The test writes the map. */
OPAQUE void jit(long ms)
{
	char *code = mmap(JIT_ADDRESS, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	must(code != MAP_FAILED);
	jit_ns = ms * MSEC;
	memcpy(code, jit_code, sizeof(jit_code));
	__builtin___clear_cache(code, code + sizeof(jit_code));
	((void (*)(void (*)(void)))code)(called_from_jit);
}

static const struct {
	const char *name;
	void (*play)(long n);
} scenes[] = {
	{ "outer", outer },	  { "descend", descend }, { "interrupted", interrupted },
	{ "threaded", threaded }, { "many", many },	  { "compute", compute },
	{ "ask_time", ask_time }, { "jit", jit },
};

int main(int argc, char **argv)
{
	for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(*scenes); i++) {
		long n = argument(argc, argv, 2, 0);
		uint64_t start = now(), elapsed;

		if (strcmp(argv[1], scenes[i].name) != 0)
			continue;
		scenes[i].play(n);
		elapsed = now() - start;
		printf("{\"elapsed_ns\": %" PRIu64 ", \"heavy_ns\": %" PRIu64 "}\n", elapsed,
		       heavy_ns);
		return 0;
	}
	return 2;
}
