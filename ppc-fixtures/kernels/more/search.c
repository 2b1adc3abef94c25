// Substring search and a histogram: an inner loop that mostly ends at once, and counts in memory.
// run: n=4 bytes=5136
int kernel(unsigned char *text, int n) {
    unsigned char *word = text + 4096;
    int *counts = (int *)(text + 4112);
    unsigned seed = 9;
    for (int i = 0; i < 4096; i++) { seed = seed * 69069u + 1; text[i] = seed >> 30; }
    int found = 0;
    for (int round = 0; round < n; round++) {
        int length = 3 + (round & 3);
        for (int k = 0; k < length; k++) word[k] = text[(round & 255) * 5 + k];
        for (int i = 0; i + length <= 4096; i++) {
            int k = 0;
            while (k < length && text[i + k] == word[k]) k++;
            if (k == length) found++;
        }
        for (int i = 0; i < 256; i++) counts[i] = 0;
        for (int i = 0; i < 4095; i++) counts[text[i] * 4 + text[i + 1]]++;
        found += counts[round & 15];
    }
    return found;
}
