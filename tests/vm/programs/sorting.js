// Quicksort and heapsort.
var rounds = 1;

function swap(list, i, j) {
    var held = list[i];
    list[i] = list[j];
    list[j] = held;
}

function quicksort(list, low, high) {
    if (low >= high) return;
    var pivot = list[low + high >> 1], i = low, j = high;
    while (i <= j) {
        while (list[i] < pivot) i++;
        while (list[j] > pivot) j--;
        if (i <= j) swap(list, i++, j--);
    }
    quicksort(list, low, j);
    quicksort(list, i, high);
}

function sift(list, parent, end) {
    for (var child; (child = 2 * parent + 1) < end; parent = child) {
        if (child + 1 < end && list[child + 1] > list[child]) child++;
        if (list[parent] >= list[child]) return;
        swap(list, parent, child);
    }
}

function heapsort(list) {
    for (var start = list.length >> 1; start >= 0; start--) sift(list, start, list.length);
    for (var end = list.length - 1; end > 0; end--) {
        swap(list, 0, end);
        sift(list, 0, end);
    }
}

var seed = 42, total = 0;
for (var round = 0; round < rounds; round++) {
    var one = [];
    while (one.length < 1000) one.push(seed = (seed * 1103515245 + 12345) % 2147483648 & 0xfffffff);
    var other = one.slice();
    quicksort(one, 0, one.length - 1);
    heapsort(other);
    for (var i = 0; i < one.length; i += 50) total = total + one[i] - 2 * other[i] | 0;
}
print(total);
