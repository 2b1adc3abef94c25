// Conway's life: eight neighbours in a grid of bytes, and a rule with several tests.
// run: n=6 bytes=3200
int kernel(unsigned char *mem, int n) {
    unsigned char *now = mem;
    unsigned char *next = mem + 1600;
    unsigned seed = 5;
    for (int i = 0; i < 1600; i++) { seed = seed * 69069u + 1; now[i] = seed >> 31; next[i] = 0; }
    int alive = 0;
    for (int round = 0; round < n; round++) {
        for (int y = 1; y < 39; y++)
            for (int x = 1; x < 39; x++) {
                int at = y * 40 + x;
                int around = now[at - 41] + now[at - 40] + now[at - 39] + now[at - 1] + now[at + 1] + now[at + 39]
                    + now[at + 40] + now[at + 41];
                int lives = 0;
                if (around == 3 || (around == 2 && now[at])) lives = 1;
                next[at] = lives;
                alive += lives;
            }
        unsigned char *swap = now;
        now = next;
        next = swap;
    }
    return alive;
}
