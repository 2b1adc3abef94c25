/* A session keeps within its `heap-limit`, as measured by standing in for glibc's allocator. It prints only what fails. */
#include <malloc.h>
#include <stdio.h>
#include <string.h>

#include "ppcjit.h"

void *__libc_malloc(size_t size);
void __libc_free(void *block);

static long held, peak;

void *malloc(size_t size) {
    void *block = __libc_malloc(size);
    if ((held += (long)malloc_usable_size(block)) > peak) peak = held;
    return block;
}

void free(void *block) {
    held -= (long)malloc_usable_size(block);
    __libc_free(block);
}

void *calloc(size_t count, size_t size) {
    void *volatile block = malloc(count * size);
    return memset(block, 0, count * size);
}

/* It always moves the block, as the freestanding library does. */
void *realloc(void *old, size_t size) {
    void *block = malloc(size);
    if (old) memcpy(block, old, size < malloc_usable_size(old) ? size : malloc_usable_size(old));
    free(old);
    return block;
}

static ppcjit_session session;
static int failures;

#define CHECK(truth) ((truth) ? (void)0 : (void)(failures++, printf("line %d: %s; %s\n", __LINE__, #truth, ppcjit_message(session))))

static void set_limit(long bytes) {
    char text[24];
    sprintf(text, "%ld", bytes);
    CHECK(ppcjit_set(session, "heap-limit", text) == PPCJIT_STATUS_OK);
}

/* Builds a function `(i) i` that adds `count`, with an exit at each step. */
static ppcjit_status build(int count, ppcjit_unit *unit) {
    static int serial;
    char name[32];
    sprintf(name, "a_function_called_%d", serial++);
    ppcjit_status status = ppcjit_build(session, name, "(i) i", unit);
    if (status != PPCJIT_STATUS_OK) return status;
    ppcjit_value x = ppcjit_lir_arg(*unit, 0);
    for (int n = 0; n < count; n++) {
        ppcjit_label go_on = ppcjit_lir_label(*unit);
        x = ppcjit_lir_binary(*unit, "addi", x, ppcjit_lir_integer(*unit, "i", 1));
        ppcjit_lir_jump_if(*unit, x, go_on, 1);
        ppcjit_lir_exit(*unit, (uint32_t)n, &x, 1);
        ppcjit_lir_place(*unit, go_on);
    }
    ppcjit_lir_return(*unit, x);
    return status;
}

static int call(ppcjit_function function, int x) {
    ppcjit_pointer pointer;
    CHECK(ppcjit_function_pointer(function, &pointer) == PPCJIT_STATUS_OK);
    return ((int (*)(int))pointer)(x);
}

static void fill(const char *level, long limit) {
    static ppcjit_function functions[10000];
    static char text[200000];
    long before = peak = held;
    int count = 0;
    uint64_t charged;
    ppcjit_unit unit;
    ppcjit_status status;
    session = ppcjit_new();
    CHECK(ppcjit_start_direct(session) == PPCJIT_STATUS_OK && ppcjit_set(session, "level", level) == PPCJIT_STATUS_OK);
    set_limit(limit);

    /* Text and functions that are too large are refused, and leave nothing behind. */
    for (size_t n = 0; n < sizeof text; n += 2) memcpy(text + n, "x\n", 2);
    CHECK(ppcjit_parse(session, text, sizeof text, &unit) == PPCJIT_STATUS_NO_MEMORY && unit == 0);
    CHECK(build(20000, &unit) == PPCJIT_STATUS_OK && ppcjit_install(unit, NULL) == PPCJIT_STATUS_NO_MEMORY);
    CHECK(strstr(ppcjit_message(session), "too large") && ppcjit_discard(unit) == PPCJIT_STATUS_OK);

    while ((status = build(10, &unit)) == PPCJIT_STATUS_OK && (status = ppcjit_install(unit, &functions[count])) == PPCJIT_STATUS_OK) count++;
    CHECK(status == PPCJIT_STATUS_NO_MEMORY && strstr(ppcjit_message(session), "needs a `heap-limit` of") && count > 50);
    CHECK(ppcjit_used(session, "heap", &charged) == PPCJIT_STATUS_OK && held - before <= (long)charged && (long)charged <= limit);

    /* Nothing is lost: the functions run, and the same unit installs once there is room. */
    for (int n = 0; n < count; n++) CHECK(call(functions[n], n) == n + 10);
    CHECK(ppcjit_free_all(session, functions, (size_t)count / 2) == PPCJIT_STATUS_OK && ppcjit_reclaim(session) == PPCJIT_STATUS_OK);
    CHECK(ppcjit_install(unit, &functions[0]) == PPCJIT_STATUS_OK && call(functions[0], 1) == 11);

    /* Units that wait count too. */
    while ((status = build(3, &unit)) == PPCJIT_STATUS_OK && ppcjit_compile(unit, NULL) == PPCJIT_STATUS_OK) {}
    CHECK(peak - before <= limit);

    set_limit(0);
    CHECK(build(500, &unit) == PPCJIT_STATUS_OK && ppcjit_install(unit, &functions[0]) == PPCJIT_STATUS_OK);
    CHECK(call(functions[0], 1) == 501 && ppcjit_delete(session) == PPCJIT_STATUS_OK);
}

static void build_and_free(int count) {
    ppcjit_unit unit;
    ppcjit_function function;
    CHECK(build(count, &unit) == PPCJIT_STATUS_OK && ppcjit_install(unit, &function) == PPCJIT_STATUS_OK);
    CHECK(call(function, 1) == count + 1 && ppcjit_free(function) == PPCJIT_STATUS_OK && ppcjit_reclaim(session) == PPCJIT_STATUS_OK);
}

/* With no limit, the memory for a huge function goes at once, and that for a large one after many small ones. */
static void give_back(void) {
    session = ppcjit_new();
    CHECK(ppcjit_start_direct(session) == PPCJIT_STATUS_OK && ppcjit_set(session, "level", "0") == PPCJIT_STATUS_OK);
    build_and_free(2);
    long before = held;
    build_and_free(5000);
    CHECK(held - before < 20000);
    build_and_free(500);
    CHECK(held - before > 200000);
    for (int n = 0; n < 100; n++) build_and_free(2);
    CHECK(held - before < 50000 && ppcjit_delete(session) == PPCJIT_STATUS_OK);
}

int main(void) {
    setvbuf(stdout, NULL, _IONBF, 0);
    fill("0", 500000);
    fill("1", 600000);
    fill("2", 1000000);
    give_back();
    return failures != 0;
}
