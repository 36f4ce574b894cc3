/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reads the rings of our BPF programs as one stream. libbpf cannot look at a record without
 * consuming it, and so cannot merge two rings.
 */
#ifndef PP_RECORD_PROBES_RINGS_H
#define PP_RECORD_PROBES_RINGS_H

#include "record/probes/probes.h"

struct pp_bpf_rings;

/* Returns NULL and sets errno on failure. */
struct pp_bpf_rings *pp_bpf_rings_open(const struct pp_probes *probes);
void pp_bpf_rings_close(struct pp_bpf_rings *rings);
/* Readable when a program has asked for the tool to be woken. */
int pp_bpf_rings_fd(const struct pp_bpf_rings *rings);

/*
 * Calls @take for each record that is ready; the record lasts only for the call. Returns false, and
 * leaves the later ones, as soon as @take does.
 */
bool pp_bpf_rings_drain(struct pp_bpf_rings *rings,
			bool (*take)(const struct ppk_head *record, size_t size, void *data),
			void *data);

#endif
