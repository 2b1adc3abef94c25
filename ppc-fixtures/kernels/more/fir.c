// A filter of 16 taps over doubles: a short inner loop that walks one array backward.
// run: n=2 bytes=16512
int kernel(unsigned char *mem, int n) {
    double *taps = (double *)mem;
    double *x = taps + 16;
    double *y = x + 1024;
    for (int i = 0; i < 16; i++) taps[i] = (8 - i) * 0.125;
    for (int i = 0; i < 1024; i++) { x[i] = (i * 5) & 63; y[i] = 0.0; }
    for (int round = 0; round < n; round++)
        for (int i = 15; i < 1024; i++) {
            double sum = 0.0;
            for (int k = 0; k < 16; k++) sum += taps[k] * x[i - k];
            y[i] = y[i] * 0.5 + sum;
        }
    double total = 0.0;
    for (int i = 0; i < 1024; i++) total += y[i];
    return (int)total;
}
