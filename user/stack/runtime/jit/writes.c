// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sched.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "stack/maps/version.h"
#include "stack/runtime/jit/writes.h"

#define DIRECTORY "/tmp"
#define MAX_FILES 1024
#define MAX_UNCLAIMED_WRITES 4096
#define MAX_WRITES 65536
/* inotify tells how late a write was at most. How early, only the check before it can tell. */
#define POLL_INTERVAL (150 * PP_USEC)
#define POLL_PERIOD (500 * PP_MSEC)
#define SHORTEST_SLICE (100 * PP_USEC)
/* A compiler can write faster than it is worth following: a burst, then so often on average. */
#define BURST (20 * PP_MSEC)
#define MEAN_INTERVAL (500 * PP_USEC)
/* Files are dated by a clock that moves at the tick, and the kernel lets it miss five. */
#define MAX_TICKS_BEHIND 6

struct pp_write_log {
	struct pp_jit_watcher *watcher; /* NULL unless it follows this file */
	int watch;
	int fd; /* -1 until it is claimed */
	char *path; /* until then */
	uint64_t checked; /* when it was as in @stat */
	uint64_t poll_until; /* see pp_write_log_poll() */
	struct stat stat;
	GArray *writes;
	struct pp_timed_write taken; /* the last one that was */
};

struct pp_jit_watcher {
	int inotify, stop;
	GThread *thread;
	GMutex lock; /* of the table and all that is in it */
	GHashTable *files; /* by watch */
	GList *polled; /* see pp_write_log_poll() */
};

/* The file's date, on our clock. */
static struct pp_timed_write dated_write(const struct stat *st, uint64_t now)
{
	uint64_t date = pp_timespec_ns(st->st_mtim), real = pp_real_time(now);
	struct timespec tick = {};
	uint64_t error;

	clock_getres(CLOCK_REALTIME_COARSE, &tick);
	error = st->st_mtim.tv_nsec ? (uint64_t)tick.tv_nsec * MAX_TICKS_BEHIND : PP_SEC;
	return (struct pp_timed_write){
		.size = st->st_size,
		.earliest = date > real + error ? 0 : pp_less(now, pp_less(real, date)),
		.latest = pp_less(now, pp_less(real, date + error)),
	};
}

static void check_file(struct pp_write_log *log)
{
	uint64_t before = pp_now(), checked = log->checked;
	const struct stat *old = &log->stat;
	struct pp_timed_write write;
	struct stat st;

	if (log->fd >= 0 ? fstat(log->fd, &st) : lstat(log->path, &st))
		return;
	if (checked && st.st_ino != old->st_ino)
		return;
	log->checked = before;
	if (checked && pp_same_version(&st, old))
		return;
	log->stat = st;
	write = dated_write(&st, pp_now());
	write.earliest = MIN(MAX(write.earliest, checked), write.latest);
	if (log->writes->len == MAX_WRITES)
		log->writes->len--;
	g_array_append_val(log->writes, write);
}

static struct pp_write_log *new_log(void)
{
	struct pp_write_log *log = g_new0(struct pp_write_log, 1);

	log->fd = -1;
	log->writes = g_array_new(false, false, sizeof(struct pp_timed_write));
	return log;
}

static void free_log(void *data)
{
	struct pp_write_log *log = data;

	g_array_unref(log->writes);
	g_free(log->path);
	g_free(log);
}

static void follow(struct pp_jit_watcher *watcher, struct pp_write_log *log, int watch)
{
	log->watcher = watcher;
	log->watch = watch;
	g_hash_table_insert(watcher->files, GINT_TO_POINTER(watch), log);
}

static void unfollow(struct pp_write_log *log)
{
	inotify_rm_watch(log->watcher->inotify, log->watch);
	g_hash_table_remove(log->watcher->files, GINT_TO_POINTER(log->watch));
}

static gboolean is_unclaimed(void *watch, void *log, void *unused)
{
	return ((struct pp_write_log *)log)->fd < 0;
}

/* Only its length and date are looked at. Whoever claims it opens it with the right rights. */
static void discover(struct pp_jit_watcher *watcher, const char *name)
{
	g_autofree char *path = NULL;
	struct pp_write_log *log;
	int watch;

	if (!g_pattern_match_simple("perf-*.map", name))
		return;
	/* A new map is likelier to be the target's than any old one. */
	if (g_hash_table_size(watcher->files) >= MAX_FILES &&
	    (log = g_hash_table_find(watcher->files, is_unclaimed, NULL)))
		unfollow(log);
	path = g_build_filename(DIRECTORY, name, NULL);
	watch = inotify_add_watch(watcher->inotify, path, IN_MODIFY | IN_DONT_FOLLOW);
	if (watch < 0 || g_hash_table_contains(watcher->files, GINT_TO_POINTER(watch)))
		return;
	log = new_log();
	log->path = g_steal_pointer(&path);
	follow(watcher, log, watch);
	check_file(log);
}

