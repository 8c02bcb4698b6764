// SPDX-License-Identifier: GPL-2.0
/* Explains pin.orphaned: pins outlive the process that made them. */
#include "diagnose/pin/sites.h"
#include "diagnose/rules.h"
#include "model/pins.h"

/* Finds a pin of the site with over half of the bytes, if any, by Boyer-Moore majority vote. */
static const struct pin *typical_pin(const struct pins *pins)
{
	const struct pin *leader = pins->items;
	uint64_t lead = 0;

	array_for_each(pin, pins) {
		if (pin->site == leader->site ||
		    stack_path(site_stack(pin->site)) == stack_path(site_stack(leader->site))) {
			lead += pin->length;
		} else if (pin->length > lead) {
			leader = pin;
			lead = pin->length - lead;
		} else {
			lead -= pin->length;
		}
	}
	return leader;
}

static void say_holders(json_t *finding, const struct orphan *orphan, const char *device)
{
	const char *names = NULL, *pids = NULL;
	json_t *holders = json_array();

	array_for_each(holder, &orphan->holders) {
		json_array_append_new(holders, evidence_process(holder->actor.pid, &holder->actor));
		names = words_append(names, scratch("pid %d (%s)", holder->actor.pid, holder->actor.comm ?: ""));
		pids = scratch("%s %d", pids ?: "", holder->actor.pid);
	}
	finding_note(finding, "holders", holders);
	finding_note(finding, "holder_count", json_count(orphan->holder_count));
	if (!names) {
		finding_say(finding, "No process was found that has its descriptor of %s. The search leaves out "
				     "mappings and other users, and the driver may also have failed to let go.", device);
		finding_fix(finding, NEEDS_ADMINISTRATOR,
			    "Find who has the device open ('fuser -v' on it), and end that process.");
		return;
	}
	finding_say(finding, "A driver releases pins when the last copy of the descriptor is closed, and %s "
			     "is still open in %s%s.", device, names,
		    orphan->holder_count == orphan->holders.count ? "" :
		    scratch(" and %s more", words_number(orphan->holder_count - orphan->holders.count)));
	finding_fix(finding, NEEDS_NOBODY,
		    "End what keeps it open: kill%s. In the program, start helpers before the device is "
		    "opened or with posix_spawn, or deregister before the process exits.", pids);
}

static void explain_orphan(const struct inquiry *inquiry, const struct orphan *orphan)
{
	json_t *finding = finding_add(inquiry, CAUSE_PIN_ORPHANED, SEVERITY_WARNING);
	const struct pin_totals totals = pins_total(&orphan->pins, inquiry->node->page_size);
	uint64_t bytes = totals.distinct - min64(totals.released, totals.distinct);
	const struct pin *pin = typical_pin(&orphan->pins);
	const struct actor *pinner = &orphan->actor;
	const char *job = rank_of(pinner).scheduler_job ?: rank_of(pinner).job;
	const char *label = sites_label(pin->site);

	if (orphan->holders.count) {
		const struct actor *holder = &orphan->holders.items->actor;

		json_put(finding, "pid", json_count(holder->pid));
		json_put(finding, "comm", json_text(holder->comm));
		json_put(finding, "start_time", json_count(holder->start_time));
		json_object_del(finding, "forked_from");
	}
	finding_sign(finding, pin->site);
	json_put(finding, "count", json_count(orphan->pins.count));
	finding_note(finding, "pinned_by", evidence_process(pinner->pid, pinner));
	finding_note(finding, "ended", json_time(orphan->time));
	finding_note(finding, "bytes", json_count(bytes));
	finding_note(finding, "registration", evidence_pin(pin));
	finding_note(finding, "stack", evidence_stack(pin->site));
	finding_what(finding, "%s %s pinned", orphan->holders.count ? "keeps" : "left", words_size(bytes));
	finding_say(finding, "Pid %d (%s)%s made %s with %s%s, and exited or called exec %s ago.", pinner->pid,
		    pinner->comm ?: "", job ? scratch(" of job %s", job) : "",
		    words_count(orphan->pins.count, "pin"), pin->owner,
		    !label ? "" : scratch("%s in %s", orphan->pins.count > 1 ? ", such as" : "", label),
		    words_duration(max64(inquiry->node->time, orphan->time + NSEC_PER_SEC) - orphan->time));
	say_holders(finding, orphan, pin->device_name ?: "the device");
}

const struct rule rule_orphaned = { .orphan = explain_orphan };
