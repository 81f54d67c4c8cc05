/* An event source inside a program. It publishes its input, and prints what is published. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wse/server.h>

static void print(const wse_notification *event, void *out)
{
	fprintf(out, "%s: %s\n", event->subject, event->xml);
	fflush(out);
}

static wse_status serve(wse_server *server, char **settings, wse_error *err)
{
	wse_status status = wse_server_add_source(server, "app", NULL, err);
	for (; status == WSE_OK && *settings; settings++)
		status = wse_server_set(server, *settings, err);
	if (status == WSE_OK)
		status = wse_server_start(server, err);
	if (status == WSE_OK)
		status = wse_server_subscribe(server, "app", "console/**", WSE_FROM_NOW, print,
		                              stdout, err);

	char line[1024];
	while (status == WSE_OK && fgets(line, sizeof(line), stdin))
		status = wse_server_publish(server, "app", "console/input", NULL, WSE_LINE, line,
		                            strcspn(line, "\n"), err);
	return status;
}

/* Its arguments are settings, such as server.listen=http://127.0.0.1:5985 */
int main(int argc, char **argv)
{
	wse_error err;
	wse_server *server = wse_server_new();
	wse_status status = serve(server, argv + (argc > 0), &err);
	if (status != WSE_OK)
		fprintf(stderr, "%s\n", err.text);
	wse_server_free(&server);
	return status == WSE_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
