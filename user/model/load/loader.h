/* SPDX-License-Identifier: GPL-2.0-only */
/* Turns a stream of records into tables. Its own state ends with it. */
#ifndef PP_MODEL_LOAD_LOADER_H
#define PP_MODEL_LOAD_LOADER_H

#include "model/tables/tables.h"

struct pp_loader;

/* Its sink refuses a recording that would take more than about @max_bytes of memory. */
struct pp_loader *pp_loader_new(size_t max_bytes);
/* Before any record: keeps no more than the first @nr entries of the wait log. */
void pp_loader_limit_log(struct pp_loader *loader, size_t nr);
struct pp_sink *pp_loader_sink(struct pp_loader *loader);
/* The records' stacks must come from here. */
struct pp_stacks *pp_loader_stacks(struct pp_loader *loader);
/* For amending @start and @nr_samples once all records are in. */
struct pp_tables *pp_loader_header(struct pp_loader *loader);

/* Either of these frees @loader. */
const struct pp_tables *pp_loader_finish(struct pp_loader *loader);
void pp_loader_abandon(struct pp_loader *loader);

#endif
