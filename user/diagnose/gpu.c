// SPDX-License-Identifier: GPL-2.0
/* Explains pin.gpu-memory and ptrace.gpu-memory: a GPU address was used as a host address. */
#include <errno.h>

#include "diagnose/rules.h"
#include "model/device.h"
#include "model/owner.h"

static void say_whose(json_t *finding, const struct gpu_memory *gpu)
{
	finding_note(finding, "mapping", evidence_mapping(gpu->mapping));
	finding_note(finding, "runtime", json_text(gpu->device->name));
	finding_note(finding, "inferred", json_boolean(gpu->inferred));
	if (gpu->inferred)
		finding_say(finding,
			    "The address lies in %s that are reserved without any access, in a "
			    "process that has a %s device mapped. That is how a GPU's memory looks "
			    "to the kernel, so it is inferred to be that.",
			    words_size(gpu->mapping->end - gpu->mapping->start), gpu->device->name);
	else
		finding_say(finding, "The address lies in a mapping of %s, a GPU's driver.",
			    mapping_label(gpu->mapping));
}

static void fix_with_dma_buf(const struct node *node, json_t *finding, const struct gpu_memory *gpu)
{
	if (gpu->device->class != DEVICE_NVIDIA) {
		finding_fix(finding, NEEDS_NOBODY,
			    "Register it as a dma-buf (ibv_reg_dmabuf_mr). For AMD's GPUs that is "
			    "UCX_ROCM_COPY_DMABUF=yes in UCX, and NCCL_DMABUF_ENABLE=1 in RCCL.");
	} else if (node->nvidia_is_open.known && !node->nvidia_is_open.value) {
		finding_say(finding, "NVIDIA's proprietary kernel module is loaded now, and only the "
				     "open one exports dma-bufs.");
		finding_fix(finding, NEEDS_ADMINISTRATOR,
			    "For dma-buf an administrator can install NVIDIA's open kernel modules.");
	} else {
		finding_fix(finding, NEEDS_NOBODY,
			    "Register it as a dma-buf (ibv_reg_dmabuf_mr). Current libraries do so "
			    "by default, as with NCCL_DMABUF_ENABLE=1, so update an old one, and check "
			    "that nothing turns that off. It needs NVIDIA's open kernel modules.");
	}
}

/* Says what the adapter lacked to reach the GPU's memory, and returns a name for the evidence. */
static const char *say_missing(const struct inquiry *inquiry, json_t *finding,
			       const struct gpu_memory *gpu)
{
	const char *loaded = inquiry->node->peer_memory_module;

	if (!(inquiry->event->flags & VMPIN_EVENT_PEERS_ASKED)) {
		finding_say(finding,
			    "It was registered by address, not as a dma-buf, and this RDMA driver "
			    "asked no peer-memory module. Only NVIDIA's OFED and some distributions' "
			    "kernels can, so loading one would not help.");
		return "peer-memory support in the RDMA driver";
	}
	if (loaded) {
		finding_say(finding,
			    "It was registered by address, not as a dma-buf, and no peer-memory "
			    "module took it, although %s is loaded now. That module refuses memory "
			    "from cuMemCreate that is not marked for RDMA, and what does not fit in "
			    "the GPU's BAR; dmesg may say which.", loaded);
		return "consent of the peer-memory module";
	}
	finding_say(finding, "It was registered by address, not as a dma-buf. The RDMA driver asked "
			     "its peer-memory modules, and none is loaded now.");
	if (gpu->device->class == DEVICE_NVIDIA)
		finding_fix(finding, NEEDS_ADMINISTRATOR,
			    "An administrator can run 'modprobe nvidia-peermem'.");
	else if (gpu->device->class == DEVICE_AMD)
		finding_fix(finding, NEEDS_ADMINISTRATOR,
			    "An administrator can install AMD's amdgpu-dkms, which has peer memory, "
			    "and load it after the RDMA driver.");
	return "peer-memory module";
}

static json_t *explain_registration(const struct inquiry *inquiry, enum severity severity)
{
	const struct event *event = inquiry->event;
	const struct gpu_memory gpu = device_gpu_memory(event);
	const char *missing = "on-demand paging";
	json_t *finding;

	/* A peer-memory module that refuses may return an errno other than EFAULT. */
	if (!gpu.device || !owner_named(event->owner)->is_verbs || event->call != VMPIN_CALL_PIN ||
	    (event->error != EFAULT && !(event->flags & VMPIN_EVENT_PEERS_ASKED)))
		return NULL;
	finding = finding_add(inquiry, CAUSE_PIN_GPU_MEMORY, severity);
	say_whose(finding, &gpu);
	if (gpu.device->managed && !gpu.inferred) {
		finding_say(finding, "That is managed memory, whose pages move. Neither a "
				     "peer-memory module nor a dma-buf can hold it.");
		finding_fix(finding, NEEDS_NOBODY,
			    "Allocate buffers for RDMA with cudaMalloc or cudaMallocHost, not "
			    "cudaMallocManaged.");
	} else {
		missing = say_missing(inquiry, finding, &gpu);
		fix_with_dma_buf(inquiry->node, finding, &gpu);
	}
	finding_fix(finding, NEEDS_NOBODY,
		    "Or stage through host memory, which is slower: UCX_IB_GPU_DIRECT_RDMA=no for "
		    "UCX, and NCCL_NET_GDR_LEVEL=LOC for NCCL and RCCL.");
	finding_note(finding, "missing", json_text(missing));
	finding_note_now(finding, "peer_memory_module", json_text(inquiry->node->peer_memory_module));
	return finding;
}

json_t *explain_gpu_transfer(const struct inquiry *inquiry)
{
	const struct gpu_memory gpu = device_gpu_memory(inquiry->event);
	json_t *finding;

	if (!gpu.device)
		return NULL;
	finding = finding_add(inquiry, CAUSE_PTRACE_GPU_MEMORY, SEVERITY_ERROR);
	say_whose(finding, &gpu);
	finding_say(finding, "This call copies only the host's pages, and no permission changes "
			     "that. A library makes it when it takes a GPU's buffer for the host's.");
	finding_fix(finding, NEEDS_NOBODY,
		    "Use an MPI that is built for this GPU, with that support switched on "
		    "(MPIR_CVAR_ENABLE_GPU=1 for MPICH; MPICH_GPU_SUPPORT_ENABLED=1 and the GTL library "
		    "for Cray's), and keep the GPU's transports, such as "
		    "cuda_copy or rocm_copy, in UCX_TLS. Or copy the buffer to the host first.");
	return finding;
}

const struct rule rule_gpu_memory = { .registration = explain_registration };
