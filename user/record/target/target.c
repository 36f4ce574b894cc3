// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <pwd.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/text.h"
#include "file/argv.h"
#include "record/target/cgroup.h"
#include "record/target/proc.h"
#include "record/target/target.h"

static char *proc_path(pid_t pid, const char *file)
{
	return g_strdup_printf("/proc/%d/%s", pid, file);
}

/* A zombie has ended, unless it leads threads that live on. */
static bool is_alive(pid_t pid, enum pp_target_kind kind)
{
	g_autofree char *path = proc_path(pid, "status");
	g_autofree char *status = NULL;

	if (!g_file_get_contents(path, &status, NULL, NULL))
		return !kill(pid, 0) || errno == EPERM;
	return !strstr(status, "\nState:\tZ") ||
	       (kind != PP_TARGET_THREADS && !strstr(status, "\nThreads:\t1\n"));
}

void pp_target_add_pid(struct pp_target *target, pid_t pid)
{
	target->pids = g_renew(pid_t, target->pids, target->nr_pids + 1);
	target->pids[target->nr_pids++] = pid;
}

static int add_pid(struct pp_target *target, const char *word)
{
	const char *what = target->kind == PP_TARGET_THREADS ? "thread" : "process";
	g_autofree char *status = NULL, *before = NULL;
	uint64_t pid;

	if (!pp_parse_count(word, 1, INT32_MAX, &pid)) {
		pp_error("'%s' is not a %s id; give numbers, separated by commas", word, what);
		return -EINVAL;
	}
	if (!is_alive(pid, target->kind)) {
		pp_error("there is no %s %lu; find its id with 'ps -eLf'", what, pid);
		return -ESRCH;
	}
	status = proc_path(pid, "status");
	if (target->kind == PP_TARGET_PROCESSES)
		pid = pp_read_field(status, "Tgid:", pid);
	for (size_t i = 0; i < target->nr_pids; i++)
		if (target->pids[i] == (pid_t)pid)
			return 0;
	pp_target_add_pid(target, pid);
	before = target->name;
	target->name = g_strdup_printf("%s%s%lu", before ?: "", before ? "," : "", pid);
	return 0;
}

int pp_target_add_pids(struct pp_target *target, enum pp_target_kind kind, const char *list)
{
	/* pidof and pgrep separate them otherwise. */
	g_auto(GStrv) words = g_strsplit_set(list, ", \t\r\n", -1);
	int err = 0;

	target->kind = kind;
	for (char **word = words; *word && !err; word++)
		if (**word)
			err = add_pid(target, *word);
	return err || target->nr_pids ? err : add_pid(target, list);
}

int pp_target_set_user(struct pp_target *target, const char *user)
{
	const struct passwd *entry = getpwnam(user);
	uint64_t uid = entry ? entry->pw_uid : 0;
	g_autoptr(GArray) pids = NULL;

	if (!entry && !pp_parse_count(user, 0, UINT32_MAX - 1, &uid)) {
		pp_error("there is no user '%s'; give a name that 'id' knows, or a number", user);
		return -ENOENT;
	}
	pids = pp_processes_of_user(uid);
	if (!pids->len) {
		pp_error("the user %s has no process; start one first", user);
		return -ESRCH;
	}
	target->kind = PP_TARGET_PROCESSES;
	target->pids = g_array_steal(pids, &target->nr_pids);
	target->name = g_strconcat("user ", user, NULL);
	target->by_user = true;
	pp_target_follow_descendants(target);
	return 0;
}

static bool is_cgroup(const char *directory)
{
	struct statfs fs;

	return !statfs(directory, &fs) && fs.f_type == CGROUP2_SUPER_MAGIC &&
	       g_file_test(directory, G_FILE_TEST_IS_DIR);
}

