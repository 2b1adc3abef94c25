/* Calls each function of client.lir. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unwind.h>

double weigh(int kind, double x);
int step(int opcode);
int say(const char *text);
int swap_hook(int (*next)(int), int x);
int descend(int depth);
int divide(int x, int y);

static _Unwind_Reason_Code count(struct _Unwind_Context *frame, void *frames) {
    ++*(int *)frames;
    return _URC_NO_REASON;
}

__attribute__((noipa)) int count_frames(void) {
    int frames = 0;
    _Unwind_Backtrace(count, &frames);
    return frames;
}

static int square(int x) { return x * x; }

static void trapped(int number) {
    puts(number == SIGTRAP ? "SIGTRAP" : "SIGILL");
    exit(0);
}

int main(void) {
    printf("weights");
    for (int kind = 0; kind < 5; kind++) printf(" %g", weigh(kind, 2));
    printf("\nsteps %d %d\n", step(1), step(0));
    say("said");
    printf("hook %d", swap_hook(square, 7));
    printf(" %d\n", swap_hook(square, 7));
    printf("frames %d\n", descend(4) - count_frames());
    signal(SIGTRAP, trapped);
    signal(SIGILL, trapped);
    divide(1, 0);
    return 1;
}
