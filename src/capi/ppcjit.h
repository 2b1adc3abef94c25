/* The C interface of ppcjit, which docs/c.md describes. Generated from src/capi by `./dev header`. */

#ifndef PPCJIT_H
#define PPCJIT_H

#include <stddef.h>
#include <stdint.h>

// The case of an exit that is not a table.
#define PPCJIT_NO_CASE -1

// The case of an exit table for every index past its end.
#define PPCJIT_DEFAULT_CASE -2

// The version of this header. Each later one only adds to the one before.
#define PPCJIT_VERSION 2

// How a call went. A number never changes its meaning, and later versions may add more.
enum ppcjit_status
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // It worked.
    PPCJIT_STATUS_OK = 0,
    // The code left through an exit that is not linked.
    PPCJIT_STATUS_EXITED = 1,
    // A handle is null, stale or of another kind.
    PPCJIT_STATUS_BAD_HANDLE = 2,
    // Another argument is wrong, or the session cannot do this now.
    PPCJIT_STATUS_MISUSE = 3,
    // The LIR could not be parsed, built or compiled.
    PPCJIT_STATUS_BAD_LIR = 4,
    // The code cache refused to install, define or link.
    PPCJIT_STATUS_REFUSED = 5,
    // The code memory is full.
    PPCJIT_STATUS_FULL = 6,
    // A name or a global means no function.
    PPCJIT_STATUS_UNDEFINED = 7,
    // The code divided by zero, overflowed a division or ran a `trap`.
    PPCJIT_STATUS_TRAP = 8,
    // The code used memory that is not there.
    PPCJIT_STATUS_FAULT = 9,
    // The code outgrew its stack.
    PPCJIT_STATUS_STACK_OVERFLOW = 10,
    // The code ran past the `timeout` setting.
    PPCJIT_STATUS_TIMEOUT = 11,
    // A host function failed.
    PPCJIT_STATUS_HOST = 12,
    // This build or this system cannot do it.
    PPCJIT_STATUS_SYSTEM = 13,
    // The library has a bug. The session can now only be deleted.
    PPCJIT_STATUS_INTERNAL = 14,
    // The session would pass its `heap-limit`.
    PPCJIT_STATUS_NO_MEMORY = 15,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ppcjit_status ppcjit_status;
#else
typedef uint32_t ppcjit_status;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What code found unlinked. A handler returns 0 for a kind that it does not know, and leaves the result alone.
enum ppcjit_event_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // An exit.
    PPCJIT_EVENT_KIND_EXIT = 0,
    // A call of a name that is not defined.
    PPCJIT_EVENT_KIND_CALL = 1,
    // A call of a global that holds no function that suits it.
    PPCJIT_EVENT_KIND_GLOBAL = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ppcjit_event_kind ppcjit_event_kind;
#else
typedef uint32_t ppcjit_event_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A compiled unit that belongs to no session, and that any thread may hold.
typedef struct ppcjit_package ppcjit_package;

// A compiler with its settings, and the code that it has installed. Only one thread may use it at a time.
typedef uint64_t ppcjit_session;

// An installed function, until it is freed.
typedef uint64_t ppcjit_function;

// An argument or a result. The signature says which member counts.
typedef union ppcjit_datum {
    int32_t i;
    int64_t q;
    void *p;
    float f;
    double d;
    float f4[4];
    // A 128-bit integer in the byte order of memory.
    uint8_t v128[16];
} ppcjit_datum;

// Code came to something that is not linked. The library owns this, and later versions may add to its end.
typedef struct ppcjit_event {
    ppcjit_event_kind kind;
    // The function that was left or made the call, or 0 if that is freed or not known.
    ppcjit_function function;
    // An exit's number, which in LIR text is the guard's line.
    uint32_t exit;
    // An index, `PPCJIT_DEFAULT_CASE` or `PPCJIT_NO_CASE`.
    int32_t exit_case;
    // The name that was called, or "".
    const char *name;
    // The exit's values or the call's arguments.
    const union ppcjit_datum *values;
    size_t count;
} ppcjit_event;

