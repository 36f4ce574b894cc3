// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stack/elf/vdso.h"

static struct pp_image *own_vdso(void)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return NULL;
	return pp_image_from_memory(header,
				    header->e_shoff + header->e_shnum * header->e_shentsize);
}

#ifdef __x86_64__

#define LOAD_ADDRESS 0x8048000

/*
 * A 32-bit process sleeps in its vDSO, and only a 32-bit process can see that. The target may be
 * gone or unreadable, so, as perf does with perf-read-vdso32, run a program that prints its own.
 */
asm(".pushsection .rodata\n"
    ".code32\n"
    "print_vdso:\n"
    "	pop %eax\n" /* argc */
    "	lea 4(%esp,%eax,4), %esp\n"
    "1:	pop %eax\n" /* the environment */
    "	test %eax, %eax\n"
    "	jnz 1b\n"
    "2:	pop %eax\n" /* the auxiliary vector */
    "	pop %ecx\n"
    "	test %eax, %eax\n"
    "	jz 3f\n"
    "	cmp $33, %eax\n" /* AT_SYSINFO_EHDR */
    "	jne 2b\n"
    "	movzwl 48(%ecx), %edx\n" /* e_shnum * sizeof(Elf32_Shdr) + e_shoff */
    "	imul $40, %edx\n"
    "	add 32(%ecx), %edx\n"
    "	mov $1, %ebx\n"
    "	mov $4, %eax\n" /* write */
    "	int $0x80\n"
    "3:	xor %ebx, %ebx\n"
    "	mov $1, %eax\n" /* exit */
    "	int $0x80\n"
    "print_vdso_end:\n"
    ".code64\n"
    ".popsection\n");
extern const char print_vdso[] __attribute__((visibility("hidden")));
extern const char print_vdso_end[] __attribute__((visibility("hidden")));

static bool write_program(int fd)
{
	ssize_t size = (uintptr_t)print_vdso_end - (uintptr_t)print_vdso;
	struct {
		Elf32_Ehdr header;
		Elf32_Phdr segment;
	} start = {
		.header = {
			.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB,
				     EV_CURRENT },
			.e_type = ET_EXEC,
			.e_machine = EM_386,
			.e_version = EV_CURRENT,
			.e_entry = LOAD_ADDRESS + sizeof(start),
			.e_phoff = sizeof(Elf32_Ehdr),
			.e_ehsize = sizeof(Elf32_Ehdr),
			.e_phentsize = sizeof(Elf32_Phdr),
			.e_phnum = 1,
		},
		.segment = {
			.p_type = PT_LOAD,
			.p_vaddr = LOAD_ADDRESS,
			.p_filesz = sizeof(start) + size,
			.p_memsz = sizeof(start) + size,
			.p_flags = PF_R | PF_X,
		},
	};

	return write(fd, &start, sizeof(start)) == sizeof(start) &&
	       write(fd, print_vdso, size) == size;
}

/* Returns a file that holds the vDSO, or is empty. */
static int fetch_32_bit_vdso(void)
{
	int program = memfd_create("parprof-vdso32", MFD_CLOEXEC);
	int output = memfd_create("parprof-image", MFD_CLOEXEC);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", program);
	char *const argv[] = { path, NULL };
	posix_spawn_file_actions_t actions;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	if (output >= 0 && write_program(program) &&
	    !posix_spawn(&pid, path, &actions, NULL, argv, argv + 1))
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	posix_spawn_file_actions_destroy(&actions);
	close(program);
	return output;
}

/* Only once: in a system-wide recording, the program's own mapping would ask for it again. */
static struct pp_image *vdso_32_bit(void)
{
	static gsize fetched;
	static int fd;

	if (g_once_init_enter(&fetched)) {
		fd = fetch_32_bit_vdso();
		g_once_init_leave(&fetched, 1);
	}
	return pp_image_open(fcntl(fd, F_DUPFD_CLOEXEC, 0));
}

#else

static struct pp_image *vdso_32_bit(void)
{
	return NULL;
}

#endif

struct pp_image *pp_vdso_image(bool for_32_bit)
{
	return for_32_bit ? vdso_32_bit() : own_vdso();
}
