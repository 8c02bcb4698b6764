// SPDX-License-Identifier: GPL-2.0
/* A button that copies a text. */

/* Copies @words, which @shown displays. If the browser forbids that, @shown is left selected. */
async function copyText(words, shown) {
	try {
		await navigator.clipboard.writeText(words);
		return true;
	} catch (refusal) {
		/* A page that came by plain HTTP has no clipboard object. */
		getSelection().selectAllChildren(shown);
		return document.execCommand('copy');
	}
}

function copyButton(words, shown) {
	const button = el('button', { class: 'plain copy', 'aria-live': 'polite', title: 'Copy the fix',
		async click() {
			replace(button, await copyText(words, shown) ? 'Copied' : 'Press Ctrl+C');
		},
		blur: () => replace(button, 'Copy') }, 'Copy');

	return button;
}
