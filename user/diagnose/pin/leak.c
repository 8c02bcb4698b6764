// SPDX-License-Identifier: GPL-2.0
/* Predicts pin.leak: a call site keeps pinning memory and does not release it. */
#include "diagnose/pin/sites.h"
#include "diagnose/rules.h"
#include "model/pins.h"

#define SHORTEST_TREND_S	20
#define INTERVALS		4
#define SHORTEST_PAUSE_S	5

struct trend {
	uint64_t bytes, seconds;	/* both 0 if the site does not grow */
};

/* Sums the pins of one call site whose buffers have been wholly unmapped or replaced. */
struct freed {
	uint64_t count, bytes, reused, oldest, newest;
};

/* Returns the fewest pages held in the last @age seconds. Short-lived buffers do not raise it. */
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

/* Returns the pages gained in @window seconds, or 0 for a burst, a filled cache, or noise. */
static uint64_t steady_growth(const struct points *points, uint32_t window, uint64_t pin_pages)
{
	uint64_t now = points->items->pages, growth = now - floor_since(points, window);
	uint32_t step = window / INTERVALS;

	if (growth < FEWEST_LEAKED_PINS * pin_pages)
		return 0;
	for (uint32_t age = 0; age < window; age += step)
		if (5 * INTERVALS * (floor_since(points, age) - floor_since(points, age + step)) <
		    2 * growth)
			return 0;
	if (floor_since(points, step) < most_between(points, window - step, window) + growth / 4)
		return 0;
	/* The growth has stopped if no pin came in the time that three pins used to take. */
	if (floor_since(points, max64(SHORTEST_PAUSE_S, 3 * pin_pages * window / growth)) == now)
		return 0;
	return growth;
}

/* Tries ever longer windows: a slow leak needs a long one, and the longest gives the best rate. */
static struct trend trend_of(const struct history *site, uint64_t page_size)
{
	const struct points points = history_points(site);
	uint64_t pin_pages = max64(site->bytes / max64(site->pins, 1) / page_size, 1);
	struct trend trend = {};

	for (uint64_t window = SHORTEST_TREND_S; window <= points.items[points.count - 1].age &&
	     window <= UINT16_MAX * 4U; window *= 2) {
		uint64_t growth = steady_growth(&points, window, pin_pages);

		if (growth)
			trend = (struct trend){ growth * page_size, window };
	}
	return trend;
}

static struct freed freed_pins_of(const struct process *process, const struct history *site,
				  uint64_t page_size)
{
	uint64_t path = stack_path(site_stack(site->site));
	struct freed freed = { .oldest = UINT64_MAX };

	array_for_each(pin, &process->pins) {
		uint64_t gone = (pin->replaced_pages + pin->unmapped_pages) * page_size;

		if (pin->state != VMPIN_PIN_STALE || gone < pin->length ||
		    stack_path(site_stack(pin->site)) != path)
			continue;
		freed.count++;
		freed.bytes += gone - min64(gone, pin->repeated_pages * page_size);
		/* A next pin that repeats the same pages is for another adapter, not a reuse. */
		freed.reused += pin + 1 < process->pins.items + process->pins.count &&
				!pin[1].repeated_pages &&
				pin_overlaps(pin + 1, pin->start, pin->start + pin->length);
		freed.oldest = min64(freed.oldest, pin->time.value);
		freed.newest = max64(freed.newest, pin->time.value);
	}
	return freed;
}

static bool goes_through_cache(const struct history *site)
{
	const struct stack *stack = site_stack(site->site);

	return stack_mpi_frame(stack) || stack_find_object(stack, "libuc") ||
	       stack_find_object(stack, "libfabric") || stack_find_object(stack, "libpsm");
}

/* A cache may release unmapped buffers late, but does so before it registers the address again. */
static bool leaks_freed_pins(const struct history *site, const struct freed *freed)
{
	return (goes_through_cache(site) ? freed->reused : freed->count) >= FEWEST_LEAKED_PINS;
}