/* The directory of the only cgroup whose path ends in @name. */
static char *search_cgroup(const char *name)
{
	g_autofree char *ending = g_canonicalize_filename(name, "/");
	g_autoptr(GHashTable) all = pp_cgroup_list();
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	const char *found = NULL, *meant;
	GHashTableIter each;
	void *path;

	g_hash_table_iter_init(&each, all);
	while (g_hash_table_iter_next(&each, NULL, &path)) {
		g_ptr_array_add(names, strchr(name, '/') ? path : strrchr(path, '/') + 1);
		if (!g_str_has_suffix(path, ending))
			continue;
		if (found) {
			pp_error("both %s and %s are called '%s'; give the whole path", found,
				 (char *)path, name);
			return NULL;
		}
		found = path;
	}
	if (found)
		return g_build_filename(pp_cgroup_mount(), found, NULL);
	g_ptr_array_add(names, NULL);
	meant = pp_text_suggest(name, (const char *const *)names->pdata);
	if (meant)
		pp_error("there is no cgroup '%s'; did you mean '%s'?", name, meant);
	else
		pp_error("there is no cgroup '%s' in %s; /proc/PID/cgroup names that of a process",
			 name, pp_cgroup_mount());
	return NULL;
}

int pp_target_set_cgroup(struct pp_target *target, const char *name)
{
	const char *mount = pp_cgroup_mount();
	g_autofree char *directory = NULL;
	char whole[PATH_MAX];

	if (!mount) {
		pp_error("no cgroup v2 hierarchy is mounted; mount one, or use -p");
		return -ENOENT;
	}
	if (g_str_has_prefix(name, "0::"))
		name += strlen("0::");
	if (!*name) {
		pp_error("the cgroup's name is empty; the root is called /");
		return -EINVAL;
	}
	directory = g_build_filename(mount, name, NULL);
	if (!is_cgroup(directory) || (name[0] == '.' && is_cgroup(name))) {
		g_free(directory);
		directory = is_cgroup(name) ? g_strdup(name) : search_cgroup(name);
	}
	if (!directory)
		return -ENOENT;
	target->cgroup_fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (target->cgroup_fd < 0 || !realpath(directory, whole)) {
		int err = -errno;

		pp_error("cannot open the cgroup %s: %m; run as its owner or as root", directory);
		return err;
	}
	target->kind = PP_TARGET_CGROUP;
	target->name = g_canonicalize_filename(
		g_str_has_prefix(whole, mount) ? whole + strlen(mount) : whole, "/");
	return 0;
}

int pp_target_add_cpus(struct pp_target *target, const char *list)
{
	struct pp_cpus online = {};

	target->only_cpus = target->only_cpus ?: g_new0(struct pp_cpus, 1);
	if (!pp_cpus_parse(target->only_cpus, list)) {
		pp_error("'%s' is not a list of CPUs; give one such as 0,2-3", list);
		return -EINVAL;
	}
	pp_cpus_read(&online, "online");
	for (unsigned int cpu = 0; cpu < PP_MAX_CPUS; cpu++) {
		if (pp_target_has_cpu(target, cpu) && !pp_cpus_has(&online, cpu)) {
			pp_error("CPU %u is offline or absent; 'lscpu' lists those online", cpu);
			return -ENODEV;
		}
	}
	return 0;
}

void pp_target_set_cpus(struct pp_target *target)
{
	g_autofree char *list = pp_cpus_format(target->only_cpus);

	g_free(target->name);
	target->kind = PP_TARGET_SYSTEM;
	target->name =
		g_strconcat(pp_cpus_count(target->only_cpus) > 1 ? "CPUs " : "CPU ", list, NULL);
}

void pp_target_set_system(struct pp_target *target)
{
	target->kind = PP_TARGET_SYSTEM;
	target->name = g_strdup("the system");
}

void pp_target_set_command(struct pp_target *target, pid_t pid, char *const *argv, bool delayed)
{
	target->kind = delayed ? PP_TARGET_PROCESSES : PP_TARGET_COMMAND;
	pp_target_add_pid(target, pid);
	target->name = pp_argv_safe(argv);
	target->typed = g_strjoinv(" ", (char **)argv);
}

void pp_target_clear(struct pp_target *target)
{
	if (target->kind == PP_TARGET_CGROUP)
		close(target->cgroup_fd);
	g_free(target->only_cpus);
	g_free(target->pids);
	g_free(target->name);
	g_free(target->typed);
	*target = (struct pp_target){};
}

