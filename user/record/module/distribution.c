// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>
#include <glob.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "record/module/distribution.h"

#define DKMS_CERTIFICATE "/var/lib/dkms/mok.pub"
#define UBUNTU_CERTIFICATE "/var/lib/shim-signed/mok/MOK.der"

/* Whether os-release gives @family as this distribution, or as one that it derives from. */
static bool is_like(const char *family)
{
	g_autofree char *id = g_get_os_info("ID"), *like = g_get_os_info("ID_LIKE");
	g_auto(GStrv) parents = g_strsplit(like ?: "", " ", -1);

	return !g_strcmp0(id, family) || g_strv_contains((const char *const *)parents, family);
}

char *pp_headers_package(const char *release)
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

char *pp_dkms_tree(const char *release)
{
	return dkms_setting("dkms_tree", release) ?: g_strdup("/var/lib/dkms");
}

char *pp_dkms_certificate(const char *release)
{
	/* On Ubuntu and its kin DKMS signs with shim's key, and then makes none of its own. */
	bool shims = is_like("ubuntu") ||
		     (access(DKMS_CERTIFICATE, F_OK) && !access(UBUNTU_CERTIFICATE, F_OK));

	return dkms_setting("mok_certificate", release) ?:
		       g_strdup(shims ? UBUNTU_CERTIFICATE : DKMS_CERTIFICATE);
}