static void say_time_left(const struct inquiry *inquiry, const struct process *process,
			  json_t *finding, double byte_rate)
{
	const struct usage *usage = &process->usage;
	uint64_t held = max64(usage->vm_pin.value, usage->pin_bytes.value);
	/* A process that is already over the limit uses a driver that charges nothing. */
	bool limited = is_finite(usage->memlock) && !usage->ipc_lock && held <= usage->memlock.value;
	uint64_t limit = limited ? usage->memlock.value : inquiry->node->memory.value;
	/* The cap of 136 years keeps the time within 64 bits of nanoseconds. */
	uint64_t seconds = min64((uint64_t)((double)(limit - min64(held, limit)) / byte_rate),
				 UINT32_MAX);

	finding_note(finding, "bytes_per_second", json_count((uint64_t)byte_rate));
	finding_note(finding, "RLIMIT_MEMLOCK", json_limit(usage->memlock));
	finding_note(finding, "seconds_left", limit ? json_count(seconds) : json_null());
	finding_say(finding, "That is %s a minute.%s", words_size((uint64_t)(60 * byte_rate)),
		    !limit ? "" :
		    scratch(" %s %s in %s.",
			    limited ? "At this rate the process reaches its RLIMIT_MEMLOCK of" :
				      "No limit applies, and at this rate it would pin the node's whole",
			    words_size(limit), words_duration(seconds * NSEC_PER_SEC)));
}

static void report(const struct inquiry *inquiry, const struct process *process,
		   const struct history *site, struct trend trend, const struct freed *freed)
{
	json_t *finding = finding_add(inquiry, CAUSE_PIN_LEAK, SEVERITY_WARNING);
	const char *label = site->mixed ? sites_label(site->site) : sites_name(site);
	uint64_t took = !freed ? 0 :
			max64(site->time - min64(freed->oldest, site->time), NSEC_PER_SEC);

	finding_sign(finding, site->site);
	if (site->caller && site->caller->function)
		finding_sign_text(finding, frame_label(site->caller));
	json_put(finding, "count", json_count(site->pins));
	finding_note(finding, "stack", evidence_stack(site->site));
	finding_note(finding, "bytes", json_count(site->bytes));
	finding_note(finding, "unmapped_bytes", freed ? json_count(freed->bytes) : json_null());
	finding_note(finding, "history", sites_entry(inquiry->node, inquiry->actor, site));
	finding_what(finding, "%s in %s, made %s %s", words_size(site->bytes), words_count(site->pins, "pin"),
		     site->mixed ? "at more sites than are told apart, the latest in" : "in",
		     label ?: "an unknown place");
	if (freed)
		finding_say(finding, "The buffers of %s of them, %s, have been unmapped or freed, and the "
				     "device still holds their pages.%s",
			    words_number(freed->count), words_size(freed->bytes), trend.bytes ? "" :
			    scratch(" The first was registered %s ago, and the last %s ago.", words_duration(took),
				    words_duration(site->time - min64(freed->newest, site->time))));
	if (trend.bytes)
		finding_say(finding, "What this site holds has grown steadily, by %s in the last %s.%s",
			    words_size(trend.bytes), words_duration(trend.seconds * NSEC_PER_SEC),
			    freed ? "" : " A cache that is still filling looks the same.");
	say_time_left(inquiry, process, finding,
		      trend.bytes ? (double)trend.bytes / (double)trend.seconds :
				    (double)max64(freed->bytes, 1) * NSEC_PER_SEC / (double)took);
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
		struct freed freed;

		if (site->pins < FEWEST_LEAKED_PINS)
			continue;
		trend = trend_of(site, page_size);
		freed = freed_pins_of(process, site, page_size);
		if (leaks_freed_pins(site, &freed))
			report(inquiry, process, site, trend, &freed);
		else if (trend.bytes)
			report(inquiry, process, site, trend, NULL);
	}
}

const struct rule rule_leak = { .predict = predict_leak };
