// SPDX-License-Identifier: GPL-2.0-only
/* A mapping gets the names of the file that was mapped, or none: never those of another. */
#include <dlfcn.h>
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "stack/elf/image.h"
#include "stack/maps/access.h"
#include "stack/resolver.h"
#include "unit.h"

#define PID (1U << 30)
#define BASE 0x10000000
#define UNKNOWN "[unknown]"
#ifdef __x86_64__
#define INTERRUPT_TYPE " T "
#define INTERRUPT_ENTRY "asm_common_interrupt"
#else
#define INTERRUPT_TYPE " t "
#define INTERRUPT_ENTRY "el1h_64_irq"
#endif

static char *path, *contents;
static gsize size;
static struct pp_build_id own_id;

static __attribute__((noipa)) void name_one(void)
{
}

/* Writes a copy of this program to @path, in place, in which name_one() is called @name. */
static void write_copy(const char *name)
{
	static time_t version = 1000;
	g_autofree char *copy = g_memdup2(contents, size);
	int fd = open(path, O_WRONLY | O_CREAT, 0644);

	for (char *at = copy; (at = memmem(at, copy + size - at, "name_one", 8)); at += 8)
		memcpy(at, name, 8);
	/* Another name means another build. */
	for (char *at = copy; (at = memmem(at, copy + size - at, own_id.bytes, own_id.size)); at++)
		at[1] ^= name[7] ^ 'e';
	ck_assert_int_eq(write(fd, copy, size), size);
	version++;
	ck_assert(!futimens(fd, (struct timespec[]){ { version, 0 }, { version, 0 } }));
	close(fd);
}

static void remove_copy(void)
{
	unlink(path);
}

static struct pp_resolver *start(bool live)
{
	struct pp_image *image = pp_image_open(open("/proc/self/exe", O_RDONLY));

	own_id = image->build_id;
	ck_assert(g_file_get_contents("/proc/self/exe", &contents, &size, NULL));
	close(g_file_open_tmp("identity-XXXXXX", &path, NULL));
	atexit(remove_copy);
	write_copy("name_one");
	return pp_resolver_new(pp_stacks_new(), &(struct pp_resolver_options){ .live = live });
}

static struct pp_mapping mapping_now(void)
{
	struct stat st;

	ck_assert(!stat(path, &st));
	return (struct pp_mapping){ .start = BASE,
				    .len = size,
				    .path = path,
				    .inode = st.st_ino,
				    .file_size = size,
				    .seen_ns = st.st_mtime * 1000000000ULL };
}

static const char *name_in(struct pp_resolver *resolver, uint32_t pid)
{
	struct pp_raw_stack raw = { .user = PP_USER_IP };
	Dl_info info;

	ck_assert(dladdr(name_one, &info));
	raw.ip = (char *)name_one - (char *)info.dli_fbase + BASE;
	return pp_resolver_stack(resolver, pid, &raw)->frame->sym;
}

static const char *name_through(struct pp_resolver *resolver, struct pp_mapping mapping)
{
	static uint32_t pid = PID + 100;
	const char *name;

	pp_resolver_map(resolver, ++pid, &mapping);
	name = name_in(resolver, pid);
	pp_resolver_exit(resolver, pid);
	return name;
}

START_TEST(deleted_and_replaced_after_mapping)
{
	struct pp_resolver *resolver = start(true);
	struct pp_mapping old = mapping_now();

	pp_resolver_map(resolver, PID, &old);
	unlink(path);
	write_copy("name_two");
	ck_assert_str_eq(name_through(resolver, mapping_now()), "name_two");
	ck_assert_str_eq(name_in(resolver, PID), "name_one");
}
END_TEST

START_TEST(rebuilt_with_the_same_inode_and_size)
{
	struct pp_resolver *resolver = start(true);
	struct pp_mapping first = mapping_now(), second;

	ck_assert_str_eq(name_through(resolver, first), "name_one");
	write_copy("name_two");
	second = mapping_now();
	ck_assert_str_eq(name_through(resolver, second), "name_two");
	write_copy("name_six");
	ck_assert_str_eq(name_through(resolver, mapping_now()), "name_six");
	/* The news of a mapping can come after the file has changed again. */
	ck_assert_str_eq(name_through(resolver, second), UNKNOWN);
}
END_TEST

