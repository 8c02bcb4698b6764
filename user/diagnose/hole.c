// SPDX-License-Identifier: GPL-2.0
#include "diagnose/hole.h"

#include <string.h>
#include <sys/stat.h>

#include "diagnose/evidence.h"
#include "diagnose/forksafe.h"
#include "model/pins.h"
#include "model/python.h"

#define VARIABLES_NAMED 6

/* Returns the name of the library that called madvise, or NULL if the application did. */
static const char *marking_library(const struct stack *stack)
{
	const struct frame *application = stack_application_frame(stack);

	array_for_each(frame, stack) {
		/* UCX and Open MPI hook madvise, and only pass the call on. */
		if (frame_in(frame, "libc.so") || frame_in(frame, "libc-2.") ||
		    frame_in(frame, "[vdso]") || frame_in(frame, "libucm") ||
		    frame_in(frame, "libopen-pal") || frame_in_python_itself(frame))
			continue;
		if (frame->object && (application->object || application->python) &&
		    strcmp(frame->object, application->object ?: "") != 0)
			return base_name(frame->object);
		break;
	}
	return NULL;
}

enum marker marker_of(const struct hole *hole)
{
	static const char *const gpu_runtimes[] = { "libcuda", "libhsa", "libamdhip", "libze_" };
	const struct stack *stack = site_stack(hole->mark_site);

	if (!hole->marked && hole->mapping &&
	    (mapping_is_device(hole->mapping) || S_ISCHR(hole->mapping->file_mode)))
		return MARKER_DRIVER;
	if (stack->count < 2)
		return MARKER_UNSEEN;
	if (fork_safe_library(hole->mark_site))
		return stack_find_object(stack, "libuct") ? MARKER_UCX : MARKER_FORK_SAFE;
	for (size_t i = 0; i < ARRAY_SIZE(gpu_runtimes); i++)
		if (stack_find_object(stack, gpu_runtimes[i]))
			return MARKER_GPU;
	return marking_library(stack) ? MARKER_LIBRARY : MARKER_PROGRAM;
}

/* Tells whether ibv_dontfork_range() was called from outside libibverbs, and so for no registration. */
static bool is_marked_on_request(const struct hole *hole)
{
	const struct stack *stack = site_stack(hole->mark_site);
	const struct frame *frame = stack_find_function(stack, "ibv_dontfork_range");

	return frame && frame + 1 == stack_application_frame(stack);
}

/* Returns the hole's pin that contains @address, or else the nearest pin. */
static const struct pin *pin_behind(const struct hole *hole, uint64_t address)
{
	const struct pin *nearest = NULL;

	array_for_each(pin, &hole->pins) {
		if (pin_overlaps(pin, address, address + 1))
			return pin;
		if (!nearest || pin->start < address)
			nearest = pin;
	}
	return nearest;
}

/* Returns the whole range that the child did not inherit. The hole may have shrunk since. */
static struct mapping extent_of(const struct inquiry *inquiry, const struct hole *hole)
{
	if (inquiry->event && hole->mapping)
		return *hole->mapping;
	return (struct mapping){ .start = hole->start, .end = hole->end };
}

struct maybe bystanders_of(const struct inquiry *inquiry, const struct hole *hole)
{
	struct mapping extent = extent_of(inquiry, hole);

	if (!hole->pinned_bytes.known)
		return hole->pinned_bytes;
	return known(extent.end - extent.start - hole->pinned_bytes.value);
}

static bool is_bystander(const struct hole *hole, const struct variable *variable)
{
	array_for_each(pin, &hole->pins)
		if (pin->start <= variable->address &&
		    variable->address + variable->size <= pin->start + pin->length)
			return false;
	return true;
}

/*
 * glibc's per-thread heaps are writable VM_NORESERVE mappings, but so are many memory pools. A pool
 * is marked on purpose, so the range counts as heap only if a registration may have marked it.
 */
static bool in_thread_heap(const struct hole *hole)
{
	const uint64_t flags = VMPIN_VM(NORESERVE) | VMPIN_VM(WRITE);

	return (hole->mapping->flags & flags) == flags &&
	       (hole->pins.count || marker_of(hole) == MARKER_UNSEEN);
}

/* Returns "heap", "stack", "data" or "text", or NULL if the hole is in a dedicated mapping. */
static const char *shared_kind(const struct hole *hole)
{
	const struct mapping *mapping = hole->mapping;

	if (!mapping || (mapping->flags & VMPIN_VM(MAYSHARE)) || mapping_is_device(mapping))
		return NULL;
	if (mapping->name ? !strcmp(mapping->name, "[heap]") : in_thread_heap(hole))
		return "heap";
	if (mapping->flags & VMPIN_VM(GROWSDOWN))
		return "stack";
	if (mapping->inode && (mapping->flags & VMPIN_VM(EXEC)))
		return "text";
	return hole->in_object || hole->variables.count ? "data" : NULL;
}

