// SPDX-License-Identifier: GPL-2.0
/* hang.mpi */
#include <inttypes.h>
#include <string.h>

#include "diagnose/job/job_hang.h"
#include "diagnose/job/place_error.h"

#define CYCLE_TOLD 8

/* The ranks that can never go on, by what they wait in. */
struct shape {
	const struct rank_wait *finalized, *receiver, *sender, *completer, *collective;
	const struct rank_wait *other_collective;	/* at another place */
	const struct rank_wait *on_cycle;		/* of sends and receives */
	const struct rank_wait *chain_end;		/* its peer is in no send or receive */
	bool all_stuck;
};

static bool is_point_to_point(const struct rank_wait *wait)
{
	return wait->call >= CALL_RECEIVE && wait->call <= CALL_COMPLETION;
}

static uint64_t number_of(const struct rank_wait *wait)
{
	return wait->sighting->rank.value;
}

static bool is_on_cycle_of_peers(const struct rank_wait *start)
{
	const struct rank_wait *at = start;

	if (!start->node->on_cycle || start->node != start->node->culprit)
		return false;
	do
		at = at->peer;
	while (at && at != start);
	return at;
}

static const struct rank_wait **slot_of(struct shape *shape, const struct rank_wait *wait)
{
	int direction = wait->sighting->watch.message.direction;

	if (wait->call == CALL_FINALIZE)
		return &shape->finalized;
	if (wait->call == CALL_RECEIVE || direction == MESSAGE_RECEIVE)
		return &shape->receiver;
	if (wait->call == CALL_SEND || direction == MESSAGE_SEND)
		return &shape->sender;
	if (wait->call == CALL_COMPLETION)
		return &shape->completer;
	return shape->collective && shape->collective->place != wait->place ? &shape->other_collective :
									      &shape->collective;
}

static struct shape shape_of(const struct job_hang *hang)
{
	struct shape shape = { .all_stuck = hang->waits.all_seen };

	array_for_each(wait, &hang->waits) {
		const struct rank_wait **slot = slot_of(&shape, wait);

		shape.all_stuck &= wait->node->stuck;
		if (!wait->node->stuck)
			continue;
		*slot = *slot ?: wait;
		if (!shape.on_cycle && is_on_cycle_of_peers(wait))
			shape.on_cycle = wait;
		if (!shape.chain_end && wait->peer && !is_point_to_point(wait->peer))
			shape.chain_end = wait;
	}
	return shape;
}

static const struct rank_wait *any_point_to_point(const struct shape *shape)
{
	return shape->chain_end ?: shape->receiver ?: shape->sender ?: shape->completer;
}

/* Where all ranks do the same wrong thing, none of them is the suspect. */
static const struct rank_wait *suspect_of(const struct shape *shape)
{
	if (shape->on_cycle)
		return shape->collective || shape->finalized ? shape->on_cycle : NULL;
	if (shape->finalized)
		return any_point_to_point(shape) && !shape->collective ? any_point_to_point(shape) :
									 shape->finalized;
	if (shape->collective && any_point_to_point(shape))
		return any_point_to_point(shape);
	if (shape->other_collective && shape->collective->place->odd != shape->other_collective->place->odd)
		return shape->collective->place->odd ? shape->collective : shape->other_collective;
	return NULL;
}

static void say_cycle(json_t *finding, const struct rank_wait *first)
{
	const char *text = scratch("Rank %" PRIu64, number_of(first));
	const struct rank_wait *at = first;
	json_t *cycle = json_array();

	do {
		json_array_append_new(cycle, json_count(number_of(at)));
		at = at->peer;
		if (json_array_size(cycle) <= CYCLE_TOLD)
			text = scratch("%s%s waits for rank %" PRIu64, text,
				       json_array_size(cycle) > 1 ? ", which" : "", number_of(at));
	} while (at != first);
	finding_say(finding, "%s%s.", text, json_array_size(cycle) <= CYCLE_TOLD ? "" :
		    scratch(", and so on, round a cycle of %s", words_count(json_array_size(cycle), "rank")));
	finding_note(finding, "cycle", cycle);
}

static bool finalizes_at_python_exit(const struct rank_wait *wait)
{
	return strstr(wait->sighting->class->place, FROM_PYTHON_ITSELF);
}

