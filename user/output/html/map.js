// SPDX-License-Identifier: GPL-2.0
/* The ranks of a job by node, and the ways to choose one. */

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

/* Returns the map's element, and a function that goes to the rank that a text names. */
function jobMap(view, job, chosen) {
	const layout = layOut(view, job), { fateOf, rowOf, rows } = layout;
	const fates = layout.fates.filter(fate => fate.total);
	const large = fateOf.size > MOST_CELLS;
	const rowsInCell = large ? Math.ceil(rows.length / MOST_CELLS) : rows.length;
	const overview = arrowKeys(el('div', { class: 'cells overview', role: 'group', 'aria-label': 'Nodes' }));
	const grid = arrowKeys(el('div', { id: 'cells', role: 'group', 'aria-label': 'Ranks', tabindex: -1 }));
	const panel = el('div', { class: 'card panel', id: 'rank', role: 'region', 'aria-label': 'The chosen rank', 'aria-live': 'polite', tabindex: -1 });
	const input = el('input', { type: 'number', min: 0, input: typed });
	const finder = el('label', 'finder soft', 'Go to rank ', input);
	const cells = new Map();
	let shownPart, lastRank;

	const rowsOf = part => rows.slice(part * rowsInCell, (part + 1) * rowsInCell);

	function cell(rank, row, whose, label) {
		const fate = fateOf.get(rank), blamed = isCulprit(job, rank);
		const title = `${whose}: ${blamed ? `${job.culprit.word}, ` : ''}${clip(fate.text)}`;

		return el('button', { class: `mark ${fate.kind}${blamed ? ' blamed' : ''}`, tabindex: -1, title, 'aria-label': title,
			'aria-pressed': false, click: event => clicked(rank, row, label && event.detail > 0) },
		el('span', '', fate.sign), label);
	}

	function rankCell(rank, row) {
		cells.set(`${row.index} ${rank}`, cell(rank, row, `rank ${rank}`, String(rank)));
		return cells.get(`${row.index} ${rank}`);
	}

	/* A square shows the first fate, in order, that any of its ranks has. */
	function overviewCell(part) {
		const own = rowsOf(part), names = new Set([own[0].name, own[own.length - 1].name]);
		let best;

		for (const row of own)
			for (const rank of row.ranks)
				if (!best || fateOf.get(rank).order < best.order)
					best = { rank, row, order: fateOf.get(rank).order };
		return cell(best.rank, best.row, clip([...names].join(' to ')));
	}

	function show(rank, row = rowOf.get(rank)) {
		const part = Math.floor(row.index / rowsInCell);

		if (part !== shownPart) {
			shownPart = part;
			cells.clear();
			replace(grid, rowsOf(part).map(one => el('div', 'node', el('code', '', clip(one.name, 64)),
				el('div', 'cells', one.ranks.map(each => rankCell(each, one))))));
		}
		const lit = cells.get(`${row.index} ${rank}`);

		lastRank = rank;
		press(overview, overview.children[part]);
		press(grid, lit);
		replace(panel, rankEvidence(view, job, layout, rank, row.name));
		requestAnimationFrame(() => scrollInside(grid, lit));
	}

	/* A rank that the job lacks leaves no cell lit. */
	function showNamed(words) {
		const rank = /^\d+$/.test(words) ? Number(words) : -1;

		if (rowOf.has(rank))
			return show(rank);
		press(overview, null);
		press(grid, null);
		replace(panel, el('p', '', `No answer names rank ${clip(words, 24)}.`));
	}

	/* On a narrow screen the panel is under the map, and may be out of sight. */
	function revealPanel() {
		if (panel.getBoundingClientRect().top > innerHeight * 0.7)
			finder.scrollIntoView();
	}

	function clicked(rank, row, reveal) {
		input.value = '';
		show(rank, row);
		chosen(rank);
		if (reveal)
			revealPanel();
	}

	function typed() {
		const words = input.value || String(lastRank);

		showNamed(words);
		chosen(words);
		revealPanel();
	}

	function legendLine(fate) {
		return el('button', { click: event => clicked(fate.first, undefined, event.detail > 0) }, markOf(fate.kind, fate.sign),
			el('span', '', el('strong', '', count(fate.total, 'rank')), `: ${clip(fate.text)} `,
				isCulprit(job, fate.first) && el('span', `blame ${job.culprit.word}`, job.culprit.word)));
	}

	function goTo(words) {
		input.value = '';
		showNamed(words === null ? String(job.culprit && rowOf.has(job.culprit.rank) ? job.culprit.rank : fates[0].first) : words);
	}

	if (!fates.length)
		return { element: el('p', 'soft', 'No answer names a rank of this job.'), goTo() {} };
	for (let part = 0; large && part * rowsInCell < rows.length; part++)
		overview.append(overviewCell(part));
	grid.style.setProperty('--digits', String([...fateOf.keys()].reduce((a, b) => Math.max(a, b))).length);
	goTo(null);
	return { goTo, element: el('div', 'split', finder, el('div', 'card map',
		el('h3', '', count(fateOf.size, 'rank'), job.nodes.length > 0 && ` on ${count(job.nodes.length, 'node')}`),
		el('div', 'legend', few(fates, 8, legendLine)),
		large && [el('p', 'soft', `Each square is ${rowsInCell > 1 ? `up to ${rowsInCell} nodes` : 'a node'}, ` +
			'with the gravest mark of its ranks. The chosen one is spelt out below.'), overview],
		grid, el('p', 'soft', el('span', 'hint', 'Choose a rank with a click or the arrow keys.'),
			!job.size && ' The job\'s size is not known, so it may have more ranks.')), panel) };
}

