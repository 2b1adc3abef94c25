/* probe passes its arguments on to `probed`, with `pattern` in the registers that a callee must keep, and leaves in
   `after` what it gets back. It has no frame, so stack arguments stay where they are. See harness.c. */
#define WORD __SIZEOF_POINTER__
#define INT(n) (144 + WORD * (n))
#define CR INT(18)
#define FIXED(n) INT(19 + (n))
#define LINK INT(22)

        .section .note.GNU-stack, "", @progbits
        .globl probe
        .type probe, @function

#if defined __powerpc__

#if WORD == 8
#define LOAD ld
#define STORE std
#else
#define LOAD lwz
#define STORE stw
#endif

.macro point to
        lis 11, \to@ha
        addi 11, 11, \to@l
.endm

.macro each int, float
.irp n, 14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
        \int \n, INT(\n - 14)(11)
        \float \n, 8 * (\n - 14)(11)
.endr
.endm

.macro dump to
        point \to
        each STORE, stfd
        mfcr 0
        STORE 0, CR(11)
        STORE 1, FIXED(0)(11)
        STORE 2, FIXED(1)(11)
        STORE 13, FIXED(2)(11)
        mflr 0
        STORE 0, LINK(11)
.endm

.macro fill from
        point \from
        each LOAD, lfd
        LOAD 0, CR(11)
        mtcrf 0x38, 0
.endm

#if _CALL_ELF == 1
        .section .opd, "aw"
        .balign 8
probe:  .quad .Lstart, .TOC.@tocbase, 0
        .text
#else
#if _CALL_ELF == 2
        .abiversion 2
#endif
        .text
probe:
#endif
.Lstart:
        dump before
        fill pattern
        /* As in a linker's direct call, r2 is neither set nor restored. */
        point probed
        LOAD 12, 0(11)
#if _CALL_ELF == 1
        ld 12, 0(12)
#endif
        mtctr 12
        bctrl
        dump after
        fill before
        LOAD 0, LINK(11)
        mtlr 0
        blr

#else

#if WORD == 8
#define KEPT rbx, rbp, r12, r13, r14, r15
#define SP %rsp
#else
#define KEPT ebx, ebp, esi, edi
#define SP %esp
#endif

.macro move state, dumping
        n = 0
.irp reg, KEPT
.if \dumping
        mov %\reg, \state + INT(n)
.else
        mov \state + INT(n), %\reg
.endif
        n = n + 1
.endr
.if \dumping
        mov SP, \state + FIXED(0)
.endif
.endm

        .text
probe:  pop before + LINK
        move before, 1
        move pattern, 0
        call *probed
        move after, 1
        move before, 0
        push before + LINK
        ret

#endif
