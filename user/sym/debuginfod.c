// SPDX-License-Identifier: GPL-2.0-only
/* The client library is loaded on demand: with libcurl it would slow down every start. */
#include <dlfcn.h>
#include <glib.h>

#include "base/clock.h"
#include "base/diag.h"
#include "sym/debuginfod.h"

#define LIBRARY "libdebuginfod.so.1"

struct pp_debuginfod {
	bool tried;
	void *client;
	uint64_t patience_ns, deadline;
	bool gave_up;

	void *(*begin)(void);
	void (*end)(void *client);
	int (*find_debuginfo)(void *client, const uint8_t *id, int size, char **path);
	void (*set_progressfn)(void *client, int (*progress)(void *client, long done, long total));
	void (*set_user_data)(void *client, void *data);
};

static void *(*get_user_data)(void *client);

struct pp_debuginfod *pp_debuginfod_new(uint64_t patience_ns)
{
	struct pp_debuginfod *servers = g_new0(struct pp_debuginfod, 1);

	servers->patience_ns = patience_ns;
	return servers;
}

void pp_debuginfod_free(struct pp_debuginfod *servers)
{
	if (servers->client)
		servers->end(servers->client);
	g_free(servers);
}

static int should_cancel(void *client, long done, long total)
{
	const struct pp_debuginfod *servers = get_user_data(client);

	return pp_now() > servers->deadline;
}

static void start_client(struct pp_debuginfod *servers)
{
	const char *urls = g_getenv("DEBUGINFOD_URLS");
	void *library;

	if (!urls || !*urls)
		return;
	library = dlopen(LIBRARY, RTLD_LAZY);
	if (library) {
		servers->begin = dlsym(library, "debuginfod_begin");
		servers->end = dlsym(library, "debuginfod_end");
		servers->find_debuginfo = dlsym(library, "debuginfod_find_debuginfo");
		servers->set_progressfn = dlsym(library, "debuginfod_set_progressfn");
		servers->set_user_data = dlsym(library, "debuginfod_set_user_data");
		get_user_data = dlsym(library, "debuginfod_get_user_data");
	}
	/* The last of these is also the newest. */
	if (!library || !get_user_data) {
		pp_warn("DEBUGINFOD_URLS is set, but %s is missing; install libdebuginfod1",
			LIBRARY);
		return;
	}
	servers->client = servers->begin();
	if (!servers->client)
		return;
	servers->set_user_data(servers->client, servers);
	servers->set_progressfn(servers->client, should_cancel);
}

int pp_debuginfod_fetch(struct pp_debuginfod *servers, const struct pp_build_id *id,
			const char *name)
{
	uint64_t start = pp_now();
	int fd;

	if (!servers->tried)
		start_client(servers);
	servers->tried = true;
	if (!servers->client || !id->size)
		return -1;
	/* With no patience left, this still finds what the library has cached. */
	servers->deadline = start + servers->patience_ns;
	fd = servers->find_debuginfo(servers->client, id->bytes, id->size, NULL);
	servers->patience_ns -= MIN(servers->patience_ns, pp_now() - start);
	if (fd < 0 && !servers->patience_ns && !servers->gave_up) {
		servers->gave_up = true;
		pp_warn("debuginfod is too slow to wait for; fetch beforehand with "
			"'debuginfod-find debuginfo %s', or unset DEBUGINFOD_URLS",
			name);
	}
	return fd;
}
