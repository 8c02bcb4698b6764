// SPDX-License-Identifier: GPL-2.0
/* The merged stacks. */

/* At most this many branches are open at first. */
const MOST_OPEN = 60;

/* A branch tells if it leads to an MPI call or an odd rank. Helper threads are alike everywhere. */
function tells(branch) {
	if (branch.tells === undefined)
		branch.tells = Boolean(branch.odd || branch.inside) || list(branch.branches).some(tells);
	return branch.tells;
}

const isCut = branch => Boolean(branch.left_out) || list(branch.branches).some(isCut);

function branchList(branches, budget) {
	const anyTells = branches.some(tells);
	/* Move the odd branches up, because they are small and would come last. */
	const odd = branches.length > 12 ? branches.filter(branch => branch.odd).slice(-4) : [];
	const sorted = [branches[0], ...odd, ...branches.slice(1)].filter(Boolean);

	return few([...new Set(sorted)], 24, branch => branchOf(branch, !anyTells || tells(branch), budget));
}

function branchOf(branch, wanted, budget) {
	if (branch.left_out)
		return el('div', 'rest', `${count(branch.left_out, 'branch', 'branches')} left out, to keep the page small`);
	const [first, ...steps] = branch.steps, all = list(branch.branches);
	const inside = branch.inside ? [] : all.filter(one => one.inside);
	const outside = branch.inside ? all : all.filter(one => !one.inside);
	const title = [clip(first, 400), steps.length > 0 && el('span', 'rest', ` … ${clip(steps[steps.length - 1])}`),
		el('span', 'who', branch.who), branch.odd && el('span', 'flag', '◀ odd one out')];

	if (!steps.length && !all.length)
		return el('div', '', title);
	return foldable(title, () => [steps.map(step => el('div', '', step)), branchList(outside, budget),
		inside.length > 0 && foldable('inside MPI', () => branchList(inside, { left: MOST_OPEN }), false, 'inside')],
	wanted && budget.left-- > 0);
}

function treeSection(view) {
	const budget = { left: MOST_OPEN }, anyTells = view.tree.some(tells);
	const roots = [...view.tree.filter(tells), ...view.tree.filter(root => !tells(root))];

	return view.tree.length > 0 && [el('p', 'soft', 'Outermost call first. Threads that are alike share a branch.'),
		el('div', 'card tree', few(roots, 12, root => branchOf(root, !anyTells || tells(root), budget)))];
}

/* Returns a rank's stacks, telling ones first. Each is a wait, then frames from the innermost. */
function stacksOfRank(view, job, rank) {
	const stacks = [];

	function walk(branch, above, telling) {
		const steps = above.concat(branch.steps || []);

		if (branch.ranks && hasRank(branch.ranks, rank))
			stacks.push({ steps: steps.slice(1).reverse(), telling: telling || tells(branch) });
		for (const inner of list(branch.branches))
			walk(inner, steps, telling || Boolean(branch.odd));
	}

	for (const root of view.tree)
		if (root.job === job.key)
			walk(root, [], false);
	return stacks.sort((a, b) => b.telling - a.telling);
}
