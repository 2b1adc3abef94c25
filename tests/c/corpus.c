/* Puts LIR files through the C interface.
 *   corpus run FILE       runs `main` in an engine, and prints what `ppcjit run` would
 *   corpus bytes FILE...  prints a hash of the code for every target and level
 *   corpus cpu            prints the target that an engine runs */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ppcjit.h"

static char text[1 << 24];
static size_t length;
static ppcjit_session session;

static void check(ppcjit_status status) {
    if (status != PPCJIT_STATUS_OK) exit((fprintf(stderr, "%s\n", ppcjit_message(session)), 1));
}

static void read_file(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file || (length = fread(text, 1, sizeof text, file)) == sizeof text) exit((perror(path), 1));
    fclose(file);
}

static void print_single(float x, const char *end) {
    if (isfinite(x)) printf("%g%s", x, end);
    else printf("%s%s", isnan(x) ? "NAN" : x < 0 ? "-INF" : "INF", end);
}

static void run(void) {
    static const ppcjit_datum zeros[64];
    ppcjit_unit unit;
    ppcjit_function function;
    ppcjit_datum result;
    const ppcjit_event *event;
    const char *signature;
    char type[4] = "";
    size_t count = 0;
    check(ppcjit_start_engine(session));
    check(ppcjit_parse(session, text, length, &unit));
    check(ppcjit_install(unit, NULL));
    check(ppcjit_find(session, "main", &function));
    check(ppcjit_signature(function, &signature));
    for (; *signature != ')'; signature++) count += strchr("( ", *signature) && signature[1] != ')';
    sscanf(signature, ") %3s", type);
    ppcjit_status status = ppcjit_call(function, zeros, count, &result, &event);
    if (status == PPCJIT_STATUS_EXITED) {
        printf("Exited block on line: %" PRIu32, event->exit);
        if (event->exit_case >= 0) printf(", case %" PRId32, event->exit_case);
        puts(event->exit_case == PPCJIT_DEFAULT_CASE ? ", case default" : "");
        return;
    }
    check(status);
    if (strlen(type) == 1 || !strcmp(type, "f4")) printf("Output is: ");
    if (!strcmp(type, "i")) printf("%" PRId32 "\n", result.i);
    if (!strcmp(type, "q")) printf("%" PRId64 "\n", result.q);
    if (!strcmp(type, "d")) printf("%g\n", result.d);
    if (!strcmp(type, "f")) print_single(result.f, "\n");
    for (int lane = 0; lane < 4 && !strcmp(type, "f4"); lane++) print_single(result.f4[lane], lane < 3 ? "," : "\n");
}

static void print_hashes(const char *path) {
    static const char *const targets[][3] = {
        {"ppc32", "750", "sysv"},       {"ppc32", "7400", "darwin"},    {"ppc32", "7450", "sysv"},
        {"ppc32", "970", "sysv"},       {"ppc64", "970", "elfv1"},      {"ppc64", "power9", "elfv2"},
        {"ppc64le", "power8", "elfv2"}, {"ppc64le", "power9", "elfv2"}, {"x86", "sse2", "sysv"},
        {"x86-64", "sse2", "sysv"}};
    for (size_t n = 0; n < 3 * sizeof targets / sizeof *targets; n++) {
        const char *const *target = targets[n / 3], level[] = {(char)('0' + n % 3), 0};
        uint64_t hash = 0xcbf29ce484222325;
        ppcjit_unit unit;
        size_t count, size;
        const uint8_t *bytes;
        check(ppcjit_set(session, "target", target[0]));
        check(ppcjit_set(session, "cpu", target[1]));
        check(ppcjit_set(session, "abi", target[2]));
        check(ppcjit_set(session, "level", level));
        check(ppcjit_set(session, "flush-denormals", strcmp(target[1], "7450") ? "false" : "true"));
        printf("%s %s %s %s -O%s: ", path, target[0], target[1], target[2], level);
        /* A few programs are for one word size. */
        if (ppcjit_parse(session, text, length, &unit) == PPCJIT_STATUS_BAD_LIR) {
            puts(ppcjit_message(session));
            continue;
        }
        check(ppcjit_compile(unit, &count));
        for (size_t index = 0; index < count; index++) {
            check(ppcjit_bytes(unit, index, &bytes, &size));
            while (size--) hash = (hash ^ *bytes++) * 0x100000001b3;
        }
        printf("hash %016" PRIx64 "\n", hash);
        check(ppcjit_discard(unit));
    }
}

int main(int argc, char **argv) {
    session = ppcjit_new();
    if (argc == 2 && !strcmp(argv[1], "cpu")) {
        check(ppcjit_set(session, "target", "x86"));
        return ppcjit_start_engine(session) != PPCJIT_STATUS_MISUSE || puts(ppcjit_message(session)) < 0;
    }
    for (int n = 2; n < argc; n++) {
        read_file(argv[n]);
        if (!strcmp(argv[1], "run")) run();
        else print_hashes(argv[n]);
    }
    check(ppcjit_delete(session));
    return argc < 3;
}
