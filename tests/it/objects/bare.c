/* All the C library that harness.c needs, for big-endian ELFv2. Its printf shows each number's bits in hex. */
#include <stdarg.h>

#include "harness.h"

enum { SYS_EXIT = 1, SYS_WRITE = 4 };

static void call_linux(long number, long first, const void *second, long third) {
    register long r0 __asm__("r0") = number, r3 __asm__("r3") = first, r5 __asm__("r5") = third;
    register const void *r4 __asm__("r4") = second;
    __asm__ volatile("sc" : "+r"(r0), "+r"(r3), "+r"(r4), "+r"(r5)
                     :: "r6", "r7", "r8", "r9", "r10", "r11", "r12", "cr0", "ctr", "xer", "memory");
}

void exit(int status) {
    for (;;) call_linux(SYS_EXIT, status, 0, 0);
}

int printf(const char *format, ...) {
    char line[1024], *end = line;
    va_list args;
    va_start(args, format);
    while (*format) {
        if ((*end = *format++) != '%') {
            end++;
            continue;
        }
        slot number;
        switch (*format++) {
        case 's': for (const char *text = va_arg(args, char *); *text;) *end++ = *text++; continue;
        case 'c': *end++ = va_arg(args, int); continue;
        case 'd': number.q = va_arg(args, int); break;
        case 'a': number.d = va_arg(args, double); break;
        case 'p': number.p = va_arg(args, void *); break;
        default: number.q = va_arg(args, long long), format += 2;
        }
        for (int shift = 60; shift >= 0; shift -= 4) *end++ = "0123456789abcdef"[number.q >> shift & 15];
    }
    va_end(args);
    call_linux(SYS_WRITE, 1, line, end - line);
    return end - line;
}

int main(void);

void _start(void) { exit(main()); }
