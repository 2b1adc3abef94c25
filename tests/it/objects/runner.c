/* Runs a LIR program's main as `ppcjit run` does. The argument is its result type. Link with --wrap=main. */
#include <stdio.h>

int int_main(long, long) __asm__("__real_main");
double double_main(long, long) __asm__("__real_main");

void printi(int x) { printf("%d\n", x); }

int __wrap_main(int argc, char **argv) {
    if (argv[1][0] == 'i') printf("Output is: %d\n", int_main(0, 0));
    else printf("Output is: %g\n", double_main(0, 0));
    return 0;
}
