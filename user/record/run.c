// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/diag.h"
#include "record/run.h"
#include "record/target/proc.h"

#define CANNOT_EXECUTE 126
#define NOT_FOUND 127
#define KILLED_BY 128
#define SIGNAL_GRACE PP_SEC /* for the command to act on a signal while we still measure */
/* timeout and systemd signal us first, and the rest of the group just after. */
#define GROUP_TIMEOUT (50 * PP_MSEC)
#define READER_TIMEOUT (2 * PP_SEC)
#define TARGET_CHECK_INTERVAL (20 * PP_MSEC)

static void run_child(int gate, char *const *argv)
{
	char go;
	int err;

	if (read(gate, &go, 1) != 1)
		_exit(0);
	execvp(argv[0], argv);
	err = errno;
	send(gate, &err, sizeof(err), MSG_NOSIGNAL);
	_exit(err == ENOENT ? NOT_FOUND : CANNOT_EXECUTE);
}

static bool fork_child(struct pp_run *run, char *const *argv)
{
	int gate[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate))
		return false;
	run->child = fork();
	if (!run->child) {
		close(gate[0]);
		run_child(gate[1], argv);
	}
	close(gate[1]);
	run->gate = gate[0];
	run->program = argv[0];
	return run->child > 0;
}

bool pp_run_prepare(struct pp_run *run, struct pp_target *target, char *const *argv,
		    struct pp_window window)
{
	struct rlimit files;

	*run = (struct pp_run){
		.target = target,
		.window = window,
		.gate = -1,
		.signals.fd = -1,
		.end = UINT64_MAX,
	};
	if ((argv[0] && !fork_child(run, argv)) || !pp_signals_open(&run->signals)) {
		pp_error("cannot start: %m; raise the limit on processes or open files");
		pp_run_finish(run, 0);
		return false;
	}
	if (argv[0] && !target->name)
		pp_target_set_command(target, run->child, argv, window.from);
	if (window.from && target->nr_pids)
		pp_target_follow_descendants(target);
	pp_cpus_keep_off_isolated();
	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	return true;
}

static bool command_runs(const struct pp_run *run)
{
	return run->child > 0 && !run->exited;
}

/* The command gets each signal once, whether it was sent to us or to our group. */
static void pass_signals_on(struct pp_run *run)
{
	uint32_t to_group = pp_signals_sent_to_group(&run->signals) & run->unsent;

	/* Sent to us alone, a signal is the way to end a run without a command, and no failure. */
	if (!run->child)
		run->fatal |= to_group;
	if (command_runs(run) && getpgid(run->child) == getpgrp())
		run->unsent &= ~to_group;
	for (; run->unsent; run->unsent &= run->unsent - 1)
		if (command_runs(run))
			kill(run->child, ffs(run->unsent));
}

/* Other children are orphans that we took in during a delay, or those of the shell that we were. */
static void reap(struct pp_run *run)
{
	int status;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
		if (pid == run->child && !run->exited) {
			run->exited = true;
			run->status = status;
		} else if (pid == run->signals.helper) {
			run->signals.helper = 0;
		}
	}
}

static void take_signals(struct pp_run *run)
{
	uint32_t come = pp_signals_read(&run->signals);
	uint64_t now = pp_now();

	if (come && !run->unsent) {
		run->send_at = now + GROUP_TIMEOUT;
		run->end = MIN(run->end, now + (run->child && !run->received ? SIGNAL_GRACE : 0));
	}
	/* No command is left to decide what it means. */
	if (run->exited)
		run->fatal |= come & ~run->received;
	run->received |= come;
	run->unsent |= come;
	reap(run);
}

/* Sleeps once, and sees to the signals. Returns whether @fd is ready for @events. */
static bool poll_until(struct pp_run *run, int fd, short events, uint64_t deadline)
{
	struct pollfd fds[] = { { .fd = run->signals.fd, .events = POLLIN },
				{ .fd = fd, .events = events } };
	uint64_t until = run->unsent ? MIN(deadline, run->send_at) : deadline;
	uint64_t left = pp_less(until, pp_now());

	ppoll(fds, G_N_ELEMENTS(fds), &(struct timespec){ left / PP_SEC, left % PP_SEC }, NULL);
	if (fds[0].revents)
		take_signals(run);
	if (run->unsent && pp_now() >= run->send_at)
		pass_signals_on(run);
	return fds[1].revents;
}

