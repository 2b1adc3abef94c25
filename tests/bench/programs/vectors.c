/* Loops of image, sound and checksum work, in plain C that compilers vectorise. -DKERNEL=name picks one.
 * No loop knows its length or the alignment of its arrays. */

typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef unsigned u32;

enum { LENGTH = 4096, SLACK = 16 };

#define ARRAYS(type, name) type name[3][LENGTH + SLACK]
typedef struct {
    ARRAYS(u8, bytes);
    ARRAYS(i16, samples);
    ARRAYS(u32, words);
    ARRAYS(float, floats);
} Data;

#define LOOP(name, type, arrays, step)                                                                          \
    __attribute__((noinline)) u32 name##_loop(type *restrict to, const type *a, const type *b, int n, int k) { \
        u32 sum = 0;                                                                                            \
        for (long i = 0; i < n; i++) { step; }                                                                  \
        return sum;                                                                                             \
    }                                                                                                           \
    static u32 name(Data *d, int n, int k) { return name##_loop(d->arrays[0], d->arrays[1], d->arrays[2], n, k); }

static int clamp(int x, int least, int most) { return x < least ? least : x > most ? most : x; }
static u32 rotate(u32 x, int count) { return x << count | x >> (32 - count); }

LOOP(blend, u8, bytes, to[i] = (u16)(a[i] * (u8)k + b[i] * (u8)~k) >> 8)
LOOP(blur, u8, bytes, to[i] = (u16)(a[i] + 2 * b[i] + a[i + SLACK] + 2) >> 2)
LOOP(lighten, u8, bytes, to[i] = a[i] > b[i] ? a[i] : b[i])
LOOP(difference, u8, bytes, sum += __builtin_abs(a[i] - b[i]))
LOOP(grey, u32, words, to[i] = (77 * (a[i] & 255) + 150 * (a[i] >> 8 & 255) + 29 * (a[i] >> 16 & 255)) >> 8)
LOOP(mix, i16, samples, to[i] = clamp(a[i] + b[i], -32768, 32767))
LOOP(correlate, i16, samples, sum += a[i] * b[i + 1])
LOOP(fade, float, floats, to[i] = a[i] * 0.75f + b[i] * 0.25f)
LOOP(internet, i16, samples, sum += (u16)a[i])
LOOP(scramble, u32, words, sum ^= rotate(a[i] + k, 7) + (b[i] >> 3))

/* Runs the kernel `count` times, and gives a hash of all that it made. */
int kernel(Data *d, int count) {
    u32 hash = 1;
    for (int array = 0; array < 3; array++)
        for (int i = 0; i < LENGTH + SLACK; i++) {
            hash = hash * 1664525 + 1013904223;
            d->bytes[array][i] = hash >> 24, d->samples[array][i] = hash >> 16, d->words[array][i] = hash;
            d->floats[array][i] = (int)(hash >> 20);
        }
    volatile int length = LENGTH, k = 77;
    while (count--) hash += KERNEL(d, length, k);
    for (int i = 0; i < LENGTH; i++)
        hash = hash * 31 + d->bytes[0][i] + d->samples[0][i] + d->words[0][i] + (int)d->floats[0][i];
    return hash;
}

#ifdef __wasm__
__attribute__((export_name("run"))) int run(int count) {
    static _Alignas(16) Data data;
    return kernel(&data, count);
}
#endif
