// Edit distance: a table filled a row at a time, with minimums.
// run: n=2 bytes=1280
int kernel(unsigned char *mem, int n) {
    unsigned char *s = mem;
    unsigned char *t = mem + 128;
    int *above = (int *)(mem + 256);
    int *row = above + 128;
    for (int i = 0; i < 100; i++) { s[i] = (i * 7) & 15; t[i] = (i * i) & 15; }
    int total = 0;
    for (int round = 0; round < n; round++) {
        int width = 100 - (round & 7);
        for (int j = 0; j <= width; j++) above[j] = j;
        for (int i = 1; i <= 100; i++) {
            row[0] = i;
            for (int j = 1; j <= width; j++) {
                int best = above[j - 1];
                if (s[i - 1] != t[j - 1]) best++;
                if (above[j] + 1 < best) best = above[j] + 1;
                if (row[j - 1] + 1 < best) best = row[j - 1] + 1;
                row[j] = best;
            }
            int *swap = above;
            above = row;
            row = swap;
        }
        total += above[width];
    }
    return total;
}
