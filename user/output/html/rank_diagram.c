// SPDX-License-Identifier: GPL-2.0
/*
 * A finding's evidence drops the peers of a large job, so this reads the waits from which the rules
 * made that evidence.
 */
#include "output/html/rank_diagram.h"

#include <inttypes.h>

#include "diagnose/job/job_hang.h"
#include "diagnose/job/rules.h"
#include "lib/arena.h"
#include "output/html/diagram.h"

#define MOST_BOXES	8
#define MOST_ARROWS	16

/* What parts the ranks at one place. The finest that leaves few enough boxes is used. */
enum detail { BY_PLACE, BY_TAG, BY_PEER };

/* The ranks of one box. */
struct band {
	const struct rank_wait *first;		/* NULL for peers that were not seen */
	struct ranks ranks;
	bool blamed, singled_out, scattered, ordered;
	size_t box;
};

/* The waits of one arrow. Its flags say in what they differ. */
struct bundle {
	const struct rank_wait *first;
	const struct band *from, *to;
	size_t count;
	bool calls_differ, tags_differ, peers_differ, steps_differ, unpaired;
};

struct drawing {
	const struct job *job;
	struct rank_waits waits;
	struct ranks blamed, examples;
	struct maybe suspect;			/* the rank for which a rule says that the others wait */
	struct groups bands, bundles;
	struct band **band_of;			/* for each of the waits */
	struct band unseen;
};

static uint64_t number_of(const struct rank_wait *wait)
{
	return wait->sighting->rank.value;
}

static const struct message_wait *message_of(const struct rank_wait *wait)
{
	return &wait->sighting->watch.message;
}

static bool is_waiting(const struct rank_wait *wait)
{
	return rank_stands_in_call(wait) && wait->call != CALL_FINALIZE && wait->call != CALL_ABORT;
}

static bool has_peer(const struct rank_wait *wait)
{
	return is_waiting(wait) && message_of(wait)->peer.known;
}

static int64_t or_any(struct maybe number)
{
	return number.known ? (int64_t)number.value : -1;
}

static struct band **slot_of(const struct drawing *drawing, const struct rank_wait *wait)
{
	return &drawing->band_of[wait - drawing->waits.items];
}

/* The suspect's peer and the ends of a cycle keep boxes of their own, which shows the pattern of the rest. */
static void choose_examples(struct drawing *drawing, const json_t *cycle)
{
	ranks_add_json(&drawing->examples, json_array_get(cycle, 0));
	ranks_add_json(&drawing->examples, json_array_get(cycle, 1));
	ranks_add_json(&drawing->examples, json_array_get(cycle, json_array_size(cycle) - 1));
	array_for_each(wait, &drawing->waits)
		if (or_any(drawing->suspect) == (int64_t)number_of(wait) && has_peer(wait))
			ranks_add(&drawing->examples, message_of(wait)->peer);
	ranks_sort(&drawing->examples);
}

static struct ranks awaited_ranks(const struct drawing *drawing)
{
	struct ranks awaited = {};

	array_for_each(wait, &drawing->waits)
		if (has_peer(wait))
			ranks_add(&awaited, message_of(wait)->peer);
	ranks_sort(&awaited);
	return awaited;
}

/* Returns false as soon as there are too many bands, unless no coarser @detail is left to try. */
static bool form_bands(struct drawing *drawing, enum detail detail)
{
	struct ranks apart = detail == BY_PEER ? awaited_ranks(drawing) : drawing->examples;
	bool fits = true;

	drawing->bands = (struct groups){};
	array_for_each(wait, &drawing->waits) {
		const struct message_wait *message = message_of(wait);
		bool blamed = ranks_have(&drawing->blamed, number_of(wait)), alone = ranks_have(&apart, number_of(wait));
		struct band *band;
		char key[128];

		snprintf(key, sizeof(key), "%p %d %" PRId64 " %d %" PRId64 " %" PRId64, wait->place, blamed,
			 alone ? (int64_t)number_of(wait) : -1, detail >= BY_TAG ? message->direction : 0,
			 detail >= BY_TAG ? or_any(message->tag) : 0, detail == BY_PEER ? or_any(message->peer) : 0);
		band = groups_get(&drawing->bands, key, sizeof(*band));
		if (!band->first)
			*band = (struct band){ wait, .blamed = blamed, .singled_out = alone };
		ranks_add(&band->ranks, wait->sighting->rank);
		*slot_of(drawing, wait) = band;
		fits = detail == BY_PLACE || drawing->bands.count <= MOST_BOXES;
		if (!fits)
			break;
	}
	groups_close(&drawing->bands);
	return fits;
}

