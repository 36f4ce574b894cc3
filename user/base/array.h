/* SPDX-License-Identifier: GPL-2.0-only */
/* Walks, sorts and searches arrays of structures by a 64-bit member, usually a time. */
#ifndef PP_BASE_ARRAY_H
#define PP_BASE_ARRAY_H

#include <glib.h>
#include <stdint.h>

#define PP_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Points @item at each element of a GArray, which must not grow meanwhile. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments make a declaration */
#define pp_for_each(type, item, array)           \
	for (type *item = (type *)(array)->data; \
	     (item) && (item) < (type *)(array)->data + (array)->len; (item)++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The element at @index of a GArray that clears new ones, and grows to hold it. */
static inline void *pp_array_at(GArray *array, size_t size, size_t index)
{
	if (index >= array->len)
		g_array_set_size(array, index + 1);
	return array->data + index * size;
}

#define pp_grown(array, type, index) (*(type *)pp_array_at(array, sizeof(type), index))

/* As offsetof(), but it does not compile for a member of another type. */
#define PP_U64_AT(type, member) _Generic(((type *)0)->member, uint64_t : offsetof(type, member))

/* These are stable. The first two are for a GArray, and the others for a GPtrArray. */
#define pp_sort(array, type, member) \
	g_array_sort_with_data(array, pp_ascending, GSIZE_TO_POINTER(PP_U64_AT(type, member)))
#define pp_sort_descending(array, type, member) \
	g_array_sort_with_data(array, pp_descending, GSIZE_TO_POINTER(PP_U64_AT(type, member)))
#define pp_sort_pointers(array, type, member)                    \
	g_ptr_array_sort_with_data(array, pp_ascending_pointers, \
				   GSIZE_TO_POINTER(PP_U64_AT(type, member)))
#define pp_sort_pointers_descending(array, type, member)          \
	g_ptr_array_sort_with_data(array, pp_descending_pointers, \
				   GSIZE_TO_POINTER(PP_U64_AT(type, member)))

/* How many of the @nr elements of @array, which is in order of @member, are at @time or before. */
#define pp_count_until(array, nr, member, time) \
	pp_count_keys_until(array, nr, sizeof(*(array)), PP_U64_AT(typeof(*(array)), member), time)

static inline uint64_t pp_u64_at(const void *base, size_t offset)
{
	return *(const uint64_t *)((const char *)base + offset);
}

static inline int pp_ascending(const void *a, const void *b, void *offset)
{
	return PP_COMPARE(pp_u64_at(a, (size_t)offset), pp_u64_at(b, (size_t)offset));
}

static inline int pp_descending(const void *a, const void *b, void *offset)
{
	return pp_ascending(b, a, offset);
}

static inline int pp_ascending_pointers(const void *a, const void *b, void *offset)
{
	return pp_ascending(*(void *const *)a, *(void *const *)b, offset);
}

static inline int pp_descending_pointers(const void *a, const void *b, void *offset)
{
	return pp_ascending_pointers(b, a, offset);
}

static inline size_t pp_count_keys_until(const void *array, size_t nr, size_t size, size_t offset,
					 uint64_t time)
{
	size_t low = 0;

	while (low < nr) {
		size_t middle = (low + nr) / 2;

		if (pp_u64_at(array, middle * size + offset) <= time)
			low = middle + 1;
		else
			nr = middle;
	}
	return low;
}

/* These three are for a GArray of uint64_t. */
static inline void pp_sort_times(GArray *times)
{
	g_array_sort_with_data(times, pp_ascending, NULL);
}

/* Sorts @times, which may not be empty. */
static inline uint64_t pp_median(GArray *times)
{
	pp_sort_times(times);
	return g_array_index(times, uint64_t, times->len / 2);
}

static inline size_t pp_count_times_until(const GArray *times, uint64_t time)
{
	return pp_count_keys_until(times->data, times->len, sizeof(time), 0, time);
}

#endif
