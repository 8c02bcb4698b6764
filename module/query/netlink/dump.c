// SPDX-License-Identifier: GPL-2.0
/* Start, fill and end dumps, and define the sites and images that a dump's items share. */
#include <linux/sched/mm.h>
#include <net/sock.h>

#include "base/counted.h"
#include "ledger/site.h"
#include "mm/lock.h"
#include "query/netlink/dump.h"
#include "query/netlink/family.h"
#include "query/netlink/listener.h"
#include "query/netlink/request.h"

static struct vmpin_dump *dump_of(const struct netlink_callback *cb)
{
	return (struct vmpin_dump *)cb->args[0];
}

struct vmpin_dump *vmpin_dump_start(struct netlink_callback *cb, struct nlattr **attrs)
{
	const struct genlmsghdr *header = nlmsg_data(cb->nlh);
	struct vmpin_dump *dump;
	int err;

	/* genetlink has applied the policy, but kernels keep the result in different places. */
	err = nlmsg_parse_deprecated(cb->nlh, GENL_HDRLEN, attrs, __VMPIN_A_COUNT - 1, NULL, NULL);
	if (err)
		return ERR_PTR(err);
	dump = kzalloc(sizeof(*dump), GFP_KERNEL_ACCOUNT);
	if (!dump)
		return ERR_PTR(-ENOMEM);
	err = vmpin_request_reader(&dump->reader, cb->skb, cb->extack);
	if (err) {
		kfree(dump);
		return ERR_PTR(err);
	}
	xa_init_flags(&dump->ids, XA_FLAGS_ACCOUNT);
	xa_init_flags(&dump->pfns, XA_FLAGS_ACCOUNT);
	dump->command = header->cmd;
	if (vmpin_dump_has_stacks(dump))
		dump->own_tag = vmpin_listener_tag(NETLINK_CB(cb->skb).sk, NETLINK_CB(cb->skb).portid);
	dump->out.reader = &dump->reader;
	dump->out.ids = &dump->ids;
	vmpin_unread_add(&dump->unread, NETLINK_CB(cb->skb).sk, dump->reader.account);
	cb->args[0] = (long)dump;
	cb->min_dump_alloc = VMPIN_LARGEST_ITEM;
	return dump;
}

int vmpin_dump_done(struct netlink_callback *cb)
{
	struct vmpin_dump *dump = dump_of(cb);
	unsigned long key;
	void *id;

	vmpin_unread_remove(&dump->unread);
	xa_for_each(&dump->ids, key, id) {
		vmpin_counted_put((void *)(key * sizeof(u64)));
		cond_resched();
	}
	xa_destroy(&dump->ids);
	xa_destroy(&dump->pfns);
	vmpin_counted_put(dump->histories);
	kfree(dump->buffer);
	vmpin_counted_put(dump->threads.kill);
	vmpin_counted_put(dump->threads.image);
	vmpin_counted_put(dump->threads.recipes);
	vmpin_counted_put(dump->threads.unsent);
	kfree(dump->threads.tids);
	vmpin_target_put(&dump->target);
	vmpin_reader_put(&dump->reader);
	kfree(dump);
	return 0;
}

static int finish_image(struct vmpin_dump *dump)
{
	const struct vmpin_image *image = dump->open_image;

	for (; image && dump->open_position < image->count; dump->open_position++) {
		const struct vmpin_code *code = &image->code[dump->open_position];
		const struct vmpin_vma vma = {
			code->start, code->end, code->offset, VMPIN_VM(EXEC), .file = code->file
		};

		if (vmpin_put_vma(&dump->out, VMPIN_A_IMAGE_VMA, &vma))
			return dump->out.err;
	}
	dump->open_image = NULL;
	return 0;
}

static int fill_with_mm(struct vmpin_dump *dump, struct netlink_callback *cb)
{
	struct mm_struct *mm = dump->target.mm;
	unsigned int length = dump->out.skb->len;
	int err, refusal;

	if (!mm)
		return vmpin_dump_writers[dump->command](dump);
	if (!mmget_not_zero(mm))
		return -ESRCH;
	if (dump->command == VMPIN_CMD_GET_MAPS)
		cb->seq = (READ_ONCE(mm->map_count) * 31 + READ_ONCE(mm->total_vm)) << 1 | 1;
	dump->cursor.waited = 0;
	err = vmpin_dump_writers[dump->command](dump);
	refusal = vmpin_target_recheck(&dump->target, &dump->reader);
	if (refusal)
		skb_trim(dump->out.skb, length);
	vmpin_lock_put_mm(mm);
	return refusal ?: err;
}

int vmpin_dump_message(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct vmpin_dump *dump = dump_of(cb);
	unsigned int empty;
	void *header;
	int err;

	header = genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq, &vmpin_family,
			     NLM_F_MULTI, dump->command);
	if (!header)
		return -ENOBUFS;
	empty = skb->len;
	dump->out.skb = skb;
	dump->out.err = 0;
	err = finish_image(dump) ?: fill_with_mm(dump, cb);

	if (skb->len == empty) {
		genlmsg_cancel(skb, header);
		return err == -EMSGSIZE ? -ENOBUFS : err;
	}
	genl_dump_check_consistent(cb, header);
	genlmsg_end(skb, header);
	return err == -EMSGSIZE ? skb->len : err;
}

