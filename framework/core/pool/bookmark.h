/* A bookmark: a cursor written as text, with the identity of its pool. */
#ifndef WSE_CORE_BOOKMARK_H
#define WSE_CORE_BOOKMARK_H

#include "base/error.h"
#include "core/event.h"

/* Always of the same length. */
typedef struct {
	char text[34];
} wse_bookmark;

wse_bookmark wse_bookmark_write(const char *pool_identity, wse_position cursor);
/* WSE_INVALID if it is no bookmark; WSE_EXPIRED if it is another pool's. */
wse_status wse_bookmark_read(const char *text, const char *pool_identity, wse_position *cursor_r,
                             wse_error *err);

#endif
