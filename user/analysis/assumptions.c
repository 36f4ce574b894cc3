// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>

#include "analysis/assumptions.h"
#include "analysis/replay/predict.h"
#include "base/text.h"

#define NOTABLE_SHARE 0.02 /* of the elapsed time */

#define say(all, ...) g_ptr_array_add(all, g_strdup_printf(__VA_ARGS__))

static void check_recording(GPtrArray *all, const struct pp_profile *profile, uint64_t replayed)
{
	const struct pp_tables *tables = profile->tables;
	uint64_t elapsed = tables->t1 - tables->t0;

	if (!tables->ended || tables->command_ran_on)
		say(all,
		    "The recording was cut short, so these figures are only about the first %s of the run. Record it to its end.",
		    pp_format_time(elapsed).s);
	if (tables->nr_damaged || tables->totals.lost)
		say(all,
		    "Records are missing. Their time keeps its length, whatever it was spent on.");
	if (!pp_has_switches(tables))
		say(all,
		    "Without context switches nothing can be replayed: it is unknown who waited for whom. The range runs from no saving to all the CPU time removed.");
	else if (pp_lacks_wakers(tables))
		say(all,
		    "The source '%s' has no wakers, so it is unknown who waited for whom. The figure is a guess, and the range runs from no saving to all the time removed. The sources 'bpf' and 'module' have wakers.",
		    tables->start.source);
	if (pp_has_switches(tables) && !(tables->start.features & PP_HAS_WAIT_STACKS))
		say(all,
		    "Waits have no stacks or classes here, so a function's sleeps and I/O stay as they are.");
	if (fabs((double)replayed - elapsed) > NOTABLE_SHARE * elapsed)
		say(all,
		    "The unchanged replay misses the recorded time by %.0f%%, and the range is that much wider.",
		    100 * fabs((double)replayed - elapsed) / elapsed);
	if (profile->graph.findings.coupled > NOTABLE_SHARE * elapsed)
		say(all,
		    "%s of short waits are known only by their sum. Threads that wake each other there keep one pace, and the range is wider.",
		    pp_format_time(profile->graph.findings.coupled).s);
	if (profile->graph.nr_nodes && !profile->graph.final)
		say(all,
		    "No exit ends this recording. The figures are the time that its busiest program would need for the same work.");
}

static void check_speedup(GPtrArray *all, const struct pp_profile *profile,
			  const struct pp_speedup *speedup)
{
	g_autoptr(GHashTable) memo = g_hash_table_new(NULL, NULL);
	uint64_t own = 0, others = 0;

	pp_for_each_slice(slice, profile) {
		struct pp_activity activity = pp_activity_of_slice(slice);

		if (slice->state == PP_STATE_RUNNABLE ||
		    !pp_is_named(&activity, speedup->name, memo))
			continue;
		if (slice->state == PP_STATE_BLOCKED && slice->event &&
		    pp_dependency_of(&profile->graph, slice->event)->waker)
			others += slice->ns;
		else
			own += slice->ns;
	}
	if (others > own && pp_subject_of(speedup->name) >= PP_SUBJECT_CLASS)
		say(all,
		    "Waits for a lock in %s shrink. Those for another thread's result still last until it is there.",
		    speedup->name);
	else if (others > own)
		say(all,
		    "%s mostly waits for other threads or processes (%s, against %s of its own). Those waits end only when the others get there.",
		    speedup->name, pp_format_time(others).s, pp_format_time(own).s);
}

static void list_findings(GPtrArray *all, const struct pp_graph *graph)
{
	const struct {
		uint32_t count;
		const char *text;
	} kinds[] = {
		{ graph->findings.pools,
		  "Threads that run the same code take their jobs from one queue, whichever is free." },
		{ graph->findings.dispatchers,
		  "A parent starts its next job when any other ends, and runs no more at once than it did." },
		{ graph->findings.streams,
		  "A thread that keeps waking another cannot get far ahead of it." },
		{ graph->nr_locks,
		  "Code that was seen to hold a lock always does. A lock that nobody waited for is unknown." },
		{ graph->findings.unseen_joins,
		  "A child that ended unawaited is needed when its parent turns to other code." },
		{ graph->findings.polls,
		  "A loop of sleeps that ended just after an exit or a join was polling for that." },
		{ graph->findings.stopped,
		  "A thread that ended just as it was joined had been told to stop." },
		{ graph->findings.spins,
		  "A runtime's spinning is a wait for the threads that were still working." },
		{ graph->findings.periods,
		  "Sleeps that kept to a fixed period keep their deadlines." },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
		if (kinds[i].count)
			say(all, "%s", kinds[i].text);
}

char **pp_list_assumptions(const struct pp_profile *profile, const GArray *speedups,
			   bool other_cpus, uint64_t replayed)
{
	GPtrArray *all = g_ptr_array_new();

	check_recording(all, profile, replayed);
	pp_for_each(const struct pp_speedup, speedup, speedups)
		check_speedup(all, profile, speedup);
	say(all,
	    "All other code keeps its speed, and timers, devices and other processes take as long as they did.");
	if (other_cpus)
		say(all,
		    "The program keeps its numbers of threads and jobs, and CPUs do not slow each other down.");
	list_findings(all, &profile->graph);
	g_ptr_array_add(all, NULL);
	return (char **)g_ptr_array_free(all, FALSE);
}