static void take_event(struct pp_jit_watcher *watcher, const struct inotify_event *event)
{
	struct pp_write_log *log = g_hash_table_lookup(watcher->files, GINT_TO_POINTER(event->wd));

	if (event->len)
		discover(watcher, event->name);
	if (!log)
		return;
	check_file(log);
	if (log->fd < 0 && (event->mask & IN_IGNORED || log->writes->len > MAX_UNCLAIMED_WRITES))
		unfollow(log);
}

/* Returns whether a map was written. */
static bool take_events(struct pp_jit_watcher *watcher)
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

/* Returns whether any file is still polled. */
static bool poll_files(struct pp_jit_watcher *watcher)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watcher->lock);

	for (GList *link = watcher->polled, *next; link; link = next) {
		struct pp_write_log *log = link->data;

		next = link->next;
		check_file(log);
		if (log->checked > log->poll_until)
			watcher->polled = g_list_delete_link(watcher->polled, link);
	}
	return watcher->polled;
}

static void discover_existing(struct pp_jit_watcher *watcher)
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
	static const struct timespec soon = { .tv_nsec = POLL_INTERVAL };
	struct pp_jit_watcher *watcher = data;
	struct pollfd fds[] = { { .fd = watcher->stop, .events = POLLIN },
				{ .fd = watcher->inotify, .events = POLLIN } };
	uint64_t budget_end = 0, now;

	ask_for_prompt_wake_ups();
	while (!fds[0].revents) {
		ppoll(fds, G_N_ELEMENTS(fds), poll_files(watcher) ? &soon : NULL, NULL);
		now = pp_now();
		if (!fds[1].revents || !take_events(watcher))
			continue;
		budget_end = MAX(budget_end, now) + MEAN_INTERVAL;
		if (budget_end > now + BURST)
			g_usleep(MEAN_INTERVAL / PP_USEC);
	}
	return NULL;
}

struct pp_jit_watcher *pp_jit_watcher_new(void)
{
	struct pp_jit_watcher *watcher = g_new0(struct pp_jit_watcher, 1);

	g_mutex_init(&watcher->lock);
	watcher->files = g_hash_table_new_full(NULL, NULL, NULL, free_log);
	watcher->inotify = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	watcher->stop = eventfd(0, EFD_CLOEXEC);
	if (watcher->inotify >= 0 && watcher->stop >= 0) {
		inotify_add_watch(watcher->inotify, DIRECTORY, IN_CREATE | IN_MOVED_TO);
		discover_existing(watcher);
		watcher->thread = g_thread_try_new("parprof-jit", watch_files, watcher, NULL);
	}
	if (watcher->thread)
		return watcher;
	pp_jit_watcher_free(watcher);
	return NULL;
}

void pp_jit_watcher_free(struct pp_jit_watcher *watcher)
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

struct pp_write_log *pp_write_log_new(struct pp_jit_watcher *watcher, int fd)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	g_autoptr(GMutexLocker) locker = watcher ? g_mutex_locker_new(&watcher->lock) : NULL;
	int watch = watcher ? inotify_add_watch(watcher->inotify, path, IN_MODIFY) : -1;
	struct pp_write_log *log =
		watch < 0 ? NULL : g_hash_table_lookup(watcher->files, GINT_TO_POINTER(watch));

	/* Processes of several pid namespaces can have one name for their maps. */
	if (watch < 0 || (log && log->fd >= 0)) {
		log = new_log();
	} else if (!log) {
		log = new_log();
		follow(watcher, log, watch);
	}
	log->fd = fd;
	return log;
}

void pp_write_log_free(struct pp_write_log *log)
{
	struct pp_jit_watcher *watcher = log->watcher;
	g_autoptr(GMutexLocker) locker = watcher ? g_mutex_locker_new(&watcher->lock) : NULL;

	if (!watcher) {
		free_log(log);
		return;
	}
	watcher->polled = g_list_remove(watcher->polled, log);
	if (!log->path || !log->stat.st_nlink) {
		unfollow(log);
	} else {
		/* The next program with this pid needs to know how much of the file is not its own. */
		if (log->taken.size)
			g_array_prepend_val(log->writes, log->taken);
		log->fd = -1;
	}
}

GArray *pp_write_log_take(struct pp_write_log *log, uint64_t until)
{
	struct pp_jit_watcher *watcher = log->watcher;
	g_autoptr(GMutexLocker) locker = watcher ? g_mutex_locker_new(&watcher->lock) : NULL;
	GArray *writes;
	guint nr = 0;

	check_file(log);
	writes = g_array_copy(log->writes);
	while (nr < writes->len &&
	       g_array_index(writes, struct pp_timed_write, nr).earliest < until)
		log->taken = g_array_index(writes, struct pp_timed_write, nr++);
	g_array_remove_range(log->writes, 0, nr);
	return writes;
}

void pp_write_log_poll(struct pp_write_log *log)
{
	struct pp_jit_watcher *watcher = log->watcher;

	if (!watcher)
		return;
	g_mutex_lock(&watcher->lock);
	log->poll_until = pp_now() + POLL_PERIOD;
	if (!g_list_find(watcher->polled, log))
		watcher->polled = g_list_prepend(watcher->polled, log);
	g_mutex_unlock(&watcher->lock);
}
