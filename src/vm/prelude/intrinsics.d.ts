// What the prelude's scripts share. The first members are Rust's, and core.js adds the rest.

type Methods = Record<string, (this: any, ...rest: any[]) => any>;

interface Intrinsics {
    create(prototype: any): any;
    /** Of an own property, or -1. */
    attributes(object: any, key: any): number;
    put(object: any, key: any, value: any, attributes: number): void;
    // These give `undefined`, and do nothing, unless the arrays are dense.
    joinDense(array: any, gap: string): string | undefined;
    sliceDense(array: any, from: any, to: any): any[] | undefined;
    spliceDense(array: any, given: ArrayLike<any>): any[] | undefined;
    appendDense(array: any, tail: any): any[] | undefined;
    shiftDense(array: any): any[] | undefined;
    typedPrototype: object;

    define(owner: object, methods: Methods): void;
    callable(value: any): any;
    integer(value: any): number;
    position(value: any, length: number, missing: number): number;
}

declare const $vm: Intrinsics;
