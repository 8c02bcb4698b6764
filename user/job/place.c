// SPDX-License-Identifier: GPL-2.0
#include "job/place.h"

#include "lib/arena.h"

static int by_size(const void *first, const void *second)
{
	const struct place *a = first, *b = second;

	return compare64(b->ranks.count, a->ranks.count) ?: compare_texts(a->class->place, b->class->place);
}

static struct places places_when(const struct job *job, bool killed)
{
	struct places places = { .killed = killed, .still = !killed };
	struct groups by_place = {};

	for (struct sightings run = {}; job_next_class(job, &run);) {
		const struct thread_class *class = run.items->class;
		struct place *place;

		if (!class->place || class->killed != killed || !run.items[run.count - 1].rank.known)
			continue;
		place = groups_get(&by_place, scratch("%s\n%s", class->place, class->stopped_by ?: ""),
				   sizeof(*place));
		if (!place->class)
			*place = (struct place){ class, sightings_example(&run), .progress = PROGRESS_STUCK };
		sightings_count(&run, &place->ranks, &place->nodes);
		place->progress = min64(place->progress, sightings_watch(&run).progress);
		array_for_each(sighting, &run)
			*arena_add(&place->sightings) = sighting;
	}
	groups_close(&by_place);
	array_for_each(item, &by_place) {
		struct place *place = *item;

		ranks_sort(&place->ranks);
		hosts_sort(&place->nodes);
		places.ranks += place->ranks.count;
		places.still &= place->progress >= PROGRESS_STILL;
		places.watched |= place->progress != PROGRESS_UNWATCHED;
		*arena_add(&places) = *place;
	}
	array_sort(places.items, places.count, sizeof(*places.items), by_size);
	return places;
}

struct places places_of(const struct job *job)
{
	struct places live = places_when(job, false), last = places_when(job, true);

	return (live.count && live.still) || !last.count ? live : last;
}

const char *place_describe(const struct place *place)
{
	const struct thread_class *class = place->class;

	if (class->stopped_by)
		return scratch("stopped by %s in %s", class->stopped_by, class->place);
	return scratch("%s %s", place->progress == PROGRESS_MOVING &&
				(class->mpi_call || same_text(class->state, STATE_RUNNING)) ? "moving, now in" :
				class->mpi_call ? "waiting in" : "in", class->place);
}
