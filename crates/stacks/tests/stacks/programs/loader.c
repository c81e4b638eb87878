#include <dlfcn.h>
#include <unistd.h>

int main(int count, char **arguments) {
    char byte;
    if (count < 2 || read(0, &byte, 1) != 1) {
        return 1;
    }
    long (*exported)(int) = (long (*)(int))dlsym(dlopen(arguments[1], RTLD_NOW), "exported");
    return exported(0) == 1;
}
