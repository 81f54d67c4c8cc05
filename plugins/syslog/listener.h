/* The socket that the options name. */
#ifndef SYSLOG_LISTENER_H
#define SYSLOG_LISTENER_H

#include <wse/plugin.h>

/* A descriptor that does not block; or -1, having given up. */
int listener_open(wse_plugin *plugin);
void listener_close(wse_plugin *plugin, int fd);
/* How many datagrams the kernel has had no room for. */
uint32_t listener_drops(int fd);

#endif
