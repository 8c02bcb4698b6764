// SPDX-License-Identifier: GPL-2.0
/* The ranks of a job by node, and the evidence of the chosen one. */

/* A job with more ranks gets an overview, and only the chosen cell's ranks appear below. */
const MOST_CELLS = 1024;
const LONGEST_ROW = 512;
/* A job's size comes from a process's environment, and may be anything. */
const MOST_MISSING = 1 << 20;

const SIGNS = { ended: '↓', elsewhere: '≠', waiting: '=' };

/* Gives each of the job's fates its sign. The first fate that lists a rank marks that rank. */
function fatesOf(view, job) {
	const byId = new Map(view.findings.map(finding => [finding.id, finding]));

	return job.fates.map(fate => {
		const finding = byId.get(fate.finding);

		return { ...fate, finding, sign: SIGNS[fate.kind] || (finding && finding.sign) || '×' };
	});
}

/* Returns the job's fates, each rank's fate and row, and the rows of ranks by node. */
function layOut(view, job) {
	const seen = { kind: 'seen', sign: '·', text: 'no finding', ranks: [job.ranks, ...job.nodes.map(node => node[1])].join() };
	const missing = { kind: 'missing', sign: '?', text: 'named in no answer', ranks: job.size ? `0-${Math.min(job.size, MOST_MISSING) - 1}` : '' };
	const fates = [...fatesOf(view, job), missing, seen], fateOf = new Map(), rowOf = new Map(), rows = [];

	fates.forEach((fate, order) => Object.assign(fate, { order, total: 0 }));
	for (const fate of [...fates.slice(0, -2), seen, missing])
		eachRank(fate.ranks, rank => {
			if (fateOf.has(rank))
				return;
			fateOf.set(rank, fate);
			if (!fate.total++)
				fate.first = rank;
		});

	function addRows(name, ranks) {
		for (let at = 0; at < ranks.length; at += LONGEST_ROW) {
			const row = { name, ranks: ranks.slice(at, at + LONGEST_ROW), index: rows.length };

			rows.push(row);
			for (const rank of row.ranks)
				rowOf.set(rank, rowOf.get(rank) || row);
		}
	}

	for (const [name, ranks] of job.nodes) {
		const numbers = [];

		eachRank(ranks, rank => numbers.push(rank));
		addRows(name, numbers);
	}
	addRows('unknown', [...fateOf.keys()].filter(rank => !rowOf.has(rank)).sort((a, b) => a - b));
	return { fates, fateOf, rowOf, rows };
}

function rankEvidence(view, job, layout, rank, node) {
	const findings = view.findings.filter(finding => finding.job === job.key && hasRank(finding.ranks, rank));
	const stacks = stacksOfRank(view, job, rank);
	const fates = layout.fates.filter(fate => !fate.finding &&
		(fate === layout.fateOf.get(rank) || (!['seen', 'missing'].includes(fate.kind) && hasRank(fate.ranks, rank))));

	return [el('h3', '', `Rank ${rank} `, el('span', 'soft', clip(node))),
		fates.map(fate => el('p', '', capital(clip(fate.text)))),
		few(findings, 4, finding => [tags(finding), el('p', '', headline(finding)),
			text(finding.rank) && finding.rank !== rank &&
				el('p', 'soft', `Alike findings are folded: the evidence is that of rank ${finding.rank}.`),
			evidence(finding).some(Boolean) && foldable('Evidence', () => [el('p', 'code', finding.who), evidence(finding)],
				finding === findings[0] && !(stacks.length && /^(hang\.odd-rank|job\.killed)$/.test(finding.cause)))]),
		few(stacks, 8, ({ steps: [wait, ...stack], telling }) =>
			foldable(`Stack ${wait}`, () => frameList(stack), telling)),
		view.tree.some(isCut) && el('p', 'soft', 'Some stacks were left out of this page, and this rank\'s may be among them.')];
}

