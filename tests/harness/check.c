#include "tests/harness/harness.h"

#include <CUnit/CUnit.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

/* A property test that fails tends to fail for thousands of inputs. */
#define MAX_FAILURES 20
#define PAUSE_MICROSECONDS 4000

_Thread_local wse_error test_error;

static pthread_mutex_t cunit_lock = PTHREAD_MUTEX_INITIALIZER;

__attribute__((format(printf, 3, 0))) static void record(test_place at, bool held,
                                                         const char *format, va_list arguments)
{
	pthread_mutex_lock(&cunit_lock);
	CU_assertImplementation(held, at.line, format, at.file, "", CU_FALSE);
	if (!held) {
		printf("%s:%u: ", basename(at.file), at.line);
		vprintf(format, arguments);
		putchar('\n');
		fflush(stdout);
	}
	if (CU_get_number_of_failures() >= MAX_FAILURES)
		test_abandon();
	pthread_mutex_unlock(&cunit_lock);
}

bool test_check(test_place at, bool held, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	record(at, held, format, arguments);
	va_end(arguments);
	return held;
}

void test_fail(test_place at, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	record(at, false, format, arguments);
	va_end(arguments);
	test_abandon();
}

void test_pass(test_place at)
{
	test_check(at, true, "held");
}

bool test_check_int(test_place at, const char *what, intmax_t actual, intmax_t expected)
{
	return test_check(at, actual == expected, "%s is %jd, expected %jd", what, actual,
	                  expected);
}

static const char *shown(const char *text)
{
	return text ? text : "(null)";
}

bool test_check_str(test_place at, const char *what, const char *actual, const char *expected)
{
	return test_check(at, wse_same(actual, expected), "%s\n      is \"%s\"\nexpected \"%s\"",
	                  what, shown(actual), shown(expected));
}

bool test_check_span(test_place at, const char *what, wse_span actual, const char *expected)
{
	return test_check(at, wse_span_equals(actual, expected),
	                  "%s\n      is \"%.*s\"\nexpected \"%s\"", what, (int)actual.size,
	                  shown(actual.data), expected);
}

bool test_check_part(test_place at, const char *what, const char *text, const char *part,
                     bool wanted)
{
	return test_check(at, text && (strstr(text, part) != NULL) == wanted,
	                  "%s should %s \"%s\", and is \"%s\"", what, wanted ? "contain" : "lack",
	                  part, shown(text));
}

bool test_check_status(test_place at, const char *what, wse_status actual, wse_status expected,
                       const char *part)
{
	const char *message = actual == WSE_OK ? "" : test_error.text;

	if (!test_check(at, actual == expected, "%s gave status %d \"%s\", expected status %d",
	                what, (int)actual, message, (int)expected))
		return false;
	return !part || test_check_part(at, "the error", message, part, true);
}

int64_t test_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void test_pause(test_place at, int64_t began, const char *awaited)
{
	if (test_ms() - began > TEST_PATIENCE_MS)
		test_fail(at, "waited in vain for %s", awaited);
	usleep(PAUSE_MICROSECONDS);
}