/* The map opens on the job of the gravest finding, or else on one that stood still. */
function firstJob(view, jobs) {
	const byKey = new Map(jobs.map(job => [job.key, job]));
	const gravest = view.findings.find(finding => isTold(finding) && byKey.has(finding.job));

	return gravest ? byKey.get(gravest.job) : jobs.find(job => STANDSTILLS.has(job.motion)) || jobs[0];
}

function mapSection(view) {
	const jobs = view.jobs.filter(job => job.nodes.length || job.ranks || job.fates.some(fate => fate.ranks));
	const holder = el('div', ''), notice = el('div', { role: 'status' });
	const select = el('select', { change() {
		showJob(jobs[select.selectedIndex]);
		remember();
	} }, jobs.map(job => el('option', '', `${clip(job.name || 'without an id', 64)}, of uid ${parseInt(job.key, 10)}`)));
	let shownJob, map, link;

	function remember(rank) {
		link = linkTo(view, shownJob, rank);
		replace(notice);
		writeLink(link);
	}

	function showJob(job) {
		if (job === shownJob)
			return;
		shownJob = job;
		select.selectedIndex = jobs.indexOf(job);
		map = jobMap(view, job, remember);
		replace(holder, map.element);
	}

	/* Returns whether the address makes a choice. A link to a section keeps the earlier choice. */
	function follow() {
		const wanted = readLink();
		const job = jobs.find(one => one.key === wanted.job || one.name === wanted.job && wanted.job !== null);

		showJob(job || shownJob || firstJob(view, jobs));
		if (wanted.job === null && wanted.rank === null) {
			if (link && location.hash)
				writeLink(link);
			return false;
		}
		link = location.hash;
		replace(notice, !job && wanted.job !== null && el('p', '', `No answer names job ${clip(wanted.job, 64)}.`));
		map.goTo(job || wanted.job === null ? wanted.rank : null);
		return true;
	}

	const reveal = () => holder.parentNode.scrollIntoView();

	if (!jobs.length)
		return false;
	/* After a reload, the browser scrolls back to where the reader was. */
	if (follow() && !performance.getEntriesByType('navigation').some(visit => visit.type === 'reload'))
		requestAnimationFrame(reveal);
	addEventListener('hashchange', () => follow() && reveal());
	/* A click on a link to the present address changes nothing, and so sends no event of its own. */
	addEventListener('click', ({ target }) => target.closest('.box a')?.hash === location.hash && reveal());
	return [jobs.length > 1 && el('p', '', el('label', '', 'Job ', select)), notice, holder];
}
