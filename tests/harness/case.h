/* Between the runner and the process in which one test runs. */
#ifndef TESTS_HARNESS_CASE_H
#define TESTS_HARNESS_CASE_H

#include "tests/harness/harness.h"

/* The exit status of a test that was skipped, as in Automake. */
#define TEST_SKIPPED 77

typedef struct test_case {
	char *name; /* suite/test */
	void (*run)(void);
	struct test_case *prev, *next;
} test_case;

/* In the order in which they were written. */
const test_case *test_cases(void);
/* Runs the test under CUnit, and exits. */
_Noreturn void test_case_run(const test_case *test, const char *scratch);

/* Called around each test. */
void test_use_scratch(const char *folder);
void test_run_deferred(void);

#endif
