#include "daemon/daemon.h"

int main(int argc, char **argv)
{
	return wse_daemon_main(argc, argv, NULL);
}
