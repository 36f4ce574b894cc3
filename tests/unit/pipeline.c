// SPDX-License-Identifier: GPL-2.0-only
/*
 * Ring contents through the recorder's pipeline into a file, with no kernel and no waiting. A seeded
 * schedule drives the scheduling core as the BPF programs do. The truth is counted tick by tick.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "base/clock.h"
#include "file/reader.h"
#include "record/events/decoder.h"
#include "record/pipeline.h"
#include "record/translate/translate.h"
#include "sched/level.h"
#include "unit.h"

#define OPAQUE static __attribute__((noipa))
#define THREADS 6 /* each has a CPU of its own */
#define TICK (60 * 20 * PP_USEC) /* every level divides it */
#define TICKS 600
#define SEEDS 4
#define PID 0x3ffffff0 /* above any pid_max, so that nothing can come from /proc */
#define FUTEX 0x7000
#define STALL_AT_START 777

enum fault {
	LOST_IDENTITIES = 1 << 0,
	LOST_EXITS = 1 << 1,
	EARLY_STACKS = 1 << 2,
	TORN_READS = 1 << 3,
	LATE_RECORDS = 1 << 4,
};

enum place {
	COMPUTE,
	TAKE_LOCK,
	READ_PIPE,
	WAKE_OTHER,
	PLACES
};
enum kernel_function {
	TRY_TO_WAKE_UP = 1,
	HRTIMER_WAKEUP
};

static const char *const place_names[] = { "compute", "take_lock", "read_pipe", "wake_other" };

/* A record that the file must hold. */
struct expectation {
	struct pp_record record;
	struct pp_clocks clocks;
	uint64_t stall;
	const char *function;
};

static struct made_up_thread {
	bool born, dead, announced, exit_lost;
	uint64_t birth;
	/* The kernel's side. */
	struct pp_sched_thread sched;
	uint32_t wait;
	struct ppk_event late;
	/* The truth. */
	enum pp_run_state state;
	struct pp_clocks clocks;
	struct pp_wait open;
	enum place place;
	struct expectation last_seen, of_late;
} threads[THREADS];

static struct pp_level_clock level;
static struct pp_instant now = { .stall = STALL_AT_START };
static uint64_t true_stall;
static unsigned int faults, injected;
static GRand *dice;
static GArray *expected, *found;
static GByteArray *stacks[PLACES], *perf_rings[THREADS];
static struct pp_pipeline pipeline;
static struct pp_output output;
static struct pp_item_decoder *decoder;
static struct pp_target target = { PP_TARGET_COMMAND, (pid_t[]){ PID }, 1, .name = "made up" };
static bool as_perf;

extern char *__libc_stack_end;

OPAQUE void capture(enum place place)
{
	struct ppk_stack stack = { .user = PPK_USER_BYTES };
	ucontext_t context;
	const char *sp;

	getcontext(&context);
#ifdef __aarch64__
	memcpy(stack.regs, context.uc_mcontext.regs, sizeof(context.uc_mcontext.regs));
	stack.regs[PPK_REG_SP] = context.uc_mcontext.sp;
	stack.regs[PPK_REG_IP] = context.uc_mcontext.pc;
#else
	stack.regs[4] = context.uc_mcontext.gregs[REG_RBP];
	stack.regs[PPK_REG_SP] = context.uc_mcontext.gregs[REG_RSP];
	stack.regs[PPK_REG_IP] = context.uc_mcontext.gregs[REG_RIP];
#endif
	sp = (const char *)stack.regs[PPK_REG_SP];
	stack.user_size = __libc_stack_end - sp;
	if (place == TAKE_LOCK)
		stack.call = (struct ppk_call){ SYS_futex, .argument = FUTEX };
	else if (place == READ_PIPE)
		stack.call = (struct ppk_call){ SYS_read, .file_type = S_IFIFO };
	stacks[place] = g_byte_array_append(g_byte_array_new(), (void *)&stack, sizeof(stack));
	g_byte_array_append(stacks[place], (const void *)sp, stack.user_size);
}

#define PLACE(function, place)                        \
	OPAQUE void function(void)                    \
	{                                             \
		capture(place);                       \
		ck_assert_ptr_nonnull(stacks[place]); \
	}
PLACE(compute, COMPUTE)
PLACE(take_lock, TAKE_LOCK)
PLACE(read_pipe, READ_PIPE)
PLACE(wake_other, WAKE_OTHER)

