// SPDX-License-Identifier: GPL-2.0
/* The page's address holds the chosen job and rank, as in "#job=8812&rank=2". */

/* Two users' jobs may have one name, and a job may have none. */
const linkName = (view, job) =>
	job.name && !view.jobs.some(other => other !== job && other.name === job.name) ? job.name : job.key;

function linkTo(view, job, rank) {
	const members = new URLSearchParams({ job: linkName(view, job) });

	if (rank !== undefined)
		members.set('rank', rank);
	return `#${members}`;
}

/* Returns the texts that the address has for the job and the rank. Each is null if it is absent. */
function readLink() {
	const members = new URLSearchParams(location.hash.slice(1));

	return { job: members.get('job'), rank: members.get('rank') };
}

function writeLink(link) {
	try {
		history.replaceState(null, '', link);
	} catch (refusal) {
		/* Browsers refuse this in a sandbox, and when a held key calls it too often. */
	}
}