static const char *fix_finalized(json_t *finding, const struct shape *shape)
{
	const struct rank_wait *gone = shape->finalized, *waiter = any_point_to_point(shape);

	if (finalizes_at_python_exit(gone)) {
		finding_fix(finding, NEEDS_NOBODY, "The script has ended on %s: look for a traceback in the "
			    "job's output. Start it as 'python -m mpi4py SCRIPT', so that an exception ends "
			    "the whole job.", ranks_name(&gone->place->ranks));
	} else if (waiter && !shape->collective) {
		finding_fix(finding, NEEDS_NOBODY, "Rank %" PRIu64 " has finalized without the matching %s. "
			    "Check the peer, tag and communicator on both sides, and that no rank leaves early.",
			    number_of(waiter->peer && waiter->peer->call == CALL_FINALIZE ? waiter->peer : gone),
			    waiter == shape->sender ? "receive" : waiter == shape->receiver ? "send" : "call");
	} else {
		finding_fix(finding, NEEDS_NOBODY, "Have %s make the call that the others wait in before "
			    "MPI_Finalize. A rank that must give up should call MPI_Abort.",
			    ranks_name(&gone->place->ranks));
	}
	return "finalized";
}

static const char *fix_unmatched(json_t *finding, const struct shape *shape)
{
	const struct rank_wait *waiter = any_point_to_point(shape);
	bool sends = waiter->call == CALL_SEND || waiter->sighting->watch.message.direction == MESSAGE_SEND;

	if (waiter->peer)
		finding_fix(finding, NEEDS_NOBODY, "Rank %" PRIu64 " is in %s instead. Check the tag and the "
			    "%s of its %s, and that it comes before that call.", number_of(waiter->peer),
			    waiter->peer->sighting->class->mpi_call, sends ? "source" : "destination",
			    sends ? "receive" : "send");
	else
		finding_fix(finding, NEEDS_NOBODY, "No rank is left to match that call. Check its peer, tag and "
			    "communicator, and that the matching call comes before the collective one.");
	return "unmatched";
}

/* Returns the name of the shape. */
static const char *fix(json_t *finding, const struct shape *shape)
{
	bool among_themselves = shape->on_cycle || (!shape->collective && !shape->finalized);
	bool receive = shape->receiver, send = shape->sender;

	if (among_themselves && receive != send && !starts_with((shape->receiver ?: shape->sender)->place->class->mpi_call, "MPI_")) {
		finding_fix(finding, NEEDS_NOBODY, "Each rank %s first. Start both sides before waiting for either, as "
			    "torch.distributed.batch_isend_irecv does, or let even and odd ranks take turns.",
			    receive ? "receives" : "sends");
		return receive ? "receive-first" : "send-first";
	}
	if (among_themselves && receive && !send && !shape->completer) {
		finding_fix(finding, NEEDS_NOBODY, "Each rank receives before it sends. Use MPI_Sendrecv, or "
			    "start the receive with MPI_Irecv and wait for it after the send. If the sends come "
			    "first already, check their tags and destinations.");
		return "receive-first";
	}
	if (among_themselves && send && !receive && !shape->completer) {
		finding_fix(finding, NEEDS_NOBODY, "Each rank sends before it receives, and a send above the "
			    "library's eager limit waits for its receive. Use MPI_Sendrecv, or start the "
			    "receive with MPI_Irecv before the send.");
		return "send-first";
	}
	if (among_themselves) {
		finding_fix(finding, NEEDS_NOBODY, "Give each send its receive, with the same tag and "
			    "communicator, and start both before either side waits.");
		return "mismatch";
	}
	if (shape->finalized)
		return fix_finalized(finding, shape);
	if (any_point_to_point(shape))
		return fix_unmatched(finding, shape);
	finding_fix(finding, NEEDS_NOBODY, "%s", shape->other_collective ?
		    "Make every rank of a communicator call the same collectives in the same order. Look for "
		    "a condition that differs between ranks." :
		    "Check that every rank gives this call the same communicator, root and count, and has "
		    "made it equally often.");
	return shape->other_collective ? "collectives-differ" : "arguments-differ";
}

