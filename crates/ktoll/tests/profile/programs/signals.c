// Writes a zero byte when it is ready, and then the number of each SIGUSR1 and SIGUSR2 that it gets.
#include "common.h"

#include <signal.h>

int main(void)
{
	sigset_t wanted;
	sigemptyset(&wanted);
	sigaddset(&wanted, SIGUSR1);
	sigaddset(&wanted, SIGUSR2);
	CHECK(sigprocmask(SIG_BLOCK, &wanted, NULL) == 0);
	for (int number = 0;; CHECK(sigwait(&wanted, &number) == 0)) {
		char byte = (char)number;
		CHECK(write(STDOUT_FILENO, &byte, 1) == 1);
	}
}