static int by_importance(const void *first, const void *second)
{
	const struct band *a = *(struct band *const *)first, *b = *(struct band *const *)second;

	return b->blamed - a->blamed ?: b->singled_out - a->singled_out ?:
	       compare64(b->ranks.count, a->ranks.count) ?: compare64(number_of(a->first), number_of(b->first));
}

/* Sorts the bands, and gathers those for which there is no room into the last one. */
static void limit_bands(struct drawing *drawing)
{
	struct groups *bands = &drawing->bands;
	struct band *last;

	array_sort(bands->items, bands->count, sizeof(*bands->items), by_importance);
	if (bands->count <= MOST_BOXES)
		return;
	last = bands->items[MOST_BOXES - 1];
	last->scattered = true;
	for (size_t i = MOST_BOXES; i < bands->count; i++) {
		struct band *band = bands->items[i];

		band->scattered = true;
		last->blamed &= band->blamed;
		ranks_add_all(&last->ranks, &band->ranks);
	}
	bands->count = MOST_BOXES;
	array_for_each(wait, &drawing->waits)
		if ((*slot_of(drawing, wait))->scattered)
			*slot_of(drawing, wait) = last;
}

/*
 * A collective call names no peer, so its arrow goes to the finding's suspect, if that rank is elsewhere.
 * A send or a receive has one peer, which the suspect need not be.
 */
static const struct band *target_of(struct drawing *drawing, const struct rank_wait *wait,
				    const struct rank_wait *suspect)
{
	if (wait->peer)
		return *slot_of(drawing, wait->peer);
	if (has_peer(wait)) {
		ranks_add(&drawing->unseen.ranks, message_of(wait)->peer);
		return &drawing->unseen;
	}
	return wait->call == CALL_COLLECTIVE && suspect && suspect->place != wait->place &&
	       !(*slot_of(drawing, wait))->blamed ? *slot_of(drawing, suspect) : NULL;
}

/* Returns how far the peer's number is from the rank's, by the shorter way round the job. */
static int64_t step_of(const struct drawing *drawing, const struct rank_wait *wait)
{
	uint64_t size = drawing->job->size, peer = message_of(wait)->peer.value, rank = number_of(wait);

	if (peer < size && rank < size && max64(peer, rank) - min64(peer, rank) > size / 2)
		return (int64_t)(peer > rank ? peer - rank - size : peer - rank + size);
	return (int64_t)(peer - rank);
}

static void form_bundles(struct drawing *drawing)
{
	const struct rank_wait *suspect = NULL;

	array_for_each(wait, &drawing->waits)
		if (or_any(drawing->suspect) == (int64_t)number_of(wait))
			suspect = wait;
	array_for_each(wait, &drawing->waits) {
		const struct band *from = *slot_of(drawing, wait), *to;
		const struct message_wait *own = message_of(wait), *first;
		struct bundle *bundle;
		char key[64];

		if (!is_waiting(wait))
			continue;
		to = target_of(drawing, wait, suspect);
		snprintf(key, sizeof(key), "%p %p %d", from, to, has_peer(wait));
		bundle = groups_get(&drawing->bundles, key, sizeof(*bundle));
		if (!bundle->count++)
			*bundle = (struct bundle){ wait, from, to, .count = 1 };
		first = message_of(bundle->first);
		bundle->calls_differ |= wait->place->class->mpi_call != bundle->first->place->class->mpi_call;
		bundle->tags_differ |= or_any(own->tag) != or_any(first->tag) || own->direction != first->direction;
		bundle->peers_differ |= or_any(own->peer) != or_any(first->peer);
		bundle->steps_differ |= step_of(drawing, wait) != step_of(drawing, bundle->first);
		bundle->unpaired |= !wait->peer || wait->peer == wait || wait->peer->peer != wait;
	}
	groups_close(&drawing->bundles);
}

/* Says which ranks of the two boxes the arrow joins. Returns NULL if the boxes' names say so already. */
static const char *describe_peers(const struct drawing *drawing, const struct bundle *bundle)
{
	uint64_t rank = number_of(bundle->first), peer = message_of(bundle->first)->peer.value;
	bool whole = bundle->count == bundle->from->ranks.count;
	const char *who = bundle->count == 1 ? scratch("rank %" PRIu64, rank) : words_count(bundle->count, "rank");
	int64_t step = step_of(drawing, bundle->first);

	if (!has_peer(bundle->first))
		return whole ? NULL : scratch("%s of these", who);
	if (!bundle->peers_differ && whole)
		return bundle->to && bundle->to->ranks.count == 1 ? NULL : scratch("for rank %" PRIu64, peer);
	if (!bundle->peers_differ)
		return scratch("%s for rank %" PRIu64, who, peer);
	if (!bundle->unpaired)
		return scratch("%s in pairs, such as %" PRIu64 " and %" PRIu64, who, rank, peer);
	if (bundle->steps_differ)
		return scratch("%s, such as %" PRIu64 " for %" PRIu64, who, rank, peer);
	return scratch("%s, each for %s", who, step == 1 ? "the next rank" : step == -1 ? "the rank before" :
					       !step ? "itself" : scratch("its own rank %+" PRId64, step));
}

