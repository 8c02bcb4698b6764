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
			.map(([key, inner]) => [el('dt', '', clip(key)), el('dd', '',
				text(inner) || !Object.values(inner).some(item => typeof item === 'object') ?
					facts(inner, key) : foldable('show', () => facts(inner, key)))]));
	if (value.some(item => typeof item === 'object'))
		return few(value, 8, item => el('div', '', facts(item)));
	return /stack|^loop$/.test(name) ? frameList(value) : value.join(', ');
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

function findingCard(finding) {
	const { hole, history } = record(finding.evidence);

	return el('article', `card finding ${finding.kind}`, tags(finding), el('h3', '', headline(finding)),
		el('p', 'code', finding.who), list(finding.explanation).map(words => el('p', '', words)),
		text(finding.fix) && el('p', 'fix',
			el('strong', '', finding.needs_administrator === true ? 'Fix, by an administrator: ' : 'Fix: '),
			finding.fix),
		hole && el('p', 'soft', el('a', { href: '#addresses' }, 'See the addresses')),
		history && el('p', 'soft', el('a', { href: '#memory' }, 'See it grow')),
		evidence(finding).some(Boolean) && foldable('Evidence', () => evidence(finding)));
}

function endingCard(view, ending) {
	return el('article', 'card finding ended', el('div', 'tags', el('strong', '', 'unexplained')),
		el('h3', '', capital(clip(ending.text))), el('p', 'code', ending.who),
		el('p', '', view.unexplained));
}

function silenceCard(view) {
	const silent = view.silence === 'nothing found';

	return el('article', `card finding ${silent && !view.gaps.length && !view.only_stacks ? 'quiet' : 'info'}`,
		el('h3', '', silent && view.only_stacks ? 'No finding: the stacks below show where each thread was' :
			capital(view.silence)));
}

function verdictSection(view) {
	const told = view.findings.filter(finding => finding.kind !== 'info');
	const others = view.findings.filter(finding => finding.kind === 'info');
	const endings = view.jobs.flatMap(job => job.unexplained);

	return [few(told, 4, findingCard), few(endings, 4, ending => endingCard(view, ending)),
		!told.length && !endings.length && silenceCard(view),
		view.gaps.length > 0 && el('p', 'soft', el('span', 'flag', 'incomplete '),
			el('a', { href: '#unseen' }, `${count(view.gaps.length, 'gap')} may hide a failure`)),
		others.length > 0 && foldable(el('span', 'soft', count(others.length, 'finding'),
			' of no harm, or that only followed another'), () => few(others, 8, findingCard))];
}
