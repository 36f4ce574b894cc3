// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sched.h>
#include <poll.h>
#include <stdbool.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "stack/runtime/jit/growth.h"

#define DIRECTORY "/tmp"
#define MAX_FILES 1024
#define MAX_UNCLAIMED_WRITES 4096
#define MAX_WRITES 65536
/* inotify tells how late a write was at most. How early, only the look before it can tell. */
#define CLOSE_INTERVAL (150 * PP_USEC)
#define CLOSE_PERIOD (500 * PP_MSEC)
#define SHORTEST_SLICE (100 * PP_USEC)
/* A compiler can write faster than it is worth following: a burst, then so often on average. */
#define BURST (20 * PP_MSEC)
#define INTERVAL (500 * PP_USEC)
/* Files are dated by a clock that moves at the tick, and the kernel lets it miss five. */
#define MAX_TICKS_BEHIND 6

struct pp_growth {
	struct pp_watcher *watcher; /* NULL unless it follows this file */
	int watch;
	int fd; /* -1 until it is claimed */
	char *path; /* until then */
	uint64_t checked; /* when it was as in @stat */
	uint64_t close_until; /* see pp_growth_watch_closely() */
	struct stat stat;
	GArray *writes;
	struct pp_write taken; /* the last one that was */
};

struct pp_watcher {
	int inotify, stop;
	GThread *thread;
	GMutex lock; /* of the table and all that is in it */
	GHashTable *files; /* by watch */
	GList *close; /* those that are watched closely */
};

static uint64_t less(uint64_t a, uint64_t b)
{
	return a - MIN(a, b);
}

/* The file's date, on our clock. */
static struct pp_write dated_write(const struct stat *st, uint64_t now)
{
	uint64_t date = st->st_mtim.tv_sec * PP_SEC + st->st_mtim.tv_nsec, real = pp_real_time(now);
	struct timespec tick = {};
	uint64_t error;

	clock_getres(CLOCK_REALTIME_COARSE, &tick);
	error = st->st_mtim.tv_nsec ? (uint64_t)tick.tv_nsec * MAX_TICKS_BEHIND : PP_SEC;
	return (struct pp_write){
		.size = st->st_size,
		.earliest = date > real + error ? 0 : less(now, less(real, date)),
		.latest = less(now, less(real, date + error)),
	};
}

static void look_at(struct pp_growth *growth)
{
	uint64_t before = pp_now(), checked = growth->checked;
	const struct stat *old = &growth->stat;
	struct pp_write write;
	struct stat st;

	if (growth->fd >= 0 ? fstat(growth->fd, &st) : lstat(growth->path, &st))
		return;
	if (checked && st.st_ino != old->st_ino)
		return;
	growth->checked = before;
	if (checked && st.st_size == old->st_size && st.st_mtim.tv_sec == old->st_mtim.tv_sec &&
	    st.st_mtim.tv_nsec == old->st_mtim.tv_nsec)
		return;
	growth->stat = st;
	write = dated_write(&st, pp_now());
	write.earliest = MIN(MAX(write.earliest, checked), write.latest);
	if (growth->writes->len == MAX_WRITES)
		growth->writes->len--;
	g_array_append_val(growth->writes, write);
}

static struct pp_growth *new_growth(void)
{
	struct pp_growth *growth = g_new0(struct pp_growth, 1);

	growth->fd = -1;
	growth->writes = g_array_new(false, false, sizeof(struct pp_write));
	return growth;
}

static void free_growth(void *data)
{
	struct pp_growth *growth = data;

	g_array_unref(growth->writes);
	g_free(growth->path);
	g_free(growth);
}

static void follow(struct pp_watcher *watcher, struct pp_growth *growth, int watch)
{
	growth->watcher = watcher;
	growth->watch = watch;
	g_hash_table_insert(watcher->files, GINT_TO_POINTER(watch), growth);
}

static void unfollow(struct pp_growth *growth)
{
	inotify_rm_watch(growth->watcher->inotify, growth->watch);
	g_hash_table_remove(growth->watcher->files, GINT_TO_POINTER(growth->watch));
}