static const char *function_at(void *data, uint64_t address)
{
	return address + 1 == HRTIMER_WAKEUP ? "hrtimer_wakeup" : "try_to_wake_up";
}

static void push(const void *item, size_t size)
{
	if (!as_perf)
		ck_assert_int_eq(pp_pipeline_push(&pipeline, decoder, item, size), 0);
}

static uint32_t id_of(const struct made_up_thread *thread)
{
	return thread - threads + 1;
}

static bool strikes(enum fault fault)
{
	bool yes = faults & fault && g_rand_boolean(dice);

	injected |= yes ? fault : 0;
	return yes;
}

static void push_mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[PATH_MAX + 128];

	while (fgets(line, sizeof(line), maps)) {
		struct ppk_mapping mapping = { .head = { PPK_MAPPING, .time = now.time },
					       .pid = PID,
					       .uid = getuid(),
					       .gid = getgid() };
		g_auto(GStrv) fields = g_strsplit_set(line, "- ", 2);
		char *path = strchr(g_strchomp(line), '/'), *offset = strstr(line, " r-xp "), *name;
		struct stat file;

		if (!path || !offset || stat(path, &file))
			continue;
		mapping.start = g_ascii_strtoull(fields[0], NULL, 16);
		mapping.len = g_ascii_strtoull(fields[1], NULL, 16) - mapping.start;
		mapping.page_offset =
			g_ascii_strtoull(offset + strlen(" r-xp "), NULL, 16) / getpagesize();
		mapping.inode = file.st_ino;
		mapping.file_size = file.st_size;
		for (; (name = strrchr(path, '/')); *name = '\0')
			mapping.names_size += g_strlcpy(mapping.names + mapping.names_size,
							name + 1, PPK_NAME_SIZE) +
					      1;
		push(&mapping, pp_translate_used(&mapping.head, sizeof(mapping)));
	}
	fclose(maps);
}

/* With @only_regs, as a hook sends it that cannot reach the thread's memory. */
static void push_with_stack(struct ppk_event event, enum place place, bool only_regs,
			    enum kernel_function function)
{
	g_autoptr(GByteArray) record = g_byte_array_new();
	struct ppk_stack *stack;

	event.head.flags |= PPK_HAS_STACK;
	g_byte_array_append(record, (void *)&event, sizeof(event));
	g_byte_array_append(record, stacks[place]->data, stacks[place]->len);
	stack = (void *)(record->data + sizeof(event));
	stack->nr_kernel = !!function;
	stack->kernel[0] = function;
	if (only_regs) {
		stack->user = PPK_USER_REGS;
		stack->user_size = 0;
	}
	push(record->data, pp_translate_used((void *)record->data, record->len));
}

static void write_perf_record(struct made_up_thread *thread, uint32_t type, uint16_t misc)
{
	uint64_t tid = PID + thread - threads, who = PID | tid << 32;
	/* A task's record has the pids, the tids and the time. All end with the pid, tid and time. */
	const uint64_t words[] = { PID | (uint64_t)PID << 32, tid | (uint64_t)PID << 32, now.time,
				   who, now.time };
	size_t first = type == PERF_RECORD_SWITCH ? 3 : 0,
	       size = sizeof(words) - first * sizeof(*words);
	struct perf_event_header header = { type, misc, sizeof(header) + size };
	GByteArray *ring = perf_rings[thread - threads];

	g_byte_array_append(ring, (void *)&header, sizeof(header));
	g_byte_array_append(ring, (const void *)(words + first), size);
}

static void announce(struct made_up_thread *thread, enum ppk_record_type type)
{
	bool root = thread == threads;
	struct ppk_identity who = { { type, .thread = id_of(thread), .time = now.time },
				    thread->birth,
				    .parent = !root,
				    .pid = PID,
				    .tid = PID + thread - threads,
				    .comm = "made-up" };
	struct expectation expectation = { .record = { PP_REC_THREAD, id_of(thread), thread->birth,
						       .info.change = root ? PP_THREAD_ATTACHED :
									     PP_THREAD_FORKED } };

	if (thread->announced)
		return;
	thread->announced = true;
	push(&who, sizeof(who));
	g_array_append_val(expected, expectation);
}

static struct ppk_event describe(struct made_up_thread *thread, enum ppk_record_type type)
{
	struct ppk_event event = { .head = { type, 0, id_of(thread), now.time },
				   .wait = thread->wait };
	struct pp_sched_thread copy = thread->sched;

