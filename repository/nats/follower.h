/* Tells of changed documents on a thread of its own, so that whoever is told may block, or fail. */
#ifndef WSE_REPOSITORY_NATS_FOLLOWER_H
#define WSE_REPOSITORY_NATS_FOLLOWER_H

#include "core/store.h"
#include "repository/nats/view.h"

typedef struct wse_follower wse_follower;

wse_status wse_follower_start(wse_view *view, wse_follower **follower_r, wse_error *err);
void wse_follower_stop(wse_follower **follower);
/* As the repository's `follow`. */
void wse_follower_set(wse_follower *follower, wse_document_follower *changed, void *arg);
/* Waits until all that the view has shown by now was told, for as long as that gets on. */
wse_status wse_follower_await(wse_follower *follower, wse_error *err);
bool wse_follower_is_calling(const wse_follower *follower);

#endif
