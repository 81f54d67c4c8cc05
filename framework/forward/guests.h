/* The requests that this node runs for others. */
#ifndef WSE_FORWARD_GUESTS_H
#define WSE_FORWARD_GUESTS_H

#include "forward/channel.h"

typedef struct wse_guests wse_guests;

/* Borrows the channel. */
wse_guests *wse_guests_new(const wse_channel *channel);
/* Once the server's loop has stopped. */
void wse_guests_free(wse_guests **guests);
/* From any thread: a request, a reminder, or what became of an answer. It does not block. */
void wse_guests_hear(wse_guests *guests, wse_saying saying, const wse_uuid *sender,
                     wse_span message);

#endif