static bool explain_silent_nodes(const struct job_hang *hang, const struct ranks *seen)
{
	json_t *finding = job_hang_finding(hang, CAUSE_HANG_MPI, SEVERITY_WARNING, NULL);
	const char *nodes = hosts_name(hang->unanswered), *missing = ranks_list_missing(seen, hang->job->size);

	json_put(finding, "summary", json_text(scratch("the ranks wait, and %s did not answer", nodes)));
	finding_note(finding, "shape", json_text("node-silent"));
	finding_note(finding, "unanswered", hosts_json(hang->unanswered));
	job_hang_say_proof(hang, finding);
	finding_say(finding, "The other ranks%s%s were not seen. %s may be the culprit.", missing ? ", " : "",
		    missing ? scratch("%s,", missing) : "", nodes);
	finding_fix(finding, NEEDS_ADMINISTRATOR, "Check that %s is up, and that its slurmd and its file systems "
		    "answer. Run the job again with --exclude=%s.", nodes, hosts_list(hang->unanswered));
	return true;
}

/* The ranks that were seen all wait, but one that was not seen may be at work. */
static bool explain_waiting_part(const struct job_hang *hang)
{
	struct ranks seen = {};
	json_t *finding;

	array_for_each(wait, &hang->waits) {
		if (hang->places.killed || !rank_stands_in_call(wait))
			return false;
		ranks_add(&seen, wait->sighting->rank);
	}
	if (!hang->waits.all_seen && hang->unanswered->count)
		return explain_silent_nodes(hang, &seen);
	finding = job_hang_finding(hang, CAUSE_HANG_MPI, SEVERITY_INFO, NULL);
	job_hang_say_proof(hang, finding);
	if (hang->waits.all_seen) {
		finding_say(finding, "Such a call also waits for the launcher, or for another job.");
		finding_fix(finding, NEEDS_NOBODY, "If this lasts, look at the launcher's output and the network.");
		return true;
	}
	if (error_at_place(hang->job, NULL, hang->findings)) {
		finding_say(finding, "Another rank has failed, and the launcher has not ended the job.");
		finding_fix(finding, NEEDS_NOBODY, "Cancel the job. srun ends it by itself with --kill-on-bad-exit.");
		return true;
	}
	finding_say(finding, "The job's other ranks were not seen, and may be at work%s%s.",
		    ranks_list_missing(&seen, hang->job->size) ? ": " : "",
		    ranks_list_missing(&seen, hang->job->size) ?: "");
	finding_fix(finding, NEEDS_NOBODY, "Under Slurm, add --all-nodes. Elsewhere, run 'vmpin check --json' on "
		    "each of the job's nodes, and give the answers to 'vmpin report'.");
	return true;
}

bool explain_mpi_hang(const struct job_hang *hang)
{
	struct shape shape = shape_of(hang);
	const struct rank_wait *suspect = suspect_of(&shape);
	const struct rank_wait *shown = suspect ?: shape.on_cycle ?: any_point_to_point(&shape) ?: shape.collective;
	json_t *finding;

	if (!any_point_to_point(&shape) && !shape.collective)
		return explain_waiting_part(hang);
	/* The ranks that a launcher kills after one has failed are nearly always waiting for that one. */
	if (hang->places.killed && error_at_place(hang->job, NULL, hang->findings))
		return true;
	finding = job_hang_finding(hang, CAUSE_HANG_MPI, hang->places.killed ? SEVERITY_INFO :
				   job_hang_is_proven(hang) ? SEVERITY_ERROR : SEVERITY_WARNING, suspect);
	if (!shape.all_stuck)
		json_put(finding, "summary", json_text("some ranks can never go on"));
	if (suspect)
		finding_note(finding, "stack", class_frames_json(suspect->sighting->class));
	finding_what(finding, "in %s%s", shown->place->class->place,
		     !suspect && hang->places.count > 1 ? ", and elsewhere" : "");
	finding_note(finding, "source", json_text(shown->place->class->source));
	if (shape.on_cycle)
		say_cycle(finding, shape.on_cycle);
	job_hang_say_proof(hang, finding);
	finding_note(finding, "shape", json_text(fix(finding, &shape)));
	return true;
}
