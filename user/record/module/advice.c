// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <glib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "record/module/advice.h"
#include "record/module/distribution.h"

#define DKMS_NAME "parprof/" PP_VERSION
#define HOW_TO_INSTALL "install parprof-dkms, or run 'make install-dkms' in the source"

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
	g_autofree char *package = pp_headers_package(release);
	g_autofree char *dkms = pp_dkms_tree(release);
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
	certificate = pp_dkms_certificate(kernel.release);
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
