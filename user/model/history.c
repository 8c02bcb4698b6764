// SPDX-License-Identifier: GPL-2.0
#include "model/history.h"

#include "lib/arena.h"

/* Two stacks may peak at different times, so the sum's peak adds only simultaneous values. */
static void add(struct history *sum, const struct history *more, uint64_t page_size)
{
	sum->pins += more->pins;
	sum->bytes += more->bytes;
	sum->made += more->made;
	sum->pinned += more->pinned;
	sum->at_peak += more->at_peak;
	sum->peak = max64(max64(sum->peak, more->peak), sum->at_peak);
	for (size_t ring = 0; ring < VMPIN_LINE_RINGS; ring++)
		for (size_t slot = 0; slot < VMPIN_LINE_SLOTS; slot++) {
			sum->line.pages[ring][slot] += more->line.pages[ring][slot];
			sum->peak = max64(sum->peak, sum->line.pages[ring][slot] * page_size);
		}
}

/* Returns the first caller of the application's frame that differs between @a and @b, or NULL. */
static const struct frame *divergence(const struct stack *a, const struct stack *b)
{
	const struct frame *ours = stack_application_frame(a), *theirs = stack_application_frame(b);
	const struct frame *first = ours;

	for (; ours && theirs && ours < a->items + a->count && theirs < b->items + b->count; ours++, theirs++)
		if (!frames_are_same(ours, theirs))
			return ours == first ? NULL : ours;
	return NULL;
}

/* Sites that register through one helper have one label, so each also gets a distinct caller. */
static void set_callers(struct histories *sites)
{
	array_for_each(site, sites)
		array_for_each(other, sites) {
			const struct frame *frame = divergence(site_stack(site->site),
							       site_stack(other->site));

			if (frame && (!site->caller || frame < site->caller))
				site->caller = frame;
		}
}

struct histories histories_by_site(const struct histories *stacks, uint64_t page_size)
{
	uint64_t *paths = arena_alloc(stacks->count * sizeof(*paths));
	struct histories sites = {};

	array_for_each(history, stacks) {
		uint64_t path = history->mixed ? 0 : stack_path(site_stack(history->site));
		size_t at = 0;

		while (at < sites.count && paths[at] != path)
			at++;
		paths[at] = path;
		if (at < sites.count)
			add(&sites.items[at], history, page_size);
		else
			*arena_add(&sites) = *history;
	}
	set_callers(&sites);
	return sites;
}

static int compare_held(const void *left, const void *right)
{
	const struct history *a = left, *b = right;

	return compare64(b->bytes, a->bytes) ?: compare64(b->peak, a->peak);
}

static int compare_peaks(const void *left, const void *right)
{
	const struct history *a = left, *b = right;

	return compare64(b->peak, a->peak) ?: compare64(b->pinned, a->pinned);
}

void histories_sort(struct histories *histories, bool by_peak)
{
	array_sort(histories->items, histories->count, sizeof(*histories->items),
		   by_peak ? compare_peaks : compare_held);
}

/* Joins the rings into one series. Each coarser ring continues where the finer ring ends. */
struct points history_points(const struct history *history)
{
	struct points points = {};

	for (unsigned int ring = 0; ring < VMPIN_LINE_RINGS; ring++) {
		uint32_t width = VMPIN_LINE_WIDTH(ring), now = history->second / width;

		for (uint32_t back = 0; back < VMPIN_LINE_SLOTS && back <= now; back++) {
			uint32_t age = back ? history->second - ((now - back + 1) * width - 1) : 0;

			if (!points.count || age > points.items[points.count - 1].age)
				points.items[points.count++] = (struct point){
					age, history->line.pages[ring][(now - back) % VMPIN_LINE_SLOTS]
				};
		}
	}
	return points;
}