	announce(thread, PPK_REPEATED);
	if (copy.state == PP_STATE_RUNNING)
		pp_sched_run(&copy, &now);
	else
		pp_sched_peek(&copy, now, &event.times);
	event.clocks = copy.clocks;
	event.stall = copy.since.stall;
	event.state = type == PPK_WAIT ? thread->sched.state : copy.state;
	return event;
}

static struct expectation truth_of(const struct made_up_thread *thread, enum pp_record_type type,
				   const char *function)
{
	return (struct expectation){ { type, id_of(thread), now.time, .wait = thread->open },
				     thread->clocks,
				     true_stall,
				     function };
}

static void expect(struct made_up_thread *thread, enum pp_record_type type, const char *function)
{
	thread->last_seen = truth_of(thread, type, function);
	g_array_append_val(expected, thread->last_seen);
}

static void sample(struct made_up_thread *thread)
{
	struct ppk_event event = describe(thread, PPK_SAMPLE);

	if (strikes(TORN_READS)) {
		event.clocks.running += TICK;
		push_with_stack(event, COMPUTE, false, 0);
	} else if (!thread->late.head.type && strikes(LATE_RECORDS)) {
		thread->late = event;
		thread->of_late = truth_of(thread, PP_REC_SAMPLE, "compute");
	} else {
		push_with_stack(event, COMPUTE, false, 0);
		expect(thread, PP_REC_SAMPLE, "compute");
	}
}

/* An old sample still counts. A look at a wait that has since been followed by another does not. */
static void push_late(struct made_up_thread *thread)
{
	if (thread->late.head.type == PPK_SAMPLE)
		g_array_append_val(expected, thread->of_late);
	else if (!thread->late.head.type || thread->late.wait == thread->wait)
		return;
	push_with_stack(thread->late, COMPUTE, false, 0);
	thread->late.head.type = 0;
}

static void switch_out(struct made_up_thread *thread, enum place place)
{
	bool preempted = place == COMPUTE;

	thread->state = preempted ? PP_STATE_RUNNABLE : PP_STATE_BLOCKED;
	thread->place = place;
	thread->open = (struct pp_wait){ .class = preempted	     ? PP_WAIT_CPU :
						  place == TAKE_LOCK ? PP_WAIT_LOCK :
								       PP_WAIT_PIPE };
	thread->wait++;
	pp_sched_switch_out(&thread->sched, &now, thread->state);
	level.level--;
	if (faults & EARLY_STACKS)
		push_with_stack(describe(thread, PPK_EARLY_STACK), place, false, 0);
	injected |= faults & EARLY_STACKS;
	write_perf_record(thread, PERF_RECORD_SWITCH,
			  PERF_RECORD_MISC_SWITCH_OUT |
				  (preempted ? PERF_RECORD_MISC_SWITCH_OUT_PREEMPT : 0));
}

static void wake(struct made_up_thread *thread, const struct made_up_thread *waker)
{
	struct ppk_event event = { .head = { PPK_WAKE, 0, id_of(thread), now.time },
				   .wait = thread->wait };
	bool by_timer = !waker->born || waker->dead || waker->state != PP_STATE_RUNNING;

	thread->state = PP_STATE_RUNNABLE;
	thread->open.waker_kind = by_timer ? PP_WAKER_TIMER : PP_WAKER_THREAD;
	event.waker = thread->open.waker = by_timer ? 0 : id_of(waker);
	if (by_timer && thread->place == TAKE_LOCK)
		thread->open.class = PP_WAIT_SLEEP;
	pp_sched_wake(&thread->sched, now.time, now.stall);
	push_with_stack(event, WAKE_OTHER, false, by_timer ? HRTIMER_WAKEUP : TRY_TO_WAKE_UP);
}

static void switch_in(struct made_up_thread *thread)
{
	push_with_stack(describe(thread, PPK_WAIT), thread->place,
			faults & EARLY_STACKS && thread->wait > 1, 0);
	expect(thread, PP_REC_WAIT, place_names[thread->place]);
	push_late(thread);
	pp_sched_switch_in(&thread->sched, pp_sched_ready(&thread->sched, now.time), &now);
	level.level++;
	thread->state = PP_STATE_RUNNING;
	write_perf_record(thread, PERF_RECORD_SWITCH, 0);
}

