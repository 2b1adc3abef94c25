// Collatz steps: no memory, and a branch that nothing predicts.
// run: n=600 bytes=16
int kernel(unsigned char *mem, int n) {
    int longest = 0;
    int total = 0;
    for (int start = 1; start <= n; start++) {
        unsigned x = start;
        int steps = 0;
        while (x != 1) {
            if (x & 1) x = x * 3 + 1; else x = x >> 1;
            steps++;
        }
        total += steps;
        if (steps > longest) longest = steps;
    }
    return total + longest;
}
