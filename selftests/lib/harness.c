// SPDX-License-Identifier: GPL-2.0
#include <libgen.h>
#include <stdarg.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>

#include "harness.h"

#define RSEQ_SIZE_WITH_MM_CID 28
#define DEFAULT_TIMEOUT 60

#ifdef ALL_MODES
static const char *const modes[] = { "cid", "cpu", "off" };
#else
static const char *const modes[] = { NULL };
#endif

static struct test *tests, **tests_end = &tests;
static unsigned int totals[KSFT_SKIP + 1], reported;

void test_register(struct test *test)
{
	*tests_end = test;
	tests_end = &test->next;
}

__printf(1, 0) static void write_line(const char *format, va_list args)
{
	char line[1024];
	size_t length;

	vsnprintf(line, sizeof(line), format, args);
	length = strlen(line);
	line[length] = '\n';
	syscall(SYS_write, STDOUT_FILENO, line, length + 1);
}

void note(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	write_line(format, args);
	va_end(args);
}

void test_finish(int verdict, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	write_line(format, args);
	va_end(args);
	_exit(verdict);
}

double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

unsigned int slowdown(void)
{
	const char *factor = getenv("KSELFTEST_SLOWDOWN");

	return factor ? max_size(strtoul(factor, NULL, 10), 1) : 1;
}

void reap(pid_t pid)
{
	int status;

	check(pid > 0, "fork: %m");
	check(waitpid(pid, &status, 0) == pid, "waitpid: %m");
	check(WIFEXITED(status), "a child was killed by SIG%s", sigabbrev_np(WTERMSIG(status)));
	if (WEXITSTATUS(status) == KSFT_SKIP)
		_exit(KSFT_SKIP);
	check(!WEXITSTATUS(status), "a child exited with status %d", WEXITSTATUS(status));
}

/* As fork(), with the child's output going to the new file *@log. */
static pid_t fork_logged(int *log)
{
	const struct rlimit no_core = { 0, 0 };
	pid_t pid;

	*log = memfd_create("output", 0);
	check(*log >= 0, "memfd_create: %m");
	fcntl(*log, F_SETFL, O_APPEND);
	fflush(NULL);
	pid = fork();
	check(pid >= 0, "fork: %m");
	if (!pid) {
		dup2(*log, STDOUT_FILENO);
		dup2(*log, STDERR_FILENO);
		close(*log);
		setrlimit(RLIMIT_CORE, &no_core);
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	}
	return pid;
}

static void take_output(int log, struct outcome *outcome)
{
	ssize_t length = pread(log, outcome->output, sizeof(outcome->output) - 1, 0);

	outcome->output[length > 0 ? length : 0] = '\0';
	close(log);
}

void capture(void (*action)(void), struct outcome *outcome)
{
	int log;
	pid_t pid = fork_logged(&log);

	if (!pid) {
		action();
		exit(0);
	}
	check(waitpid(pid, &outcome->status, 0) == pid, "waitpid: %m");
	take_output(log, outcome);
}

void check_aborts(void (*action)(void), const char *message)
{
	struct outcome outcome;

	capture(action, &outcome);
	check(WIFSIGNALED(outcome.status) && WTERMSIG(outcome.status) == SIGABRT,
	      "no abort for \"%s\": wait status %#x, output \"%s\"", message, outcome.status,
	      outcome.output);
	check(strstr(outcome.output, message), "\"%s\" lacks \"%s\"", outcome.output, message);
}

__noreturn static void execute(const struct test *test, const char *mode)
{
	const char *inherited = getenv("PCMALLOC_CONF");
	char program[PATH_MAX] = "", conf[1024] = "";
	size_t length = 0;

	if (inherited && *inherited)
		length += snprintf(conf, sizeof(conf) / 2, ",%.500s", inherited);
	if (mode)
		length += snprintf(conf + length, sizeof(conf) - length, ",rseq:%s", mode);
	if (test->conf)
		length += snprintf(conf + length, sizeof(conf) - length, ",%s", test->conf);
	if (length)
		setenv("PCMALLOC_CONF", conf + 1, 1);

	check(readlink("/proc/self/exe", program, sizeof(program) - 1) > 0, "/proc/self/exe: %m");
	/* The run path starts at $ORIGIN, which the dynamic linker otherwise takes from /proc. */
	setenv("LD_ORIGIN_PATH", dirname(strdupa(program)), 1);
	setpgid(0, 0);
	if (test->before_exec)
		test->before_exec();
	execl(program, program, "--direct", test->name, NULL);
	fail("exec: %m");
}

