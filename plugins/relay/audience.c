#include "audience.h"

#include <stdarg.h>
#include <uthash.h>

#include "names.h"
#include "xml.h"

struct target {
	size_t rows;
	UT_hash_handle hh;
	char pattern[];
};

static void add_row(audience *self, const char *pattern)
{
	struct target *target;
	HASH_FIND_STR(self->targets, pattern, target);
	if (!target) {
		target = calloc(1, sizeof(*target) + strlen(pattern) + 1);
		if (!target)
			abort();
		memcpy(target->pattern, pattern, strlen(pattern) + 1);
		HASH_ADD_STR(self->targets, pattern, target);
	}
	target->rows++;
}

static void remove_row(audience *self, const char *pattern)
{
	struct target *target;
	HASH_FIND_STR(self->targets, pattern, target);
	if (target && --target->rows == 0) {
		HASH_DEL(self->targets, target);
		free(target);
	}
}

void audience_follow(audience *self, const wse_demand *demand)
{
	for (size_t i = 0; i < demand->add_count; i++)
		add_row(self, demand->add[i].target);
	for (size_t i = 0; i < demand->remove_count; i++)
		remove_row(self, demand->remove[i].target);
}

void audience_clear(audience *self)
{
	struct target *each = self->targets;
	HASH_CLEAR(hh, self->targets);
	while (each) {
		struct target *next = each->hh.next;
		free(each);
		each = next;
	}
}

static void add_gap(wse_batch *batch, const char *subject, const char *reason)
{
	wse_batch_addf(batch, subject, WSEVENT "/Gap", "<Gap xmlns=\"" WSEVENT "\">%s</Gap>",
	               reason);
}

void audience_add_gap(const audience *self, wse_batch *batch, const char *subject,
                      const char *format, ...)
{
	writer text;
	va_list arguments;
	va_start(arguments, format);
	vfprintf(writer_open(&text), format, arguments);
	va_end(arguments);
	char *reason = writer_close(&text);
	wse_complain(self->plugin, "%s", reason);
	wse_batch_answer(batch, NULL, NULL);
	add_gap(batch, subject, reason);
	/* A pattern matches its own text. */
	for (const struct target *each = subject ? NULL : self->targets; each;
	     each = each->hh.next) {
		if (!wse_pattern_matches(each->pattern, ""))
			add_gap(batch, each->pattern, reason);
	}
	free(reason);
}
