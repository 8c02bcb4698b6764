// SPDX-License-Identifier: GPL-2.0
/* Draws pinned memory over time. Each site has its own chart, so no chart depends on a colour. */

const pointsOf = site => list(site.line).filter(point => Array.isArray(point) && number(point[0]) >= 0)
	.map(([ago, bytes]) => [number(ago), Math.max(number(bytes), 0)]);
const endOf = site => Date.parse(text(site.time)) / 1000 || 0;

/* Returns the period that the charts of @sites share. */
function periodOf(sites) {
	const end = Math.max(...sites.map(endOf));
	const start = Math.min(...sites.map(site => endOf(site) - pointsOf(site).reduce((most, [ago]) => Math.max(most, ago), 0)));

	return { end, length: end - start || 1 };
}

/* The drawing stretches to any width. Its labels are outside it, and so keep their size. */
function chart(site, period) {
	const LEFT = 76, RIGHT = 600, TOP = 8, BOTTOM = 76;
	const points = pointsOf(site), most = points.reduce((top, [, bytes]) => Math.max(top, bytes), 0);
	const x = ago => (RIGHT - (period.end - endOf(site) + ago) / period.length * (RIGHT - LEFT)).toFixed(1);
	const y = bytes => (BOTTOM - bytes / most * (BOTTOM - TOP)).toFixed(1);

	if (!most || points.every(([ago]) => ago === points[0][0]))
		return el('p', 'soft', most || points.length < 2 ? 'The history is too short for a chart.' :
			'Its pins were too brief to show in a chart.');
	const path = points.map(([ago, bytes], index) => `${index ? `H${x(ago)}` : `M${x(ago)} ${BOTTOM}`}V${y(bytes)}`).join('');

	return el('div', 'chart', el('div', 'bytes', el('span', '', size(most)), el('span', '', '0')),
		svg('svg', { viewBox: `${LEFT} ${TOP} ${RIGHT - LEFT} ${BOTTOM - TOP}`, preserveAspectRatio: 'none', role: 'img',
			'aria-label': `Up to ${size(most)} in ${duration(period.length)}, and ${size(site.bytes)} at the end` },
		[TOP, BOTTOM].map(level => svg('line', { class: 'axis', x1: LEFT, x2: RIGHT, y1: level, y2: level })),
		svg('path', { class: 'area', d: `${path}V${BOTTOM}Z` }), svg('path', { class: 'line', d: path })),
		el('div', 'times', el('span', '', `${duration(period.length)} earlier`),
			period.end > 0 && el('span', '', moment(new Date(period.end * 1000).toJSON()))));
}

function siteRow(site, period, whose, leak) {
	return el('figure', leak ? 'site leak' : 'site', el('figcaption', '',
		leak && tags(leak), el('h3', '', el('code', '', clip(text(site.site)) || 'site not known')),
		el('p', '', el('strong', '', size(site.bytes)), ` in ${count(number(site.pins), 'pin')} at the end`),
		el('p', 'soft', `${site.processes > 1 ? 'Peaks add up to' : 'Peak'} ${size(site.peak)}`),
		el('p', 'soft', `${size(site.pinned)} pinned in all, and ${size(site.released)} released`),
		el('p', 'soft', whose, site.approximate === true && '. The line is an estimate, since the merged reports overlap.')),
	chart(site, period));
}

function leakRow(finding) {
	const site = record(finding.evidence.history);

	return siteRow(site, periodOf([site]),
		`One process: ${text(site.rank) && `rank ${clip(text(site.rank))}, `}pid ${clip(text(site.pid))} on ${clip(text(site.node))}`, finding);
}

function memorySection(view) {
	const leaks = view.findings.filter(finding => record(finding.evidence).history);
	const byJob = new Map();
	/* The sum over one process is the chart that its leak has already. */
	const isDrawn = site => site.processes === 1 &&
		leaks.some(leak => leak.job_name === site.job_name && record(leak.evidence.history).site === site.site);

	for (const site of view.history.filter(one => !isDrawn(one)))
		byJob.set(site.job_name, [...byJob.get(site.job_name) || [], site]);
	return leaks.length + byJob.size > 0 && [leaks.length > 0 && el('div', 'card', few(leaks, 4, leakRow)),
		few([...byJob], 4, ([name, sites]) => {
			const period = periodOf(sites);

			return el('div', 'card', el('p', 'soft', `${name ? `Job ${clip(name)}` : 'Outside any job'}, ` +
				'summed over its processes. Each chart has its own scale of bytes.'),
			few(sites, 8, site => siteRow(site, period, site.processes && count(site.processes, 'process', 'processes'))));
		})];
}