// Serves an event, and may use the session to do so. It returns the function to go on in, which must take the values
// or the first few of them, and have the result and convention that the code expects. Or else it returns 0.
typedef ppcjit_function (*ppcjit_handler)(void *user, const struct ppcjit_event *event, union ppcjit_datum *result);

// Functions that are compiled and installed together.
typedef uint64_t ppcjit_unit;

// The result of an instruction, in the unit that made it.
typedef uint64_t ppcjit_value;

// A place to jump to, in the unit that made it.
typedef uint64_t ppcjit_label;

// Any C function. Cast to and from its real type.
typedef void (*ppcjit_pointer)(void);

// Makes the `length` bytes just written for `address` the code that runs there.
typedef void (*ppcjit_flush)(void *user, void *address, size_t length);

// A host function, which may use the session. It sets `*result` and returns 0, or else ends the run.
typedef int (*ppcjit_host)(void *user, const union ppcjit_datum *args, union ppcjit_datum *result);

// What an address belongs to.
typedef struct ppcjit_site {
    // The function, or 0 if there is none. The handle is stale if that was freed and may still be running.
    ppcjit_function function;
    // That of the LIR instruction, if `has_tag` is not zero. A function's data, stubs and veneers have none.
    uint64_t tag;
    int has_tag;
    // The distance from the function's start.
    uint32_t offset;
} ppcjit_site;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The client of a freestanding library defines this. It gives `size` bytes aligned to `alignment`, or null.
extern void *ppcjit_client_allocate(size_t size, size_t alignment);

// The client of a freestanding library defines this. It takes back a block of `size` bytes.
extern void ppcjit_client_release(void *block, size_t size);

// The client of a freestanding library defines this. It is called after a failed allocation or a call that nothing
// serves, and must not return. The session cannot be used again.
extern void ppcjit_client_abort(const char *message);

// The library's `PPCJIT_VERSION`. It suits a client whose own is no greater.
uint32_t ppcjit_version(void);

// A new session that compiles for this CPU at -O2, or 0 if 1,024 exist. It can compile at once, and must be started
// before it installs.
ppcjit_session ppcjit_new(void);

// A new session that compiles as `session` now does, for another thread to compile in, or 0. It is not started, and has
// no limits.
ppcjit_session ppcjit_new_like(ppcjit_session session);

// Changes a setting, such as "level" to "1".
ppcjit_status ppcjit_set(ppcjit_session session, const char *name, const char *value);

// Sets the handler, or removes it if that is null.
//
// In a direct session it gets every event. If it returns 0, the code's caller gets `*result`. For an exit that starts as
// the exit's number for an `i`, and otherwise as zero. For a call the handler must set it, or else the program stops with
// a message, as it does for a function that does not suit. In an engine the handler gets only calls of globals that hold
// no function, and 0 ends the run.
ppcjit_status ppcjit_set_handler(ppcjit_session session,
                                 ppcjit_handler handler,
                                 void *user);

// Ends a session, with its units and functions. None of its code may be running.
ppcjit_status ppcjit_delete(ppcjit_session session);

// Why the latest call failed in the session that `handle` is or belongs to. It is never null, and lasts until the next
// failure there.
const char *ppcjit_message(uint64_t handle);

// Makes a unit from `length` bytes of LIR text.
ppcjit_status ppcjit_parse(ppcjit_session session, const char *text, size_t length, ppcjit_unit *unit);

// Makes a unit of one function, for the `ppcjit_lir_` calls to fill. A signature is as in LIR text: "(i p) d".
// If `name` is null or empty the function has none, which costs less, and nothing can call it by name.
//
// Those calls give no status. After a mistake they give 0, and compiling the unit reports the first one.
ppcjit_status ppcjit_build(ppcjit_session session, const char *name, const char *signature, ppcjit_unit *unit);

// Compiles a unit, unless that has been done, and gives the number of its functions.
ppcjit_status ppcjit_compile(ppcjit_unit unit, size_t *count);

// Compiles a unit, and gives the bytes of its function number `index` before relocation. They last as the unit does.
ppcjit_status ppcjit_bytes(ppcjit_unit unit, size_t index, const uint8_t **bytes, size_t *length);

