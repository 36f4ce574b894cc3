// SPDX-License-Identifier: GPL-2.0-only
/* The client library is loaded on demand: with libcurl it would slow down every start. */
#include <dlfcn.h>
#include <fcntl.h>
#include <glib.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/diag.h"
#include "stack/elf/debuginfod.h"

#define LIBRARY "libdebuginfod.so.1"
#define MAX_THREADS 8
/* A server may have to unpack a package before it answers. */
#define BLOCKING_IDLE_TIMEOUT (30 * PP_SEC)
#define BLOCKING_TIMEOUT (600 * PP_SEC)

static struct {
	void *(*begin)(void);
	void (*end)(void *client);
	int (*find_debuginfo)(void *client, const uint8_t *id, int size, char **path);
	const char *(*get_url)(void *client);
	void (*set_progressfn)(void *client, int (*progress)(void *client, long done, long total));
	void (*set_user_data)(void *client, void *data);
	void *(*get_user_data)(void *client);
} library;

/* Each download holds a reference until it is over, since one cannot always be interrupted. */
struct pp_debuginfod {
	bool blocking, gave_up;
	GThreadPool *pool;
	GHashTable *downloads; /* by build id, in hexadecimal */
	atomic_bool cancelled;
	atomic_uint nr_running;
	_Atomic uint64_t progressed; /* when a byte last came, or the first request left */
};

static void *load_library(void *unused)
{
	void *handle = dlopen(LIBRARY, RTLD_LAZY);

	if (handle) {
		library.begin = dlsym(handle, "debuginfod_begin");
		library.end = dlsym(handle, "debuginfod_end");
		library.find_debuginfo = dlsym(handle, "debuginfod_find_debuginfo");
		library.get_url = dlsym(handle, "debuginfod_get_url");
		library.set_progressfn = dlsym(handle, "debuginfod_set_progressfn");
		library.set_user_data = dlsym(handle, "debuginfod_set_user_data");
		library.get_user_data = dlsym(handle, "debuginfod_get_user_data");
	}
	/* The last of these is also the newest. */
	if (library.get_user_data)
		return handle;
	pp_warn("DEBUGINFOD_URLS is set, but %s is missing; install libdebuginfod1", LIBRARY);
	return NULL;
}

static void free_download(void *download)
{
	free(((struct pp_download *)download)->path);
	g_free(download);
}

static void clear_servers(void *servers)
{
	g_hash_table_unref(((struct pp_debuginfod *)servers)->downloads);
}

static int note_progress(void *client, long done, long total)
{
	struct pp_download *download = library.get_user_data(client);

	/* Until a server answers there is no URL, and @done only counts the client's polls. */
	if (library.get_url(client) && done != download->received)
		download->servers->progressed = pp_now();
	download->received = done;
	return download->servers->cancelled;
}

static void ask_servers(struct pp_download *download)
{
	static GOnce loaded = G_ONCE_INIT;
	void *client = g_once(&loaded, load_library, NULL) ? library.begin() : NULL;
	char *path = NULL;
	int fd;

	if (!client)
		return;
	library.set_user_data(client, download);
	library.set_progressfn(client, note_progress);
	fd = library.find_debuginfo(client, download->id.bytes, download->id.size, &path);
	if (fd >= 0) {
		download->path = path;
		close(fd);
	}
	library.end(client);
}

static void run_download(void *data, void *unused)
{
	struct pp_download *download = data;
	struct pp_debuginfod *servers = download->servers;

	/* The recorder runs ahead of its target, which a download must not. */
	setpriority(PRIO_PROCESS, gettid(), MAX(getpriority(PRIO_PROCESS, gettid()), 0));
	if (!servers->cancelled)
		ask_servers(download);
	if (download->path)
		servers->progressed = pp_now();
	download->over = true;
	servers->nr_running--;
	g_atomic_rc_box_release_full(servers, clear_servers);
}

struct pp_debuginfod *pp_debuginfod_new(bool blocking)
{
	struct pp_debuginfod *servers = g_atomic_rc_box_new0(struct pp_debuginfod);

	servers->blocking = blocking;
	servers->downloads = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_download);
	return servers;
}

void pp_debuginfod_free(struct pp_debuginfod *servers)
{
	servers->cancelled = true;
	if (servers->pool)
		g_thread_pool_free(servers->pool, false, false);
	g_atomic_rc_box_release_full(servers, clear_servers);
}

/* A file that is here already must not queue behind a server that does not answer. */
static int open_cached(const char *id)
{
	const char *chosen = g_getenv("DEBUGINFOD_CACHE_PATH");
	g_autofree char *path =
		chosen ? g_build_filename(chosen, id, "debuginfo", NULL) :
			 g_build_filename(g_get_user_cache_dir(), "debuginfod_client", id,
					  "debuginfo", NULL);
	struct stat st;

	/* An empty one says that the servers had none. */
	return stat(path, &st) || !st.st_size ? -1 : open(path, O_RDONLY | O_CLOEXEC);
}

static struct pp_download *start(struct pp_debuginfod *servers, const struct pp_build_id *id)
{
	struct pp_download *download = g_new0(struct pp_download, 1);

	download->servers = g_atomic_rc_box_acquire(servers);
	download->id = *id;
	g_hash_table_insert(servers->downloads, g_strdup(pp_build_id_hex(id).s), download);
	if (!servers->nr_running++)
		servers->progressed = pp_now();
	if (!servers->pool)
		servers->pool = g_thread_pool_new(run_download, NULL, MAX_THREADS, false, NULL);
	g_thread_pool_push(servers->pool, download, NULL);
	return download;
}

static void block(struct pp_debuginfod *servers, struct pp_download *download, const char *name)
{
	uint64_t deadline = pp_now() + BLOCKING_TIMEOUT;

	while (!download->over && !servers->gave_up) {
		servers->gave_up = !pp_debuginfod_wait(servers, deadline, BLOCKING_IDLE_TIMEOUT);
		if (servers->gave_up)
			pp_warn("debuginfod is too slow to wait for; fetch beforehand with "
				"'debuginfod-find debuginfo %s', or unset DEBUGINFOD_URLS",
				name);
	}
}

int pp_debuginfod_fetch(struct pp_debuginfod *servers, const struct pp_build_id *id,
			const char *name, struct pp_download **awaited)
{
	struct pp_build_id_text hex = pp_build_id_hex(id);
	const char *urls = g_getenv("DEBUGINFOD_URLS");
	struct pp_download *download;
	int fd;

	if (!servers || !urls || !*urls || !id->size)
		return -1;
	download = g_hash_table_lookup(servers->downloads, hex.s);
	fd = download ? -1 : open_cached(hex.s);
	if (fd >= 0)
		return fd;
	download = download ?: start(servers, id);
	if (servers->blocking)
		block(servers, download, name);
	if (download->over)
		return download->path ? open(download->path, O_RDONLY | O_CLOEXEC) : -1;
	if (awaited && !servers->blocking)
		*awaited = download;
	return -1;
}

bool pp_debuginfod_wait(struct pp_debuginfod *servers, uint64_t deadline, uint64_t idle_timeout)
{
	if (pp_now() > MIN(deadline, servers->progressed + idle_timeout))
		return false;
	g_usleep(2 * G_TIME_SPAN_MILLISECOND);
	return true;
}