static gboolean is_unclaimed(void *watch, void *growth, void *unused)
{
	return ((struct pp_growth *)growth)->fd < 0;
}

/* Only its length and date are looked at. Whoever claims it opens it with the right rights. */
static void discover(struct pp_watcher *watcher, const char *name)
{
	g_autofree char *path = NULL;
	struct pp_growth *growth;
	int watch;

	if (!g_pattern_match_simple("perf-*.map", name))
		return;
	/* A new map is likelier to be the target's than any old one. */
	if (g_hash_table_size(watcher->files) >= MAX_FILES &&
	    (growth = g_hash_table_find(watcher->files, is_unclaimed, NULL)))
		unfollow(growth);
	path = g_build_filename(DIRECTORY, name, NULL);
	watch = inotify_add_watch(watcher->inotify, path, IN_MODIFY | IN_DONT_FOLLOW);
	if (watch < 0 || g_hash_table_contains(watcher->files, GINT_TO_POINTER(watch)))
		return;
	growth = new_growth();
	growth->path = g_steal_pointer(&path);
	follow(watcher, growth, watch);
	look_at(growth);
}

static void take_event(struct pp_watcher *watcher, const struct inotify_event *event)
{
	struct pp_growth *growth = g_hash_table_lookup(watcher->files, GINT_TO_POINTER(event->wd));

	if (event->len)
		discover(watcher, event->name);
	if (!growth)
		return;
	look_at(growth);
	if (growth->fd < 0 &&
	    (event->mask & IN_IGNORED || growth->writes->len > MAX_UNCLAIMED_WRITES))
		unfollow(growth);
}

/* Returns whether a map was written. */
static bool take_events(struct pp_watcher *watcher)
{
	char buffer[16384] __attribute__((aligned(__alignof__(struct inotify_event))));
	ssize_t size = read(watcher->inotify, buffer, sizeof(buffer));
	const struct inotify_event *event;
	bool written = false;

	g_mutex_lock(&watcher->lock);
	for (ssize_t at = 0; at < size; at += sizeof(*event) + event->len) {
		event = (const struct inotify_event *)(buffer + at);
		take_event(watcher, event);
		written |= event->mask & IN_MODIFY;
	}
	g_mutex_unlock(&watcher->lock);
	return written;
}

/* Returns whether any file is still watched closely. */
static bool look_closely(struct pp_watcher *watcher)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watcher->lock);

	for (GList *link = watcher->close, *next; link; link = next) {
		struct pp_growth *growth = link->data;

		next = link->next;
		look_at(growth);
		if (growth->checked > growth->close_until)
			watcher->close = g_list_delete_link(watcher->close, link);
	}
	return watcher->close;
}

static void discover_existing(struct pp_watcher *watcher)
{
	g_autoptr(GDir) dir = g_dir_open(DIRECTORY, 0, NULL);
	const char *name;

	while (dir && g_hash_table_size(watcher->files) < MAX_FILES &&
	       (name = g_dir_read_name(dir)))
		discover(watcher, name);
}

/* A short slice lets a thread preempt one that has just started its own, since Linux 6.12. */
static void ask_for_prompt_wake_ups(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime, deadline, period;
	} attr = {
		.size = sizeof(attr),
		.flags = SCHED_FLAG_KEEP_POLICY,
		.nice = getpriority(PRIO_PROCESS, 0),
		.runtime = SHORTEST_SLICE,
	};

	syscall(SYS_sched_setattr, 0, &attr, 0);
}

static void *watch_files(void *data)
{
	static const struct timespec soon = { .tv_nsec = CLOSE_INTERVAL };
	struct pp_watcher *watcher = data;
	struct pollfd fds[] = { { .fd = watcher->stop, .events = POLLIN },
				{ .fd = watcher->inotify, .events = POLLIN } };
	uint64_t paid_until = 0, now;

	ask_for_prompt_wake_ups();
	while (!fds[0].revents) {
		ppoll(fds, G_N_ELEMENTS(fds), look_closely(watcher) ? &soon : NULL, NULL);
		now = pp_now();
		if (!fds[1].revents || !take_events(watcher))
			continue;
		paid_until = MAX(paid_until, now) + INTERVAL;
		if (paid_until > now + BURST)
			g_usleep(INTERVAL / PP_USEC);
	}
	return NULL;
}

