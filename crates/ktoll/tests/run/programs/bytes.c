// Copies its input a byte at a time. It is built in several ways.
#include <unistd.h>

int main(void) {
    char byte;
    while (read(0, &byte, 1) == 1)
        if (write(1, &byte, 1) != 1) return 1;
    return 0;
}
