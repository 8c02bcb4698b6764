// SPDX-License-Identifier: GPL-2.0
/* Builds elements. A string only ever becomes a text node, so no name can turn into markup. */

const LONGEST_TEXT = 2000;
const LONGEST_NAME = 200;

function clip(words, most = LONGEST_NAME) {
	return words.length > most ? `${words.slice(0, most)}… (${count(words.length, 'character')})` : words;
}

function fill(element, attributes, children) {
	for (const [name, value] of Object.entries(attributes)) {
		if (typeof value === 'function')
			element.addEventListener(name, value);
		else
			element.setAttribute(name, value);
	}
	for (const child of children.flat(Infinity))
		if (child)
			element.append(child instanceof Node ? child : clip(text(child), LONGEST_TEXT));
	return element;
}

/* @attributes may be just the class. An attribute that is a function listens for that event. */
function el(tag, attributes, ...children) {
	return fill(document.createElement(tag),
		typeof attributes === 'string' ? attributes ? { class: attributes } : {} : attributes, children);
}

function svg(tag, attributes, ...children) {
	return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

function replace(element, ...children) {
	element.textContent = '';
	return fill(element, {}, children);
}

/* Makes the grid one stop for the Tab key, and lets the arrow keys move between its buttons. */
function arrowKeys(grid) {
	const cells = () => Array.from(grid.querySelectorAll('button.mark'));

	function nextLine(all, at, step) {
		const box = index => all[index].getBoundingClientRect();
		const distance = index => Math.abs(box(index).left - box(at).left);
		let to = at;

		while (all[to] && box(to).top === box(at).top)
			to += step;
		while (all[to] && all[to + step] && box(to + step).top === box(to).top &&
		       distance(to + step) < distance(to))
			to += step;
		return to;
	}

	grid.addEventListener('keydown', event => {
		const all = cells(), at = all.indexOf(event.target);
		const move = {
			ArrowLeft: () => at - 1, ArrowRight: () => at + 1,
			ArrowUp: () => nextLine(all, at, -1), ArrowDown: () => nextLine(all, at, 1),
			Home: () => 0, End: () => all.length - 1,
		}[event.key];

		if (at < 0 || !move || event.altKey || event.ctrlKey || event.metaKey)
			return;
		event.preventDefault();
		const cell = all[move()] || all[at];

		cell.focus();
		cell.click();
	});
	return grid;
}

/* Makes @chosen the pressed cell of @grid, and the one at which the Tab key stops. */
function press(grid, chosen) {
	for (const cell of grid.querySelectorAll('button[tabindex="0"]'))
		fill(cell, { tabindex: chosen ? -1 : 0, 'aria-pressed': false }, []);
	if (chosen)
		fill(chosen, { tabindex: 0, 'aria-pressed': true }, []);
}

/* Scrolls @frame, and not the page, until its child @element can be seen. */
function scrollInside(frame, element) {
	const outer = frame.getBoundingClientRect(), inner = element.getBoundingClientRect();

	if (inner.top < outer.top || inner.bottom > outer.bottom)
		frame.scrollTop += inner.top - outer.top - outer.height / 2;
}
