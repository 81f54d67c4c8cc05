/* Memory and strings that last as long as the test. */
#include "tests/harness/case.h"

#include <pthread.h>
#include <utlist.h>

typedef struct deferred {
	void (*release)(void *);
	void *arg;
	struct deferred *next;
} deferred;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* Guarded by `lock`. Blocks go last, so that whatever is deferred can still use them. */
static deferred *actions, *blocks;

static void push(deferred **list, void (*release)(void *), void *arg)
{
	deferred *entry = WSE_NEW(deferred);

	*entry = (deferred){ .release = release, .arg = arg };
	pthread_mutex_lock(&lock);
	LL_PREPEND(*list, entry);
	pthread_mutex_unlock(&lock);
}

static deferred *pop(deferred **list)
{
	pthread_mutex_lock(&lock);
	deferred *entry = *list;
	if (entry)
		*list = entry->next;
	pthread_mutex_unlock(&lock);
	return entry;
}

static void drain(deferred **list)
{
	for (deferred *entry; (entry = pop(list)); free(entry))
		entry->release(entry->arg);
}

void test_defer(void (*release)(void *), void *arg)
{
	push(&actions, release, arg);
}

void *test_keep(void *block)
{
	push(&blocks, free, block);
	return block;
}

void test_run_deferred(void)
{
	drain(&actions);
	drain(&blocks);
}

char *test_format(const char *format, ...)
{
	wse_text text = { 0 };
	va_list arguments;

	va_start(arguments, format);
	wse_text_vaddf(&text, format, arguments);
	va_end(arguments);
	return test_keep(wse_text_take(&text));
}

char *test_repeat(const char *piece, size_t times)
{
	wse_text text = { 0 };

	for (size_t i = 0; i < times; i++)
		wse_text_add(&text, piece);
	return test_keep(wse_text_take(&text));
}

char *test_replace(const char *text, const char *old, const char *replacement)
{
	wse_text out = { 0 };

	for (const char *hit; (hit = strstr(text, old)); text = hit + strlen(old)) {
		wse_text_add_span(&out, (wse_span){ text, (size_t)(hit - text) });
		wse_text_add(&out, replacement);
	}
	wse_text_add(&out, text);
	return test_keep(wse_text_take(&out));
}

size_t test_count(const char *text, const char *part)
{
	const char *end = text + strlen(text);
	size_t size = strlen(part);
	size_t count = 0;

	for (; (text = memmem(text, (size_t)(end - text), part, size)); text += size)
		count++;
	return count;
}
