// SPDX-License-Identifier: GPL-2.0
/* pin.leak */
#include "diagnose/pin/sites.h"
#include "diagnose/rules.h"
#include "model/pins.h"

#define SHORTEST_TREND_S	20
#define STRETCHES		4
#define SHORTEST_PAUSE_S	5

struct trend {
	uint64_t bytes, seconds;	/* of growth; 0 if there is none */
};

/* Pins whose memory has gone, wholly. */
struct pile {
	uint64_t count, bytes, overtaken, oldest, newest;
};

/* The least that the site has held since then. Buffers that come and go do not raise it. */
static uint64_t floor_since(const struct points *points, uint32_t age)
{
	uint64_t least = UINT64_MAX;

	for (size_t i = 0; i < points->count; i++) {
		least = min64(least, points->items[i].pages);
		if (points->items[i].age >= age)
			break;
	}
	return least;
}

static uint64_t most_between(const struct points *points, uint32_t youngest, uint32_t oldest)
{
	uint64_t most = 0;

	for (size_t i = 0; i < points->count && points->items[i].age <= oldest; i++)
		if (points->items[i].age >= youngest)
			most = max64(most, points->items[i].pages);
	return most;
}

/* A burst fails in the later stretches, a cache that fills in the last, and a busy one overlaps itself. */
static uint64_t steady_growth(const struct points *points, uint32_t window, uint64_t pages_a_pin)
{
	uint64_t now = points->items->pages, growth = now - floor_since(points, window);
	uint32_t stretch = window / STRETCHES;

	if (growth < FEWEST_LEAKED_PINS * pages_a_pin)
		return 0;
	for (uint32_t age = 0; age < window; age += stretch)
		if (5 * STRETCHES * (floor_since(points, age) - floor_since(points, age + stretch)) < 2 * growth)
			return 0;
	if (floor_since(points, stretch) < most_between(points, window - stretch, window) + growth / 4)
		return 0;
	/* It has stopped if three more pins were due, and none came. */
	if (floor_since(points, max64(SHORTEST_PAUSE_S, 3 * pages_a_pin * window / growth)) == now)
		return 0;
	return growth;
}

/* A slow leak shows only in a long window, and the longest that fits gives the best rate. */
static struct trend trend_of(const struct history *site, uint64_t page_size)
{
	const struct points points = history_points(site);
	uint64_t pages_a_pin = max64(site->bytes / max64(site->pins, 1) / page_size, 1);
	struct trend trend = {};

	for (uint64_t window = SHORTEST_TREND_S; window <= points.items[points.count - 1].age &&
	     window <= UINT16_MAX * 4U; window *= 2) {
		uint64_t growth = steady_growth(&points, window, pages_a_pin);

		if (growth)
			trend = (struct trend){ growth * page_size, window };
	}
	return trend;
}

static struct pile pile_of(const struct process *process, const struct history *site, uint64_t page_size)
{
	uint64_t path = stack_path(site_stack(site->site));
	struct pile pile = { .oldest = UINT64_MAX };

	array_for_each(pin, &process->pins) {
		uint64_t gone = (pin->replaced_pages + pin->unmapped_pages) * page_size;

		if (pin->state != VMPIN_PIN_STALE || gone < pin->length ||
		    stack_path(site_stack(pin->site)) != path)
			continue;
		pile.count++;
		pile.bytes += gone - min64(gone, pin->repeated_pages * page_size);
		/* With several adapters, each buffer has twins that hold the same pages. */
		pile.overtaken += pin + 1 < process->pins.items + process->pins.count && !pin[1].repeated_pages &&
				  pin_overlaps(pin + 1, pin->start, pin->start + pin->length);
		pile.oldest = min64(pile.oldest, pin->time.value);
		pile.newest = max64(pile.newest, pin->time.value);
	}
	return pile;
}

static bool goes_through_cache(const struct history *site)
{
	const struct stack *stack = site_stack(site->site);

	return stack_mpi_frame(stack) || stack_find_object(stack, "libuc") ||
	       stack_find_object(stack, "libfabric") || stack_find_object(stack, "libpsm");
}

/* A cache lets go of unmapped buffers late, but before it registers their addresses again. */
static bool piles_up(const struct history *site, const struct pile *pile)
{
	return (goes_through_cache(site) ? pile->overtaken : pile->count) >= FEWEST_LEAKED_PINS;
}

