// SPDX-License-Identifier: GPL-2.0
/*
 * Draws who waits for whom. The boxes stand in a column, and the arrows run in lanes to their right.
 * Each end of an arrow has two rows of a grid to itself, with the line between them. So no label can
 * cover another, at any width or on paper, and nothing has to be measured.
 */

function placed(element, row, column) {
	element.style.setProperty('grid-row', row);
	element.style.setProperty('grid-column', column);
	return element;
}

/* Returns the ends of the arrows at one box from the top down, in an order in which few arrows cross. */
function endsAt(box, arrows) {
	const ends = arrows.flatMap((arrow, index) => [
		arrow.from === box && { arrow, index, side: 'tail', other: arrow.to === null ? box : arrow.to },
		arrow.to === box && { arrow, index, side: 'head', other: arrow.from },
	]).filter(Boolean);
	const way = end => Math.sign(end.other - box);

	return ends.sort((a, b) => way(a) - way(b) || b.other - a.other || (way(a) > 0 ? b.index - a.index : a.index - b.index));
}

/* Gives each arrow the innermost lane that is free along its length, and returns the number of lanes. */
function assignLanes(arrows) {
	const top = arrow => Math.min(arrow.tail, arrow.head), bottom = arrow => Math.max(arrow.tail, arrow.head);
	const done = [];

	for (const arrow of [...arrows].sort((a, b) => bottom(a) - top(a) - bottom(b) + top(b))) {
		const beside = done.filter(other => top(other) < bottom(arrow) && top(arrow) < bottom(other));

		arrow.lane = 1 + Math.max(0, ...beside.map(other => other.lane));
		done.push(arrow);
	}
	return Math.max(1, ...arrows.map(arrow => arrow.lane));
}

/* A long list of ranks is cut after a comma. The box gives their number. */
const nameOf = box => box.ranks && box.name.length > 44 ?
	box.name.replace(/^(.{1,36},).*/, '$1…') : clip(box.name);

function diagramBox(box, link) {
	return el('div', box.blame ? 'box blamed' : 'box',
		el('div', 'tags', box.rank === null ? el('b', '', nameOf(box)) :
			el('a', { href: link(box.rank) }, el('b', '', nameOf(box))),
		box.ranks > 3 && el('span', '', count(box.ranks, 'rank')), box.blame && el('span', 'blame', box.blame)),
		box.where && el('div', 'code', clip(box.where, 400)));
}

function diagramArrow(arrow, boxes) {
	const blamed = [arrow.from, arrow.to].some(box => box !== null && boxes[box].blame);
	const kind = `${arrow.inferred ? ' inferred' : ''}${blamed ? ' blamed' : ''}`;
	const target = arrow.to === null ? 'a peer that is not known' : nameOf(boxes[arrow.to]);
	const label = el('div', 'label', arrow.call && el('b', '', clip(arrow.call)),
		arrow.call && arrow.detail && ' · ', arrow.detail && clip(arrow.detail),
		el('span', 'unseen', `: waits for ${target}${arrow.inferred ? ', by inference' : ''}`));

	return [placed(label, arrow.tail - 1, 2), arrow.to === null ?
		placed(el('div', { class: 'stub', 'aria-hidden': true }), arrow.tail, 2) :
		placed(el('div', `arrow ${arrow.head > arrow.tail ? 'down' : 'up'}${kind}`),
			`${arrow.tail} / ${arrow.head}`, `2 / ${3 + arrow.lane}`)];
}

function diagramKey({ arrows, left_out: leftOut }) {
	return [arrows.some(arrow => arrow.to !== null) && 'An arrow points to the one that is waited for. ',
		arrows.some(arrow => arrow.inferred) && 'A dashed one is inferred: the call names no peer. ',
		arrows.some(arrow => arrow.to === null) && '“?” marks a wait whose peer is not known. ',
		leftOut && `There is no room here for ${count(leftOut, 'more arrow')}.`];
}

/* @link gives the address that chooses a rank. */
function waitDiagram(diagram, link) {
	const arrows = diagram.arrows.map(arrow => ({ ...arrow })), grid = el('div', arrows.length ? 'waits' : 'waits bare');
	const rows = [], spans = diagram.boxes.map((box, index) => {
		const first = rows.length + 1, ends = endsAt(index, arrows);

		for (const end of ends) {
			end.arrow[end.side] = rows.length + 2;
			rows.push('minmax(.7rem, auto)', 'minmax(.55rem, auto)');
		}
		rows.push(...ends.length ? [] : ['auto'], '.6rem');
		return `${first} / ${rows.length}`;
	});

	grid.style.setProperty('grid-template-rows', rows.slice(0, -1).join(' '));
	grid.style.setProperty('--lanes', assignLanes(arrows.filter(arrow => arrow.to !== null)));
	fill(grid, {}, diagram.boxes.map((box, index) => [placed(diagramBox(box, link), spans[index], 1),
		arrows.filter(arrow => arrow.from === index).map(arrow => diagramArrow(arrow, diagram.boxes))]));
	return el('figure', { class: 'diagram', 'aria-label': 'Who waits for whom' }, grid,
		el('figcaption', 'soft', diagramKey(diagram)));
}
