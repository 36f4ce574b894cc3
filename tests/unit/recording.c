// SPDX-License-Identifier: GPL-2.0-only
/* The recording's writer and reader: what goes in comes out, and damage costs only its chunk. */
#include <fcntl.h>
#include <glib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "file/format.h"
#include "file/reader.h"
#include "file/writer.h"
#include "unit.h"

#define CHUNKS 20 /* more than an epoch */
#define PER_CHUNK 5
#define SAMPLES (CHUNKS * PER_CHUNK)

struct file {
	char *data;
	size_t size, ends[CHUNKS]; /* of each chunk of samples */
};

struct seen {
	struct pp_sink sink;
	bool present[SAMPLES];
	int samples, damage, ended, nameless;
};

static void write_sample(struct pp_sink *sink, struct pp_stacks *stacks, int n)
{
	g_autofree char *name = g_strdup_printf("f%d\n\xff", n);
	const struct pp_frame frame = { name, "lib", "ab", .addr = 0x1000 + n, .offset = n };
	const struct pp_value value = { "size", UINT64_MAX - n, true };
	struct pp_record record = { .type = PP_REC_SAMPLE, .thread = 1, .time = 1000 + n * 7 };

	record.sample = (struct pp_cpu_sample){
		.clocks = { .running = n * 7, .wall = n * 3 },
		.stack = pp_stacks_push(stacks, pp_stacks_marker(stacks, "main", 0),
					pp_stacks_frame(stacks, &frame)),
		.period = n,
		.stall = n % 3,
		.nr_values = 1,
		.values = &value,
	};
	ck_assert_int_eq(pp_sink_put(sink, &record), 0);
}

static struct file make_file(void)
{
	int fd = memfd_create("recording", 0);
	struct pp_writer *writer = pp_writer_new(fd, "test");
	struct pp_sink *sink = pp_writer_sink(writer);
	struct pp_stacks *stacks = pp_stacks_new();
	struct file file;

	pp_sink_put(sink, &(struct pp_record){ PP_REC_START, 0, 1000, .start.source = "bpf" });
	pp_sink_put(sink, &(struct pp_record){ PP_REC_THREAD, 1, 1000, .info.comm = "t" });
	for (int chunk = 0; chunk < CHUNKS; chunk++) {
		for (int i = 0; i < PER_CHUNK; i++)
			write_sample(sink, stacks, chunk * PER_CHUNK + i);
		pp_sink_put(sink, &(struct pp_record){ .type = PP_REC_CHECKPOINT, .time = 2000 });
		file.ends[chunk] = pp_writer_bytes(writer);
	}
	pp_sink_put(sink, &(struct pp_record){ .type = PP_REC_END, .time = 2000 });
	file.size = pp_writer_bytes(writer);
	file.data = g_malloc(file.size);
	ck_assert_int_eq(pread(fd, file.data, file.size, 0), file.size);
	pp_writer_free(writer);
	pp_stacks_free(stacks);
	close(fd);
	return file;
}

static bool is_right(const struct pp_record *record, int n)
{
	const struct pp_cpu_sample *sample = &record->sample;

	return record->time == 1000 + n * 7U && sample->clocks.running == n * 7U &&
	       sample->clocks.wall == n * 3U && sample->stall == n % 3U && sample->nr_values == 1 &&
	       sample->values[0].value == UINT64_MAX - n;
}

static int see(struct pp_sink *sink, const struct pp_record *record)
{
	struct seen *seen = (struct seen *)sink;
	const struct pp_stack *stack = record->sample.stack;
	g_autofree char *name = NULL;
	int n;

	seen->damage += record->type == PP_REC_DAMAGE;
	seen->ended += record->type == PP_REC_END;
	if (record->type != PP_REC_SAMPLE)
		return 0;
	n = record->sample.period;
	name = g_strdup_printf("f%d\n\xff", n);
	/* Check logs every assertion that it passes, which is too slow here. */
	if (n >= SAMPLES || !is_right(record, n) || strcmp(stack->frame->sym, name) != 0 ||
	    stack->frame->addr != 0x1000U + n)
		ck_abort_msg("sample %d is wrong", n);
	seen->nameless += strcmp(stack->caller->frame->sym, "main") != 0;
	seen->present[n] = true;
	seen->samples++;
	return 0;
}

