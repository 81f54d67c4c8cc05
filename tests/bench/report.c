#include "tests/bench/report.h"

#include <stdio.h>
#include <unistd.h>

static double figure_at(const workload *work, figure which, unsigned percent)
{
	double values[MOST_ROUNDS];
	for (unsigned i = 0; i < work->done; i++)
		values[i] = work->results[i].of[which];
	return percentile(values, work->done, percent);
}

static double median(const workload *work, figure which)
{
	return figure_at(work, which, 50);
}

void report_heading(void)
{
	printf("%ld cores, events of %d bytes, trials at %u%% of full size\n"
	       "spread: highest minus lowest, over the median. CPU: the server's, for each "
	       "item\n\n",
	       sysconf(_SC_NPROCESSORS_ONLN), EVENT_SIZE, options.percent);
	printf("%-23s%-30s%9s %-11s %6s %8s %6s  %s\n", "row", "work", "median", "", "spread",
	       "CPU us", "ratio", "goal");
}

static void print_workload(const char *name, const workload *work, figure which)
{
	double middle = median(work, which);
	double range = figure_at(work, which, 100) - figure_at(work, which, 0);
	printf("%-23s%-30s%9.*f %-11s ", name, work->label, middle < 100 ? 2 : 0, middle,
	       figure_unit(which));
	if (work->done > 1 && middle > 0)
		printf("%5.0f%%", 100 * range / middle);
	else
		printf("%6s", "-");
	printf(" %8.1f", median(work, CPU));
}

bool report_row(const row *line)
{
	double judged = median(line->work, line->shown);
	print_workload(line->name, line->work, line->shown);
	if (line->baseline) {
		judged /= median(line->baseline, line->shown);
		printf(" %6.2f", judged);
	} else {
		printf(" %6s", "-");
	}
	bool reached = line->side == AT_LEAST ? judged >= line->goal : judged <= line->goal;
	if (line->side != REPORT_ONLY)
		printf("  %s %-4g %s", line->side == AT_LEAST ? ">=" : "<=", line->goal,
		       reached ? "reached" : "MISSED");
	putchar('\n');
	if (line->baseline) {
		print_workload("", line->baseline, line->shown);
		putchar('\n');
	}
	fflush(stdout);
	return reached || line->side == REPORT_ONLY;
}