bool pp_target_gone(const struct pp_target *target)
{
	for (size_t i = 0; i < target->nr_pids; i++)
		if (is_alive(target->pids[i], target->kind))
			return false;
	return target->nr_pids;
}

GArray *pp_target_named(const struct pp_target *target)
{
	GArray *pids = g_array_new(false, false, sizeof(pid_t));

	g_array_append_vals(pids, target->pids, target->nr_pids);
	if (target->descendants && target->kind == PP_TARGET_PROCESSES)
		pp_processes_add_descendants(pids);
	return pids;
}

/* The module and perf follow only those that are born after the source has opened. */
void pp_target_follow_descendants(struct pp_target *target)
{
	g_autoptr(GArray) pids = NULL;

	target->descendants = true;
	pids = pp_target_named(target);
	g_free(target->pids);
	target->pids = g_array_steal(pids, &target->nr_pids);
}

GArray *pp_target_threads(const struct pp_target *target)
{
	g_autoptr(GArray) pids = pp_target_named(target);
	GArray *tids;

	if (target->kind == PP_TARGET_CGROUP)
		return pp_cgroup_threads(target->cgroup_fd);
	if (target->kind == PP_TARGET_SYSTEM)
		pp_proc_add_ids(pids, "/proc");
	else if (target->kind != PP_TARGET_PROCESSES)
		return g_steal_pointer(&pids);
	tids = g_array_new(false, false, sizeof(pid_t));
	for (size_t i = 0; i < pids->len; i++) {
		g_autofree char *path = proc_path(g_array_index(pids, pid_t, i), "task");

		pp_proc_add_ids(tids, path);
	}
	return tids;
}

static void add_cpus(const struct pp_target *target, struct pp_cpus *cpus,
		     const struct pp_cpus *avoided)
{
	g_autoptr(GArray) tids = NULL;
	struct pp_cpus own;

	if (target->only_cpus) {
		CPU_OR_S(sizeof(*cpus), cpus->sets, cpus->sets, target->only_cpus->sets);
		return;
	}
	if (target->kind == PP_TARGET_SYSTEM) {
		pp_cpus_read(cpus, "online");
		return;
	}
	tids = pp_target_threads(target);
	for (unsigned int i = 0; i < tids->len; i++)
		if (!sched_getaffinity(g_array_index(tids, pid_t, i), sizeof(own), own.sets))
			pp_cpus_add_preferred(cpus, &own, avoided);
}

void pp_target_usable_cpus(const struct pp_target *target, struct pp_cpus *cpus)
{
	add_cpus(target, cpus, &(struct pp_cpus){});
}

/* Those of the cgroup's cpuset, or else of the nearest above it. */
static void add_cpuset(struct pp_cpus *cpus, const char *cgroup)
{
	g_autofree char *path =
		g_build_filename(pp_cgroup_mount(), cgroup, "cpuset.cpus.effective", NULL);
	g_autofree char *list = NULL, *parent = g_path_get_dirname(cgroup);

	if (g_file_get_contents(path, &list, NULL, NULL))
		pp_cpus_parse(cpus, list);
	else if (strcmp(parent, cgroup) != 0)
		add_cpuset(cpus, parent);
	else
		pp_cpus_read(cpus, "online");
}

void pp_target_expected_cpus(const struct pp_target *target, struct pp_cpus *cpus)
{
	struct pp_cpus isolated = {}, cpuset = {};

	pp_cpus_read_isolated(&isolated);
	add_cpus(target, cpus, &isolated);
	/* An empty cgroup has no thread to ask. */
	if (target->kind == PP_TARGET_CGROUP && !pp_cpus_count(cpus)) {
		add_cpuset(&cpuset, target->name);
		pp_cpus_add_preferred(cpus, &cpuset, &isolated);
	}
}

uint32_t pp_target_cpus(const struct pp_target *target)
{
	struct pp_cpus cpus = {};

	if (target->kind == PP_TARGET_CGROUP && !target->only_cpus)
		add_cpuset(&cpus, target->name);
	else
		pp_target_usable_cpus(target, &cpus);
	return pp_cpus_count(&cpus) ?: sysconf(_SC_NPROCESSORS_ONLN);
}
