// Adler-32 in chunks: a byte walk whose length is not known until it runs.
// run: n=8 bytes=4096
int kernel(unsigned char *data, int n) {
    for (int i = 0; i < 4096; i++) data[i] = i * 13 + (i >> 4);
    int a = 1;
    int b = 0;
    for (int round = 0; round < n; round++) {
        unsigned char *p = data;
        int left = 4096 - round;
        while (left > 0) {
            int chunk = left;
            if (chunk > 1000) chunk = 1000;
            left -= chunk;
            for (int i = 0; i < chunk; i++) { a += *p++; b += a; }
            a -= a / 65521 * 65521;
            b -= b / 65521 * 65521;
        }
    }
    return b * 1024 + a;
}
