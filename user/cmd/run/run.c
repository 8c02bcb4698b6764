// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/run/explain.h"
#include "cmd/run/file.h"
#include "cmd/run/observer.h"
#include "lib/ancestor.h"
#include "source/node.h"

static int run_main(const struct options *options)
{
	struct session session = {
		.options = options, .file = -1, .first_error.verbose = options->verbose
	};
	struct actor self = own_actor();
	struct rank rank = rank_of(&self);
	int socket[2] = { -1, -1 };
	pid_t observer = -1;

	session.is_rank = rank.number.known;
	session.node = rank.node ? xstrdup(rank.node) : NULL;
	source_open(&session.source, true);
	if (options->file)
		session.file_name = file_expand(options->file, session.source.node.host, &rank);
	if (session.source.node.module)
		session.port_errors = node_port_errors(session.source.node.module);
	launch_start(&session.job, options->arguments, &session.source);
	if (!session.job.tag && !options->json && !rank.number.value)
		complain(BLIND_BECAUSE "%s", source_module_problem(&session.source, session.source.module_error ?:
										    session.job.listen_error));
	if (options->file)
		session.file = file_open(session.file_name);
	steps_begin(&session.steps, options->arguments);
	roots_add_arguments(options->arguments);
	if (session.source.node.ptrace_scope.value == 1)
		ancestor_listen();
	if (!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, socket))
		observer = observer_start(&session, socket);
	close(socket[0]);
	if (options->kill_hung && observer < 0)
		complain("--kill-hung is off: no process could be started to watch the job");

	session.status = launch_wait(&session.job, socket[1]);
	session.ended = true;
	if (observer < 0 || waitpid(observer, NULL, WNOHANG) ||
	    send(socket[1], &session.status, sizeof(session.status), MSG_NOSIGNAL) < 0)
		observer = observer_start(&session, NULL);
	/* The limit that stopped the job's forks can stop this one. */
	if (observer > 0)
		launch_wait_for_helper(&session.job, observer);
	else
		explain_job(&session);
	json_decref(session.port_errors.counts);
	free(session.node);
	free(session.file_name);
	source_close(&session.source);
	launch_exit_like(session.status);
}

const struct command command_run = {
	.name = "run",
	.arguments = "[--] COMMAND [ARGUMENT...]",
	.summary = "Run a job, then explain what failed among its descendants and its srun's ranks.",
	.details = "The answer goes to stderr, and vmpin exits as COMMAND did.\n"
		   "In text, the first error and a hang are told while the job still runs.",
	.options = TAKES(FILE) | TAKES(CHECK) | TAKES(KILL_HUNG) | TAKES(VERBOSE) | TAKES(SYSROOT),
	.fewest = 1,
	.most = -1,
	.runs_arguments = true,
	.run = run_main,
};
