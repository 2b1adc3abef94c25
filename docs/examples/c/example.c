/* A tour of the C interface, which is C++ too. docs/c.md says how to build it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ppcjit.h"

static ppcjit_session session;

static void check(ppcjit_status status) {
    if (status != PPCJIT_STATUS_OK) {
        fprintf(stderr, "error: %s\n", ppcjit_message(session));
        exit(1);
    }
}

static ppcjit_function install_text(const char *text) {
    ppcjit_unit unit;
    ppcjit_function function;
    check(ppcjit_parse(session, text, strlen(text), &unit));
    check(ppcjit_install(unit, &function));
    return function;
}

/* Adds the squares of n down to 1, through the global `square`. On overflow it leaves by exit 1, with what is left of n. */
static ppcjit_function install_sum(void) {
    ppcjit_unit u;
    ppcjit_function function;
    check(ppcjit_build(session, "sum", "(i) i", &u));
    ppcjit_value left = ppcjit_lir_slot(u, 4), total = ppcjit_lir_slot(u, 4);
    ppcjit_value zero = ppcjit_lir_integer(u, "i", 0), one = ppcjit_lir_integer(u, "i", 1);
    ppcjit_label top = ppcjit_lir_label(u), done = ppcjit_lir_label(u), overflow = ppcjit_lir_label(u);
    ppcjit_lir_store(u, "sti", ppcjit_lir_arg(u, 0), left, 0, NULL);
    ppcjit_lir_store(u, "sti", zero, total, 0, NULL);

    ppcjit_lir_place(u, top);
    ppcjit_value n = ppcjit_lir_load(u, "ldi", left, 0, NULL), so_far = ppcjit_lir_load(u, "ldi", total, 0, NULL);
    ppcjit_lir_jump_if(u, ppcjit_lir_binary(u, "lei", n, zero), done, 0);
    ppcjit_value square = ppcjit_lir_call(u, "square", "(i) i", &n, 1, "global");
    ppcjit_lir_store(u, "sti", ppcjit_lir_jump_on_overflow(u, "addjovi", so_far, square, overflow), total, 0, NULL);
    ppcjit_lir_store(u, "sti", ppcjit_lir_binary(u, "subi", n, one), left, 0, NULL);
    ppcjit_lir_jump(u, top);

    ppcjit_lir_place(u, done);
    ppcjit_lir_return(u, so_far);
    ppcjit_lir_place(u, overflow);
    ppcjit_lir_exit(u, 1, &n, 1);
    check(ppcjit_install(u, &function));
    return function;
}

/* Compiles what the code turns out to need, and links it so that the code does not ask again. */
static ppcjit_function compile_on_demand(void *user, const ppcjit_event *event, ppcjit_datum *result) {
    ppcjit_function function;
    (void)user, (void)result;
    if (event->kind == PPCJIT_EVENT_KIND_EXIT) {
        printf("exit %u with %d left\n", (unsigned)event->exit, (int)event->values[0].i);
        function = install_text(".begin give_up(i) i \n n = arg 0 \n minus = negi n \n reti minus \n .end");
        check(ppcjit_link(event->function, event->exit, event->exit_case, function));
    } else {
        uint64_t address;
        printf("compiling %s\n", event->name);
        function = install_text(".begin square(i) i \n x = arg 0 \n y = muli x x \n reti y \n .end");
        check(ppcjit_address(function, &address));
        check(ppcjit_put_global(session, event->name, address));
    }
    return function;
}

static int report(void *user, const ppcjit_datum *args, ppcjit_datum *result) {
    (void)result;
    printf("%s %g\n", (const char *)user, args[0].d);
    return 0;
}

static void call(ppcjit_function function, int argument) {
    ppcjit_datum arg, result;
    const ppcjit_event *event;
    arg.i = argument;
    switch (ppcjit_call(function, &arg, 1, &result, &event)) {
    case PPCJIT_STATUS_OK:
        printf("%d gives %d\n", argument, (int)result.i);
        break;
    case PPCJIT_STATUS_EXITED:
        compile_on_demand(NULL, event, NULL);
        break;
    default:
        printf("%d fails: %s\n", argument, ppcjit_message(session));
    }
}

static void in_an_engine(void) {
    static char label[] = "the host sees";
    session = ppcjit_new();
    check(ppcjit_start_engine(session));
    check(ppcjit_set_handler(session, compile_on_demand, NULL));
    check(ppcjit_define_host(session, "report", "(d)", report, label, NULL));

    ppcjit_function sum = install_sum();
    call(sum, 10);
    call(sum, 2000);
    call(sum, 2000);

    ppcjit_function share = install_text(".extern report(d) \n"
                                         ".begin share(i) i \n"
                                         "    n = arg 0 \n"
                                         "    all = immi 100 \n"
                                         "    each = divi all n \n"
                                         "    wide = i2d each \n"
                                         "    callv report cdecl wide \n"
                                         "    reti each \n"
                                         ".end");
    call(share, 4);
    call(share, 0);
    check(ppcjit_free(share));
    call(share, 4);
    check(ppcjit_delete(session));
}

static void through_pointers(int lists) {
    ppcjit_pointer pointer;
    const char *listing;
    session = ppcjit_new();
    check(ppcjit_start_direct(session));
    check(ppcjit_set_handler(session, compile_on_demand, NULL));

    ppcjit_function function = install_sum();
    check(ppcjit_function_pointer(function, &pointer));
    int (*sum)(int) = (int (*)(int))pointer;
    printf("sum(10) is %d\n", sum(10));
    printf("sum(2000) is %d\n", sum(2000));
    printf("sum(2000) is %d\n", sum(2000));

    check(ppcjit_listing(function, &listing));
    if (lists) fputs(listing, stdout);
    check(ppcjit_delete(session));
}

int main(int argc, char **argv) {
    in_an_engine();
    through_pointers(argc > 1 && strcmp(argv[1], "--list") == 0);
    return 0;
}
