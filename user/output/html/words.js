// SPDX-License-Identifier: GPL-2.0
/* Formats numbers and reads lists of ranks. The values come from untrusted files. */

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

/*
 * Returns whether @test holds for some span of "0-62,64". The function allocates nothing, since a
 * large job's lists are read again for each rank that is chosen.
 */
function someSpan(ranks, test) {
	let first = -1, last = -1;

	for (let at = 0; at <= ranks.length; at++) {
		const digit = ranks.charCodeAt(at) - 48;

		if (digit >= 0 && digit <= 9) {
			last = 10 * Math.max(last, 0) + digit;
			continue;
		}
		if (ranks[at] !== '-' && last >= 0 && Number.isSafeInteger(last) && test(first < 0 ? last : first, last))
			return true;
		first = ranks[at] === '-' ? last : -1;
		last = -1;
	}
	return false;
}

const hasRank = (ranks, rank) => someSpan(ranks, (first, last) => first <= rank && rank <= last);

function eachRank(ranks, visit) {
	someSpan(ranks, (first, last) => {
		for (let rank = first; rank <= last; rank++)
			visit(rank);
	});
}
