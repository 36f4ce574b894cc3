// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/diag.h"
#include "record/run.h"

#define CANNOT_EXECUTE 126
#define NOT_FOUND 127
#define SIGNAL_GRACE PP_SEC /* for the command to act on a signal while we still measure */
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

static bool take_signals(struct pp_run *run)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGQUIT);
	sigaddset(&set, SIGTERM);
	/* Under nohup it stays ignored. */
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN)
		sigaddset(&set, SIGHUP);
	signal(SIGCHLD, SIG_DFL);
	/* Failing writes are reported where they happen. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigprocmask(SIG_BLOCK, &set, NULL);
	run->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	return run->signals >= 0;
}

bool pp_run_prepare(struct pp_run *run, struct pp_target *target, char *const *argv)
{
	struct rlimit files;

	*run = (struct pp_run){ .target = target, .gate = -1, .signals = -1 };
	if ((argv[0] && !fork_child(run, argv)) || !take_signals(run)) {
		pp_error("cannot start: %m; raise the limit on processes or open files");
		pp_run_finish(run);
		return false;
	}
	if (argv[0] && !target->name)
		pp_target_set_command(target, run->child, argv);
	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	return true;
}

int pp_run_release(struct pp_run *run)
{
	int err = 0;

	if (run->gate < 0)
		return 0;
	/* A successful exec closes the other end. */
	if (send(run->gate, "", 1, MSG_NOSIGNAL) == 1 &&
	    read(run->gate, &err, sizeof(err)) != sizeof(err))
		err = 0;
	close(run->gate);
	run->gate = -1;
	if (!err)
		return 0;
	pp_error("cannot run '%s': %s; %s", run->program, strerror(err),
		 err == ENOENT ? "check its spelling and PATH" : "it must be an executable file");
	return err == ENOENT ? NOT_FOUND : CANNOT_EXECUTE;
}

static void handle_signals(struct pp_run *run)
{
	struct signalfd_siginfo info;

	while (read(run->signals, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGCHLD)
			continue;
		/* What comes from the terminal has reached the command as well. */
		if (run->child > 0 && !run->exited && info.ssi_code != SI_KERNEL)
			kill(run->child, info.ssi_signo);
		run->give_up = pp_now() + (run->child > 0 && !run->give_up ? SIGNAL_GRACE : 0);
	}
	if (run->child > 0 && !run->exited)
		run->exited = waitpid(run->child, &run->status, WNOHANG) != 0;
}

bool pp_run_wait(struct pp_run *run, int fd, uint64_t deadline)
{
	struct pollfd fds[] = { { .fd = run->signals, .events = POLLIN },
				{ .fd = fd, .events = POLLIN } };
	bool watch_target = !run->child && run->target->nr_pids;

	for (uint64_t now = pp_now(); !run->exited; now = pp_now()) {
		uint64_t until = MIN(deadline, run->give_up ?: deadline), left;

		if (run->give_up && now >= run->give_up)
			return false;
		if (watch_target && now >= run->next_check) {
			if (pp_target_gone(run->target))
				return false;
			run->next_check = now + TARGET_CHECK_INTERVAL;
		}
		if (watch_target)
			until = MIN(until, run->next_check);
		left = until > now ? until - now : 0;
		ppoll(fds, G_N_ELEMENTS(fds), &(struct timespec){ left / PP_SEC, left % PP_SEC },
		      NULL);
		if (fds[0].revents)
			handle_signals(run);
		else if (fds[1].revents || pp_now() >= deadline)
			return true;
	}
	return false;
}

int pp_run_finish(struct pp_run *run)
{
	struct pollfd signals = { .fd = run->signals, .events = POLLIN };

	if (run->gate >= 0) {
		close(run->gate);
		run->exited = run->child <= 0 || waitpid(run->child, &run->status, 0);
	}
	while (run->child > 0 && !run->exited && poll(&signals, 1, -1) >= 0)
		handle_signals(run);
	if (run->signals >= 0)
		close(run->signals);
	run->gate = run->signals = -1;
	return WIFSIGNALED(run->status) ? 128 + WTERMSIG(run->status) : WEXITSTATUS(run->status);
}
