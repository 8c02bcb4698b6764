// SPDX-License-Identifier: GPL-2.0
/* The findings, each with its fix and its evidence. */

const KIND_NAMES = { error: 'error', warning: 'warning', suspect: 'info', kill: 'info', info: 'info' };

const frameList = stack => el('ol', { class: 'frames', start: 0 }, stack.map(frame => el('li', '', frame)));
const isEmpty = value => value === null || (typeof value === 'object' && !Object.keys(value).length);

/* Renders any evidence, so that a new cause needs no code here. */
function facts(value, name = '') {
	if (typeof value !== 'object' || value === null)
		return typeof value === 'number' && value >= 1024 && /bytes|^size$|length|^Vm|^pinned$|^memory\./.test(name) ?
			`${value} (${size(value)})` : String(value);
	if (!Array.isArray(value))
		return el('dl', 'facts', Object.entries(value)
			.filter(([key, inner]) => !isEmpty(inner) && !(name === 'history' && key === 'line'))
			.map(([key, inner]) => fact(key, inner)));
	if (value.some(item => typeof item === 'object'))
		return few(value, 8, item => el('div', 'item', facts(item)));
	return /stack|^loop$/.test(name) ? frameList(value) : value.join(', ');
}

/* A value with parts goes under its name and not beside it, so that depth costs little width. */
function fact(key, value) {
	const deep = typeof value === 'object' && Object.values(value).some(item => typeof item === 'object');
	const shown = deep ? foldable('show', () => facts(value, key)) : facts(value, key);

	return el('div', shown instanceof Node ? 'nested' : '', el('dt', '', clip(key)), el('dd', '', shown));
}

function evidence(finding) {
	const { stack, ...rest } = record(finding.evidence);

	return [list(stack).length > 0 && [el('h4', '', 'Stack, innermost first'), frameList(stack)],
		Object.values(rest).some(value => !isEmpty(value)) && [el('h4', '', 'Recorded'), facts(rest)]];
}

const markOf = (kind, sign) => el('span', { class: `mark ${kind}`, 'aria-hidden': true }, sign);

function tags(finding) {
	return el('div', `tags ${finding.kind}`, finding.sign && markOf(finding.kind, finding.sign),
		el('strong', '', KIND_NAMES[finding.kind], finding.odd === true && ', odd one out'),
		el('code', '', clip(text(finding.cause))),
		finding.time && el('span', '', clip(moment(finding.time))),
		finding.job_name && el('span', '', `job ${clip(finding.job_name)}`));
}

const headline = finding => capital(clip(text(finding.summary) || text(finding.cause)));

const isTold = finding => finding.kind !== 'info';
const harmlessTitle = findings => `${count(findings.length, 'finding')} of no harm, or that only followed another`;

function fixBox(finding) {
	const words = el('span', '', finding.fix);

	return el('div', 'fix', el('p', '',
		el('strong', '', finding.needs_administrator === true ? 'Fix, by an administrator: ' : 'Fix: '), words),
	copyButton(text(finding.fix), words));
}

function findingCard(view, finding) {
	const { hole, history: growth } = record(finding.evidence);
	const job = view.jobs.find(one => one.key === finding.job);

	return el('article', `card finding ${finding.kind}`, tags(finding), el('h3', '', headline(finding)),
		el('p', 'code', finding.who),
		finding.diagram && waitDiagram(finding.diagram, rank => job ? linkTo(view, job, rank) : '#ranks'),
		list(finding.explanation).map(words => el('p', '', words)),
		text(finding.fix) && fixBox(finding),
		hole && el('p', 'soft', el('a', { href: '#addresses' }, 'See the addresses')),
		growth && el('p', 'soft', el('a', { href: '#memory' }, 'See it grow')),
		evidence(finding).some(Boolean) && foldable('Evidence', () => evidence(finding)));
}

function endingCard(view, ending) {
	return el('article', 'card finding ended', el('div', 'tags', el('strong', '', 'unexplained')),
		el('h3', '', capital(clip(ending.text))), el('p', 'code', ending.who),
		el('p', '', view.unexplained));
}

/* These head a page without a finding, the gravest first. Each has a kind and its words. */
const STANDSTILLS = new Map([
	['still', ['suspect', 'No rank moved, and the cause is not known']],
	['killed', ['suspect', 'The job was killed, and nothing else was found']],
	['partly still', ['info', 'No cause found, but part of the job stood still']],
]);

/* The card is green only if nothing stood still and nothing may have been missed. */
function silenceCard(view) {
	const motion = [...STANDSTILLS.keys()].find(one => view.jobs.some(job => job.motion === one));
	const card = (kind, words) => el('article', `card finding ${kind}`, el('h3', '', words));

	if (motion)
		return card(...STANDSTILLS.get(motion));
	if (view.answered_in_part)
		return card('info', 'Nothing found, but only part of the input gave an answer');
	if (view.silence !== 'nothing found')
		return card('info', capital(view.silence));
	if (view.only_stacks)
		return card('info', 'No finding: the stacks below show where each thread was');
	return card(view.gaps.length ? 'info' : 'quiet', 'Nothing found');
}

function placesCard(view, job) {
	return el('article', `card places ${job.culprit && job.culprit.word === 'culprit' ? 'error' : 'suspect'}`,
		el('h4', '', job.motion === 'killed' ? 'Where the ranks were at the kill' : 'Where the ranks were',
			view.jobs.length > 1 && job.name && `, in job ${clip(job.name)}`),
		waitDiagram(job.diagram, rank => linkTo(view, job, rank)));
}

function verdictSection(view) {
	const told = view.findings.filter(isTold), others = view.findings.filter(finding => !isTold(finding));
	const endings = view.jobs.flatMap(job => job.unexplained), card = finding => findingCard(view, finding);
	const drawn = view.jobs.filter(job => job.diagram)
		.sort((a, b) => STANDSTILLS.has(b.motion) - STANDSTILLS.has(a.motion));

	return [few(told, 4, card), few(endings, 4, ending => endingCard(view, ending)),
		!told.length && !endings.length && silenceCard(view), few(drawn, 2, job => placesCard(view, job)),
		view.gaps.length > 0 && el('p', 'soft', el('span', 'flag', 'incomplete '),
			el('a', { href: '#unseen' }, `${count(view.gaps.length, 'gap')} may hide a failure`)),
		others.length > 0 && foldable(el('span', 'soft', harmlessTitle(others)), () => few(others, 8, card))];
}
