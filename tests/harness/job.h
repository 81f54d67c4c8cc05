/* One test's process, as the runner sees it. */
#ifndef TESTS_HARNESS_JOB_H
#define TESTS_HARNESS_JOB_H

#include <sys/types.h>

#include "tests/harness/case.h"

typedef enum {
	TEST_JOB_PASSED,
	TEST_JOB_FAILED,
	TEST_JOB_SKIPPED,
	TEST_JOB_OUTCOMES
} test_outcome;

typedef struct {
	const test_case *test;
	pid_t pid; /* also the group of all that it starts; 0 while the job is free */
	int64_t began;
	char folder[32];
} test_job;

void test_job_start(test_job *job, const test_case *test);
/* Kills what is left of the test, prints its outcome, removes its files and frees the job. */
test_outcome test_job_finish(test_job *job, bool verbose);

#endif