static void begin_thread(struct made_up_thread *thread)
{
	*thread = (struct made_up_thread){ .born = true,
					   .birth = now.time,
					   .sched = { PP_STATE_RUNNABLE, now },
					   .wait = 1,
					   .state = PP_STATE_RUNNABLE,
					   .open.class = PP_WAIT_CPU };
	if (thread != threads)
		write_perf_record(thread, PERF_RECORD_FORK, 0);
	if (thread == threads || !strikes(LOST_IDENTITIES))
		announce(thread, thread == threads ? PPK_ATTACHED : PPK_FORKED);
}

static void end_thread(struct made_up_thread *thread)
{
	struct ppk_event event = describe(thread, PPK_EXIT);

	thread->dead = true;
	level.level--;
	write_perf_record(thread, PERF_RECORD_EXIT, 0);
	thread->exit_lost = faults & LOST_EXITS && id_of(thread) % 2;
	injected |= thread->exit_lost ? LOST_EXITS : 0;
	if (thread->exit_lost)
		return;
	push(&event, sizeof(event));
	expect(thread, PP_REC_EXIT, NULL);
}

static void act(struct made_up_thread *thread, bool may_exit)
{
	int roll = g_rand_int_range(dice, 0, THREADS);

	if (thread->dead)
		return;
	if (!thread->born)
		begin_thread(thread);
	else if (thread->state == PP_STATE_RUNNABLE)
		switch_in(thread);
	else if (thread->state == PP_STATE_BLOCKED && !thread->late.head.type &&
		 strikes(LATE_RECORDS))
		thread->late = describe(thread, PPK_STATE);
	else if (thread->state == PP_STATE_BLOCKED)
		wake(thread, &threads[roll]);
	else if (roll <= READ_PIPE)
		switch_out(thread, roll);
	else if (may_exit && thread > threads + 1)
		end_thread(thread);
	else
		sample(thread);
}

static void pass_tick(void)
{
	unsigned int running = 0;

	for (struct made_up_thread *thread = threads; thread < threads + THREADS; thread++)
		running += thread->born && !thread->dead && thread->state == PP_STATE_RUNNING;
	true_stall += running ? 0 : TICK;
	for (struct made_up_thread *thread = threads; thread < threads + THREADS; thread++) {
		if (!thread->born || thread->dead)
			continue;
		if (thread->state == PP_STATE_RUNNING) {
			thread->clocks.running += TICK;
			thread->clocks.wall += TICK / running;
		} else if (thread->state == PP_STATE_RUNNABLE) {
			thread->clocks.runnable += TICK;
			thread->open.times.runnable += TICK;
		} else {
			thread->clocks.blocked += TICK;
			thread->open.times.blocked += TICK;
		}
	}
	pp_level_pass(&level, TICK << PP_WALL_SHIFT);
	now = (struct pp_instant){ now.time + TICK, level.sums.wall,
				   now.stall + (level.level ? 0 : TICK) };
}

static void push_perf_item(unsigned int kind, unsigned int cpu, const void *data, size_t size)
{
	g_autofree struct pp_events_item *item = g_malloc(sizeof(*item) + size);

	*item = (struct pp_events_item){ kind, cpu, size };
	memcpy(item->data, data, size);
	ck_assert_int_eq(pp_pipeline_push(&pipeline, decoder, item, sizeof(*item) + size), 0);
}

/* One CPU after the other, so that the records come far out of order. */
static void drain_perf_rings(enum pp_drain reason)
{
	for (unsigned int cpu = THREADS; cpu--;) {
		for (size_t at = 0, size; at < perf_rings[cpu]->len; at += size) {
			size = ((struct perf_event_header *)(perf_rings[cpu]->data + at))->size;
			push_perf_item(PP_RING_SWITCHES, cpu, perf_rings[cpu]->data + at, size);
		}
		g_byte_array_set_size(perf_rings[cpu], 0);
	}
	push_perf_item(PP_ITEM_ROUND, 0, &(struct pp_events_round){ now.time, .reason = reason },
		       sizeof(struct pp_events_round));
}

