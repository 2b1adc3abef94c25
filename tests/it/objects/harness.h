/* What the C files of signatures.rs share. */
#define MOST_ARGUMENTS 20

typedef int i;
typedef long long q;
typedef void *p;
typedef float f;
typedef double d;
typedef void v;

/* What gcc's code is given it keeps wide, which shows whether a 32-bit value came with its sign extended. */
typedef union {
    i i;
    q q, wide_i, wide_q;
    p p, wide_p;
    f f;
    d d, wide_f, wide_d;
} slot;

extern struct shared {
    slot theirs, format, outgoing[MOST_ARGUMENTS], result, received[MOST_ARGUMENTS], returned[2];
} shared;

extern slot heard[MOST_ARGUMENTS];
void check_heard(void);

int printf(const char *format, ...);
__attribute__((noreturn)) void exit(int status);
