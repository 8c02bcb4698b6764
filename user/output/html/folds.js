// SPDX-License-Identifier: GPL-2.0
/* Content that is built only when it is asked for, which keeps a large job's page quick. */

/* Printing opens this many folds at most. Those that stay shut are printed as shut. */
const MOST_PRINTED = 5000;

/* Each fold has a function here that opens it at once, and returns a function that shuts it again. */
const openers = new WeakMap();

function foldable(summary, build, open = false, kind = '') {
	const details = el('details', kind, el('summary', '', summary));
	const show = () => details.children.length > 1 || details.append(el('div', 'under', build()));

	details.addEventListener('toggle', show);
	openers.set(details, () => {
		details.open = true;
		show();
		return () => details.removeAttribute('open');
	});
	if (open)
		openers.get(details)();
	return details;
}

/* Builds the first @step items, and a button that shows the next @step. */
function few(items, step, build, from = 0) {
	const left = items.length - from - step;
	const more = left > 0 && el('button', { class: 'plain more', click: () => showMore(step).focus() },
		`Show more (${grouping.format(left)} left)`);

	function showMore(many) {
		const lot = el('div', { tabindex: -1 }, few(items, many, build, from + step));

		more.replaceWith(lot);
		return lot;
	}

	if (more)
		openers.set(more, () => {
			const lot = showMore(left);

			return () => lot.replaceWith(more);
		});
	return [items.slice(from, from + step).map(item => build(item)), more];
}

/* Paper cannot be clicked, so all folds are open while the page is printed. Outer folds go first. */
function unfoldForPrinting() {
	const closers = [];

	addEventListener('beforeprint', () => {
		for (let before = -1; closers.length > before;) {
			before = closers.length;
			for (const fold of document.querySelectorAll('.more, details:not([open])'))
				if (closers.length < MOST_PRINTED)
					closers.push(openers.get(fold)());
		}
	});
	addEventListener('afterprint', () => closers.splice(0).reverse().forEach(close => close()));
}
