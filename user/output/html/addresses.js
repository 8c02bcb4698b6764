// SPDX-License-Identifier: GPL-2.0
/* A hole in a child's memory, with what was registered in it and the address that failed. */

/* Addresses do not fit a double. */
const addressOf = value => BigInt(/^0x[0-9a-f]{1,16}$/i.test(text(value)) ? value : 0);

function holePicture(finding) {
	const hole = record(record(finding.evidence).hole), registrations = list(hole.registrations).map(record);
	const start = addressOf(hole.start), length = Number(addressOf(hole.end) - start);
	const failed = finding.time && text(finding.address), path = text(record(hole.mapping).path);
	const share = (address, more = 0) =>
		100 * Math.min(Math.max((Number(addressOf(address) - start) + more) / length, 0), 1);
	const x = share(failed), title = `${size(length)} that a child does not get${path && `, in ${clip(path)}`}`;

	function bar(one) {
		const from = share(one.start), width = Math.max(share(one.start, number(one.length)) - from, 0.4);

		return svg('rect', { class: 'registered', x: `${Math.min(from, 100 - width)}%`, width: `${width}%`, y: 30, height: 22, rx: 2 });
	}

	return length > 0 && el('figure', 'card', el('figcaption', '', tags(finding), el('h3', '', title)),
		svg('svg', { height: 82, role: 'img', 'aria-label': title },
			svg('rect', { class: 'hole', y: 24, width: '100%', height: 34, rx: 3 }), registrations.map(bar),
			svg('text', { y: 74 }, clip(text(hole.start), 20)),
			svg('text', { x: '100%', y: 74, 'text-anchor': 'end' }, clip(text(hole.end), 20)),
			failed && [svg('line', { class: 'fault', x1: `${x}%`, x2: `${x}%`, y1: 8, y2: 62 }),
				svg('text', { class: 'fault', x: `${x}%`, dx: x < 50 ? 6 : -6, y: 18, 'text-anchor': x < 50 ? 'start' : 'end' },
					`failed at ${clip(failed, 20)}`)]),
		few(registrations, 4, one => el('div', 'soft', `Solid: ${size(one.length)} registered at ${clip(text(one.start))}`,
			text(one.device) && ` on ${clip(text(one.device))}`)),
		number(hole.bystander_bytes) > 0 &&
			el('div', 'soft', `Dashed: ${count(hole.bystander_bytes, 'other byte')} that went with it`));
}

function addressSection(view) {
	const findings = view.findings.filter(finding => record(finding.evidence).hole);

	return findings.length > 0 && few(findings, 4, holePicture);
}
