/*
 * Preloaded into wseventd, it adds up the CPU time of the libcurl calls that move a transfer,
 * with the system calls and the callbacks that they make.
 */
#include "tests/bench/curl_meter.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

static _Atomic int64_t nanoseconds;

static int64_t thread_cpu(void)
{
	struct timespec time;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

#define METER(name, parameters, arguments)                               \
	__attribute__((visibility("default"))) CURLMcode name parameters \
	{                                                                \
		static _Thread_local __typeof__(name) *real;             \
		if (!real)                                               \
			real = dlsym(RTLD_NEXT, #name);                  \
		int64_t began = thread_cpu();                            \
		CURLMcode code = real arguments;                         \
		nanoseconds += thread_cpu() - began;                     \
		return code;                                             \
	}

METER(curl_multi_add_handle, (CURLM * multi_handle, CURL *curl_handle), (multi_handle, curl_handle))
METER(curl_multi_remove_handle, (CURLM * multi_handle, CURL *curl_handle),
      (multi_handle, curl_handle))
METER(curl_multi_socket_action,
      (CURLM * multi_handle, curl_socket_t s, int ev_bitmask, int *running_handles),
      (multi_handle, s, ev_bitmask, running_handles))

__attribute__((destructor)) static void write_total(void)
{
	double seconds = (double)nanoseconds / 1e9;
	FILE *file = nanoseconds ? fopen(CURL_METER_FILE, "we") : NULL;
	if (!file)
		return;
	fwrite(&seconds, sizeof(seconds), 1, file);
	fclose(file);
}