START_TEST(overwritten_before_its_first_use)
{
	struct pp_resolver *resolver = start(true);
	struct pp_mapping old = mapping_now();

	pp_resolver_map(resolver, PID, &old);
	write_copy("name_two");
	ck_assert_str_eq(name_in(resolver, PID), UNKNOWN);
}
END_TEST

START_TEST(truncated_before_and_after_its_first_use)
{
	struct pp_resolver *resolver = start(true);
	struct pp_mapping old = mapping_now();
	struct pp_raw_stack raw = { .user = PP_USER_IP };

	pp_resolver_map(resolver, PID, &old);
	ck_assert(!truncate(path, 5000));
	ck_assert_str_eq(name_in(resolver, PID), UNKNOWN);

	write_copy("name_one");
	old = mapping_now();
	pp_resolver_map(resolver, PID, &old);
	raw.ip = BASE;
	pp_resolver_stack(resolver, PID, &raw);
	ck_assert(!truncate(path, 0));
	ck_assert_str_eq(name_in(resolver, PID), "name_one");
}
END_TEST

START_TEST(an_import_needs_proof)
{
	struct pp_resolver *resolver = start(false);
	struct pp_mapping bare = { .start = BASE, .len = size, .path = path }, other = bare;

	ck_assert_str_eq(name_through(resolver, bare), UNKNOWN);
	ck_assert_str_eq(name_through(resolver, mapping_now()), "name_one");
	other.build_id = own_id;
	other.build_id.bytes[0]++;
	ck_assert_str_eq(name_through(resolver, other), UNKNOWN);
	pp_resolver_add_build_id(resolver, path, &own_id);
	ck_assert_str_eq(name_through(resolver, bare), "name_one");
}
END_TEST

START_TEST(a_fifo_in_its_place_is_not_opened)
{
	struct pp_resolver *resolver = start(true);
	struct pp_mapping old = mapping_now();

	ck_assert(!unlink(path) && !mkfifo(path, 0666));
	ck_assert_str_eq(name_through(resolver, old), UNKNOWN);
}
END_TEST

START_TEST(a_lease_does_not_hold_us_up)
{
	struct pp_resolver *resolver = start(true);

	signal(SIGIO, SIG_IGN);
	ck_assert(!fcntl(open(path, O_RDONLY), F_SETLEASE, F_WRLCK));
	/* Waiting would end, after 45 s, with the name. */
	ck_assert_str_eq(name_through(resolver, mapping_now()), UNKNOWN);
}
END_TEST

START_TEST(reads_with_the_rights_of_the_target)
{
	struct pp_resolver *resolver = start(true);
	struct pp_mapping theirs = mapping_now();

	theirs.has_owner = true;
	theirs.uid = theirs.gid = 60001;
	ck_assert(!chmod(path, 0640));
	ck_assert_str_eq(name_through(resolver, theirs), UNKNOWN);
	ck_assert_str_eq(name_through(resolver, mapping_now()), "name_one");
	write_copy("name_two");
	ck_assert(!chmod(path, 0644));
	theirs.seen_ns = 0;
	ck_assert_str_eq(name_through(resolver, theirs), "name_two");
}
END_TEST

static const char *imported_kernel_name(struct pp_build_id id, uint64_t text, uint64_t addr)
{
	struct pp_resolver *resolver =
		pp_resolver_new(pp_stacks_new(), &(struct pp_resolver_options){});

	pp_resolver_map_kernel(resolver, &(struct pp_mapping){ .path = "[kernel.kallsyms]_text",
							       .start = text,
							       .pgoff = text,
							       .len = 1,
							       .build_id = id });
	return pp_resolver_kernel_name(resolver, addr);
}

static uint64_t kernel_address(const char *kallsyms, const char *line_end)
{
	const char *at = strstr(kallsyms, line_end);

	ck_assert_ptr_nonnull(at);
	return strtoull(at - 16, NULL, 16);
}

