// Prints many small files, like `cat FILE...`.
// One run opens, reads and closes 64 files. Only a large one takes calls of its own.
#include <err.h>
#include <fcntl.h>
#include <ktoll_batch.h>
#include <stdio.h>
#include <unistd.h>

enum { FILES_A_RUN = 64, SMALL_BYTES = 32768 };

struct chain {
	ktoll_ref path, open, text;
	// A read of one more byte. Only a count of 0 proves the end of a file.
	ktoll_ref more;
};

static struct chain add_chain(ktoll_batch *b)
{
	struct chain chain = { .path = ktoll_path(b, "") };
	chain.open = ktoll_open(b, chain.path, O_RDONLY, 0);
	chain.text = ktoll_read(b, chain.open, ktoll_buffer(b, SMALL_BYTES));
	chain.more = ktoll_read(b, chain.open, ktoll_buffer(b, 1));
	ktoll_close(b, chain.open);
	return chain;
}

static void print(const void *bytes, size_t len)
{
	if (fwrite(bytes, 1, len, stdout) != len)
		err(1, "stdout");
}

static bool print_rest(const char *name, off_t offset)
{
	char block[SMALL_BYTES];
	ssize_t len = -1;
	int fd = open(name, O_RDONLY);
	if (fd >= 0) {
		for (; (len = pread(fd, block, sizeof block, offset)) > 0; offset += len)
			print(block, (size_t)len);
		close(fd);
	}
	if (len < 0)
		warn("%s", name);
	return len == 0;
}

static bool print_file(ktoll_batch *b, const struct chain *chain, const char *name)
{
	size_t len, more;
	const void *text = ktoll_get_data(b, chain->text, &len);
	if (!text || !ktoll_get_data(b, chain->more, &more)) {
		warnx("%s: %s", name, ktoll_error(b));
		return false;
	}
	print(text, len);
	return more == 0 || print_rest(name, (off_t)len);
}

int main(int argc, char **argv)
{
	ktoll_batch *b = ktoll_batch_new();
	struct chain chains[FILES_A_RUN];
	for (int i = 0; i < FILES_A_RUN; i++)
		chains[i] = add_chain(b);
	if (ktoll_batch_build(b, KTOLL_AUTO) != 0)
		errx(1, "%s", ktoll_error(b));

	int status = 0;
	for (int first = 1; first < argc; first += FILES_A_RUN) {
		int len = argc - first < FILES_A_RUN ? argc - first : FILES_A_RUN;
		for (int i = 0; i < FILES_A_RUN; i++) {
			ktoll_set_enabled(b, chains[i].open, i < len);
			if (i < len && ktoll_set_path(b, chains[i].path, argv[first + i]) != 0)
				errx(1, "%s", ktoll_error(b));
		}
		ktoll_batch_run(b);
		for (int i = 0; i < len; i++)
			status |= !print_file(b, &chains[i], argv[first + i]);
	}
	ktoll_batch_free(b);
	if (fflush(stdout) != 0)
		err(1, "stdout");
	return status;
}
