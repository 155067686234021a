// SPDX-License-Identifier: MIT
/*
 * A file is rewound for each run. A pipe is recorded while the first run reads it, and no further:
 * it may never end. A terminal is not passed on. Runs that read at the same time each open the file.
 */
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "compare.h"

static int replayed = -1, piped;
static off_t start;
static pid_t recorder;

static bool write_all(int fd, const char *bytes, ssize_t length)
{
	for (ssize_t written; length; bytes += written, length -= written)
		if ((written = write(fd, bytes, length)) < 0)
			return false;
	return true;
}

/* Exits with errno if the recording is incomplete. */
static void __noreturn record(int to_program)
{
	static char buffer[64 * KiB];
	ssize_t length;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while ((length = read(STDIN_FILENO, buffer, sizeof(buffer))) > 0) {
		if (!write_all(replayed, buffer, length))
			_exit(errno);
		if (!write_all(to_program, buffer, length))
			break;
	}
	_exit(0);
}

static int start_recording(void)
{
	const char *path = scratch_secret_file();
	int ends[2];

	replayed = open(path, O_RDWR | O_CLOEXEC);
	if (replayed < 0 || unlink(path) || pipe2(ends, O_CLOEXEC) || (recorder = fork()) < 0)
		fail_errno("cannot record standard input");
	if (!recorder) {
		close(ends[0]);
		record(ends[1]);
	}
	close(ends[1]);
	piped = ends[0];
	return piped;
}

static int input_begin(void)
{
	if (replayed >= 0) {
		lseek(replayed, start, SEEK_SET);
		return replayed;
	}
	if (isatty(STDIN_FILENO))
		return NO_INPUT;
	start = lseek(STDIN_FILENO, 0, SEEK_CUR);
	if (start >= 0) {
		replayed = STDIN_FILENO;
		return replayed;
	}
	start = 0;
	return start_recording();
}

int input_open(int readers)
{
	int input = input_begin();

	if (input == NO_INPUT)
		return NO_INPUT;
	input = readers > 1 ? open(format("/proc/self/fd/%d", input), O_RDONLY | O_CLOEXEC) :
			      fcntl(input, F_DUPFD_CLOEXEC, 0);
	if (input < 0 || (readers > 1 && lseek(input, start, SEEK_SET) < 0))
		fail_errno("cannot open standard input for each allocator; give it through a pipe");
	return input;
}

void input_close(int input)
{
	if (input != NO_INPUT)
		close(input);
}

void input_end(void)
{
	int status;

	if (!recorder)
		return;
	kill(recorder, SIGKILL);
	waitpid(recorder, &status, 0);
	recorder = 0;
	close(piped);
	if (WIFEXITED(status) && WEXITSTATUS(status))
		fail(EXIT_FAILURE, "cannot record standard input: %s; give it as a file",
		     strerror(WEXITSTATUS(status)));
}
