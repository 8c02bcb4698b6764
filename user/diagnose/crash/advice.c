// SPDX-License-Identifier: GPL-2.0
#include "diagnose/crash/advice.h"

#include <elf.h>
#include <signal.h>
#include <string.h>

#define CHECK_BOUNDS "-g -fcheck=bounds,pointer (with Intel's compiler, -check bounds)"

struct instruction_set {
	const char *name, *flag;	/* the flag is as in /proc/cpuinfo */
};

static bool is_fortran(const struct death *death)
{
	const struct stack *stack = site_stack(death->site);
	const struct frame *frame = stack_application_frame(stack);

	return frame && (frame->file ? matches_any(frame->file, NAMES("*.[fF]", "*.[fF][079][0-9]", "*.[fF][oO][rR]")) :
				       !!stack_find_any(stack, NAMES("MAIN__", "__*_MOD_*")));
}

void advise_on_bad_access(const struct death *death, json_t *finding)
{
	const struct stack *stack = site_stack(death->site);
	const struct frame *frame = stack_application_frame(stack);

	if (is_fortran(death))
		finding_fix(finding, NEEDS_NOBODY, "Look for an index out of bounds, or an array that is not allocated. "
			    "Rebuild with " CHECK_BOUNDS ", and the program names it.");
	else if (frame && frame->python)
		finding_fix(finding, NEEDS_NOBODY, "The fault is in native code that this line calls. Check what it "
			    "passes, and that the extension was built for this Python and its libraries.");
	else
		finding_fix(finding, NEEDS_NOBODY, "%s: start at the top of the stack, with a debugger or "
			    "-fsanitize=address.", stack_transport_frame(stack) ?
			    "The bug is in a communication library, or in what it was passed" :
			    "The bug is the program's own");
}

void advise_on_local_array(const struct death *death, json_t *finding)
{
	finding_fix(finding, NEEDS_NOBODY, "Check the length or index used with local arrays; %s finds the first bad "
		    "access.", is_fortran(death) ? CHECK_BOUNDS : "-fsanitize=address");
}

void advise_on_damaged_heap(const struct death *death, json_t *finding)
{
	finding_fix(finding, NEEDS_NOBODY, "Find the first bad write: rebuild with %s, or run the same binary under "
		    "valgrind.", is_fortran(death) ? CHECK_BOUNDS : "-fsanitize=address");
}

void advise_on_arithmetic(const struct death *death, json_t *finding)
{
	static const char *const kinds[] = {
		[FPE_INTDIV] = "An integer was divided by zero, or the lowest one by -1",
		[FPE_INTOVF] = "An integer overflowed",
		[FPE_FLTDIV] = "A floating-point number was divided by zero",
		[FPE_FLTOVF] = "A floating-point result overflowed",
		[FPE_FLTUND] = "A floating-point result underflowed",
		[FPE_FLTRES] = "A floating-point result was inexact",
		[FPE_FLTINV] = "A floating-point operation was invalid, as 0/0, the root of a negative number or a NaN is",
	};
	const char *kind = (unsigned int)death->code < ARRAY_SIZE(kinds) ? kinds[death->code] : NULL;

	finding_say(finding, "%s.", kind ?: "An arithmetic operation trapped");
	if (kind && death->code >= FPE_FLTDIV)
		finding_fix(finding, NEEDS_NOBODY, "Check the operands on that line. The program asked for this trap, "
			    "with %s.", is_fortran(death) ? "-ffpe-trap or -fpe0" : "feenableexcept");
	else
		finding_fix(finding, NEEDS_NOBODY, "Check the operands on that line.");
}

/* The set has no name if it cannot be told. */
static struct instruction_set set_of(uint32_t machine, const uint8_t *bytes)
{
	bool in_second_map = bytes[0] == 0xc4 && (bytes[1] & 0x1f) == 2;

	if (machine == EM_AARCH64 && (bytes[3] & 0x1e) == 0x04)
		return (struct instruction_set){ "SVE", "sve" };
	if (machine != EM_X86_64 || (bytes[0] != 0x62 && bytes[0] != 0xc4 && bytes[0] != 0xc5))
		return (struct instruction_set){};
	if (bytes[0] == 0x62)
		return (struct instruction_set){ "AVX-512", "avx512f" };
	if (in_second_map && bytes[3] && strchr("\x49\x4b\x5c\x5e", bytes[3]))
		return (struct instruction_set){ "AMX", "amx_tile" };
	if (in_second_map && bytes[3] >= 0x96 && bytes[3] <= 0xbf)
		return (struct instruction_set){ "FMA", "fma" };
	return (struct instruction_set){ "AVX", "avx" };
}

static bool cpu_lacks(const struct event *event, const char *flag)
{
	return event->cpu_flags && !strstr(scratch(" %s ", event->cpu_flags), scratch(" %s ", flag));
}

void advise_on_instruction(const struct inquiry *inquiry, const struct death *death, json_t *finding)
{
	const struct event *event = inquiry->event;
	const uint8_t *bytes = event->instruction;
	struct instruction_set set = set_of(death->site ? death->site->machine : 0, bytes);

	if (death->site && death->site->machine == EM_X86_64 && bytes[0] == 0x0f && bytes[1] == 0x0b) {
		finding_say(finding, "The instruction is a trap that the compiler put there.");
		finding_fix(finding, NEEDS_NOBODY, "Look on that line for __builtin_trap, a failed check, or undefined "
			    "behaviour such as a missing return.");
		return;
	}
	finding_note(finding, "instruction_set", json_text(set.name));
	if (set.name && cpu_lacks(event, set.flag))
		finding_say(finding, "The instruction is of %s, which this CPU lacks.", set.name);
	else if (set.name)
		finding_say(finding, "The instruction is of %s or of a later extension%s.", set.name,
			    cpu_lacks(event, "avx2") && same_text(set.flag, "avx") ? ", and this CPU lacks AVX2" : "");
	else
		finding_say(finding, "The processor does not know the instruction.");
	finding_fix(finding, NEEDS_NOBODY, "Build for this node's processor: -march=native means the machine that "
		    "compiles. Or ask the scheduler for nodes like that one.");
}
