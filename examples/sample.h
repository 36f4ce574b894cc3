/* SPDX-License-Identifier: GPL-2.0-only */
/* What a program for `parprof record --with-bpf` needs. It returns a value, or UNKNOWN. */
#ifndef PARPROF_SAMPLE_H
#define PARPROF_SAMPLE_H

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#define UNKNOWN (-1L)

/* As in <linux/bpf_perf_event.h>, which does not compile for the BPF target. */
#ifdef __TARGET_ARCH_arm64
#define SAMPLE_REGS 34
#define SAMPLE_IP 32
#else
#define SAMPLE_REGS 21
#define SAMPLE_IP 16
#endif

struct bpf_perf_event_data {
	__u64 regs[SAMPLE_REGS];
	__u64 sample_period;
	__u64 addr; /* 0 unless the event has a data address */
};

#endif
