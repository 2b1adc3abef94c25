// What the prelude's scripts share. The first members are Rust's, and core.js adds the rest.

type Methods = Record<string, (this: any, ...rest: any[]) => any>;

interface Intrinsics {
    create(prototype: any): any;
    /** Of an own property, or -1. */
    attributes(object: any, key: any): number;
    put(object: any, key: any, value: any, attributes: number): void;
    /** Says whether both arrays are dense, and does nothing otherwise. */
    copyDense(from: any, start: number, to: any, place: number, count: number): boolean;
    shiftDense(array: any): boolean;
    typedPrototype: object;

    define(owner: object, methods: Methods): void;
    callable(value: any): any;
    integer(value: any): number;
    position(value: any, length: number, missing: number): number;
}

declare const $vm: Intrinsics;
