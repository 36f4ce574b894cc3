/* SPDX-License-Identifier: GPL-2.0-only */
/* The things that a user can ask to be faster, by name. */
#ifndef PP_ANALYSIS_CHANGES_H
#define PP_ANALYSIS_CHANGES_H

#include "model/profile.h"

enum pp_subject {
	PP_SUBJECT_FUNCTION,
	PP_SUBJECT_COMM,
	PP_SUBJECT_CLASS,
	PP_SUBJECT_RESOURCE,
	PP_SUBJECTS
};

/* What a name of each kind begins with. */
extern const char *const pp_subject_prefixes[PP_SUBJECTS];

struct pp_speedup {
	char *name; /* with its prefix */
	double percent; /* of its time, that goes away */
};

enum pp_subject pp_subject_of(const char *name);

/* Whether time at @activity counts as that of @name. @memo is a new hash table for each name. */
bool pp_is_named(const struct pp_activity *activity, const char *name, GHashTable *memo);

/* The name of its class of wait, or NULL for code. */
const char *pp_activity_class(const struct pp_activity *activity);

/* What the slice was doing. */
struct pp_activity pp_activity_of_slice(const struct pp_slice *slice);

/* Every name of that kind in the profile, with its prefix, the longest-lasting first, and NULL. */
GPtrArray *pp_list_names(const struct pp_profile *profile, enum pp_subject subject);

/* Whether @typed is @name, perhaps without its parameters or a compiler's suffix. */
bool pp_names_match(const char *typed, const char *name);

#endif
