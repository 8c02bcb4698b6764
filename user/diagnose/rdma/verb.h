/* SPDX-License-Identifier: GPL-2.0 */
/* The causes of a failed RDMA call. Each returns its finding, or NULL if its cause does not fit. */
#ifndef VMPIN_DIAGNOSE_RDMA_VERB_H
#define VMPIN_DIAGNOSE_RDMA_VERB_H

#include "diagnose/rules.h"
#include "model/adapter.h"

struct failed_verb {
	const struct inquiry *inquiry;
	const struct event *event;
	const struct vmpin_verb *verb;
	const struct adapter *adapter;
	const char *device;
	enum severity severity;
};

json_t *explain_rdma_access(const struct failed_verb *failed);
json_t *explain_rdma_limit(const struct failed_verb *failed);
json_t *explain_rdma_address(const struct failed_verb *failed);
json_t *explain_rdma_fault(const struct failed_verb *failed);

#endif
