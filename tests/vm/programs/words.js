// Makes up a text, counts its words in an object, and reports the commonest.
var rounds = 1;

var SYLLABLES = "ka lo mi ne su ta ri vo pe da".split(" "), seed = 7;

function random(limit) {
    seed = (seed * 1103 + 12345) % 65536;
    return Math.floor(seed / 65536 * limit);
}

function compose(count) {
    var parts = [];
    while (parts.length < count) {
        var word = "";
        for (var left = 1 + random(3); left > 0; left--) word += SYLLABLES[random(10)];
        parts.push(random(8) === 0 ? word.toUpperCase() : word);
    }
    return parts.join(" ");
}

function commonest(text) {
    var counts = {}, entries = [];
    text.toLowerCase().split(" ").forEach(function (word) { counts[word] = (counts[word] || 0) + 1; });
    for (var word in counts) entries.push({ word: word, count: counts[word] });
    entries.sort(function (a, b) { return b.count - a.count || (a.word < b.word ? -1 : 1); });
    return entries.slice(0, 5).map(function (entry) { return entry.word + ":" + entry.count; }).join();
}

var report;
for (var round = 0; round < rounds; round++) report = commonest(compose(600));
print(report);
