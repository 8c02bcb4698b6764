// SPDX-License-Identifier: GPL-2.0
/* Numbers as a reader wants them, and lists of ranks. Values come from anybody's file. */

const list = value => Array.isArray(value) ? value : [];
const record = value => value && typeof value === 'object' ? value : {};
const text = value => value === null || typeof value === 'object' || value === undefined ? '' : String(value);
const number = value => typeof value === 'number' ? value : 0;
const grouping = new Intl.NumberFormat('en-US', { maximumFractionDigits: 1 });
const count = (value, noun, plural = `${noun}s`) => `${grouping.format(value)} ${value === 1 ? noun : plural}`;
const capital = words => words.charAt(0).toUpperCase() + words.slice(1);
const moment = time => text(time).replace(/^(.{10})T(.{8}).*Z$/, '$1 $2 UTC');

function size(bytes) {
	const units = ['KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'];
	const power = Math.min(Math.floor(Math.log2(number(bytes)) / 10), units.length);

	return power > 0 ? `${grouping.format(bytes / 1024 ** power)} ${units[power - 1]}` :
		count(number(bytes), 'byte');
}

function duration(seconds) {
	const [length, unit] = [[86400, 'd'], [3600, 'h'], [60, 'min']].find(([one]) => seconds >= 2 * one) ||
		[1, 's'];

	return `${grouping.format(seconds / length)} ${unit}`;
}

/* "0-62,64" gives [[0, 62], [64, 64]]. */
function spans(ranks) {
	return (ranks.match(/\d+(-\d+)?/g) || []).map(span => {
		const [first, last = first] = span.split('-').map(Number);

		return [first, last];
	}).filter(([, last]) => Number.isSafeInteger(last));
}

const hasRank = (ranks, rank) => spans(ranks).some(([first, last]) => first <= rank && rank <= last);

function eachRank(ranks, visit) {
	for (const [first, last] of spans(ranks))
		for (let rank = first; rank <= last; rank++)
			visit(rank);
}
