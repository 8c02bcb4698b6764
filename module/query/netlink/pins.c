// SPDX-License-Identifier: GPL-2.0
/* Answer the requests about the ledger: a process's pins, their histories, and orphans. */
#include "base/counted.h"
#include "ledger/history.h"
#include "ledger/orphan.h"
#include "query/netlink/family.h"
#include "query/netlink/pins.h"

static int put_pin(const struct vmpin_pin_report *pin, void *context)
{
	struct vmpin_dump *dump = context;

	return vmpin_dump_define_site(dump, pin->facts.site) ?:
	       vmpin_put_pin(&dump->out, pin->facts.request.kind ? VMPIN_A_UNPINNED : VMPIN_A_PIN, pin);
}

int vmpin_fill_pins(struct vmpin_dump *dump)
{
	struct vmpin_space *space = vmpin_space_find(dump->target.mm);
	struct vmpin_pin_cursor *cursor = &dump->pin_cursor;
	int err;

	cursor->seen = &dump->pfns;
	err = vmpin_pin_walk(space, cursor, put_pin, dump);
	if (err || cursor->unpinned)
		return err;
	*cursor = (struct vmpin_pin_cursor){ .unpinned = true };
	return vmpin_pin_walk(space, cursor, put_pin, dump);
}

static int put_history(struct vmpin_dump *dump, const struct vmpin_history *history, u64 time)
{
	struct vmpin_out *out = &dump->out;
	struct nlattr *nest;

	vmpin_dump_define_site(dump, history->site);
	nest = vmpin_put_open(out, VMPIN_A_HISTORY);
	vmpin_put_id(out, VMPIN_HISTORY_SITE, history->site);
	vmpin_put_flag(out, VMPIN_HISTORY_MIXED, history->mixed);
	vmpin_put_u64(out, VMPIN_HISTORY_PINS, history->pins);
	vmpin_put_u64(out, VMPIN_HISTORY_BYTES, history->held << PAGE_SHIFT);
	vmpin_put_u64(out, VMPIN_HISTORY_PEAK, history->peak << PAGE_SHIFT);
	vmpin_put_u64(out, VMPIN_HISTORY_AT_PEAK, history->at_peak << PAGE_SHIFT);
	vmpin_put_u64(out, VMPIN_HISTORY_MADE, history->made);
	vmpin_put_u64(out, VMPIN_HISTORY_PINNED, history->pinned << PAGE_SHIFT);
	vmpin_put_u64(out, VMPIN_HISTORY_TIME, time);
	vmpin_put_u32(out, VMPIN_HISTORY_SECOND, history->second);
	vmpin_put_bytes(out, VMPIN_HISTORY_LINE, &history->line, sizeof(history->line));
	return vmpin_put_close(out, nest);
}

int vmpin_pins_finish_histories(struct vmpin_dump *dump)
{
	const struct vmpin_histories *histories = dump->histories;

	for (; histories && dump->histories_sent < histories->count; dump->histories_sent++)
		if (put_history(dump, histories->items[dump->histories_sent], histories->time))
			return dump->out.err;
	return 0;
}

int vmpin_pins_begin_histories(struct vmpin_dump *dump, const struct vmpin_histories *histories)
{
	vmpin_counted_put(dump->histories);
	dump->histories = vmpin_counted_get(histories);
	dump->histories_sent = 0;
	return vmpin_pins_finish_histories(dump);
}

int vmpin_fill_history(struct vmpin_dump *dump)
{
	if (!dump->histories)
		dump->histories = vmpin_history_copy(vmpin_space_find(dump->target.mm),
						     &dump->reader.account->pools[VMPIN_POOL_STATE],
						     VMPIN_MAX_HISTORIES, false);
	return vmpin_pins_finish_histories(dump);
}

static int put_orphan(struct vmpin_dump *dump, struct vmpin_space *orphan)
{
	struct vmpin_out *out = &dump->out;
	struct nlattr *nest = vmpin_put_open(out, VMPIN_A_ORPHAN);
	struct vmpin_holders holders = {};

	vmpin_put_actor(out, VMPIN_ORPHAN_ACTOR, orphan->pinned_by, true);
	vmpin_put_u64(out, VMPIN_ORPHAN_TIME, orphan->ended);
	/* The holders are freed at once, so use the pool without a limit. */
	vmpin_put_u64(out, VMPIN_ORPHAN_HOLDERS,
		      vmpin_orphan_find_holders(orphan, &holders,
						&dump->reader.account->pools[VMPIN_POOL_TASKS]));
	vmpin_put_holders(out, VMPIN_ORPHAN_HOLDER, &holders);
	vmpin_holders_put(&holders);
	return vmpin_put_close(out, nest);
}

static int put_orphan_with_pins(struct vmpin_dump *dump, struct vmpin_space *orphan, unsigned long id)
{
	if (dump->orphans.begun != id) {
		if (put_orphan(dump, orphan))
			return dump->out.err;
		dump->orphans.begun = id;
		dump->with_memory = vmpin_reader_may_attach(&dump->reader, orphan->pinned_by,
							    dump->own_tag);
		dump->pin_cursor = (struct vmpin_pin_cursor){ .seen = &dump->pfns };
		xa_destroy(&dump->pfns);
	}
	return vmpin_pin_walk(orphan, &dump->pin_cursor, put_pin, dump);
}

int vmpin_fill_orphans(struct vmpin_dump *dump)
{
	unsigned long id = dump->orphans.done;
	struct vmpin_space *orphan;
	int err = 0;

	while (!err && (orphan = vmpin_orphan_next(&id))) {
		if (fatal_signal_pending(current))
			err = -EINTR;
		else if (vmpin_reader_sees(&dump->reader, orphan->pinned_by))
			err = put_orphan_with_pins(dump, orphan, id);
		if (!err)
			dump->orphans.done = id;
		vmpin_space_put(orphan);
		cond_resched();
	}
	return err;
}

int vmpin_start_orphans(struct netlink_callback *cb)
{
	struct nlattr *attrs[__VMPIN_A_COUNT];

	return PTR_ERR_OR_ZERO(vmpin_dump_start(cb, attrs));
}
