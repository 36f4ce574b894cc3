// SPDX-License-Identifier: GPL-2.0-only
/* Programs that the tool runs to ask the kernel a question. */
#include "members.h"

SEC("raw_tp")
int find_namespace(void *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid *number;

	shared.own_tgid = BPF_CORE_READ(task, tgid);
	shared.pid_level = BPF_CORE_READ(pid, level);
	number = pid_number(pid, shared.pid_level);
	shared.pid_namespace = (__u64)BPF_CORE_READ(number, ns);
	return 0;
}

char function_name[PPK_SYMBOL_SIZE];

SEC("raw_tp")
int name_function(__u64 *ctx)
{
	static const char format[] = "%ps";
	__u64 address = ctx[0];

	bpf_snprintf(function_name, sizeof(function_name), format, &address, sizeof(address));
	return 0;
}
