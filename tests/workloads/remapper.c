// SPDX-License-Identifier: GPL-2.0-only
/*
 * Changes its own mappings, by steps from the command line.
 *
 *   mmap, mremap, memfd   replaces the page of run_query() with a copy, in that way
 *   all                   from now on, all its code instead of one page
 *   impostor              from now on, the copy has other code in place of run_query()
 *   query                 sleeps in run_query(), and then in in_query() or in_impostor()
 *   load:PATH             unloads the last library, and loads this
 *   call:NAME             has the library's function NAME call in_library(), which sleeps
 *   repeat:NAME           the same, until a line comes
 *   storm:N               maps and unmaps a page of code N times
 *   threads:N             starts N idle threads; the last one takes the remaining steps
 *   pause                 prints the pid, and waits for a line
 *   rest                  waits for a line in at_rest()
 */
#include <dlfcn.h>
#include <poll.h>
#include <stdbool.h>
#include <sys/mman.h>

#include "workload.h"

#define PAGE 4096
#define FUNCTION_SIZE 64
#define RWX (PROT_READ | PROT_WRITE | PROT_EXEC)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)
#define OWN_PAGE static __attribute__((noinline, aligned(PAGE), section(".text.apart")))

extern char _init[], etext[]; /* NOLINT(bugprone-reserved-identifier): the linker's */
static bool whole, impostor;
static void *library;

NAMED void in_query(void)
{
	nap(20 * MSEC);
}

NAMED void in_impostor(void)
{
	nap(20 * MSEC);
}

NAMED void in_library(void)
{
	nap(20 * MSEC);
}

NAMED void at_rest(void)
{
	must(getchar() == '\n');
}

OWN_PAGE void run_query(void (*ours)(void), void (*theirs)(void))
{
	ours();
}

OWN_PAGE void other_code(void (*ours)(void), void (*theirs)(void))
{
	theirs();
}

static void move_code(const char *how)
{
	char *start = whole ? (char *)((uintptr_t)_init & -PAGE) : (char *)run_query;
	size_t size = whole ? (etext - start + PAGE - 1) & -PAGE : PAGE;
	char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, ANONYMOUS, -1, 0);
	int fd;

	must(copy != MAP_FAILED);
	memcpy(copy, start, size);
	if (impostor)
		memcpy(copy + ((char *)run_query - start), other_code, FUNCTION_SIZE);
	if (!strcmp(how, "mmap")) {
		must(mmap(start, size, RWX, ANONYMOUS | MAP_FIXED, -1, 0) == start);
		memcpy(start, copy, size);
	} else if (!strcmp(how, "mremap")) {
		must(!mprotect(copy, size, PROT_READ | PROT_EXEC));
		must(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == start);
	} else {
		must(!strcmp(how, "memfd") && (fd = memfd_create("text", 0)) >= 0);
		must(write(fd, copy, size) == (ssize_t)size);
		must(mmap(start, size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, fd, 0) ==
		     start);
	}
	__builtin___clear_cache(start, start + size);
}

static void call(const char *name)
{
	((void (*)(void (*)(void)))dlsym(library, name))(in_library);
}

static void storm(long count)
{
	while (count--)
		must(!munmap(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, ANONYMOUS, -1, 0), PAGE));
}

static void *idle(void *unused)
{
	pause();
	return NULL;
}

static bool is(const char *step, const char *verb)
{
	return !strncmp(step, verb, strlen(verb));
}

static void *take_steps(void *steps)
{
	void (*volatile query)(void (*)(void), void (*)(void)) = run_query;

	for (char **step = steps; *step; step++) {
		const char *value = (strchr(*step, ':') ?: ":") + 1;

		if (is(*step, "all")) {
			whole = true;
		} else if (is(*step, "impostor")) {
			impostor = true;
		} else if (is(*step, "query")) {
			query(in_query, in_impostor);
		} else if (is(*step, "load:")) {
			must((!library || !dlclose(library)) &&
			     (library = dlopen(value, RTLD_NOW)));
		} else if (is(*step, "call:")) {
			call(value);
		} else if (is(*step, "repeat:")) {
			while (!poll(&(struct pollfd){ .events = POLLIN }, 1, 0))
				call(value);
			must(getchar() == '\n');
		} else if (is(*step, "storm:")) {
			storm(strtol(value, NULL, 0));
		} else if (is(*step, "threads:")) {
			for (long i = strtol(value, NULL, 0); i > 1; i--)
				start_thread(idle, NULL);
			pthread_join(start_thread(take_steps, step + 1), NULL);
			break;
		} else if (is(*step, "rest")) {
			at_rest();
		} else if (is(*step, "pause")) {
			must(dprintf(1, "%d\n", getpid()) && getchar() == '\n');
		} else {
			move_code(*step);
		}
	}
	return NULL;
}

int main(int argc, char **argv)
{
	take_steps(argv + 1);
	return 0;
}
