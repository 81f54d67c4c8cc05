#include "child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define STREAMS 3

static void close_one(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

/* The daemon's threads block every signal, and it ignores some. A program would inherit both. */
static void begin_attributes(posix_spawnattr_t *attributes)
{
	sigset_t none, all;
	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_init(attributes);
	posix_spawnattr_setsigmask(attributes, &none);
	posix_spawnattr_setsigdefault(attributes, &all);
	posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
	                                             POSIX_SPAWN_SETSID);
}

static int spawn(pid_t *pid_r, const char *command, const int streams[STREAMS])
{
	posix_spawnattr_t attributes;
	posix_spawn_file_actions_t actions;
	begin_attributes(&attributes);
	posix_spawn_file_actions_init(&actions);
	int error = 0;
	for (int i = 0; i < STREAMS && !error; i++)
		error = posix_spawn_file_actions_adddup2(&actions, streams[i], i);
	if (!error)
		error = posix_spawn_file_actions_addclosefrom_np(&actions, STREAMS);
	char *words[] = { "sh", "-c", (char *)command, NULL };
	if (!error)
		error = posix_spawn(pid_r, "/bin/sh", &actions, &attributes, words, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return error;
}

static int open_pipe(int *ours_r, int *theirs_r, bool we_read)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return errno;
	*ours_r = ends[!we_read];
	*theirs_r = ends[we_read];
	return fcntl(*ours_r, F_SETFL, O_NONBLOCK) == 0 ? 0 : errno;
}

int child_start(child *self, const char *command)
{
	*self = (child){ .input = -1, .output = -1, .errors = -1, .exited = -1 };
	int *ours[STREAMS] = { &self->input, &self->output, &self->errors };
	int theirs[STREAMS] = { -1, -1, -1 };
	int error = 0;
	for (int i = 0; i < STREAMS && !error; i++)
		error = open_pipe(ours[i], &theirs[i], i != STDIN_FILENO);
	if (!error)
		error = spawn(&self->pid, command, theirs);
	for (int i = 0; i < STREAMS; i++)
		close_one(&theirs[i]);
	if (!error && (self->exited = (int)syscall(SYS_pidfd_open, self->pid, 0)) < 0) {
		error = errno;
		child_kill(self, NULL, 0);
	}
	if (error)
		child_close(self);
	return error;
}

void child_ask_to_stop(child *self)
{
	close_one(&self->input);
	kill(-self->pid, SIGTERM);
}

void child_kill(child *self, char *how, size_t size)
{
	/* Before it is reaped, while the group's number can be nobody else's. */
	kill(-self->pid, SIGKILL);
	int status = 0;
	if (waitpid(self->pid, &status, 0) < 0)
		snprintf(how, size, "has ended");
	else if (WIFSIGNALED(status))
		snprintf(how, size, "was ended by signal %d", WTERMSIG(status));
	else
		snprintf(how, size, "exited with status %d", WEXITSTATUS(status));
}

void child_close(child *self)
{
	close_one(&self->input);
	close_one(&self->output);
	close_one(&self->errors);
	close_one(&self->exited);
	self->pid = 0;
}