struct pp_watcher *pp_watcher_new(void)
{
	struct pp_watcher *watcher = g_new0(struct pp_watcher, 1);

	g_mutex_init(&watcher->lock);
	watcher->files = g_hash_table_new_full(NULL, NULL, NULL, free_growth);
	watcher->inotify = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	watcher->stop = eventfd(0, EFD_CLOEXEC);
	if (watcher->inotify >= 0 && watcher->stop >= 0) {
		inotify_add_watch(watcher->inotify, DIRECTORY, IN_CREATE | IN_MOVED_TO);
		discover_existing(watcher);
		watcher->thread = g_thread_try_new("parprof-jit", watch_files, watcher, NULL);
	}
	if (watcher->thread)
		return watcher;
	pp_watcher_free(watcher);
	return NULL;
}

void pp_watcher_free(struct pp_watcher *watcher)
{
	if (!watcher)
		return;
	if (watcher->thread) {
		eventfd_write(watcher->stop, 1);
		g_thread_join(watcher->thread);
	}
	if (watcher->inotify >= 0)
		close(watcher->inotify);
	if (watcher->stop >= 0)
		close(watcher->stop);
	g_hash_table_unref(watcher->files);
	g_mutex_clear(&watcher->lock);
	g_free(watcher);
}

struct pp_growth *pp_growth_new(struct pp_watcher *watcher, int fd)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	g_autoptr(GMutexLocker) locker = watcher ? g_mutex_locker_new(&watcher->lock) : NULL;
	int watch = watcher ? inotify_add_watch(watcher->inotify, path, IN_MODIFY) : -1;
	struct pp_growth *growth =
		watch < 0 ? NULL : g_hash_table_lookup(watcher->files, GINT_TO_POINTER(watch));

	/* Processes of several pid namespaces can have one name for their maps. */
	if (watch < 0 || (growth && growth->fd >= 0)) {
		growth = new_growth();
	} else if (!growth) {
		growth = new_growth();
		follow(watcher, growth, watch);
	}
	growth->fd = fd;
	return growth;
}

void pp_growth_free(struct pp_growth *growth)
{
	struct pp_watcher *watcher = growth->watcher;
	g_autoptr(GMutexLocker) locker = watcher ? g_mutex_locker_new(&watcher->lock) : NULL;

	if (!watcher) {
		free_growth(growth);
		return;
	}
	watcher->close = g_list_remove(watcher->close, growth);
	if (!growth->path || !growth->stat.st_nlink) {
		unfollow(growth);
	} else {
		/* The next program with this pid needs to know how much of the file is not its own. */
		if (growth->taken.size)
			g_array_prepend_val(growth->writes, growth->taken);
		growth->fd = -1;
	}
}

GArray *pp_growth_take(struct pp_growth *growth, uint64_t until)
{
	struct pp_watcher *watcher = growth->watcher;
	g_autoptr(GMutexLocker) locker = watcher ? g_mutex_locker_new(&watcher->lock) : NULL;
	GArray *writes;
	guint nr = 0;

	look_at(growth);
	writes = g_array_copy(growth->writes);
	while (nr < writes->len && g_array_index(writes, struct pp_write, nr).earliest < until)
		growth->taken = g_array_index(writes, struct pp_write, nr++);
	g_array_remove_range(growth->writes, 0, nr);
	return writes;
}

void pp_growth_watch_closely(struct pp_growth *growth)
{
	struct pp_watcher *watcher = growth->watcher;

	if (!watcher)
		return;
	g_mutex_lock(&watcher->lock);
	growth->close_until = pp_now() + CLOSE_PERIOD;
	if (!g_list_find(watcher->close, growth))
		watcher->close = g_list_prepend(watcher->close, growth);
	g_mutex_unlock(&watcher->lock);
}