/* Returns false if the test ran out of time. */
static bool supervise(const struct test *test, const char *mode, struct outcome *outcome)
{
	double deadline = now() + (test->timeout ?: DEFAULT_TIMEOUT) * slowdown();
	int log;
	pid_t pid = fork_logged(&log), ended;

	if (!pid)
		execute(test, mode);
	while (!(ended = waitpid(pid, &outcome->status, WNOHANG)) && now() < deadline)
		usleep(5000);
	kill(-pid, SIGKILL);
	if (!ended)
		waitpid(pid, &outcome->status, 0);
	take_output(log, outcome);
	return ended;
}

static void report(int verdict, const struct test *test, const char *mode, const char *reason)
{
	totals[verdict]++;
	printf("%s %u %s%s%s", verdict == KSFT_FAIL ? "not ok" : "ok", ++reported, test->name,
	       mode ? "." : "", mode ?: "");
	if (verdict == KSFT_SKIP)
		printf(" # SKIP %s", reason);
	putchar('\n');
}

/* Why @mode cannot be tested here, or NULL. */
static const char *mode_obstacle(const char *mode)
{
	if (!mode || !strcmp(mode, "off"))
		return NULL;
	if (&__rseq_size && !__rseq_size)
		return "libc has not registered rseq";
	if (!&__rseq_size && syscall(SYS_rseq, NULL, 0, 0, 0) && errno != EINVAL)
		return "the kernel refuses rseq";
	if (!strcmp(mode, "cid") && getauxval(AT_RSEQ_FEATURE_SIZE) < RSEQ_SIZE_WITH_MM_CID)
		return "the kernel has no mm_cid";
	return NULL;
}

static void run_test(const struct test *test, const char *mode)
{
	const char *reason = mode_obstacle(mode);
	struct outcome outcome;
	int verdict = KSFT_FAIL;
	bool ended;

	if (reason) {
		report(KSFT_SKIP, test, mode, reason);
		return;
	}
	ended = supervise(test, mode, &outcome);
	for (char *line = strtok(outcome.output, "\n"); line; line = strtok(NULL, "\n")) {
		printf("# %s\n", line);
		reason = line;
	}
	if (!ended)
		printf("# hung or ran out of time\n");
	else if (WIFSIGNALED(outcome.status))
		printf("# killed by SIG%s\n", sigabbrev_np(WTERMSIG(outcome.status)));
	else if (WEXITSTATUS(outcome.status) == KSFT_SKIP && reason)
		verdict = KSFT_SKIP;
	else if (WEXITSTATUS(outcome.status) == KSFT_PASS)
		verdict = KSFT_PASS;
	report(verdict, test, mode, reason);
}

static void run_in_modes(const struct test *test)
{
	const char *wanted = getenv("KSELFTEST_MODES");

	if (test->one_mode || !modes[0]) {
		run_test(test, NULL);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++)
		if (!wanted || strstr(wanted, modes[i]))
			run_test(test, modes[i]);
}

static const struct test *find_test(const char *name)
{
	for (const struct test *test = tests; test; test = test->next)
		if (!strcmp(test->name, name))
			return test;
	fail("Bail out! No test is named %s", name);
}

/* Weak, for helper programs that use the checks and have a main() of their own. */
__attribute__((weak)) int main(int argc, char **argv)
{
	if (argc == 3 && !strcmp(argv[1], "--direct")) {
		if (LIBC_IS_MUSL && &test_preinit)
			test_preinit(argc, argv);
		find_test(argv[2])->run();
		return KSFT_PASS;
	}

	setlinebuf(stdout);
	printf("TAP version 13\n");
	for (int i = 1; i < argc; i++)
		run_in_modes(find_test(argv[i]));
	for (const struct test *test = tests; argc == 1 && test; test = test->next)
		run_in_modes(test);
	printf("1..%u\n", reported);
	if (totals[KSFT_FAIL] || !reported)
		return KSFT_FAIL;
	return totals[KSFT_PASS] ? KSFT_PASS : KSFT_SKIP;
}
