#ifndef WSE_BASE_THREAD_H
#define WSE_BASE_THREAD_H

#include <pthread.h>
#include <stdint.h>

#include "base/error.h"

/* A joinable thread with all signals blocked, SIGPIPE included. `name` has up to 15 bytes. */
wse_status wse_thread_start(pthread_t *thread_r, const char *name, void *(*run)(void *), void *arg,
                            wse_error *err);

/* Waits for a signal, for at most `ms` of real time. ETIMEDOUT or 0. */
int wse_cond_wait_for(pthread_cond_t *cond, pthread_mutex_t *lock, int64_t ms);

#endif
