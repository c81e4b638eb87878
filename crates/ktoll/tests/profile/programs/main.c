// Writes a log two bytes at a time, then waits for stdin to end. It has no frame pointers.
#include <fcntl.h>
#include <unistd.h>

__attribute__((noinline)) int log_line(int log)
{
	return write(log, "x\n", 2) == 2;
}

int main(void)
{
	int log = open("out", O_WRONLY | O_CREAT | O_TRUNC, 0600);
	for (int line = 0; line < 10000; line++)
		if (!log_line(log))
			return 1;
	char byte = 0;
	return read(STDIN_FILENO, &byte, 1) != 0;
}
