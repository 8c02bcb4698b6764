// SPDX-License-Identifier: GPL-2.0
/* Predicts pin.stale: a registered address no longer maps the pages that the device holds. */
#include <inttypes.h>

#include "diagnose/rules.h"

static void name_interposers(json_t *finding, const struct process *process)
{
	json_t *interposers = evidence_interposers(process), *entry;
	const char *names = NULL;
	size_t i;

	json_array_foreach(interposers, i, entry)
		names = words_append(names, base_name(json_get_text(entry, "object")));
	finding_note(finding, "interposers", interposers);
	if (names)
		finding_say(finding,
			    "The allocator or the mapping calls are replaced by %s. A hook that "
			    "another library displaces is how a cache comes to miss an unmap.",
			    names);
}

static void advise(const struct node *node, json_t *finding, const struct pin *pin)
{
	const struct stack *stack = site_stack(pin->site);

	finding_fix(finding, NEEDS_NOBODY,
		    "Deregister a buffer before it is unmapped, freed, moved or truncated, and "
		    "register it again afterwards.");
	if (pin->replaced_pages && node->copies_pins.known && !node->copies_pins.value)
		finding_fix(finding, NEEDS_NOBODY,
			    "On this kernel a write can also move pinned pages, after an mprotect "
			    "or after a fork with huge pages: avoid those while it is registered.");
	if (stack_find_object(stack, "libuc"))
		finding_fix(finding, NEEDS_NOBODY,
			    "UCX caches registrations, and needs its memory hooks for that: remove "
			    "what displaces them, or set UCX_MEM_EVENTS=no to go without the "
			    "cache.");
	else if (stack_find_object(stack, "libfabric"))
		finding_fix(finding, NEEDS_NOBODY,
			    "To turn libfabric's cache off, set FI_MR_CACHE_MAX_COUNT=0 for the "
			    "verbs and cxi providers, FI_EFA_MR_CACHE_ENABLE=0 for efa, "
			    "PSM3_MR_CACHE_MODE=0 for psm3 or FI_OPX_TID_DISABLE=1 for opx. Large "
			    "messages are slower then.");
	else if (stack_find_function(stack, "dreg_register"))
		finding_fix(finding, NEEDS_NOBODY,
			    "MV2_USE_LAZY_MEM_UNREGISTER=0 turns MVAPICH2's cache off.");
	else if (stack_find_object(stack, "mca_") || stack_find_object(stack, "libopen-pal"))
		finding_fix(finding, NEEDS_NOBODY,
			    "'--mca mpi_leave_pinned 0' turns Open MPI's cache off.");
}

/* UCX's cache notices an unmap at once, but deregisters the buffer only on the cache's next use. */
static bool awaits_release(const struct process *process, const struct pin *pin)
{
	json_t *interposers = evidence_interposers(process);
	bool hooks_intact = !json_array_size(interposers);

	json_decref(interposers);
	return hooks_intact && stack_find_object(site_stack(pin->site), "libucs");
}

static json_t *report(const struct inquiry *inquiry, const struct process *process,
		      const struct pin *pin)
{
	bool replaced = pin->replaced_pages, deferred = replaced && awaits_release(process, pin);
	json_t *finding = finding_add(inquiry, CAUSE_PIN_STALE,
				      replaced && !deferred ? SEVERITY_WARNING : SEVERITY_INFO);
	uint64_t first = replaced ? pin->first_replaced : pin->first_unmapped;

	if (replaced && pin->unmapped_pages)
		first = min64(first, pin->first_unmapped);
	finding_set_address(finding, first);
	finding_sign(finding, pin->site);
	finding_note(finding, "registration", evidence_pin(pin));
	finding_note(finding, "stack", evidence_stack(pin->site));
	finding_note(finding, "replaced_pages", json_count(pin->replaced_pages));
	finding_note(finding, "unmapped_pages", json_count(pin->unmapped_pages));
	finding_what(finding, "%s from %s, of %s registered with %s%s",
		     words_count(pin->replaced_pages + pin->unmapped_pages, "page"),
		     words_address(first), words_size(pin->length), pin->owner,
		     words_in(pin->site));
	finding_say(finding, "%s",
		    deferred ? "The address now holds other memory, while the device still has the "
			       "old pages. UCX's cache releases those late. It does harm only if "
			       "UCX missed the unmap, and no library is seen to displace its "
			       "hooks." :
		    replaced ? "The address now holds other memory, while the device still has the "
			       "old pages. A transfer through this registration succeeds, and its "
			       "data goes to pages that the process cannot see." :
			       "The address is unmapped, and the device still holds the old pages. "
			       "A cache may leave it so for a while; it does harm only if the "
			       "address is used again with this registration.");
	name_interposers(finding, process);
	advise(inquiry->node, finding, pin);
	return finding;
}

static void predict_stale(const struct inquiry *inquiry, const struct process *process)
{
	json_t *by_site = json_object();

	array_for_each(pin, &process->pins) {
		json_t *count;
		char key[32];

		if (pin->state != VMPIN_PIN_STALE)
			continue;
		snprintf(key, sizeof(key), "%" PRIx64 " %d", stack_path(site_stack(pin->site)),
			 !pin->replaced_pages);
		count = json_object_get(by_site, key);
		if (count)
			json_integer_set(count, json_integer_value(count) + 1);
		else
			json_object_set(by_site, key,
					json_object_get(report(inquiry, process, pin), "count"));
	}
	json_decref(by_site);
}

const struct rule rule_stale = { .predict = predict_stale };
