/* The benchmark's table. */
#ifndef BENCH_ROWS_H
#define BENCH_ROWS_H

#include "tests/bench/trial.h"

enum {
	MOST_ROUNDS = 25
};

/* A trial with its parameter. Rows that name the same one share its rounds. */
typedef struct {
	const char *label;
	trial *run;
	size_t count;
	unsigned rounds; /* unless --rounds says otherwise */
	unsigned done;
	figures results[MOST_ROUNDS];
} workload;

typedef enum {
	REPORT_ONLY,
	AT_LEAST,
	AT_MOST
} bound;

/* With a baseline the goal is for the ratio of the two medians; without, for the median itself. */
typedef struct {
	const char *name;
	workload *work;
	workload *baseline;
	figure shown;
	bound side;
	double goal;
} row;

/* Ends with a row that has no name. */
extern const row rows[];

const char *figure_unit(figure which);

#endif
