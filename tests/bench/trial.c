#include "tests/bench/trial.h"

#include "tests/bench/process.h"

#define PACE (1.0 / 200)

stopwatch stopwatch_start(pid_t server)
{
	return (stopwatch){ .server = server, .cpu = process_cpu(server), .time = now() };
}

figures stopwatch_read(const stopwatch *watch, size_t items, double finished)
{
	double seconds = finished - watch->time;
	return (figures){ {
		[RATE] = (double)items / seconds,
		[CPU] = (process_cpu(watch->server) - watch->cpu) * 1e6 / (double)items,
		[TIME_PER_ITEM] = seconds * 1e6 / (double)items,
	} };
}

figures measure_delay(pid_t server, const ledger *book, size_t events,
                      void (*publish)(void *arg, size_t number), void *arg)
{
	double *delays = wse_alloc(events * sizeof(*delays));
	stopwatch watch = stopwatch_start(server);
	for (size_t i = 0; i < events; i++) {
		double sent = now();
		publish(arg, i);
		sleep_until(sent + PACE);
		delays[i] = (ledger_await(book, i + 1) - sent) * 1e3;
	}
	figures result = stopwatch_read(&watch, events, now());
	result.of[MEDIAN_DELAY] = percentile(delays, events, 50);
	result.of[TAIL_DELAY] = percentile(delays, events, 99);
	free(delays);
	return result;
}
