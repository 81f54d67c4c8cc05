/* What is to be known of a source, apart from its plugin's options. */
#ifndef WSE_CORE_PROFILE_H
#define WSE_CORE_PROFILE_H

#include <jansson.h>

#include "base/settings/settings.h"

typedef struct {
	char **all;
	size_t count;
} wse_words;

typedef struct {
	char *uri;
	char *topic_namespace; /* NULL: the uri */
	wse_words aliases;
	wse_words targets;
	wse_words readers;
	bool is_restricted; /* to its readers, even if there are none */
	bool retains;
	bool has_history;
	int64_t answer_timeout;
	/* Settings do not tell these two. */
	char *plugin;
	bool takes_publications;
} wse_profile;

void wse_profile_declare(wse_settings *settings);
/* From [source NAME]. The profile is to be freed after a failure too. */
wse_status wse_profile_read(const wse_settings *settings, const char *name, wse_profile *profile_r,
                            wse_error *err);
void wse_profile_free(wse_profile *profile);

/* An object whose members are named as the settings are. NULL if some text is not UTF-8. */
json_t *wse_profile_to_json(const wse_profile *profile);
/* False if it is no profile. */
bool wse_profile_from_json(json_t *object, wse_profile *profile_r);
/* Leaves those readers whom the other admits too. */
void wse_profile_narrow(wse_profile *profile, const wse_profile *other);
bool wse_profile_admits(const wse_profile *profile, const char *user);

#endif
