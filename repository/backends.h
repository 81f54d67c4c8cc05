/* Chooses the back ends that server.repository and server.pool name. */
#ifndef WSE_REPOSITORY_BACKENDS_H
#define WSE_REPOSITORY_BACKENDS_H

#include "core/pool/pool.h"
#include "core/repository.h"

void wse_backends_declare(wse_settings *settings);
/* Checks both settings, and touches nothing. */
wse_status wse_backends_check(const wse_settings *settings, wse_error *err);
/* By default both live in the `state` folder, which exists and is locked. */
wse_status wse_backends_open_repository(const wse_settings *settings, const char *state,
                                        wse_repository **repository_r, wse_error *err);
wse_status wse_backends_open_pool(const wse_settings *settings, const char *state,
                                  wse_pool **pool_r, wse_error *err);

#endif
