// SPDX-License-Identifier: GPL-2.0
/* Predicts fork.wipeonfork and fork.cow-pinned: a fork succeeds, but leaves wrong data behind. */
#include <string.h>

#include "diagnose/forksafe.h"
#include "diagnose/rules.h"
#include "model/owner.h"
#include "model/pins.h"

/* Mappings come in address order, so @next can skip the pins that end below the current one. */
static const struct pin *first_pin_on(const struct pins *pins, const struct mapping *mapping,
				      size_t *next)
{
	while (*next < pins->count &&
	       !pin_overlaps(&pins->items[*next], mapping->start, UINT64_MAX))
		++*next;
	if (*next == pins->count || pins->items[*next].start >= mapping->end)
		return NULL;
	return &pins->items[*next];
}

static json_t *add(const struct inquiry *inquiry, enum cause cause, const struct mapping *mapping,
		   const struct pin *pin, enum severity severity)
{
	json_t *finding = finding_add(inquiry, cause, severity);

	finding_set_address(finding, mapping->start);
	finding_note(finding, "mapping", evidence_mapping(mapping));
	if (pin) {
		finding_note(finding, "registration", evidence_pin(pin));
		finding_note(finding, "stack", evidence_stack(pin->site));
		finding_sign(finding, pin->site);
	}
	return finding;
}

static void wipe_on_fork(const struct inquiry *inquiry, const struct mapping *mapping,
			 const struct pin *pin, uint64_t count)
{
	json_t *finding = add(inquiry, CAUSE_FORK_WIPEONFORK, mapping, pin,
			      pin ? SEVERITY_WARNING : SEVERITY_INFO);

	json_put(finding, "count", json_count(count));
	finding_what(finding, "%s at %s is VM_WIPEONFORK",
		     words_size(mapping->end - mapping->start), words_address(mapping->start));
	if (pin)
		finding_say(finding,
			    "The range holds %s that %s has registered%s. A child gets zeroes in "
			    "their place, and no fault tells it so.",
			    words_size(pin->length), pin->owner, words_in(pin->site));
	else
		finding_say(finding, "Libraries do this on purpose, to keep secrets and random "
				     "state from children.");
	finding_fix(finding, NEEDS_NOBODY,
		    "If a child needs these bytes, call madvise(MADV_KEEPONFORK) on them before "
		    "the fork.");
}

static void predict_wipes(const struct inquiry *inquiry, const struct process *process)
{
	/* VM_DROPPABLE pages, such as getrandom()'s, may be zeroed even without a fork. */
	const uint64_t relevant = VMPIN_VM(WIPEONFORK) | VMPIN_VM(DONTCOPY) | VMPIN_VM(DROPPABLE);
	/* Index 0 is for mappings without a pin, and index 1 for mappings with one. */
	const struct mapping *first[2] = {};
	const struct pin *first_pin[2] = {};
	uint64_t count[2] = {};
	size_t next = 0;

	array_for_each(mapping, &process->maps)
		if ((mapping->flags & relevant) == VMPIN_VM(WIPEONFORK)) {
			const struct pin *pin = first_pin_on(&process->pins, mapping, &next);

			if (count[!!pin]++)
				continue;
			first[!!pin] = mapping;
			first_pin[!!pin] = pin;
		}
	for (size_t i = 0; i < ARRAY_SIZE(first); i++)
		if (first[i])
			wipe_on_fork(inquiry, first[i], first_pin[i], count[i]);
}

/* Only huge pages are at risk: every supported kernel copies pinned small pages at fork. */
static void predict_copy_on_write(const struct inquiry *inquiry, const struct process *process)
{
	const uint64_t relevant = VMPIN_VM(HUGETLB) | VMPIN_VM(MAYSHARE) | VMPIN_VM(DONTCOPY);
	const struct node *node = inquiry->node;
	size_t next = 0;

	if (!node->copies_pins.known || node->copies_pins.value)
		return;
	array_for_each(mapping, &process->maps) {
		const struct pin *pin;
		json_t *finding;

		if ((mapping->flags & relevant) != VMPIN_VM(HUGETLB))
			continue;
		pin = first_pin_on(&process->pins, mapping, &next);
		if (!pin && (process->usage.pins_complete || !process->totals.huge_pinned.value))
			continue;
		finding = add(inquiry, CAUSE_FORK_COW_PINNED, mapping, pin, SEVERITY_WARNING);
		finding_what(finding, "private huge pages at %s are pinned%s",
			     words_address(mapping->start), pin ? words_in(pin->site) : "");
		finding_say(finding, "This kernel shares pinned huge pages with a child. The "
				     "parent's next write then moves it to a copy, while the "
				     "device goes on using the old page.");
		finding_fix(finding, NEEDS_NOBODY,
			    "Map the buffer MAP_SHARED, mark it MADV_DONTFORK, or start children "
			    "with posix_spawn. Linux 5.12 and later copy such pages.");
		if (pin && (owner_named(pin->owner)->is_verbs || fork_safe_library(pin->site)))
			fix_mark_huge_pages(finding,
					    (struct registrant){ inquiry->actor, pin->site }, true);
		return;
	}
}

static void predict_inheritance(const struct inquiry *inquiry, const struct process *process)
{
	predict_wipes(inquiry, process);
	predict_copy_on_write(inquiry, process);
}

const struct rule rule_inherit = { .predict = predict_inheritance };
