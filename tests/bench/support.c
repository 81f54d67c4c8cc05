#include "tests/bench/support.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

bench_options options = { .percent = 100 };

size_t scaled(size_t count)
{
	return WSE_MAX(count * options.percent / 100, 1);
}

void die(const char *format, ...)
{
	wse_text words = { 0 };
	va_list arguments;
	va_start(arguments, format);
	wse_text_vaddf(&words, format, arguments);
	va_end(arguments);
	fflush(stdout);
	fprintf(stderr, "bench: %s\n", words.data);
	_exit(1); /* other threads are still at work */
}

void check_call(bool succeeded, const char *what)
{
	if (!succeeded)
		die("%s: %m", what);
}

double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

void sleep_until(double time)
{
	struct timespec until = { .tv_sec = (time_t)time };
	until.tv_nsec = (long)((time - (double)until.tv_sec) * 1e9);
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

pthread_t thread_start(void *(*run)(void *), void *arg)
{
	pthread_t thread;
	errno = pthread_create(&thread, NULL, run, arg);
	check_call(errno == 0, "pthread_create");
	return thread;
}

static int remove_entry(const char *path, const struct stat *status WSE_UNUSED, int kind WSE_UNUSED,
                        struct FTW *place WSE_UNUSED)
{
	return remove(path);
}

void remove_tree(const char *path)
{
	check_call(nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0, path);
	/* Or the next trial's first sync would pay for this one. */
	int folder = open(".", O_RDONLY | O_CLOEXEC);
	check_call(folder >= 0 && fsync(folder) == 0, "fsync");
	close(folder);
}

static int ascending(const void *a, const void *b)
{
	double first = *(const double *)a;
	double second = *(const double *)b;
	return (first > second) - (first < second);
}

double percentile(double *values, size_t count, unsigned percent)
{
	qsort(values, count, sizeof(*values), ascending);
	double rank = (double)(count - 1) * percent / 100;
	size_t below = (size_t)rank;
	size_t above = WSE_MIN(below + 1, count - 1);
	return values[below] + (values[above] - values[below]) * (rank - (double)below);
}