START_TEST(an_imported_kernel_may_lie_elsewhere_but_must_be_ours)
{
	const uint64_t slide = 0x1e00000;
	struct pp_build_id id = {};
	uint64_t text, function;

	ck_assert(g_file_get_contents("/sys/kernel/notes", &contents, &size, NULL));
	pp_build_id_from_notes(contents, size, &id);
	ck_assert(g_file_get_contents("/proc/kallsyms", &contents, NULL, NULL));
	text = kernel_address(contents, " T _text\n");
	function = kernel_address(contents, " T vfs_read\n");
	ck_assert_msg(text, "the kernel hides its addresses; run as root");
	ck_assert_pstr_eq(imported_kernel_name(id, text + slide, function + slide), "vfs_read");
	id.bytes[0]++;
	ck_assert_pstr_eq(imported_kernel_name(id, text, function), NULL);
	id.size = 0;
	ck_assert_pstr_eq(imported_kernel_name(id, text, function), NULL);
}
END_TEST

/* The functions of a kernel stack that is given leaf first, from its root to its leaf. */
static char *kernel_path(const uint64_t *addresses)
{
	struct pp_resolver *resolver =
		pp_resolver_new(pp_stacks_new(), &(struct pp_resolver_options){ .live = true });
	struct pp_raw_stack raw = { .kernel = addresses };
	GString *names = g_string_new(NULL);

	while (addresses[raw.nr_kernel])
		raw.nr_kernel++;
	for (const struct pp_stack *at = pp_resolver_stack(resolver, PID, &raw); at;
	     at = at->caller)
		g_string_prepend(g_string_prepend_c(names, ';'), at->frame->sym);
	return g_string_free(names, FALSE);
}

#define assert_kernel_path(expected, ...) \
	ck_assert_str_eq(kernel_path((uint64_t[]){ __VA_ARGS__, 0 }), expected)

START_TEST(kernel_stacks_hold_only_true_frames)
{
	const uint64_t trampoline = UINT64_MAX - 4096;
	uint64_t callee, caller, entry;

	ck_assert(g_file_get_contents("/proc/kallsyms", &contents, NULL, NULL));
	callee = kernel_address(contents, " T vfs_read\n");
	caller = kernel_address(contents, " T ksys_read\n") + 32;
	entry = kernel_address(contents, INTERRUPT_TYPE INTERRUPT_ENTRY "\n") + 16;
	assert_kernel_path("ksys_read;vfs_read;", callee + 32, trampoline, callee + 8, caller);
	assert_kernel_path("ksys_read;vfs_read;", trampoline, callee + 8, caller);
	/* Frame pointers skip the trampoline while its callee has no frame. */
	assert_kernel_path("ksys_read;vfs_read;", callee + 16, callee + 8, caller);
	assert_kernel_path("ksys_read;vfs_read;vfs_read;", callee + 16, callee + 32, caller);
	assert_kernel_path("ksys_read;[unknown];", trampoline, caller);
	/* The byte before an interrupted instruction may be another function's. */
	assert_kernel_path("ksys_read;vfs_read;" INTERRUPT_ENTRY ";", entry, callee, caller);
}
END_TEST

START_TEST(a_process_keeps_its_pid_while_it_is_reaped)
{
	signal(SIGCHLD, SIG_IGN);
	for (int i = 0; i < 300; i++) {
		pid_t child = fork();
		struct pp_access access = { .pid = child, .inner_pid = child };

		if (!child)
			_exit(0);
		do {
			access.has_owner = false;
			pp_access_identify(&access);
			ck_assert_int_eq(access.inner_pid, child);
		} while (access.has_owner);
	}
}
END_TEST

UNIT_MAIN("identity", deleted_and_replaced_after_mapping, rebuilt_with_the_same_inode_and_size,
	  overwritten_before_its_first_use, truncated_before_and_after_its_first_use,
	  an_import_needs_proof, a_fifo_in_its_place_is_not_opened, a_lease_does_not_hold_us_up,
	  reads_with_the_rights_of_the_target,
	  an_imported_kernel_may_lie_elsewhere_but_must_be_ours,
	  kernel_stacks_hold_only_true_frames, a_process_keeps_its_pid_while_it_is_reaped)
