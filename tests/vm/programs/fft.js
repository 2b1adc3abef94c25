// A fast Fourier transform and its inverse, on typed arrays.
var rounds = 1;

function transform(re, im, sign) {
    const n = re.length;
    for (let i = 1, j = 0; i < n; i++) {
        let bit = n >> 1;
        for (; j & bit; bit >>= 1) j ^= bit;
        j ^= bit;
        if (i < j) {
            const r = re[i], m = im[i];
            re[i] = re[j]; im[i] = im[j];
            re[j] = r; im[j] = m;
        }
    }
    for (let half = 1; half < n; half *= 2) {
        for (let k = 0; k < half; k++) {
            const c = Math.cos(Math.PI * k / half), s = sign * Math.sin(Math.PI * k / half);
            for (let a = k; a < n; a += 2 * half) {
                const b = a + half, r = re[b] * c - im[b] * s, m = re[b] * s + im[b] * c;
                re[b] = re[a] - r; im[b] = im[a] - m;
                re[a] += r; im[a] += m;
            }
        }
    }
}

const re = new Float64Array(512), im = new Float64Array(512);
let total = 0;
for (let round = 0; round < rounds; round++) {
    for (let i = 0; i < re.length; i++) re[i] = (i * i + round) % 17, im[i] = 0;
    transform(re, im, -1);
    total += Math.sqrt(re[30] * re[30] + im[30] * im[30]);
    transform(re, im, 1);
    total += re[100] / re.length;
}
print(total.toFixed(6));