static void say_time_left(const struct inquiry *inquiry, const struct process *process,
			  json_t *finding, double bytes_a_second)
{
	const struct usage *usage = &process->usage;
	uint64_t held = max64(usage->vm_pin.value, usage->pin_bytes.value);
	/* Some drivers charge nothing, which shows once the limit is passed. */
	bool limited = is_finite(usage->memlock) && !usage->ipc_lock && held <= usage->memlock.value;
	uint64_t limit = limited ? usage->memlock.value : inquiry->node->memory.value;
	/* Capped at about a century, to fit in nanoseconds. */
	uint64_t seconds = min64((uint64_t)((double)(limit - min64(held, limit)) / bytes_a_second), UINT32_MAX);

	finding_note(finding, "bytes_per_second", json_count((uint64_t)bytes_a_second));
	finding_note(finding, "RLIMIT_MEMLOCK", json_limit(usage->memlock));
	finding_note(finding, "seconds_left", limit ? json_count(seconds) : json_null());
	finding_say(finding, "That is %s a minute.%s", words_size((uint64_t)(60 * bytes_a_second)),
		    !limit ? "" :
		    scratch(" %s %s in %s.",
			    limited ? "At this rate the process reaches its RLIMIT_MEMLOCK of" :
				      "No limit applies, and at this rate it would pin the node's whole",
			    words_size(limit), words_duration(seconds * NSEC_PER_SEC)));
}

static void report(const struct inquiry *inquiry, const struct process *process,
		   const struct history *site, struct trend trend, const struct pile *pile)
{
	json_t *finding = finding_add(inquiry, CAUSE_PIN_LEAK, SEVERITY_WARNING);
	const char *label = site->mixed ? sites_label(site->site) : sites_name(site);
	uint64_t took = pile ? max64(site->time - min64(pile->oldest, site->time), NSEC_PER_SEC) : 0;

	finding_sign(finding, site->site);
	if (site->caller && site->caller->function)
		finding_sign_text(finding, frame_label(site->caller));
	json_put(finding, "count", json_count(site->pins));
	finding_note(finding, "stack", evidence_stack(site->site));
	finding_note(finding, "bytes", json_count(site->bytes));
	finding_note(finding, "unmapped_bytes", pile ? json_count(pile->bytes) : json_null());
	finding_note(finding, "history", sites_entry(inquiry->node, inquiry->actor, site));
	finding_what(finding, "%s in %s, made %s %s", words_size(site->bytes), words_count(site->pins, "pin"),
		     site->mixed ? "at more sites than are told apart, the latest in" : "in",
		     label ?: "an unknown place");
	if (pile)
		finding_say(finding, "The buffers of %s of them, %s, have been unmapped or freed, and the "
				     "device still holds their pages.%s", words_number(pile->count),
			    words_size(pile->bytes), trend.bytes ? "" :
			    scratch(" The first was registered %s ago, and the last %s ago.", words_duration(took),
				    words_duration(site->time - min64(pile->newest, site->time))));
	if (trend.bytes)
		finding_say(finding, "What this site holds has grown steadily, by %s in the last %s.%s",
			    words_size(trend.bytes), words_duration(trend.seconds * NSEC_PER_SEC),
			    pile ? "" : " A cache that is still filling looks the same.");
	say_time_left(inquiry, process, finding,
		      trend.bytes ? (double)trend.bytes / (double)trend.seconds :
				    (double)max64(pile->bytes, 1) * NSEC_PER_SEC / (double)took);
	finding_fix(finding, NEEDS_NOBODY, "%s", goes_through_cache(site) ?
		    "A library registers these buffers for the call, and keeps them: use the same buffers "
		    "again in place of new ones, and free the windows and requests that are done with." :
		    "Deregister each buffer before it is freed (for RDMA, with ibv_dereg_mr), or register one "
		    "and use it again.");
}

static void predict_leak(const struct inquiry *inquiry, const struct process *process)
{
	uint64_t page_size = inquiry->node->page_size;
	const struct histories sites = histories_by_site(&process->histories, page_size);

	array_for_each(site, &sites) {
		struct trend trend;
		struct pile pile;

		if (site->pins < FEWEST_LEAKED_PINS)
			continue;
		trend = trend_of(site, page_size);
		pile = pile_of(process, site, page_size);
		if (piles_up(site, &pile))
			report(inquiry, process, site, trend, &pile);
		else if (trend.bytes)
			report(inquiry, process, site, trend, NULL);
	}
}

const struct rule rule_leak = { .predict = predict_leak };
