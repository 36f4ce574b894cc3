// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/warnings.h"
#include "base/progress.h"
#include "cli/command.h"
#include "cli/load.h"
#include "file/reader.h"
#include "model/load/loader.h"
#include "perf/data/import.h"
#include "view/verdict.h"

#define READ_SIZE (64 << 10)
#define ENOUGH_TO_TELL 64
/* Real recordings need about 30 times their size. */
#define MEMORY_BASE (64 << 20)
#define MEMORY_PER_BYTE 256
/* Deep stacks compress so well that they need more. Past this they are shortened, not refused. */
#define STACKS_BASE (128 << 20)
#define STACKS_PER_BYTE 512
/* The verdict needs only the innermost frames, and a recorder's memory must stay flat. */
#define STACKS_OF_SUMMARY (4 << 20)
#define LOG_OF_SUMMARY 40000
/* The model makes a second copy of each stack. */
#define STACKS_RAM_PARTS 16
/* Arrays double as they grow, and views need room of their own. */
#define RLIMIT_PARTS 5

struct input_file {
	char *data;
	size_t size;
	bool mapped;
	int fd;
};

bool pp_choose_input(const struct pp_command *command, int argc, char **argv, const char **path)
{
	if (optind < argc && !*path)
		*path = argv[optind++];
	if (optind < argc) {
		pp_usage_error(command, "unexpected '%s'; name one recording, with -i or without",
			       argv[optind]);
		return false;
	}
	*path = *path ?: PP_DEFAULT_FILE;
	return true;
}

static bool is_known(const struct input_file *contents)
{
	return pp_is_recording(contents->data, contents->size) ||
	       pp_is_perf_data(contents->data, contents->size);
}

static int read_stream(int fd, struct input_file *contents)
{
	size_t room = 0;
	ssize_t got = 1;

	while (got && (contents->size < ENOUGH_TO_TELL || is_known(contents))) {
		if (contents->size == room) {
			char *larger = g_try_realloc(contents->data, room = 2 * room + READ_SIZE);

			if (!larger)
				return -ENOMEM;
			contents->data = larger;
		}
		got = read(fd, contents->data + contents->size, room - contents->size);
		if (got < 0 && errno != EINTR)
			return -errno;
		contents->size += MAX(got, 0);
	}
	return 0;
}

static int read_contents(int fd, struct input_file *contents)
{
	struct stat status;
	void *data;

	if (fstat(fd, &status))
		return -errno;
	if (!S_ISREG(status.st_mode) || !status.st_size)
		return read_stream(fd, contents);
	data = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (data == MAP_FAILED)
		return read_stream(fd, contents);
	*contents = (struct input_file){ data, status.st_size, true, fd };
	return 0;
}

static const char *remedy(int err, const char *path)
{
	if (err == -EACCES)
		return "; a recording is private to the user who made it";
	if (err == -EISDIR)
		return "; name the recording inside it with -i";
	if (err != -ENOENT)
		return "";
	if (!strcmp(path, PP_DEFAULT_FILE) && !access("perf.data", F_OK))
		return "; to read perf's file here, use -i perf.data";
	return "; make one with 'parprof record -- COMMAND', or name another with -i";
}

static bool get_contents(const char *path, const char *name, struct input_file *contents)
{
	/* perf record --threads writes a directory, which the importer refuses by name. */
	g_autofree char *inner = g_build_filename(path, "data", NULL);
	int fd, err;

	if (!strcmp(path, "-"))
		fd = dup(STDIN_FILENO);
	else
		fd = open(g_file_test(inner, G_FILE_TEST_IS_REGULAR) ? inner : path,
			  O_RDONLY | O_CLOEXEC | O_NOCTTY);
	contents->fd = fd;
	if (fd >= 0 && isatty(fd)) {
		pp_error("%s is a terminal; name a recording with -i, or pipe one in", name);
		return false;
	}
	err = fd < 0 ? -errno : read_contents(fd, contents);
	if (err)
		pp_error("cannot read %s: %s%s", name, strerror(-err), remedy(err, path));
	else if (!contents->size)
		pp_error("%s is empty, not a recording; make one with 'parprof record -- COMMAND'",
			 name);
	else if (!is_known(contents))
		pp_error(
			"%s is not a recording, nor a perf.data file; make one with 'parprof record -- COMMAND'",
			name);
	else
		return true;
	return false;
}

static size_t within_rlimits(size_t bytes, unsigned int parts)
{
	static const int resources[] = { RLIMIT_AS, RLIMIT_DATA };
	struct rlimit limit;

	for (size_t i = 0; i < G_N_ELEMENTS(resources); i++)
		if (!getrlimit(resources[i], &limit))
			bytes = MIN(bytes, limit.rlim_cur / parts);
	return bytes;
}

