// Base 64: bytes packed into a word, fields taken out, and a table.
// run: n=10 bytes=7232
int kernel(unsigned char *mem, int n) {
    unsigned char *in = mem + 64;
    unsigned char *out = in + 3072;
    for (int i = 0; i < 64; i++) mem[i] = 48 + i;
    for (int i = 0; i < 3072; i++) in[i] = i * 29 + 5;
    unsigned check = 0;
    for (int round = 0; round < n; round++) {
        int o = 0;
        for (int i = 0; i < 3072; i += 3) {
            unsigned word = (in[i] << 16) | (in[i + 1] << 8) | in[i + 2];
            out[o] = mem[word >> 18];
            out[o + 1] = mem[(word >> 12) & 63];
            out[o + 2] = mem[(word >> 6) & 63];
            out[o + 3] = mem[word & 63];
            o += 4;
        }
        in[round] = out[round * 7];
        check = check * 31 + out[round] + out[4095 - round];
    }
    return check;
}