const char *takes_from_others(const struct inquiry *inquiry, const struct hole *hole)
{
	struct maybe bystanders = bystanders_of(inquiry, hole);

	return bystanders.known && !bystanders.value ? NULL : shared_kind(hole);
}

static void note_hole(const struct inquiry *inquiry, json_t *finding, const struct hole *hole)
{
	json_t *pins = json_array(), *variables = json_array(), *object;
	struct mapping extent = extent_of(inquiry, hole);

	array_for_each(pin, &hole->pins) {
		object = evidence_pin(pin);
		json_put(object, "stack", evidence_stack(pin->site));
		json_array_append_new(pins, object);
	}
	array_for_each(variable, &hole->variables)
		if (is_bystander(hole, variable))
			json_array_append_new(variables,
					      json_pack("{so,so,so}",
							"name", json_text(variable->name),
							"address", json_address(variable->address),
							"size", json_count(variable->size)));
	object = json_pack("{so,so,so,so,so,so,so,so,so}",
			   "start", json_address(extent.start),
			   "end", json_address(extent.end),
			   "mapping", evidence_mapping(hole->mapping),
			   "parent", hole->parent ?
				   evidence_process(hole->parent->pid, hole->parent) : json_null(),
			   "mark_stack", evidence_stack(hole->mark_site),
			   "registrations", pins,
			   "registration_count", json_maybe(hole->pin_count),
			   "bystander_bytes", json_maybe(bystanders_of(inquiry, hole)),
			   "bystander_variables", variables);
	finding_note(finding, "hole", object);
}

static const char *subject_of(const struct inquiry *inquiry, const struct hole *hole)
{
	const struct event *event = inquiry->event;
	const struct actor *child = event && event->target ? event->target : inquiry->actor;

	if (!event || hole->parent == inquiry->actor)
		return "This process";
	if (hole->parent->pid == child->ppid)
		return child == inquiry->actor ? "The parent" : "The target's parent";
	return scratch("Its ancestor, pid %d,", hole->parent->pid);
}

static const char *say_marker(const struct inquiry *inquiry, const struct hole *hole,
			      const struct pin *pin)
{
	struct mapping extent = extent_of(inquiry, hole);
	const char *size = extent.end - extent.start == inquiry->node->page_size ?
				   "the whole page" :
				   scratch("%s whole pages",
					   words_number((extent.end - extent.start) /
							inquiry->node->page_size));
	const char *subject = subject_of(inquiry, hole), *in = words_in(hole->mark_site);
	enum marker marker = marker_of(hole);
	const char *library = marker == MARKER_UCX ? "libibverbs, under UCX," :
						     fork_safe_library(hole->mark_site);
	const char *registered = !pin ? "" : scratch("%s registered %s here%s", subject,
						     words_size(pin->length), words_in(pin->site));

	switch (marker) {
	case MARKER_UCX:
	case MARKER_FORK_SAFE:
		if (pin)
			return scratch("%s, and %s marked %s MADV_DONTFORK.", registered, library,
				       size);
		return scratch("%s called %s%s, and %s marked %s MADV_DONTFORK.", subject,
			       is_marked_on_request(hole) ? "ibv_dontfork_range" : "for a registration", in,
			       library, size);
	case MARKER_GPU:
		return scratch("%s called a GPU runtime%s, which marked %s MADV_DONTFORK.", subject,
			       in, size);
	case MARKER_LIBRARY:
		return scratch("%s made a call%s, and under it %s marked %s MADV_DONTFORK.",
			       subject, in, marking_library(site_stack(hole->mark_site)), size);
	case MARKER_PROGRAM:
		return scratch("%s marked %s MADV_DONTFORK%s.%s", subject, size, in,
			       pin ? scratch(" %s.", registered) : "");
	case MARKER_DRIVER:
		return scratch("%s mapped %s, and its driver keeps that mapping from children.",
			       subject, mapping_label(hole->mapping));
	default:
		return scratch("%s is VM_DONTCOPY, and %s.%s",
			       extent.end - extent.start == inquiry->node->page_size ? "The page" :
										       "The range",
			       !inquiry->node->module ? "only the module could tell who marked it" :
			       hole->marked ? "the stack of the madvise call is not known" :
					      "vmpin did not see it marked: that was a driver, an "
					      "mremap, or before the module was loaded",
			       pin ? scratch(" %s.", registered) : "");
	}
}

