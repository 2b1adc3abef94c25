/* Counts the primes below a limit. Any C program that keeps to the standard library builds for WebAssembly as it is. */
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    long limit = argc > 1 ? atol(argv[1]) : 100, count = 0;
    char *is_composite = calloc(limit > 0 ? limit : 1, 1);
    if (!is_composite) {
        perror("primes");
        return 1;
    }
    for (long n = 2; n < limit; n++) {
        if (is_composite[n]) continue;
        count++;
        for (long multiple = 2 * n; multiple < limit; multiple += n) is_composite[multiple] = 1;
    }
    printf("There are %ld primes below %ld.\n", count, limit);
    return 0;
}