static void begin(int seed)
{
	g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
	g_autofree char *path = g_build_filename(folder, "recording", NULL);

	/* The only reading of a clock: a file lends its names only to a mapping that is younger. */
	now.time = pp_now();
	compute();
	take_lock();
	read_pipe();
	wake_other();
	dice = g_rand_new_with_seed(seed);
	expected = g_array_new(false, false, sizeof(struct expectation));
	found = g_array_new(false, false, sizeof(struct pp_record));
	for (int cpu = 0; cpu < THREADS; cpu++)
		perf_rings[cpu] = g_byte_array_new();
	ck_assert_int_eq(pp_output_open_recording(&output, path), 0);
	pp_pipeline_init(&pipeline, &output);
	pp_pipeline_describe(&pipeline, "test", &target, &(struct pp_source_options){});
}

static void play(void)
{
	begin_thread(threads);
	switch_in(threads);
	for (int tick = 1; tick <= TICKS; tick++) {
		pass_tick();
		act(&threads[g_rand_int_range(dice, 0, THREADS)], tick > TICKS / 2);
		if (as_perf && tick % 50 == 0)
			drain_perf_rings(PP_DRAIN_POLL);
	}
	pass_tick();
}

static int keep(struct pp_sink *sink, const struct pp_record *record)
{
	if (record->thread &&
	    (record->type != PP_REC_THREAD || record->info.change != PP_THREAD_REPEATED))
		g_array_append_val(found, *record);
	return 0;
}

static void read_back(void)
{
	g_autofree char *data = NULL, *folder = g_path_get_dirname(output.path);
	size_t size;

	pp_item_decoder_free(decoder);
	pp_pipeline_clear(&pipeline);
	ck_assert(g_file_get_contents(output.path, &data, &size, NULL));
	ck_assert(!unlink(output.path) && !rmdir(folder));
	ck_assert_int_eq(
		pp_read_recording(data, size, "test", pp_stacks_new(), &(struct pp_sink){ keep }),
		0);
}

static void check_stack(const struct pp_stack *stack, const char *function)
{
	g_autoptr(GString) text = g_string_new("");
	g_autofree char *pattern = g_strdup_printf("_start;*;%s;capture*", function);

	for (; stack; stack = stack->caller)
		if (!(stack->frame->flags & PP_FRAME_INLINED))
			g_string_prepend(g_string_prepend_c(text, ';'), stack->frame->sym);
	ck_assert_msg(g_pattern_match_simple(pattern, text->str), "%s: %s", function, text->str);
}

static void check_wait(const struct pp_wait *wait, const struct pp_wait *truth)
{
	ck_assert_uint_eq(wait->times.blocked, truth->times.blocked);
	ck_assert_uint_eq(wait->times.runnable, truth->times.runnable);
	ck_assert_uint_eq(wait->class, truth->class);
	ck_assert_uint_eq(wait->lock, truth->class == PP_WAIT_LOCK ? FUTEX : 0);
	ck_assert_uint_eq(wait->waker_kind, truth->waker_kind);
	ck_assert_uint_eq(wait->waker, truth->waker);
	if (truth->waker)
		check_stack(wait->waker_stack, "wake_other");
}

static void check_record(const struct pp_record *record, const struct expectation *truth)
{
	enum pp_record_type type = record->type;

	ck_assert_uint_eq(type, truth->record.type);
	ck_assert_uint_eq(record->thread, truth->record.thread);
	ck_assert_uint_eq(record->time, truth->record.time);
	if (type == PP_REC_THREAD) {
		ck_assert_uint_eq(record->info.change, truth->record.info.change);
		return;
	}
	/* The other records all begin with the clocks. */
	ck_assert_mem_eq(&record->exit.clocks, &truth->clocks, sizeof(truth->clocks));
	if (type == PP_REC_WAIT) {
		ck_assert_uint_eq(record->wait.stall, truth->stall);
		check_wait(&record->wait, &truth->record.wait);
		check_stack(record->wait.stack, truth->function);
	} else if (type == PP_REC_SAMPLE) {
		ck_assert_uint_eq(record->sample.stall, truth->stall);
		check_stack(record->sample.stack, truth->function);
	} else if (type == PP_REC_EXIT) {
		ck_assert_uint_eq(record->exit.stall, truth->stall);
	}
}

