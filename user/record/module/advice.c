// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <glib.h>
#include <glob.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "record/module/advice.h"

#define DKMS_CERTIFICATE "/var/lib/dkms/mok.pub"
#define UBUNTU_CERTIFICATE "/var/lib/shim-signed/mok/MOK.der"
#define DKMS_NAME "parprof/" PP_VERSION
#define HOW_TO_INSTALL "install parprof-dkms, or run 'make install-dkms' in the source"

/* Whether os-release gives @family as this distribution, or as one that it derives from. */
static bool is_like(const char *family)
{
	g_autofree char *id = g_get_os_info("ID"), *like = g_get_os_info("ID_LIKE");
	g_auto(GStrv) parents = g_strsplit(like ?: "", " ", -1);

	return !g_strcmp0(id, family) || g_strv_contains((const char *const *)parents, family);
}

static char *headers_package(const char *release)
{
	const char *flavour = strrchr(release, '-');

	if (is_like("fedora") || is_like("rhel"))
		return g_strconcat("kernel-devel-", release, NULL);
	if (is_like("suse"))
		return g_strconcat("kernel", flavour ?: "-default", "-devel", NULL);
	/* Its releases end as in 6.12.1-arch1-1 or, for its other kernels, 6.12.1-1-lts. */
	if (is_like("arch"))
		return g_strconcat("linux", flavour && g_ascii_isalpha(flavour[1]) ? flavour : "",
				   "-headers", NULL);
	return g_strconcat("linux-headers-", release, NULL);
}

/* The file is shell code. Replaces @value with each plain assignment to @name in turn. */
static void read_setting(const char *path, const char *name, char **value)
{
	g_autofree char *prefix = g_strconcat(name, "=", NULL), *text = NULL;
	g_auto(GStrv) lines = NULL;

	if (!g_file_get_contents(path, &text, NULL, NULL))
		return;
	lines = g_strsplit(text, "\n", -1);
	for (char **line = lines; *line; line++) {
		g_auto(GStrv) words = NULL;

		if (g_shell_parse_argv(*line, NULL, &words, NULL) &&
		    g_str_has_prefix(words[0], prefix)) {
			g_free(*value);
			*value = g_strdup(words[0] + strlen(prefix));
		}
	}
}

/* Returns NULL if the administrator has left it to DKMS. */
static char *dkms_setting(const char *name, const char *release)
{
	g_autofree char *value = NULL;
	GString *expanded;
	glob_t files = {};

	glob("/etc/dkms/{framework.conf,framework.conf.d/*.conf}", GLOB_BRACE, NULL, &files);
	for (size_t i = 0; i < files.gl_pathc; i++)
		read_setting(files.gl_pathv[i], name, &value);
	globfree(&files);
	if (!value || !*value)
		return NULL;
	expanded = g_string_new(value);
	g_string_replace(expanded, "${kernelver}", release, 0);
	g_string_replace(expanded, "$kernelver", release, 0);
	return g_string_free(expanded, false);
}

static char *dkms_tree(const char *release)
{
	return dkms_setting("dkms_tree", release) ?: g_strdup("/var/lib/dkms");
}

/* Of the key that DKMS signs modules with. */
static char *dkms_certificate(const char *release)
{
	/* On Ubuntu and its kin DKMS signs with shim's key, and then makes none of its own. */
	bool shims = is_like("ubuntu") ||
		     (access(DKMS_CERTIFICATE, F_OK) && !access(UBUNTU_CERTIFICATE, F_OK));

	return dkms_setting("mok_certificate", release) ?:
		       g_strdup(shims ? UBUNTU_CERTIFICATE : DKMS_CERTIFICATE);
}

static bool exists(const char *path)
{
	return !access(path, F_OK);
}

static bool file_has(const char *path, const char *text)
{
	g_autofree char *contents = NULL;

	return g_file_get_contents(path, &contents, NULL, NULL) && strstr(contents, text);
}

/* Who requires modules to be signed, or NULL. */
static const char *signature_rule(void)
{
	const char *lockdown = "/sys/kernel/security/lockdown";

	if (file_has(lockdown, "[integrity]") || file_has(lockdown, "[confidentiality]"))
		return "kernel lockdown";
	return file_has("/sys/module/module/parameters/sig_enforce", "Y") ? "this kernel" : NULL;
}

/* DKMS keeps the log of its last build only, so scripts/dkms-hook saves one for each kernel. */
static char *failed_build_log(const char *tree, const char *release)
{
	g_autofree char *saved = g_strdup_printf("/var/log/parprof/%s.log", release);
	g_autofree char *heading = g_strdup_printf(" for kernel %s ", release);
	g_autofree char *last = g_build_filename(tree, "build/make.log", NULL);

	if (exists(saved))
		return g_steal_pointer(&saved);
	return file_has(last, heading) ? g_steal_pointer(&last) : NULL;
}

static char *why_not_installed(const char *release)
{
	g_autofree char *headers = g_strdup_printf("/lib/modules/%s/build/include", release);
	g_autofree char *package = headers_package(release);
	g_autofree char *dkms = dkms_tree(release);
	g_autofree char *tree = g_build_filename(dkms, DKMS_NAME, NULL);
	g_autofree char *log = failed_build_log(tree, release);

	if (!exists(tree) && exists(headers))
		return g_strdup("the module is not installed; " HOW_TO_INSTALL);
	if (!exists(tree))
		return g_strdup_printf("the module is not installed, nor are the kernel's headers; "
				       "install %s, then " HOW_TO_INSTALL,
				       package);
	if (!exists(headers))
		return g_strdup_printf("the module cannot be built without the kernel's headers; "
				       "install %s",
				       package);
	if (log)
		return g_strdup_printf("the module did not compile for Linux %s; "
				       "see %s, and try a newer parprof",
				       release, log);
	return g_strdup_printf("the module is not built for Linux %s; "
			       "run 'dkms install " DKMS_NAME "' as root",
			       release);
}

static char *why_not_loaded(void)
{
	g_autofree char *index = NULL, *certificate = NULL;
	const char *rule = signature_rule();
	struct utsname kernel;

	if (!exists("/proc/modules"))
		return g_strdup("this kernel cannot load modules; "
				"the module needs one built with CONFIG_MODULES");
	if (file_has("/proc/sys/kernel/modules_disabled", "1"))
		return g_strdup("kernel.modules_disabled forbids loading the module; "
				"list parprof in /etc/modules-load.d/parprof.conf and reboot");

	uname(&kernel);
	index = g_strdup_printf("/lib/modules/%s/modules.dep", kernel.release);
	if (!file_has(index, "/parprof.ko"))
		return why_not_installed(kernel.release);
	if (!rule)
		return g_strdup(
			"the module is installed but not loaded; run 'modprobe parprof' as root");
	certificate = dkms_certificate(kernel.release);
	return g_strdup_printf("the module is not loaded, and %s requires a signature "
			       "that it trusts; if 'modprobe parprof' is refused, run "
			       "'mokutil --import %s' as root and reboot",
			       rule, certificate);
}

char *pp_module_advice(int error, const struct ppnl_info *info)
{
	if (error == -ENOENT)
		return why_not_loaded();
	if (error && error != -EPROTONOSUPPORT)
		return g_strdup_printf("the module did not answer (%s); see the kernel's log",
				       g_strerror(-error));
	if (!error && !strcmp(info->version, PP_VERSION))
		return NULL;
	return g_strdup_printf("version %s of the module is still loaded, %s parprof " PP_VERSION
			       "; install the same version of both, then run "
			       "'rmmod parprof && modprobe parprof' as root",
			       info->version, error ? "and cannot work with" : "and this is");
}