static int read_file(const void *data, size_t size, struct seen *seen)
{
	struct pp_stacks *stacks = pp_stacks_new();
	int err;

	*seen = (struct seen){ .sink.put = see };
	err = pp_read_recording(data, size, "test", stacks, &seen->sink);
	pp_stacks_free(stacks);
	return err;
}

static void hide_messages(void)
{
	dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
}

START_TEST(everything_comes_back)
{
	struct file file = make_file();
	struct seen seen;

	ck_assert_int_eq(read_file(file.data, file.size, &seen), 0);
	ck_assert_int_eq(seen.samples, SAMPLES);
	ck_assert_int_eq(seen.ended, 1);
	ck_assert_int_eq(seen.damage + seen.nameless, 0);
}
END_TEST

START_TEST(truncation_at_any_byte_keeps_every_whole_chunk)
{
	struct file file = make_file();
	struct seen seen;
	int whole = 0;

	hide_messages();
	for (size_t size = 0; size < file.size; size++) {
		g_autofree char *cut = g_memdup2(file.data, size);
		int err = read_file(cut ?: "", size, &seen);

		whole += whole < CHUNKS && size == file.ends[whole];
		ck_assert_msg(seen.samples == whole * PER_CHUNK && !seen.ended && !(whole && err),
			      "cut at %zu", size);
	}
}
END_TEST

START_TEST(a_flipped_bit_costs_only_its_chunk)
{
	struct file file = make_file();
	struct seen seen;
	int chunk = 0;

	hide_messages();
	for (size_t at = file.ends[0]; at < file.ends[CHUNKS - 1]; at++) {
		chunk += at == file.ends[chunk];
		file.data[at] ^= 1 << at % 8;
		ck_assert_int_eq(read_file(file.data, file.size, &seen), 0);
		ck_assert_msg(seen.samples == SAMPLES - PER_CHUNK && seen.damage && seen.ended &&
				      !seen.present[chunk * PER_CHUNK],
			      "flipped at %zu", at);
		file.data[at] ^= 1 << at % 8;
	}
}
END_TEST

static void seal(struct pp_chunk_header *header)
{
	header->header_crc = crc32(0, (Bytef *)header, offsetof(typeof(*header), header_crc));
}

/* Reads the file with the header of its second chunk of samples changed. */
#define READ_CHANGED(file, seen, ...)                                        \
	({                                                                   \
		g_autofree char *copy = g_memdup2((file).data, (file).size); \
		struct pp_chunk_header h;                                    \
                                                                             \
		memcpy(&h, copy + (file).ends[0], sizeof(h));                \
		__VA_ARGS__;                                                 \
		seal(&h);                                                    \
		memcpy(copy + (file).ends[0], &h, sizeof(h));                \
		read_file(copy, (file).size, seen);                          \
	})

START_TEST(unknown_chunks_are_skipped_only_if_optional)
{
	struct file file = make_file();
	struct seen seen;

	hide_messages();
	ck_assert_int_lt(READ_CHANGED(file, &seen, h.kind = 99), 0);
	ck_assert_int_eq(READ_CHANGED(file, &seen, h.kind = 99, h.flags = 0), 0);
	ck_assert_int_eq(seen.samples, SAMPLES - PER_CHUNK);
	ck_assert_int_eq(seen.damage, 0);
}
END_TEST

START_TEST(chunks_past_the_limits_are_refused)
{
	struct file file = make_file();
	struct seen seen;

	hide_messages();
	ck_assert_int_lt(READ_CHANGED(file, &seen, h.size = UINT32_MAX), 0);
	ck_assert_int_lt(READ_CHANGED(file, &seen, h.size = h.stored_size * PP_MAX_EXPANSION + 1),
			 0);
}
END_TEST

UNIT_MAIN("recording", everything_comes_back, truncation_at_any_byte_keeps_every_whole_chunk,
	  a_flipped_bit_costs_only_its_chunk, unknown_chunks_are_skipped_only_if_optional,
	  chunks_past_the_limits_are_refused)
