// SPDX-License-Identifier: GPL-2.0
/* What a library's failed reach for its peer amounts to, with and without its symbols. */
#include <sys/wait.h>

#include "diagnose/diagnose.h"

#include "lib/answer.h"
#include "lib/frames.h"
#include "lib/harness.h"

#define PEER (VMPIN_FACT_SAME_IDS | VMPIN_FACT_DUMPABLE | VMPIN_FACT_SAME_USER_NS | \
	      VMPIN_FACT_CAPS_COVER)
#define MESSAGE		(1 << 20)
#define STACK_POINTER	0x7ffc0000
#define BUFFER		0x55550000

#define READV IN("libc.so.6", "process_vm_readv")
#define FROM(call, ...) STACK(READV, __VA_ARGS__, IN("libmpi.so.12", call), OWN("halo"))
#define SENDING(...) FROM("PMPI_Send", __VA_ARGS__)
#define UCX SENDING(STRIPPED("libuct_cma.so.0.0.0"))
#define OPEN_MPI STRIPPED("libopen-pal.so.80.0.6")

/* What becomes of the process, as a wait status. */
enum fate { RUNS = -1, SUCCEEDS = 0, IS_KILLED = SIGKILL, FAILS = W_EXITCODE(1, 0) };

/* Static, so that what the rules return stays reachable. */
static json_t *findings;

static json_t *explain(struct event event, struct stack stack, enum fate fate)
{
	const struct node node = { .host = "node", .ptrace_scope = known(1) };
	struct site site = { .sp = STACK_POINTER, .stack = stack };
	const struct events events = { .items = &event, .count = 1 };

	event.wanted = true;
	event.count = 1;
	event.target_pid = 2;
	event.site = &site;
	event.ending_time = fate != RUNS;
	event.ending = fate != RUNS ? fate : 0;
	json_decref(findings);
	findings = json_array();
	diagnose_events(&node, &events, findings);
	must(json_array_size(findings) == 1);
	return json_array_get(findings, 0);
}

static struct event refused(uint64_t length)
{
	return (struct event){
		.kind = VMPIN_EVENT_KIND_DENIED, .call = VMPIN_CALL_VM_READV, .error = EPERM,
		.length = length, .access.facts = PEER | VMPIN_FACT_YAMA_REFUSED,
	};
}

static struct event unmapped(uint64_t length, uint64_t address)
{
	return (struct event){
		.kind = VMPIN_EVENT_KIND_UNREADABLE, .call = VMPIN_CALL_VM_READV, .error = EFAULT,
		.length = length, .address = known(address), .gap = known(0), .access.facts = PEER,
	};
}

#define SEVERITY(...) text_at(explain(__VA_ARGS__), "severity")
#define FIX_SAYS(frame, text) \
	mentions(json_at(explain(refused(MESSAGE), SENDING(frame), FAILS), "fix"), text)

TEST(a_probe_of_no_buffer_is_info_however_the_job_ends)
{
	EXPECT_STREQ("info", SEVERITY(unmapped(16, STACK_POINTER + 32), UCX, RUNS));
	EXPECT_STREQ("info", SEVERITY(unmapped(16, STACK_POINTER + 32), UCX, FAILS));
	EXPECT_STREQ("info", SEVERITY(unmapped(16, 0), UCX, IS_KILLED));
	EXPECT_FALSE(mentions(findings, "freed"));
	EXPECT_FALSE(mentions(findings, "single copy is off"));
}

TEST(a_transfer_from_a_bad_address_is_an_error)
{
	EXPECT_STREQ("error", SEVERITY(unmapped(MESSAGE, BUFFER), UCX, SUCCEEDS));
	EXPECT_STREQ("error", SEVERITY(unmapped(8, BUFFER), UCX, FAILS));
	EXPECT_STREQ("error", SEVERITY(unmapped(8, BUFFER), SENDING(OPEN_MPI), SUCCEEDS));
}

