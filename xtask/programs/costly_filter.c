/* costly_filter STEPS COMMAND...: runs COMMAND under a seccomp filter that allows every call, after
 * STEPS multiplications that each wait for the one before. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	static struct sock_filter code[BPF_MAXINSNS];
	int steps = argc > 2 ? atoi(argv[1]) : -1;
	unsigned short length = 0;

	if (steps < 0 || steps > BPF_MAXINSNS - 2) {
		fprintf(stderr, "usage: costly_filter STEPS COMMAND...\n");
		return 2;
	}
	/* The kernel skips a filter whose answer depends on the call's number alone. */
	code[length++] = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
						      offsetof(struct seccomp_data, args[0]));
	while (steps--)
		code[length++] = (struct sock_filter)BPF_STMT(BPF_ALU | BPF_MUL | BPF_K, 40503);
	code[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);

	struct sock_fprog filter = { length, code };
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) {
		perror("seccomp");
		return 2;
	}
	execvp(argv[2], argv + 2);
	perror(argv[2]);
	return 2;
}
