// SPDX-License-Identifier: GPL-2.0
/*
 * Read a registration from the system call itself. Vendors change every structure in the kernel,
 * but not what libibverbs sends. A process that changes the request meanwhile misleads only itself.
 */
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "probe/owner/registration.h"
#include "probe/owner/uverbs.h"
#include "probe/verb.h"

#define REREG_TRANSLATION BIT(0)

/* These numbers are part of the uverbs interface, but older kernels' headers lack their names. */
enum { METHOD_REG_DMABUF_MR = 4, METHOD_REG_MR };
enum { DMABUF_LENGTH = 3, DMABUF_IOVA, DMABUF_FD, DMABUF_ACCESS };
enum { MR_IOVA = 3, MR_ADDR, MR_LENGTH, MR_ACCESS, MR_FD };

static void set(struct vmpin_pin_request *pin, u64 start, u64 length, u32 access)
{
	pin->start = pin->kind == VMPIN_KIND_DMA_BUF ? start : untagged_addr(start);
	pin->length = length;
	pin->empty = !length;
	pin->writable = access & VMPIN_UVERBS_WRITE;
	if (!(access & IB_UVERBS_ACCESS_ON_DEMAND) || pin->kind == VMPIN_KIND_DMA_BUF)
		return;
	pin->kind = VMPIN_KIND_ON_DEMAND;
	/* This length asks for the whole address space. */
	if (length == U64_MAX)
		pin->length = TASK_SIZE_MAX;
}

static void read_command(struct vmpin_pin_request *pin, u32 command, u64 body)
{
	struct ib_uverbs_rereg_mr again;
	struct ib_uverbs_reg_mr first;

	if (command == IB_USER_VERBS_CMD_REG_MR && vmpin_fetch(&first, body))
		set(pin, first.start, first.length, first.access_flags);
	else if (command == IB_USER_VERBS_CMD_REREG_MR && vmpin_fetch(&again, body) &&
		 (again.flags & REREG_TRANSLATION))
		set(pin, again.start, again.length, again.access_flags);
}

static void read_ioctl(struct vmpin_pin_request *pin, u64 address)
{
	struct vmpin_method method;
	const u64 *values = method.attributes;

	if (!vmpin_method_read(&method, address))
		return;
	if (method.number == METHOD_REG_DMABUF_MR || (method.number == METHOD_REG_MR && (method.present & BIT(MR_FD))))
		pin->kind = VMPIN_KIND_DMA_BUF;
	if (method.object == UVERBS_OBJECT_DEVICE)
		read_command(pin, values[UVERBS_ATTR_WRITE_CMD], values[UVERBS_ATTR_CORE_IN]);
	else if (method.number == METHOD_REG_DMABUF_MR)
		set(pin, values[DMABUF_IOVA], values[DMABUF_LENGTH], values[DMABUF_ACCESS]);
	else
		set(pin, values[pin->kind == VMPIN_KIND_DMA_BUF ? MR_IOVA : MR_ADDR],
		    values[MR_LENGTH], values[MR_ACCESS]);
}

void vmpin_uverbs_describe(struct vmpin_pin_request *pin)
{
	struct ib_uverbs_cmd_hdr header;
	struct vmpin_syscall call;

	pin->device = vmpin_registration_device();
	if (!pin->device)
		return;
	vmpin_arch_syscall(&call);
	if (vmpin_arch_syscall_nr() == __NR_ioctl)
		read_ioctl(pin, call.arg[2]);
	else if (vmpin_fetch(&header, call.arg[1]))
		read_command(pin, header.command, call.arg[1] + sizeof(header));
}