// Compiles and installs a unit, with its `.patch` and `.global` lines, and gives its last function. That ends the
// unit. After a failure the unit remains, to be tried again or discarded.
ppcjit_status ppcjit_install(ppcjit_unit unit, ppcjit_function *function);

// Ends a unit without installing it.
ppcjit_status ppcjit_discard(ppcjit_unit unit);

// Compiles a unit and takes it out of its session. That ends the unit, unless it fails.
ppcjit_status ppcjit_export(ppcjit_unit unit, struct ppcjit_package **package);

// Makes `*package` a unit of `session`, ready to install. That ends the package and sets `*package` to null, unless it
// fails.
ppcjit_status ppcjit_import(ppcjit_session session, struct ppcjit_package **package, ppcjit_unit *unit);

// Ends a package that will not be imported. It may be null.
void ppcjit_delete_package(struct ppcjit_package *package);

// Marks the instructions that follow, with a line or a guest address, say. Messages and listings show it.
void ppcjit_lir_tag(ppcjit_unit unit, uint64_t tag);

// The function's argument number `index`.
ppcjit_value ppcjit_lir_arg(ppcjit_unit unit, size_t index);

// A constant of type "i", "q" or "p", from the low bits of `value`.
ppcjit_value ppcjit_lir_integer(ppcjit_unit unit, const char *type, int64_t value);

// A constant of type "f" or "d".
ppcjit_value ppcjit_lir_real(ppcjit_unit unit, const char *type, double value);

// A constant of type "f4".
ppcjit_value ppcjit_lir_float4(ppcjit_unit unit, float x, float y, float z, float w);

// A constant of type "v128". Lane 0 of any width is the least significant part of `low`.
ppcjit_value ppcjit_lir_v128(ppcjit_unit unit, uint64_t low, uint64_t high);

// A vector operation, such as "i8x16.add_sat_u". Pass 0 for each operand that it does not take.
ppcjit_value ppcjit_lir_vector(ppcjit_unit unit, const char *opcode, ppcjit_value x, ppcjit_value y, ppcjit_value z);

// The address of `bytes` bytes in the frame. A slot that is only loaded and stored is a variable, kept in a register.
ppcjit_value ppcjit_lir_slot(ppcjit_unit unit, uint32_t bytes);

// An operation or conversion of one operand, such as "negi" or "i2d".
ppcjit_value ppcjit_lir_unary(ppcjit_unit unit, const char *opcode, ppcjit_value x);

// Arithmetic, a shift or a comparison, such as "addi", "lshq" or "ltup".
ppcjit_value ppcjit_lir_binary(ppcjit_unit unit, const char *opcode, ppcjit_value x, ppcjit_value y);

// `x * y + z` on singles or doubles, rounded once.
ppcjit_value ppcjit_lir_mul_add(ppcjit_unit unit, ppcjit_value x, ppcjit_value y, ppcjit_value z);

// "addci", "subbq" or their like. `carry` is an `i` that counts as 1 unless it is zero, and `carry_out` gets one that is
// 1 or 0.
ppcjit_value ppcjit_lir_carrying(ppcjit_unit unit,
                                 const char *opcode,
                                 ppcjit_value x,
                                 ppcjit_value y,
                                 ppcjit_value carry,
                                 ppcjit_value *carry_out);

// `x` if `condition` is not zero, else `y`.
ppcjit_value ppcjit_lir_select(ppcjit_unit unit, ppcjit_value condition, ppcjit_value x, ppcjit_value y);

// A load, such as "ldi" or "lduc2ui". `qualifiers` is null, or words such as "@heap const" or "volatile".
ppcjit_value ppcjit_lir_load(ppcjit_unit unit,
                             const char *opcode,
                             ppcjit_value base,
                             int32_t offset,
                             const char *qualifiers);

// A store, such as "sti" or "sti2c", with qualifiers as for a load.
void ppcjit_lir_store(ppcjit_unit unit,
                      const char *opcode,
                      ppcjit_value value,
                      ppcjit_value base,
                      int32_t offset,
                      const char *qualifiers);

// Keeps every memory access on its own side of this point.
void ppcjit_lir_barrier(ppcjit_unit unit);

