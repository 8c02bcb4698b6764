// SPDX-License-Identifier: GPL-2.0
/* The part of node.h that reads the pids controller. */
#include "source/node.h"

#include <string.h>
#include <unistd.h>

#include "lib/arena.h"
#include "source/parse/mountinfo.h"
#include "source/sysfile.h"

struct hierarchy {
	const char *mount_point;	/* NULL if it is not mounted */
	const char *root;		/* the cgroup that shows there; "" for the top one */
};

static bool lies_under(const char *cgroup, const char *root)
{
	struct span rest = span_of(cgroup);

	return span_skip(&rest, root) && (!rest.length || *rest.at == '/');
}

/* The mount that shows the most of @cgroup's ancestors. A v1 hierarchy comes first. */
static struct hierarchy find_hierarchy(const char *cgroup)
{
	struct span text = sysfile_read("/proc/self/mountinfo");
	struct hierarchy v1 = {}, v2 = {}, *best;
	struct mount_entry mount;

	while (parse_mountinfo(&text, &mount)) {
		const char *root;

		if (span_is(mount.type, "cgroup") && span_lists(mount.options, "pids"))
			best = &v1;
		else if (span_is(mount.type, "cgroup2"))
			best = &v2;
		else
			continue;
		root = span_is(mount.root, "/") ? "" : mountinfo_unescape(mount.root);
		if (lies_under(cgroup, root) && (!best->root || strlen(root) < strlen(best->root)))
			*best = (struct hierarchy){ mountinfo_unescape(mount.point), root };
	}
	return v1.mount_point ? v1 : v2;
}

static void read_level(const struct hierarchy *hierarchy, struct pids_level *level)
{
	const char *below, *directory;
	struct span max;

	if (!hierarchy->mount_point || !lies_under(level->path, hierarchy->root))
		return;
	/* That is how a cgroup outside the reader's namespace is named. */
	below = level->path + strlen(hierarchy->root);
	if (lies_under(below, "/.."))
		return;
	directory = scratch("%s%s", hierarchy->mount_point, below);
	if (access(directory, X_OK))
		return;
	/* The top level has no such file, nor has one without the controller. */
	max = sysfile_read("%s/pids.max", directory);
	level->max = !max.at || span_skip(&max, "max") ? known(UNLIMITED) : span_take_number(&max);
	level->current = sysfile_number("%s/pids.current", directory);
}

void node_read_pids_levels(const char *cgroup, struct pids_levels *levels)
{
	struct hierarchy hierarchy;
	size_t length;

	*levels = (struct pids_levels){};
	if (!cgroup || *cgroup != '/')
		return;
	hierarchy = find_hierarchy(cgroup);
	for (length = strlen(cgroup);;) {
		struct pids_level *level = arena_add(levels);

		level->path = arena_strndup(cgroup, length ?: 1);
		read_level(&hierarchy, level);
		if (length <= 1)
			break;
		length = strrchr(level->path, '/') - level->path;
	}
}
