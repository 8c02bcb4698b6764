// SPDX-License-Identifier: GPL-2.0
/* Puts the page together from the view that view.c made. */

const BLIND_SPOTS = new Map([
	['xpmem', 'xpmem lets one rank map another\'s memory. Nothing counts the pages that it holds, so they do not show as pinned memory.'],
	['knem', 'knem copies between the ranks of a node. Nothing counts the pages that it holds, so they do not show as pinned memory.'],
	['processes that the reader may not see', 'An answer leaves out the processes that its user may not inspect, such as those of other users.'],
]);

function whenTaken(view) {
	const first = moment(view.first_time), last = moment(view.last_time);

	if (!first)
		return last ? `Taken up to ${last}` : 'The answers do not say when they were taken';
	return first === last ? `Taken at ${first}` : `Taken from ${first} to ${last}`;
}

function unseenSection(view) {
	const part = (title, lines) => lines.length > 0 &&
		[el('h4', '', title), few(lines, 20, line => el('p', '', line))];

	return el('div', 'card',
		view.gaps.length ? part('Gaps, which may hide a failure', view.gaps) : el('p', '', 'No answer reported a gap.'),
		part('Limits of these answers', view.notes),
		part('Blind spots: what vmpin cannot see in any job', view.blind_spots.map(name =>
			BLIND_SPOTS.get(name) || `The release that wrote these answers does not see ${text(name)}.`)),
		part('Libraries that replace calls', view.interposers.map(one =>
			`${text(one.object)} replaces ${list(one.symbols).map(text).join(', ')} in pid ${text(one.pid)}`)),
		part('Left out, to keep this page small', view.left_out.map(noun => `Some ${noun}: 'vmpin report --json' has all.`)));
}

function main() {
	const view = JSON.parse(document.getElementById('view').textContent);
	const names = view.jobs.map(job => job.name).filter(Boolean);
	const title = `vmpin report${names.length > 1 ? `: ${count(names.length, 'job')}` : names.length ? `: job ${clip(names[0], 64)}` : ''}`;

	view.findings.filter(isTold).forEach((finding, index) => {
		finding.sign = 'ABCDEFGHIJKLMNOPQRSTUVWXYZ'[index] || '*';
	});
	const sections = [
		['verdict', 'Verdict', verdictSection(view)],
		['ranks', 'Ranks', mapSection(view), 'ranks'],
		['stacks', 'Stacks', treeSection(view), 'stacks of all threads'],
		['addresses', 'Addresses', addressSection(view)],
		['memory', 'Pinned memory', memorySection(view), 'history of pinned memory'],
		['unseen', 'What was not seen', unseenSection(view)],
	];
	const shown = sections.filter(([, , content]) => content);
	const absent = sections.filter(([, , content, noun]) => !content && noun).map(([, , , noun]) => `no ${noun}`);

	if (absent.length)
		shown[shown.length - 1][2].append(el('p', 'soft', `These answers hold ${absent.join(', and ')}.`));
	document.title = title;
	/* The page shows the text report until here, so the text stays if the script cannot run. */
	replace(document.body,
		el('header', '', el('div', '', el('h1', '', title),
			view.host_count > 0 && el('p', 'soft', `Answers from ${count(view.host_count, 'node')}: ${clip(view.hosts)}`),
			el('p', { class: 'soft', id: 'taken' }, whenTaken(view))),
		el('nav', '', shown.map(([id, name]) => el('a', { href: `#${id}` }, name)))),
		el('main', '', shown.map(([id, name, content]) =>
			el('section', { id }, el('h2', id === 'verdict' ? 'unseen' : '', name), content))),
		el('footer', '', `Made by vmpin ${view.version}.`));
	unfoldForPrinting();
}

main();