// An atomic operation such as "atomaddi", or "fence", with an `order` such as "seq_cst". Pass 0 for each operand that it
// does not take. Gives the value that was at `address`, or 0 for a store or a fence.
ppcjit_value ppcjit_lir_atomic(ppcjit_unit unit,
                               const char *opcode,
                               ppcjit_value address,
                               ppcjit_value x,
                               ppcjit_value y,
                               const char *order);

// The rounding mode, as an `i`: 0 is to nearest, 1 toward zero, 2 upward and 3 downward.
ppcjit_value ppcjit_lir_rounding(ppcjit_unit unit);

// Sets the rounding mode, which "dynaddd", "dynd2i" and their like follow.
void ppcjit_lir_set_rounding(ppcjit_unit unit, ppcjit_value mode);

// The pointer-sized word in a global.
ppcjit_value ppcjit_lir_get_global(ppcjit_unit unit, const char *name);

// Makes a global hold a pointer-sized word.
void ppcjit_lir_put_global(ppcjit_unit unit, const char *name, ppcjit_value word);

// Calls `name`, or if that is null the address that is first in `args`. Gives the result, or 0 if there is none.
// `qualifiers` is null, or words such as "tail", "global", "variadic" or "reads=@heap writes=none".
ppcjit_value ppcjit_lir_call(ppcjit_unit unit,
                             const char *name,
                             const char *signature,
                             const ppcjit_value *args,
                             size_t count,
                             const char *qualifiers);

// A new label, to be placed later.
ppcjit_label ppcjit_lir_label(ppcjit_unit unit);

// Places a label here. Control falls through to it.
void ppcjit_lir_place(ppcjit_unit unit, ppcjit_label label);

// Jumps to a label.
void ppcjit_lir_jump(ppcjit_unit unit, ppcjit_label label);

// Jumps if `condition` is not zero. `likelihood` is above 0 if that is usual, below 0 if it is rare, and otherwise 0.
// A guard is a rare jump to an exit.
void ppcjit_lir_jump_if(ppcjit_unit unit, ppcjit_value condition, ppcjit_label label, int32_t likelihood);

// The result of "addjovi" or its like, with a rare jump if it overflows.
ppcjit_value ppcjit_lir_jump_on_overflow(ppcjit_unit unit,
                                         const char *opcode,
                                         ppcjit_value x,
                                         ppcjit_value y,
                                         ppcjit_label label);

// Jumps to `cases[index]`, or to `otherwise` if the unsigned `index` is past the end.
void ppcjit_lir_switch(ppcjit_unit unit,
                       ppcjit_value index,
                       ppcjit_label otherwise,
                       const ppcjit_label *cases,
                       size_t count);

// Returns `result`, or nothing if that is 0.
void ppcjit_lir_return(ppcjit_unit unit, ppcjit_value result);

// Leaves through exit `number`, and passes `values` to the client or to the function that it is linked to.
void ppcjit_lir_exit(ppcjit_unit unit, uint32_t number, const ppcjit_value *values, size_t count);

// The same by one of `cases` cases that the unsigned `index` chooses, or else by a default. Each is linked on its own.
void ppcjit_lir_exit_table(ppcjit_unit unit,
                           uint32_t number,
                           ppcjit_value index,
                           uint32_t cases,
                           const ppcjit_value *values,
                           size_t count);

// Stops the program.
void ppcjit_lir_trap(ppcjit_unit unit);

// The same with a code of the client's.
void ppcjit_lir_trap_with(ppcjit_unit unit, uint16_t code);

// Stops the program with `code` if `condition` is not zero, and otherwise carries on.
void ppcjit_lir_trap_if(ppcjit_unit unit, ppcjit_value condition, uint16_t code);

// The same if `condition` is zero.
void ppcjit_lir_trap_unless(ppcjit_unit unit, ppcjit_value condition, uint16_t code);

// The pointer-sized word in a pinned register. The setting "pins" says how many there are.
ppcjit_value ppcjit_lir_get_pin(ppcjit_unit unit, uint8_t index);