TEST(a_refused_probe_is_info_that_tells_the_cost)
{
	json_t *finding = explain(refused(4), SENDING(STRIPPED("libfabric.so.1")), FAILS);

	EXPECT_STREQ("info", text_at(finding, "severity"));
	EXPECT_STREQ("ptrace.yama", text_at(finding, "cause"));
	EXPECT_TRUE(mentions(finding, "single copy is off"));
}

TEST(the_programs_own_call_is_no_probe)
{
	EXPECT_STREQ("error", SEVERITY(refused(8), STACK(READV, OWN("peek")), SUCCEEDS));
	EXPECT_STREQ("error", SEVERITY(refused(8), SENDING(OWN("callback")), SUCCEEDS));
}

TEST(a_refused_transfer_is_info_only_if_the_library_did_without)
{
	EXPECT_STREQ("error", SEVERITY(refused(MESSAGE), UCX, RUNS));
	EXPECT_STREQ("error", SEVERITY(refused(MESSAGE), UCX, FAILS));
	EXPECT_STREQ("info", SEVERITY(refused(MESSAGE), UCX, SUCCEEDS));
	EXPECT_STREQ("info", SEVERITY(refused(MESSAGE), SENDING(OPEN_MPI), IS_KILLED));
	EXPECT_STREQ("error", SEVERITY(refused(8), FROM("MPI_Get", OPEN_MPI), FAILS));
	EXPECT_STREQ("info",
		     SEVERITY(refused(MESSAGE), SENDING(STRIPPED("libpsm3-fi.so")), RUNS));
	EXPECT_STREQ("error",
		     SEVERITY(refused(MESSAGE), SENDING(STRIPPED("libpsm3-fi.so")), FAILS));
}

TEST(a_peers_segment_that_cannot_be_opened_is_an_error_if_the_job_fails_of_it)
{
	struct event event = refused(0);

	event.call = VMPIN_CALL_FD_OPEN;
	event.access.facts = PEER & ~VMPIN_FACT_SAME_USER_NS;
	EXPECT_STREQ("info", SEVERITY(event, UCX, RUNS));
	EXPECT_STREQ("error", SEVERITY(event, UCX, FAILS));
	EXPECT_STREQ("info", SEVERITY(event, SENDING(IN("libuct.so.0", "uct_posix_is_reachable")),
				      FAILS));
}

TEST(the_switch_is_that_of_the_library_that_made_the_call)
{
	EXPECT_TRUE(FIX_SAYS(IN("libfabric.so.1", "smr_progress_iov"), "FI_SHM_DISABLE_CMA=1"));
	EXPECT_TRUE(FIX_SAYS(IN("libfabric.so.1", "psm3_cma_get"), "PSM3_KASSIST_MODE=none"));
	EXPECT_FALSE(mentions(findings, "FI_SHM"));
	EXPECT_FALSE(FIX_SAYS(IN("libfabric.so.1", "sm2_progress_cma"), "FI_SHM"));
	EXPECT_TRUE(FIX_SAYS(IN("libmpi.so.12", "MPIDI_CMA_copy_data"), "CH4_CMA_ENABLE=0"));
	EXPECT_FALSE(mentions(findings, "I_MPI"));
	EXPECT_TRUE(FIX_SAYS(STRIPPED("libmpi.so.12"), "I_MPI_SHM_CMA=0 for Intel MPI"));
	EXPECT_TRUE(FIX_SAYS(OPEN_MPI, "--mca smsc ^cma"));
	EXPECT_TRUE(FIX_SAYS(STRIPPED("libopen-pal.so.40.30.2"), "single_copy_mechanism none"));
}

TEST(an_execute_only_program_is_offered_as_why_a_target_is_not_dumpable)
{
	struct event event = refused(MESSAGE);
	json_t *finding;

	event.access.facts = PEER & ~VMPIN_FACT_DUMPABLE;
	finding = explain(event, UCX, FAILS);
	EXPECT_TRUE(mentions(json_at(finding, "explanation"), "execute-only"));
	EXPECT_TRUE(mentions(json_at(finding, "fix"), "chmod a+r"));
}

TEST_HARNESS_MAIN
