// Heap sort through a called function: computed indices and early exits.
// run: n=2 bytes=2048
int sift(int *a, int root, int end) {
    int v = a[root];
    while (root * 2 + 1 < end) {
        int child = root * 2 + 1;
        if (child + 1 < end && a[child] < a[child + 1]) child++;
        if (a[child] <= v) break;
        a[root] = a[child];
        root = child;
    }
    a[root] = v;
    return root;
}
int kernel(unsigned char *mem, int n) {
    int *a = (int *)mem;
    unsigned seed = 11;
    unsigned check = 0;
    for (int round = 0; round < n; round++) {
        for (int i = 0; i < 512; i++) { seed = seed * 69069u + 1; a[i] = seed >> 16; }
        for (int i = 255; i >= 0; i--) check += sift(a, i, 512);
        for (int end = 511; end > 0; end--) {
            int top = a[0];
            a[0] = a[end];
            a[end] = top;
            check += sift(a, 0, end);
        }
        check = check * 31 + a[100];
    }
    return check;
}
