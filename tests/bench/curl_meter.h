#ifndef BENCH_CURL_METER_H
#define BENCH_CURL_METER_H

/* Written when the metered program exits: one double, the CPU seconds spent inside libcurl. */
#define CURL_METER_FILE "curl-seconds"

#endif
