#include "tests/unit/nats.h"

wse_settings *node_settings(const char *url, const char *const *more)
{
	return storage_settings(rig_join_words(
		WORDS(test_format("server.repository=%s", url), test_format("server.pool=%s", url)),
		more));
}

const char *url_of_server(const wse_rig_nats *nats, int server)
{
	return test_format("nats://127.0.0.1:%d/" RIG_NATS_NAME, rig_nats_port(nats, server));
}

static void close_board(void *board)
{
	wse_board_close(&(wse_board *){ board });
}

wse_status try_board(const char *url, const char *const *more, wse_board **board_r)
{
	wse_settings *settings = node_settings(url, more);
	wse_board *board;
	WSE_TRY(check_storage(settings));
	WSE_TRY(wse_backends_open_board(settings, &board, &test_error));
	test_defer(close_board, board);
	if (board_r)
		*board_r = board;
	return WSE_OK;
}

wse_board *open_board(const char *url)
{
	wse_board *board = NULL;
	REQUIRE_OK(try_board(url, NULL, &board));
	return board;
}

wse_status put_on_board(wse_board *board, const char *key, const char *value)
{
	return wse_board_put(board, key, wse_span_of(value), &test_error);
}

long stream_figure(wse_rig_nats *nats, const char *stream, const char *name)
{
	const char *subject = test_format("$JS.API.STREAM.INFO.%s", stream);
	const char *label = test_format("\"%s\":", name);
	const char *found = NULL;
	AWAIT((found = strstr(rig_nats_request(nats, subject, ""), label)));
	return found ? strtol(found + strlen(label), NULL, 10) : -1;
}
