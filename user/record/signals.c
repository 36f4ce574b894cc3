// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/signals.h"

#define PENDING_FIELD "\nShdPnd:"

/*
 * It is another program, since pkill and pidof would find a copy of ourselves. It inherits our
 * signal mask, and ends with its input, so it cannot outlive us.
 */
static void start_helper(struct pp_signals *signals)
{
	posix_spawn_file_actions_t actions;
	int ends[2];

	signals->helper = 0;
	signals->helper_fd = -1;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return;
	posix_spawn_file_actions_init(&actions);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_adddup2(&actions, ends[1], fd);
	posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
	if (posix_spawn(&signals->helper, "/bin/cat", &actions, NULL, (char *[]){ "cat", NULL },
			(char *[]){ NULL }))
		signals->helper = 0;
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	signals->helper_fd = ends[0];
}

static void stop_helper(const struct pp_signals *signals)
{
	if (signals->helper) {
		kill(signals->helper, SIGKILL);
		waitpid(signals->helper, NULL, 0);
	}
	if (signals->helper_fd >= 0)
		close(signals->helper_fd);
}

static uint32_t pending_in(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/status", pid);
	g_autofree char *status = NULL;
	const char *field;

	if (!pid || !g_file_get_contents(path, &status, NULL, NULL))
		return 0;
	field = strstr(status, PENDING_FIELD);
	return field ? g_ascii_strtoull(field + strlen(PENDING_FIELD), NULL, 16) : 0;
}

bool pp_signals_open(struct pp_signals *signals)
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	sigset_t set;

	*signals = (struct pp_signals){ .helper_fd = -1 };
	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
		struct sigaction action;

		if (!sigaction(numbers[i], NULL, &action) && action.sa_handler == SIG_IGN)
			signals->ignored |= PP_SIGNAL_BIT(numbers[i]);
		sigaddset(&set, numbers[i]);
	}
	/* Under nohup it stays ignored. */
	if (signals->ignored & PP_SIGNAL_BIT(SIGHUP))
		sigdelset(&set, SIGHUP);
	signal(SIGCHLD, SIG_DFL);
	/* Failing writes are reported where they happen. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigprocmask(SIG_BLOCK, &set, NULL);
	signals->fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	if (signals->fd < 0)
		return false;
	start_helper(signals);
	return true;
}

void pp_signals_close(struct pp_signals *signals)
{
	if (signals->fd < 0)
		return;
	stop_helper(signals);
	close(signals->fd);
	signals->fd = -1;
}

uint32_t pp_signals_read(struct pp_signals *signals)
{
	struct signalfd_siginfo info;
	uint32_t come = 0;

	while (read(signals->fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGCHLD)
			continue;
		come |= PP_SIGNAL_BIT(info.ssi_signo);
		/* A hangup goes to the session's leader alone. */
		if (info.ssi_code == SI_KERNEL && info.ssi_signo != SIGHUP)
			signals->from_keyboard |= PP_SIGNAL_BIT(info.ssi_signo);
	}
	return come;
}

uint32_t pp_signals_sent_to_group(struct pp_signals *signals)
{
	const struct pp_signals before = *signals;
	uint32_t pending = pending_in(before.helper);

	signals->from_keyboard = 0;
	/* They stay pending, so only a new helper can see them come again. */
	if (pending) {
		start_helper(signals);
		stop_helper(&before);
	}
	return pending | before.from_keyboard;
}

void pp_signals_die_of(int number)
{
	sigset_t set;

	prctl(PR_SET_DUMPABLE, 0);
	sigemptyset(&set);
	sigaddset(&set, number);
	raise(number);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	/* The first process of a container is immune. */
	_exit(128 + number);
}