static const char *describe_bundle(const struct drawing *drawing, const struct bundle *bundle)
{
	const struct message_wait *message = message_of(bundle->first);
	const char *peers = describe_peers(drawing, bundle), *what = NULL;

	if (bundle->tags_differ)
		what = "various messages";
	else if (message->direction)
		what = scratch("%s%s", message->direction == MESSAGE_SEND ? "send" : "receive",
			       message->tag.known ? scratch(", tag %" PRIu64, message->tag.value) : "");
	return what && peers ? scratch("%s: %s", what, peers) : what ?: peers;
}

static void add_box(json_t *diagram, struct band *band, const char *blame)
{
	const struct place *place = band->first ? band->first->place : NULL;

	ranks_sort(&band->ranks);
	band->ordered = true;
	band->box = diagram_add_box(diagram, &(struct box){
		.name = ranks_name(&band->ranks), .blame = band->blamed ? blame : NULL, .ranks = band->ranks.count,
		.rank = known(band->ranks.items[0]),
		.where = !place ? "place not known" : band->scattered ? "in other places" :
			 scratch("%s%s", place_describe(place), words_after(&place->class->starts)),
	});
}

/* Returns a band that @band waits for and that has no box yet. Such an order keeps the arrows short. */
static struct band *next_band(const struct drawing *drawing, const struct band *band)
{
	array_for_each(item, &drawing->bundles) {
		const struct bundle *bundle = *item;

		if (bundle->from == band && bundle->to && !bundle->to->ordered)
			return (struct band *)bundle->to;
	}
	return NULL;
}

static int by_weight(const void *first, const void *second)
{
	const struct bundle *a = *(struct bundle *const *)first, *b = *(struct bundle *const *)second;

	return b->from->blamed - a->from->blamed ?: (b->to && b->to->blamed) - (a->to && a->to->blamed) ?:
	       b->from->singled_out - a->from->singled_out ?: compare64(b->count, a->count) ?:
	       compare64(number_of(a->first), number_of(b->first));
}

static json_t *draw(struct drawing *drawing, const char *blame)
{
	struct groups *bundles = &drawing->bundles;
	json_t *diagram = diagram_new();

	array_sort(bundles->items, bundles->count, sizeof(*bundles->items), by_weight);
	array_for_each(item, &drawing->bands)
		for (struct band *band = *item; band && !band->ordered; band = next_band(drawing, band))
			add_box(diagram, band, blame);
	if (drawing->unseen.ranks.count && !drawing->unseen.ordered)
		add_box(diagram, &drawing->unseen, blame);
	for (size_t i = 0; i < min64(bundles->count, MOST_ARROWS); i++) {
		const struct bundle *bundle = bundles->items[i];

		diagram_add_arrow(diagram, &(struct arrow){
			.from = bundle->from->box, .to = bundle->to ? known(bundle->to->box) : (struct maybe){},
			.call = bundle->calls_differ ? "various calls" : bundle->first->place->class->mpi_call,
			.detail = describe_bundle(drawing, bundle), .inferred = bundle->to && !has_peer(bundle->first),
		});
	}
	if (bundles->count > MOST_ARROWS)
		json_put(diagram, "left_out", json_count(bundles->count - MOST_ARROWS));
	return diagram;
}

json_t *rank_diagram(const struct job_verdict *verdict, const struct weighed *finding, const char *blame)
{
	const json_t *json = finding ? finding->finding : NULL;
	struct drawing drawing = {
		.job = verdict->job, .waits = rank_waits_of(verdict->job, &verdict->places),
	};
	enum detail detail = BY_PEER;

	if (!drawing.waits.count)
		return json_null();
	if (finding && json_as_count(json_object_get(json, "rank")).known)
		drawing.blamed = finding->ranks;
	if (finding && is_finding_of_job_rule(json))
		drawing.suspect = json_as_count(json_object_get(json, "rank"));
	drawing.band_of = arena_alloc(drawing.waits.count * sizeof(struct band *));
	choose_examples(&drawing, json_object_get(json_object_get(json, "evidence"), "cycle"));
	while (!form_bands(&drawing, detail))
		detail--;
	limit_bands(&drawing);
	form_bundles(&drawing);
	return draw(&drawing, blame);
}