function jobMap(view, job) {
	const layout = layOut(view, job), { fateOf, rowOf, rows } = layout;
	const fates = layout.fates.filter(fate => fate.total);
	const large = fateOf.size > MOST_CELLS;
	const rowsInCell = large ? Math.ceil(rows.length / MOST_CELLS) : rows.length;
	const overview = arrowKeys(el('div', { class: 'cells overview', role: 'group', 'aria-label': 'Nodes' }));
	const grid = arrowKeys(el('div', { id: 'cells', role: 'group', 'aria-label': 'Ranks' }));
	const panel = el('div', { class: 'card panel', id: 'rank', role: 'region', 'aria-label': 'The chosen rank', 'aria-live': 'polite' });
	const cells = new Map();
	let shownPart;

	const rowsOf = part => rows.slice(part * rowsInCell, (part + 1) * rowsInCell);
	const cell = (fate, title, click, label) => el('button',
		{ class: `mark ${fate.kind}`, tabindex: -1, title, 'aria-label': title, 'aria-pressed': false, click },
		el('span', '', fate.sign), label);

	function rankCell(rank, row) {
		const fate = fateOf.get(rank);
		const button = cell(fate, `rank ${rank}: ${clip(fate.text)}`, () => choose(rank, row), String(rank));

		cells.set(`${row.index} ${rank}`, button);
		return button;
	}

	function choose(rank, row = rowOf.get(rank)) {
		const part = Math.floor(row.index / rowsInCell);

		if (part !== shownPart) {
			shownPart = part;
			cells.clear();
			replace(grid, rowsOf(part).map(one => el('div', 'node', el('code', '', clip(one.name, 64)),
				el('div', 'cells', one.ranks.map(each => rankCell(each, one))))));
			press(overview, overview.children[part]);
		}
		press(grid, cells.get(`${row.index} ${rank}`));
		replace(panel, rankEvidence(view, job, layout, rank, row.name));
	}

	/* A square shows the first fate, in order, that any of its ranks has. */
	function overviewCell(part) {
		const own = rowsOf(part), names = new Set([own[0].name, own[own.length - 1].name]);
		let best;

		for (const row of own)
			for (const rank of row.ranks)
				if (!best || fateOf.get(rank).order < best.fate.order)
					best = { rank, row, fate: fateOf.get(rank) };
		return cell(best.fate, `${clip([...names].join(' to '))}: ${clip(best.fate.text)}`,
			() => choose(best.rank, best.row));
	}

	function find({ target }) {
		if (rowOf.has(target.valueAsNumber))
			choose(target.valueAsNumber);
		else if (target.value)
			replace(panel, el('p', '', `No answer names rank ${target.value}.`));
	}

	if (!fates.length)
		return el('p', 'soft', 'No answer names a rank of this job.');
	for (let part = 0; large && part * rowsInCell < rows.length; part++)
		overview.append(overviewCell(part));
	grid.style.setProperty('--digits', String([...fateOf.keys()].reduce((a, b) => Math.max(a, b))).length);
	choose(fates[0].first);
	return el('div', 'split', el('div', 'card',
		el('div', 'bar', el('h3', '', count(fateOf.size, 'rank'), job.nodes.length > 0 && ` on ${count(job.nodes.length, 'node')}`),
			el('label', 'soft', 'Go to rank ', el('input', { type: 'number', min: 0, input: find }))),
		el('div', 'legend', few(fates, 8, fate => el('button', { click: () => choose(fate.first) },
			markOf(fate.kind, fate.sign), el('span', '', el('strong', '', count(fate.total, 'rank')), `: ${clip(fate.text)}`)))),
		large && [el('p', 'soft', `Each square is ${rowsInCell > 1 ? `up to ${rowsInCell} nodes` : 'a node'}, ` +
			'with the gravest mark of its ranks. The chosen one is spelt out below.'), overview],
		grid, el('p', 'soft', 'Choose a rank with a click or the arrow keys.',
			!job.size && ' The job\'s size is not known, so it may have more ranks.')), panel);
}

function mapSection(view) {
	const jobs = view.jobs.filter(job => job.nodes.length || job.ranks || job.fates.some(fate => fate.ranks));
	const map = el('div', '');
	const show = index => replace(map, jobMap(view, jobs[index]));

	return jobs.length > 0 && [jobs.length > 1 && el('p', '', el('label', '', 'Job ',
		el('select', { change: event => show(event.target.selectedIndex) }, jobs.map(job =>
			el('option', '', `${clip(job.name || 'without an id', 64)}, of uid ${parseInt(job.key, 10)}`))))), show(0)];
}