// Changes a pinned register. A function in the C convention undoes that as it returns, and a trace function does not.
void ppcjit_lir_set_pin(ppcjit_unit unit, uint8_t index, ppcjit_value word);

// Result number `index`, from 0, of the latest call whose signature has several, as "(i) i d" does.
ppcjit_value ppcjit_lir_result(ppcjit_unit unit, size_t index);

// Returns several results.
void ppcjit_lir_return_all(ppcjit_unit unit, const ppcjit_value *results, size_t count);

// Has the function trap on entry if its frame would reach below the address that is kept at `offset` from `base`, which
// is the first argument or a pinned register.
void ppcjit_lir_check_stack(ppcjit_unit unit, ppcjit_value base, int16_t offset);

// A volatile load that goes on at `on_fault` if the memory is not there.
ppcjit_value ppcjit_lir_load_or(ppcjit_unit unit,
                                const char *opcode,
                                ppcjit_value base,
                                int32_t offset,
                                const char *qualifiers,
                                ppcjit_label on_fault);

// The same for a store.
void ppcjit_lir_store_or(ppcjit_unit unit,
                         const char *opcode,
                         ppcjit_value value,
                         ppcjit_value base,
                         int32_t offset,
                         const char *qualifiers,
                         ppcjit_label on_fault);

// For the fault handler of a direct session's client: gives where to go on, with every register as it is, if the
// instruction at `pc` is such an access, and otherwise 0. Unless `divert` is 0, the access is patched to go there always.
ppcjit_status ppcjit_recover(ppcjit_session session,
                             uint64_t pc,
                             int32_t divert,
                             uint64_t *landing);

// Says whether an engine patches each such access, once it has faulted, to go to its label always.
ppcjit_status ppcjit_divert_faults(ppcjit_session session, int32_t divert);

// A constant of type "i" or "p" that is `first` until `ppcjit_set_constant` changes the one with this `number`.
ppcjit_value ppcjit_lir_patchable(ppcjit_unit unit, const char *type, uint32_t number, uint64_t first);

// Changes a function's patchable constant, by one aligned store.
ppcjit_status ppcjit_set_constant(ppcjit_function function, uint32_t number, uint64_t word);

// Makes `name` mean a C function, which code calls with nothing in between.
ppcjit_status ppcjit_define_pointer(ppcjit_session session,
                                    const char *name,
                                    const char *signature,
                                    ppcjit_pointer pointer);

// The installed function that `name` now means.
ppcjit_status ppcjit_find(ppcjit_session session, const char *name, ppcjit_function *function);

// Where generated code calls a function, for a global or the client's own table to hold.
ppcjit_status ppcjit_address(ppcjit_function function, uint64_t *address);

// Patches an exit of `from` to go on in `to`, which takes its values and has the result and convention of `from`.
ppcjit_status ppcjit_link(ppcjit_function from, uint32_t exit, int32_t exit_case, ppcjit_function to);

// Undoes a link.
ppcjit_status ppcjit_unlink(ppcjit_function from, uint32_t exit, int32_t exit_case);

// The function that an exit is linked to, or 0.
ppcjit_status ppcjit_link_target(ppcjit_function from, uint32_t exit, int32_t exit_case, ppcjit_function *to);

// The word in a global, which is zero until the first put.
ppcjit_status ppcjit_get_global(ppcjit_session session, const char *name, uint64_t *word);

// Makes a global hold `word`. If that is a function's address, calls of the global patch themselves to go there.
ppcjit_status ppcjit_put_global(ppcjit_session session, const char *name, uint64_t word);

// Sets what a call of a global passes for each argument of this type, such as "i", that the caller left out.
ppcjit_status ppcjit_set_default_argument(ppcjit_session session, const char *type, const union ppcjit_datum *value);

// A function's signature, with no `p` in it. The text lasts until the session's next signature, name or listing.
ppcjit_status ppcjit_signature(ppcjit_function function, const char **text);

// A function as it now stands in memory, disassembled. The text lasts as a signature's does.
ppcjit_status ppcjit_listing(ppcjit_function function, const char **text);

