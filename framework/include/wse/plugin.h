/* Everything that a plugin needs. */
#ifndef WSE_PLUGIN_H
#define WSE_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <wse/status.h>

typedef enum {
	WSE_ERROR,
	WSE_WARNING,
	WSE_INFO,
	WSE_DEBUG,
} wse_log_level;

typedef enum {
	WSE_TEXT,
	WSE_LIST,     /* text whose key may repeat */
	WSE_PATH,     /* a file name */
	WSE_NUMBER,   /* a whole number, not negative */
	WSE_SIZE,     /* bytes: 512, 64KiB, 1GiB */
	WSE_DURATION, /* 250ms, 30s, 5m, 24h, 7d */
	WSE_BOOLEAN,  /* yes or no */
	WSE_CHOICE,   /* `fallback` lists the choices, as "start|end"; the first is the default */
} wse_option_type;

typedef struct {
	const char *name;
	wse_option_type type;
	const char *fallback; /* NULL: the option is required. "": it may stay unset */
	const char *help;
} wse_option;

#endif