bool pp_run_wait(struct pp_run *run, int fd, uint64_t deadline)
{
	bool watch_target = !run->child && run->target->nr_pids, due = false;

	for (uint64_t now = pp_now(); !run->exited && now < run->end; now = pp_now()) {
		uint64_t until = MIN(deadline, run->end);

		if (due)
			return true;
		if (watch_target && now >= run->next_check) {
			if (pp_target_gone(run->target))
				return false;
			run->next_check = now + TARGET_CHECK_INTERVAL;
		}
		if (watch_target)
			until = MIN(until, run->next_check);
		due = poll_until(run, fd, POLLIN, until) || pp_now() >= deadline;
	}
	return false;
}

bool pp_run_wait_writable(struct pp_run *run, int fd)
{
	uint64_t limit = pp_now() + READER_TIMEOUT;

	while (!poll_until(run, fd, POLLOUT, run->received ? limit : UINT64_MAX)) {
		if (run->received && pp_now() >= limit) {
			run->fatal |= run->received;
			return false;
		}
	}
	return true;
}

static bool release(struct pp_run *run)
{
	int err = 0;

	if (run->gate < 0)
		return true;
	/* A successful exec closes the other end. */
	if (send(run->gate, "", 1, MSG_NOSIGNAL) == 1 &&
	    read(run->gate, &err, sizeof(err)) != sizeof(err))
		err = 0;
	close(run->gate);
	run->gate = -1;
	if (err)
		pp_error("cannot run '%s': %s; %s", run->program, strerror(err),
			 err == ENOENT ? "check its spelling and PATH" :
					 "it must be an executable file");
	return !err;
}

/* A process whose parent ends during the delay becomes our child, and so can still be found. */
static bool release_and_delay(struct pp_run *run, uint64_t deadline)
{
	g_autoptr(GHashTable) before = pp_processes_children(getpid());
	g_autoptr(GHashTable) after = NULL;
	bool adopt = run->target->typed, goes_on;
	GHashTableIter each;
	void *pid;

	prctl(PR_SET_CHILD_SUBREAPER, adopt);
	if (!release(run))
		return false;
	goes_on = pp_run_wait(run, -1, deadline);
	prctl(PR_SET_CHILD_SUBREAPER, 0);
	if (!goes_on) {
		pp_notice("the run ended before the delay did, so nothing was measured");
		return false;
	}
	after = pp_processes_children(getpid());
	g_hash_table_iter_init(&each, after);
	while (adopt && g_hash_table_iter_next(&each, &pid, NULL))
		if (!g_hash_table_contains(before, pid) &&
		    GPOINTER_TO_INT(pid) != run->signals.helper)
			pp_target_add_pid(run->target, GPOINTER_TO_INT(pid));
	return true;
}

bool pp_run_begin(struct pp_run *run, void (*start)(void *data), void *data)
{
	uint64_t now = pp_now();

	take_signals(run);
	if (run->received || run->exited) {
		run->fatal = run->received;
		pp_notice("interrupted during start-up, so nothing was measured");
		return false;
	}
	if (run->window.to)
		run->end = now + run->window.to;
	if (run->window.from && !release_and_delay(run, now + run->window.from))
		return false;
	start(data);
	return release(run);
}

bool pp_run_command_runs_on(const struct pp_run *run)
{
	if (command_runs(run))
		pp_warn("%s ended the measurement, but '%s' ran on; what it does from now on is left out",
			run->received ? "a signal" : "-D", run->program);
	return command_runs(run);
}

int pp_run_finish(struct pp_run *run, int failure)
{
	int status;

	if (run->gate >= 0) {
		close(run->gate);
		run->gate = -1;
		run->exited = !command_runs(run) || waitpid(run->child, &run->status, 0);
	}
	if (run->signals.fd >= 0) {
		take_signals(run);
		while (command_runs(run))
			poll_until(run, -1, 0, UINT64_MAX);
		pass_signals_on(run);
		pp_signals_close(&run->signals);
	}
	status = WIFSIGNALED(run->status) ? KILLED_BY + WTERMSIG(run->status) :
					    WEXITSTATUS(run->status);
	/* We die of a signal only if the command did. */
	if (status > KILLED_BY && status <= KILLED_BY + SIGTERM)
		run->fatal |= run->received & PP_SIGNAL_BIT(status - KILLED_BY);
	run->fatal &= ~run->signals.ignored;
	return run->fatal ? PP_DIE_OF_SIGNAL + ffs(run->fatal) : failure ?: status;
}