// Frees a function, even one that is running, and unlinks all that led to it. A direct session reuses its memory only
// after `ppcjit_reclaim`.
ppcjit_status ppcjit_free(ppcjit_function function);

// Frees `count` functions together, or every function of the session if `functions` is null and `count` is `SIZE_MAX`.
// If a handle is stale it frees none.
ppcjit_status ppcjit_free_all(ppcjit_session session, const ppcjit_function *functions, size_t count);

// Starts a direct session in memory that the library maps and flushes. It needs Linux.
ppcjit_status ppcjit_start_direct(ppcjit_session session);

// Starts a direct session in `length` bytes of the client's, which it writes at `writable` and runs at `executable`.
// Those may be one address, and are aligned to 16. `flush` is called after each write, and on x86 may be null.
ppcjit_status ppcjit_start_direct_in(ppcjit_session session,
                                     void *writable,
                                     void *executable,
                                     size_t length,
                                     ppcjit_flush flush,
                                     void *user);

// A function of a direct session, in the C convention, as a pointer that is good until it is freed. Nothing catches its
// traps and faults.
ppcjit_status ppcjit_function_pointer(ppcjit_function function, ppcjit_pointer *pointer);

// Tells a direct session that no freed code is running or will be returned to, so that its memory can be used again.
ppcjit_status ppcjit_reclaim(ppcjit_session session);

// The same for each freed function that holds none of `addresses`, for a client that seldom leaves generated code. They
// must include every address at which a thread will go on. Others do no harm, so all the words of a stack will do.
ppcjit_status ppcjit_reclaim_except(ppcjit_session session, const size_t *addresses, size_t count);

// Starts the native engine, for this thread. It needs Linux, and the session's first target. It installs handlers for
// the signals that code can raise, which pass on those that code did not raise.
ppcjit_status ppcjit_start_engine(ppcjit_session session);

// Makes `name` mean a host function in an engine, and gives the address at which code can also call it.
ppcjit_status ppcjit_define_host(ppcjit_session session,
                                 const char *name,
                                 const char *signature,
                                 ppcjit_host host,
                                 void *user,
                                 uint64_t *address);

// Calls a function in an engine. If the status is `PPCJIT_STATUS_EXITED` it gives an event in place of a result, which
// lasts until the next such status. After a trap that has a code, that is the result's `i`.
ppcjit_status ppcjit_call(ppcjit_function function,
                          const union ppcjit_datum *args,
                          size_t count,
                          union ppcjit_datum *result,
                          const struct ppcjit_event **event);

// The function and tag that `address` belongs to. For a return address, ask of the byte before. Unless it fails it
// allocates nothing, so a handler may call it for a signal that generated code raised.
ppcjit_status ppcjit_locate(ppcjit_session session, uint64_t address, struct ppcjit_site *site);

// Inside a `ppcjit_host`, the same for the call that it returns to.
ppcjit_status ppcjit_caller(ppcjit_session session, struct ppcjit_site *site);

// A function's name, or "". The text lasts as a signature's does.
ppcjit_status ppcjit_name(ppcjit_function function, const char **text);

// Where a function's first instruction is, and how many bytes it takes with its data, stubs and veneers.
ppcjit_status ppcjit_range(ppcjit_function function, uint64_t *start, size_t *size);

// The number of installed functions, and the first `capacity` of them in order of address.
ppcjit_status ppcjit_functions(ppcjit_session session, ppcjit_function *functions, size_t capacity, size_t *count);

// How many bytes the session uses. `what` is "code" or "records", which `code-limit` bounds, or "heap", which is what
// counts against a `heap-limit`.
ppcjit_status ppcjit_used(ppcjit_session session, const char *what, uint64_t *bytes);

// Adds the name of each function, from now on and so far, to a map for Linux's `perf`. If `path` is null that is
// /tmp/perf-PID.map, where `perf` looks.
ppcjit_status ppcjit_start_perf_map(ppcjit_session session, const char *path);

// Tells gdb of the session's functions, through its JIT interface. gdb names each, and walks the stack through those
// that are compiled from now on, which takes longer. Their code is the same.
ppcjit_status ppcjit_start_gdb(ppcjit_session session);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* PPCJIT_H */
