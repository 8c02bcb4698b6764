// SPDX-License-Identifier: GPL-2.0
/* The panel beside the map, with what is known of the chosen rank. */

const isCulprit = (job, rank) => job.culprit !== null && hasRank(job.culprit.ranks, rank);

function rankFinding(finding, rank, open) {
	return [tags(finding), el('p', '', headline(finding)),
		text(finding.rank) && finding.rank !== rank &&
			el('p', 'soft', `Alike findings are folded: the evidence is that of rank ${finding.rank}.`),
		evidence(finding).some(Boolean) &&
			foldable('Evidence', () => [el('p', 'code', finding.who), evidence(finding)], open)];
}

/* What went wrong comes first, then the rank's stacks, and last the findings of no harm. */
function rankEvidence(view, job, layout, rank, node) {
	const findings = view.findings.filter(finding => finding.job === job.key && hasRank(finding.ranks, rank));
	const told = findings.filter(isTold), harmless = findings.filter(finding => !isTold(finding));
	const stacks = stacksOfRank(view, job, rank);
	const fates = layout.fates.filter(fate => !fate.finding &&
		(fate === layout.fateOf.get(rank) || (!['seen', 'missing'].includes(fate.kind) && hasRank(fate.ranks, rank))));
	const repeatsStack = finding => stacks.length > 0 && (finding.of_job === true || finding.cause === 'job.killed');

	return [el('div', 'title', el('h3', '', `Rank ${rank} `, el('span', 'soft', clip(node))),
		isCulprit(job, rank) && el('span', `blame ${job.culprit.word}`, job.culprit.word)),
	fates.map(fate => el('p', '', capital(clip(fate.text)))),
	few(told, 4, finding => rankFinding(finding, rank, finding === told[0] && !repeatsStack(finding))),
	few(stacks, 8, ({ steps: [wait, ...stack], telling }) =>
		foldable(`Stack ${wait}`, () => frameList(stack), telling || stacks.length === 1)),
	view.tree.some(isCut) && el('p', 'soft', 'Some stacks were left out of this page, and this rank\'s may be among them.'),
	harmless.length > 0 && foldable(harmlessTitle(harmless),
		() => few(harmless, 4, finding => rankFinding(finding, rank, false)), !told.length && !stacks.length)];
}