static bool is_defined(struct vmpin_dump *dump, const void *object)
{
	return !object || xa_load(&dump->ids, vmpin_put_id_key(object));
}

/* An object's address is its key, so hold a reference until the dump ends. */
static int close_definition(struct vmpin_dump *dump, struct nlattr *nest, const void *object,
			    u32 *last_id)
{
	struct vmpin_out *out = &dump->out;

	if (!out->err)
		out->err = xa_insert(&dump->ids, vmpin_put_id_key(object),
				     xa_mk_value(*last_id + 1), GFP_KERNEL);
	if (!out->err) {
		vmpin_counted_get(object);
		++*last_id;
	}
	return vmpin_put_close(out, nest);
}

static int define_image(struct vmpin_dump *dump, const struct vmpin_image *image)
{
	struct nlattr *nest;

	if (is_defined(dump, image))
		return 0;
	nest = vmpin_put_open(&dump->out, VMPIN_A_IMAGE);
	vmpin_put_u32(&dump->out, VMPIN_IMAGE_ID, dump->last_id + 1);
	if (image->command)
		vmpin_put_bytes(&dump->out, VMPIN_IMAGE_COMMAND, image->command,
				vmpin_counted_size(image->command));
	if (close_definition(dump, nest, image, &dump->last_id))
		return dump->out.err;
	dump->open_image = image;
	dump->open_position = 0;
	return finish_image(dump);
}

static int define_links(struct vmpin_dump *dump, const struct vmpin_interp_frames *interp)
{
	struct nlattr *nest;
	unsigned int i;

	for (i = 0; interp && dump->with_memory && i < interp->count && !dump->out.err; i++) {
		if (is_defined(dump, interp->items[i]))
			continue;
		nest = vmpin_put_open(&dump->out, VMPIN_A_LINK);
		vmpin_put_u32(&dump->out, VMPIN_LINK_ID, dump->last_link_id + 1);
		vmpin_put_bytes(&dump->out, VMPIN_LINK_PIECES, interp->items[i],
				vmpin_counted_size(interp->items[i]));
		close_definition(dump, nest, interp->items[i], &dump->last_link_id);
	}
	return dump->out.err;
}

static void put_interp_frames(struct vmpin_dump *dump, const struct vmpin_interp_frames *interp)
{
	struct vmpin_out *out = &dump->out;
	unsigned int i;

	vmpin_put_u64(out, VMPIN_SITE_CHAIN_FLAGS,
		      dump->with_memory ? interp->flags : VMPIN_CHAIN_WITHHELD);
	if (!dump->with_memory || !interp->recipe)
		return;
	vmpin_put_u32(out, VMPIN_SITE_RECIPE, interp->recipe);
	for (i = 0; i < interp->count; i++)
		vmpin_put_id(out, VMPIN_SITE_LINK, interp->items[i]);
}

int vmpin_dump_define_site(struct vmpin_dump *dump, const struct vmpin_site *site)
{
	struct vmpin_out *out = &dump->out;
	const struct vmpin_image *image;
	struct nlattr *nest;

	if (out->err || is_defined(dump, site) ||
	    !vmpin_target_shows(&dump->target, &dump->reader, &site->identity))
		return out->err;
	image = vmpin_site_image(site);
	if (define_image(dump, image) || define_links(dump, site->interp))
		return out->err;

	nest = vmpin_put_open(out, VMPIN_A_SITE);
	vmpin_put_u32(out, VMPIN_SITE_ID, dump->last_id + 1);
	vmpin_put_u32(out, VMPIN_SITE_MACHINE, site->regs.machine);
	vmpin_put_u64(out, VMPIN_SITE_IP, site->regs.ip);
	vmpin_put_u64(out, VMPIN_SITE_SP, site->regs.sp);
	if (image) {
		vmpin_put_id(out, VMPIN_SITE_IMAGE, image);
		vmpin_put_bytes(out, VMPIN_SITE_REGS, site->regs.gpr, sizeof(site->regs.gpr));
		vmpin_put_bytes(out, VMPIN_SITE_WORDS, site->words,
				site->nr_words * sizeof(*site->words));
	}
	if (site->interp)
		put_interp_frames(dump, site->interp);
	return close_definition(dump, nest, site, &dump->last_id);
}

int vmpin_dump_define_hole(struct vmpin_dump *dump, const struct vmpin_range *hole)
{
	const struct vmpin_origin *origin = hole->value;
	bool with_memory = dump->with_memory;
	unsigned int i;

	if (origin && vmpin_reader_sees(&dump->reader, origin->parent)) {
		/* These stacks belong to an ancestor, so check access to the ancestor. */
		dump->with_memory = vmpin_reader_may_attach(&dump->reader, origin->parent, dump->own_tag);
		vmpin_dump_define_site(dump, origin->mark_site);
		for (i = 0; i < VMPIN_ORIGIN_PINS; i++)
			vmpin_dump_define_site(dump, origin->pins[i].site);
		dump->with_memory = with_memory;
	}
	return dump->out.err;
}