static void replay_bpf_ring(int seed, unsigned int with_faults)
{
	struct pp_checkpoint_item checkpoint = { .totals.lost = with_faults & LOST_EXITS };
	const struct ppk_config config = { .target = PP_TARGET_COMMAND };
	size_t nr_lost = 0;

	faults = with_faults;
	begin(seed);
	decoder = pp_translator_new(&config, (const char *[]){ NULL },
				    (struct pp_kernel_namer){ .function_at = function_at });
	push_mappings();
	push(&(struct pp_start_item){ { PP_ITEM_START, .time = now.time }, .stall = now.stall },
	     sizeof(struct pp_start_item));
	play();
	for (struct made_up_thread *thread = threads; thread < threads + THREADS; thread++) {
		struct ppk_event event = describe(thread, PPK_STATE);

		nr_lost += thread->exit_lost;
		if (thread->dead)
			continue;
		push(&event, sizeof(event));
		expect(thread, PP_REC_STATE, NULL);
	}
	checkpoint.head = (struct ppk_head){ PP_ITEM_CHECKPOINT, .time = now.time };
	push(&checkpoint, sizeof(checkpoint));
	push(&(struct ppk_head){ PP_ITEM_END, .time = now.time }, sizeof(struct ppk_head));
	read_back();

	ck_assert_uint_eq(injected, faults);
	ck_assert_uint_eq(found->len, expected->len + nr_lost);
	for (size_t i = 0; i < found->len; i++) {
		const struct pp_record *record = &g_array_index(found, struct pp_record, i);
		struct expectation lost_exit = threads[record->thread - 1].last_seen;

		lost_exit.record.type = PP_REC_EXIT;
		ck_assert(i < expected->len || threads[record->thread - 1].exit_lost);
		check_record(record, i < expected->len ?
					     &g_array_index(expected, struct expectation, i) :
					     &lost_exit);
	}
}

static void replay_perf_rings(int seed, unsigned int unused)
{
	struct pp_watch watch = { .target = &target, .features = PP_HAS_SWITCHES };
	struct pp_clocks last[THREADS] = {};
	uint32_t index_of[THREADS + 1];

	as_perf = true;
	begin(seed);
	watch.attrs[PP_RING_SAMPLES] =
		(struct perf_event_attr){ .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
					  .sample_id_all = 1 };
	decoder = pp_events_decoder_new(&watch, 0);
	play();
	drain_perf_rings(PP_DRAIN_FINAL);
	read_back();

	for (size_t i = 0; i < found->len; i++) {
		const struct pp_record *record = &g_array_index(found, struct pp_record, i);

		ck_assert_uint_le(record->thread, THREADS);
		if (record->type == PP_REC_THREAD)
			index_of[record->thread] = record->info.tid - PID;
		else
			last[index_of[record->thread]] = record->exit.clocks;
	}
	/* perf's records do not tell when a thread was woken. */
	for (int i = 0; i < THREADS; i++) {
		ck_assert_uint_eq(last[i].running, threads[i].clocks.running);
		ck_assert_uint_eq(last[i].wall, threads[i].clocks.wall);
		ck_assert_uint_eq(last[i].blocked + last[i].runnable,
				  threads[i].clocks.blocked + threads[i].clocks.runnable);
	}
}

/* Each schedule has a process of its own, and so begins with the state above. */
static void for_each_seed(void (*replay)(int seed, unsigned int faults), unsigned int with_faults)
{
	for (int seed = 1; seed <= SEEDS; seed++) {
		pid_t child = check_fork();
		int status;

		if (!child) {
			replay(seed, with_faults);
			_exit(0);
		}
		if (waitpid(child, &status, 0) != child || status)
			exit(1); /* the child has said why */
	}
}

START_TEST(a_whole_ring_gives_the_schedule)
{
	for_each_seed(replay_bpf_ring, 0);
}
END_TEST

START_TEST(a_lost_identity_is_made_up_for_and_an_early_stack_joins_its_wait)
{
	for_each_seed(replay_bpf_ring, LOST_IDENTITIES | EARLY_STACKS);
}
END_TEST

START_TEST(a_lost_exit_is_where_the_thread_was_last_seen_despite_torn_and_late_records)
{
	for_each_seed(replay_bpf_ring, LOST_EXITS | TORN_READS | LATE_RECORDS);
}
END_TEST

START_TEST(perfs_rings_give_the_schedule)
{
	for_each_seed(replay_perf_rings, 0);
}
END_TEST

UNIT_MAIN("pipeline", a_whole_ring_gives_the_schedule,
	  a_lost_identity_is_made_up_for_and_an_early_stack_joins_its_wait,
	  a_lost_exit_is_where_the_thread_was_last_seen_despite_torn_and_late_records,
	  perfs_rings_give_the_schedule)
