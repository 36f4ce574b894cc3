/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The module's generic netlink interface. Functions return 0 or a negative errno;
 * uapi/parprof.h says what each error means. A client serves one thread at a time.
 */
#ifndef PP_RECORD_MODULE_CLIENT_H
#define PP_RECORD_MODULE_CLIENT_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "perf/abi/pmu.h"

struct ppnl;

struct ppnl_info {
	uint32_t abi;
	char version[32];
	uint64_t features;
	uint64_t events;
	uint32_t pmu_type;
	/* Whether the caller may use contexts. If not, the rest is 0. */
	bool privileged;
	uint32_t contexts;
	uint32_t members;
	uint64_t missed;
};

struct ppnl_target {
	enum parprof_scope scope;
	/* For processes and threads. */
	const pid_t *pids;
	size_t pid_count;
	bool on_exec;
	/* For a cgroup. */
	int cgroup_fd;
	/* Leaves out the calling process, in any scope. */
	bool exclude_owner;
};

/* A snapshot. Zero it before its first use, and end with ppnl_context_clear(). */
struct ppnl_context {
	uint64_t id;
	enum parprof_scope scope;
	pid_t owner;
	uint64_t cgroup_id;
	uint64_t start_ns; /* 0 while the context waits for an exec */
	uint64_t now_ns;
	uint32_t level;
	uint32_t level_count; /* at least 1 */
	uint64_t *level_ns;
	uint64_t switches;
	uint64_t cgroup_switches;
	uint32_t threads;
	uint64_t threads_seen;
	uint64_t missed;
};

/*
 * -ENOENT: the module is not loaded. -EPROTONOSUPPORT: it speaks another ABI; @info, which may be
 * NULL, then still holds its abi and version.
 */
int ppnl_open(struct ppnl **client, struct ppnl_info *info);
/* Destroys the client's contexts. Accepts NULL. */
void ppnl_close(struct ppnl *client);

int ppnl_info(struct ppnl *client, struct ppnl_info *info);

/* -EOPNOTSUPP: the module is too old for @exclude_owner. */
int ppnl_create(struct ppnl *client, const struct ppnl_target *target, uint64_t *id);
int ppnl_destroy(struct ppnl *client, uint64_t id);

int ppnl_get(struct ppnl *client, uint64_t id, struct ppnl_context *context);
void ppnl_context_clear(struct ppnl_context *context);

/* Calls @visit for every context on the machine. The snapshot lasts only for the call. */
int ppnl_dump(struct ppnl *client, void (*visit)(const struct ppnl_context *context, void *data),
	      void *data);

/*
 * Zeroes @attr and describes the event @name in it, on CLOCK_MONOTONIC. A time event measures
 * @context, or its default context if that is 0. A sample event reads @note, which may be NULL,
 * and spends no time on the tasks outside @context.
 *
 * Returns -ENOENT for an unknown name, and -EOPNOTSUPP if the loaded module lacks the event.
 */
int ppnl_event_attr(const struct ppnl_info *info, const char *name, uint64_t context,
		    const struct parprof_note *note, struct perf_event_attr *attr);

#endif
