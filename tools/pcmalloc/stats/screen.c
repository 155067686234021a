// SPDX-License-Identifier: MIT
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include "../commands.h"
#include "screen.h"

#define CURSOR_HOME "\033[H"
#define CLEAR_LINE "\033[K"
#define CLEAR_BELOW "\033[J"

enum {
	SIGNALS,
	KEYS
};

static struct pollfd inputs[] = { [SIGNALS] = { -1, POLLIN, 0 }, [KEYS] = { -1, POLLIN, 0 } };
static struct termios found;

bool screen_available(void)
{
	return isatty(STDOUT_FILENO) && strcmp(getenv("TERM") ?: "", "dumb") != 0;
}

/* Keys arrive one by one, and unseen. A job in the background leaves them to the shell. */
static void take_keys(void)
{
	struct termios single;

	if (tcgetpgrp(STDIN_FILENO) != getpgrp() || tcgetattr(STDIN_FILENO, &found))
		return;
	single = found;
	single.c_lflag &= ~(ICANON | ECHO);
	single.c_cc[VMIN] = 1;
	single.c_cc[VTIME] = 0;
	tcsetattr(STDIN_FILENO, TCSANOW, &single);
	inputs[KEYS].fd = STDIN_FILENO;
}

static void return_keys(void)
{
	if (inputs[KEYS].fd >= 0)
		tcsetattr(STDIN_FILENO, TCSANOW, &found);
	inputs[KEYS].fd = -1;
}

void screen_open(void)
{
	static const int handled[] = { SIGINT, SIGTERM, SIGQUIT, SIGTSTP, SIGCONT, SIGWINCH };
	sigset_t signals;

	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(handled); i++)
		sigaddset(&signals, handled[i]);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	inputs[SIGNALS].fd = signalfd(-1, &signals, SFD_CLOEXEC);
	if (inputs[SIGNALS].fd < 0)
		fail(EXIT_FAILURE, "cannot wait for signals: %m");
	take_keys();
	atexit(return_keys);
	/* What the terminal shows goes into its history, and is not written over. */
	for (size_t row = screen_size().rows; row; row--)
		putchar('\n');
}

/* The last row is the cursor's. Some terminals wrap as soon as the last column is written. */
struct screen_size screen_size(void)
{
	struct winsize size = { 0 };

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	return (struct screen_size){ (size.ws_row ?: 24) - 1, (size.ws_col ?: 80) - 1 };
}

void screen_show(const char *page)
{
	struct screen_size size = screen_size();

	fputs(CURSOR_HOME, stdout);
	for (size_t row = 0; row < size.rows && *page; row++) {
		size_t length = strcspn(page, "\n");

		printf("%.*s" CLEAR_LINE "\n", (int)min_size(length, size.columns), page);
		page += length + !!page[length];
	}
	fputs(CLEAR_BELOW, stdout);
	fflush(stdout);
}

static enum screen_event take_signal(void)
{
	struct signalfd_siginfo signal;

	if (read(inputs[SIGNALS].fd, &signal, sizeof(signal)) != sizeof(signal))
		return SCREEN_QUIT;
	switch (signal.ssi_signo) {
	case SIGTSTP:
		return_keys();
		raise(SIGSTOP);
		return SCREEN_REDRAW;
	case SIGCONT:
		return_keys();
		take_keys();
		return SCREEN_REDRAW;
	case SIGWINCH:
		return SCREEN_REDRAW;
	default:
		return SCREEN_QUIT;
	}
}

enum screen_event screen_wait(u64 deadline)
{
	char key;

	if (ferror(stdout))
		return SCREEN_QUIT;
	while (poll(inputs, ARRAY_SIZE(inputs), (int)sub_or_zero(deadline, now_ms())) > 0) {
		if (inputs[SIGNALS].revents)
			return take_signal();
		if (read(STDIN_FILENO, &key, 1) != 1 || key == 'q' || key == 'Q')
			return SCREEN_QUIT;
	}
	return SCREEN_TIME_UP;
}