static size_t stack_allowance(size_t file_size)
{
	size_t ram = (size_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
	size_t wanted = STACKS_BASE + STACKS_PER_BYTE * file_size;

	return within_rlimits(MIN(wanted, ram / STACKS_RAM_PARTS), 2 * RLIMIT_PARTS);
}

static int parse(struct pp_loader *loader, const struct input_file *contents, const char *name,
		 size_t max_stack_bytes)
{
	struct pp_stacks *stacks = pp_loader_stacks(loader);
	struct pp_sink *sink = pp_loader_sink(loader);
	uint64_t nr_samples = 0;
	int err;

	pp_stacks_set_allowance(stacks, MIN(stack_allowance(contents->size), max_stack_bytes));
	if (pp_is_recording(contents->data, contents->size))
		return pp_read_recording(contents->data, contents->size, name, stacks, sink);
	err = pp_import_perf_data(contents->data, contents->size, name, stacks, sink, &nr_samples);
	pp_loader_header(loader)->nr_samples = nr_samples;
	return err;
}

/* A pipe belongs to its reader, whoever made what comes through it. */
static bool is_own(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && S_ISREG(status.st_mode) && status.st_uid == geteuid();
}

static void name_target(struct pp_loader *loader, int fd, enum pp_argv shown)
{
	struct pp_tables *header = pp_loader_header(loader);
	struct pp_start *start = &header->start;
	g_autofree char *name = NULL;

	if (shown == PP_ARGV_FULL && start->target == start->safe_target &&
	    strstr(start->target, PP_ARGV_MASK))
		pp_notice(
			"the recording holds a masked command line; 'record --argv full' keeps it whole");
	if (shown == PP_ARGV_OWN && is_own(fd))
		name = pp_argv_attached(fd, header->t0) ?: pp_argv_show(start, PP_ARGV_FULL);
	else
		name = pp_argv_show(start, shown == PP_ARGV_OWN ? PP_ARGV_SAFE : shown);
	start->target = pp_stacks_string(pp_loader_stacks(loader), name);
	start->safe_target = pp_stacks_string(pp_loader_stacks(loader), "");
}

static const struct pp_profile *load(const char *path, enum pp_argv shown, bool for_summary)
{
	const char *name = strcmp(path, "-") ? path : "standard input";
	struct pp_loader *loader = NULL;
	struct input_file contents = {};

	/* Whoever loads a profile goes on to print it, and pp_finish_output() expects EPIPE. */
	signal(SIGPIPE, SIG_IGN);
	if (get_contents(path, name, &contents)) {
		loader = pp_loader_new(within_rlimits(MEMORY_BASE + MEMORY_PER_BYTE * contents.size,
						      RLIMIT_PARTS));
		pp_loader_limit_log(loader, for_summary ? LOG_OF_SUMMARY : SIZE_MAX);
		if (parse(loader, &contents, name, for_summary ? STACKS_OF_SUMMARY : SIZE_MAX))
			g_clear_pointer(&loader, pp_loader_abandon);
		else
			name_target(loader, contents.fd, shown);
	}
	if (contents.fd >= 0)
		close(contents.fd);
	if (contents.mapped)
		munmap(contents.data, contents.size);
	else
		g_free(contents.data);
	return loader ? pp_profile_new(pp_loader_finish(loader)) : NULL;
}

const struct pp_profile *pp_load(const char *path, enum pp_argv shown)
{
	return load(path, shown, false);
}

bool pp_check_metric(const struct pp_profile *profile, enum pp_metric metric)
{
	if (pp_profile_has_metric(profile, metric))
		return true;
	pp_error(
		"there is no critical path without context switches; record with parprof, or with 'perf record --switch-events'");
	return false;
}

void pp_print_warnings(const struct pp_selection *selection, enum pp_metric metric)
{
	g_auto(GStrv) warnings = pp_warnings(selection, metric);

	for (char **warning = warnings; *warning; warning++)
		pp_warn("%s", *warning);
}

void pp_print_summary(const char *path)
{
	const struct pp_profile *profile = load(path, PP_ARGV_NONE, true);
	g_autofree char *summary = NULL;
	struct pp_verdict verdict;
	struct pp_selection all;

	if (!profile)
		return;
	all = pp_select(profile, NULL);
	verdict = pp_judge(&all, 1);
	summary = pp_verdict_summary(profile, &verdict);
	/* The file has those frames, and the summary has no use for them. */
	all.doubts[PP_DOUBT_SHORTENED][PP_METRIC_WALL] = 0;
	pp_print_warnings(&all, PP_METRIC_WALL);
	pp_notice("%s", summary);
	pp_profile_free(profile);
}

int pp_finish_output(FILE *out)
{
	struct pollfd reader = { .fd = fileno(out) };
	int cause;

	pp_progress_clear();
	if (!fflush(out) && !ferror(out))
		return PP_OK;
	cause = errno;
	__fpurge(out);
	clearerr(out);
	/* A reader that has seen enough, such as head, is no failure. */
	if (cause == EPIPE || (poll(&reader, 1, 0) > 0 && reader.revents & POLLERR))
		return PP_OK;
	pp_error("cannot write the output: %s", strerror(cause));
	return PP_FAILED;
}
