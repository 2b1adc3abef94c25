/* The part of interface.c that only an engine can do. */

static volatile sig_atomic_t signals_seen;

static void count_signal(int number) {
    signals_seen += number == SIGILL;
}

static void faults(void) {
    ppcjit_function load = install(parse(".begin load(p) i; a = arg 0; x = ldi a 0; reti x; .end"));
    ppcjit_function store = install(parse(".begin store(p); a = arg 0; stp a a 0; ret; .end"));
    ppcjit_function jump = install(parse(".begin jump(p); a = arg 0; icallv a cdecl; ret; .end"));
    ppcjit_function print = install(parse(".begin print(p) i; a = arg 0; n = calli puts cdecl a; reti n; .end"));
    ppcjit_function deep = install(parse(".begin deep(p); a = arg 0; callv deep cdecl a; stp a a 0; ret; .end"));
    ppcjit_function wide = install(parse(".begin wide(p); s = allocp 1000000; callv wide cdecl s; stp s s 0; ret; .end"));
    ppcjit_function spin = install(parse(".begin spin(p); again: j again; .end"));
    ppcjit_function stop = install(parse(".begin stop(p); trap; .end"));
    ppcjit_function divide = install(parse(".begin divide(i i) i; x = arg 0; y = arg 1; z = divi x y; reti z; .end"));
    ppcjit_function lost = install(parse(".extern nobody(); .begin lost(p); callv nobody cdecl; ret; .end"));
    ppcjit_function empty = install(parse(".begin empty(p); gcallv nothing cdecl; ret; .end"));
    char *edge = mmap(NULL, 1 << 17, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), words[64];
    memset(edge, 'x', 1 << 16);
    mprotect(edge += 1 << 16, 1 << 16, PROT_NONE);
    sprintf(words, "invalid read at address %p (in `print`", (void *)edge);

    for (int round = 0; round < 2; round++) {
        FAILS(run(load, (void *)16), FAULT, "invalid read at address 0x10 (in `load`, at tag 3)");
        FAILS(run(store, (void *)16), FAULT, "invalid write at address 0x10 (in `store`, at tag 3)");
        FAILS(run(store, (void *)(uintptr_t)address(load)), FAULT, "invalid write");
        FAILS(run(jump, (void *)16), FAULT, "address 0x10 (in `jump`, at tag 3)");
        FAILS(run(print, edge - 3), FAULT, words);
        FAILS(run(deep, words), STACK_OVERFLOW, "`deep`");
        FAILS(run(wide, NULL), STACK_OVERFLOW, "`wide`");
        FAILS(run(stop, NULL), TRAP, "trap (in `stop`");
        FAILS(ppcjit_call(divide, (ppcjit_datum[]){{.i = INT32_MIN}, {.i = -1}}, 2, NULL, NULL), TRAP, "most negative");
        FAILS(run(divide, NULL), MISUSE, "takes 2 arguments");
        FAILS(run(lost, NULL), UNDEFINED, "`nobody`");
        FAILS(run(empty, NULL), UNDEFINED, "`nothing`");
        OK(ppcjit_set(session, "timeout", "20"));
        FAILS(run(spin, NULL), TIMEOUT, "`spin`");
        OK(ppcjit_set(session, "timeout", "0"));
        OK(run(load, words));
    }
    FAILS(ppcjit_function_pointer(load, NULL), MISUSE, "direct");
    raise(SIGILL);
    CHECK(signals_seen == 1);
}

/* Weighs ten integers and fifteen doubles, which are more than any ABI has registers for, and then a single. */
static int weigh(void *user, const ppcjit_datum *args, ppcjit_datum *result) {
    double sum = args[25].f;
    for (int n = 0; n < 25; n++) sum += (n + 1) * (n < 10 ? args[n].i : args[n].d);
    result->f = (float)sum;
    FAILS(run(*(ppcjit_function *)user, NULL), TRAP, "`spoil`");
    FAILS(ppcjit_delete(session), MISUSE, "inside");
    return args[0].i == 13 ? 42 : 0;
}

static int meddle(int x) {
    FAILS(ppcjit_put_global(session, "g", 0), MISUSE, "only a ppcjit_host");
    return x;
}

static void host_functions(void) {
    const char *signature = "(i i i i i i i i i i d d d d d d d d d d d d d d d f) f";
    ppcjit_function spoil = install(parse(".begin spoil(p); a = arg 0; one = immd 1; s = calld sin cdecl one;"
                                          "t = calld sin cdecl s; u = addd s t; e = eqd u u; jf e keep; trap;"
                                          "keep: std u a 0; ret; .end"));
    OK(ppcjit_define_host(session, "weigh", signature, weigh, &spoil, NULL));
    ppcjit_unit u = build("twice", signature);
    ppcjit_value values[26];
    ppcjit_datum args[26] = {[25] = {.f = 0.25}}, result;
    float expected = 0.25;
    for (int n = 0; n < 26; n++) values[n] = ppcjit_lir_arg(u, (size_t)n);
    for (int n = 0; n < 25; n++) args[n] = n < 10 ? (ppcjit_datum){.i = -n} : (ppcjit_datum){.d = n + 0.5};
    for (int n = 0; n < 25; n++) expected += (float)((n + 1) * (n < 10 ? -n : n + 0.5));
    ppcjit_value first = ppcjit_lir_call(u, "weigh", signature, values, 26, NULL);
    ppcjit_lir_return(u, ppcjit_lir_binary(u, "addf", first, ppcjit_lir_call(u, "weigh", signature, values, 26, NULL)));
    ppcjit_function twice = install(u);
    CHECK(ppcjit_call(twice, args, 26, &result, NULL) == PPCJIT_STATUS_OK && result.f == 2 * expected);
    args[0].i = 13;
    FAILS(ppcjit_call(twice, args, 26, &result, NULL), HOST, "`weigh` returned 42");

    OK(ppcjit_define_pointer(session, "meddle", "(i) i", (ppcjit_pointer)meddle));
    CHECK(call(install(parse(".extern meddle(i) i; .begin f(i) i; x = arg 0; y = calli meddle cdecl x; reti y; .end")), 4) == 4);
}

static void *intrude(void *function) {
    FAILS(run(*(ppcjit_function *)function, NULL), MISUSE, "thread");
    return NULL;
}

static void other_threads(void) {
    pthread_t thread;
    ppcjit_function function = install(parse(".begin f(p); ret; .end"));
    CHECK(pthread_create(&thread, NULL, intrude, &function) == 0 && pthread_join(thread, NULL) == 0);
    OK(run(function, NULL));
}
