// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/target/system.h"

int64_t pp_read_field(const char *path, const char *key, int64_t otherwise)
{
	g_autofree char *text = NULL;
	const char *line;
	int64_t value;
	char *end;

	if (!g_file_get_contents(path, &text, NULL, NULL))
		return otherwise;
	for (line = text; !g_str_has_prefix(line, key); line++) {
		line = strchr(line, '\n');
		if (!line)
			return otherwise;
	}
	line += strlen(key);
	value = g_ascii_strtoll(line, &end, 10);
	return end == line ? otherwise : value;
}

int64_t pp_read_number(const char *path, int64_t otherwise)
{
	return pp_read_field(path, "", otherwise);
}

bool pp_capable(int cap)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3];

	if (syscall(SYS_capget, &header, data))
		return false;
	return (data[CAP_TO_INDEX(cap)].effective & CAP_TO_MASK(cap)) ||
	       (data[0].effective & CAP_TO_MASK(CAP_SYS_ADMIN));
}