static const char *say_bystanders(const struct inquiry *inquiry, const struct hole *hole)
{
	struct maybe bytes = bystanders_of(inquiry, hole);
	const char *kind = shared_kind(hole), *names = NULL, *text = "";
	size_t count = 0;

	array_for_each(variable, &hole->variables)
		if (is_bystander(hole, variable) && count++ < VARIABLES_NAMED)
			names = words_append(names, variable->name);
	if (hole->pins.count && bytes.value)
		text = scratch(" %s other %s%sbytes %s with it.", words_number(bytes.value),
			       kind ?: "", kind ? " " : "", inquiry->event ? "went" : "go");
	if (names)
		text = scratch("%s Variables there: %s%s.", text, names,
			       count > VARIABLES_NAMED ? " and more" : "");
	return text;
}

static void fix_fork_safe_mode(const struct inquiry *inquiry, json_t *finding,
			       const struct hole *hole, bool on_buffer)
{
	const char *in_code = on_buffer ? "fork only while the buffer is neither registered nor in "
					  "a transfer, or give the child a copy" :
					  "give the buffer pages of its own (mmap, or "
					  "posix_memalign with its size rounded up to a page)";
	struct maybe copies_pins = inquiry->node->copies_pins;
	const struct registrant who = { hole->parent, hole->mark_site };

	if (copies_pins.value) {
		fix_leave_fork_safe(finding, "This kernel copies pinned pages at fork, so "
					     "fork-safe mode is not needed", who);
		finding_fix(finding, NEEDS_NOBODY, "Or keep the mode, and %s.", in_code);
		return;
	}
	finding_fix(finding, NEEDS_NOBODY,
		    "This kernel %s copy every pinned page at fork, so fork-safe mode has a "
		    "purpose here: %s.", copies_pins.known ? "does not" : "may not", in_code);
	fix_leave_fork_safe_early(finding, who);
}

static void fix_hole(const struct inquiry *inquiry, json_t *finding, const struct hole *hole,
		     bool on_buffer)
{
	switch (marker_of(hole)) {
	case MARKER_UCX:
	case MARKER_FORK_SAFE:
		if (is_marked_on_request(hole))
			finding_fix(finding, NEEDS_NOBODY, "Drop that ibv_dontfork_range, or undo it with "
				    "ibv_dofork_range before the fork.");
		else
			fix_fork_safe_mode(inquiry, finding, hole, on_buffer);
		break;
	case MARKER_GPU:
		finding_fix(finding, NEEDS_NOBODY,
			    "Fork before the GPU runtime starts, or start children with "
			    "posix_spawn. Memory that a child needs must not share pages with a "
			    "buffer that the runtime knows.");
		break;
	case MARKER_LIBRARY:
		finding_fix(finding, NEEDS_NOBODY,
			    "A forked child must not call that library or use memory that it was "
			    "given. Start the child with posix_spawn, or fork before the library "
			    "starts.");
		break;
	case MARKER_PROGRAM:
		finding_fix(finding, NEEDS_NOBODY,
			    "Drop that madvise(MADV_DONTFORK), undo it with MADV_DOFORK before the "
			    "fork, or keep what the child needs off those pages.");
		break;
	case MARKER_DRIVER:
		finding_fix(finding, NEEDS_NOBODY,
			    "Let the child open the device and map it for itself, or start it with "
			    "posix_spawn.");
		break;
	default:
		finding_fix(finding, NEEDS_NOBODY,
			    "If the range is an RDMA buffer, give it pages of its own.");
		fix_or_leave_fork_safe(inquiry->node, finding,
				       (struct registrant){ hole->parent, hole->mark_site });
		finding_fix(finding, NEEDS_NOBODY,
			    "Run the job under 'vmpin run' with the module loaded to see who marks "
			    "the range.");
	}
}

void explain_hole(const struct inquiry *inquiry, json_t *finding, const struct hole *hole)
{
	const struct event *event = inquiry->event;
	uint64_t address = event && event->address.known ? event->address.value : hole->start;
	const struct pin *pin = pin_behind(hole, address);
	bool on_buffer = event ? pin && pin_overlaps(pin, address, address + 1) :
				 !takes_from_others(inquiry, hole);

	note_hole(inquiry, finding, hole);
	if (!hole->parent) {
		finding_say(finding, "An ancestor had this range VM_DONTCOPY when it forked. You "
				     "may not see that process.");
		finding_fix(finding, NEEDS_ADMINISTRATOR, "Ask as root to see who marked it.");
		return;
	}
	finding_sign(finding, hole->mark_site);
	finding_say(finding, "%s%s", say_marker(inquiry, hole, pin), say_bystanders(inquiry, hole));
	fix_hole(inquiry, finding, hole, on_buffer);
}
