// Spheres over a chequered floor, with shadows and reflections. Every vector is a new object.
var rounds = 1;

function Vector(x, y, z) { this.x = x; this.y = y; this.z = z; }
Vector.prototype = {
    plus: function (v) { return new Vector(this.x + v.x, this.y + v.y, this.z + v.z); },
    minus: function (v) { return new Vector(this.x - v.x, this.y - v.y, this.z - v.z); },
    times: function (k) { return new Vector(this.x * k, this.y * k, this.z * k); },
    dot: function (v) { return this.x * v.x + this.y * v.y + this.z * v.z; },
    unit: function () { return this.times(1 / Math.sqrt(this.dot(this))); }
};

function Sphere(centre, radius, shine) { this.centre = centre; this.radius = radius; this.shine = shine; }
Sphere.prototype.distance = function (from, way) {
    var to = this.centre.minus(from), along = to.dot(way), square = this.radius * this.radius - to.dot(to) + along * along;
    return along < 0 || square < 0 ? Infinity : along - Math.sqrt(square);
};
Sphere.prototype.normal = function (at) { return at.minus(this.centre).unit(); };
Sphere.prototype.colour = function () { return 0.8; };

function Floor() { this.shine = 0.25; }
Floor.prototype.distance = function (from, way) { return way.y < 0 ? -from.y / way.y : Infinity; };
Floor.prototype.normal = function () { return new Vector(0, 1, 0); };
Floor.prototype.colour = function (at) { return Math.floor(at.x) + Math.floor(at.z) & 1 ? 0.9 : 0.2; };

var scene = [new Floor(), new Sphere(new Vector(0.1, 1.1, 5.5), 1.1, 0.5), new Sphere(new Vector(-1.7, 0.6, 4.2), 0.6, 0.3)];
var sun = new Vector(-0.5, 1.5, -0.7).unit();

function nearest(from, way) {
    var hit = null;
    for (var i = 0; i < scene.length; i++) {
        var distance = scene[i].distance(from, way);
        if (distance > 1e-6 && distance < (hit ? hit.distance : 1000)) hit = { thing: scene[i], distance: distance };
    }
    return hit;
}

function trace(from, way, depth) {
    var hit = nearest(from, way);
    if (!hit) return 0.1 + 0.3 * Math.max(way.y, 0);
    var at = from.plus(way.times(hit.distance)), normal = hit.thing.normal(at);
    var light = hit.thing.colour(at) * (nearest(at, sun) ? 0.1 : Math.max(normal.dot(sun), 0.1));
    return depth === 0 ? light : light + hit.thing.shine * trace(at, way.minus(normal.times(2 * way.dot(normal))), depth - 1);
}

var total = 0;
for (var round = 0; round < rounds; round++) {
    var eye = new Vector(round % 10 * 0.05, 1.3, 0.01);
    for (var y = 0; y < 24; y++) {
        for (var x = 0; x < 24; x++) total += Math.round(255 * trace(eye, new Vector(x / 24 - 0.49, 0.41 - y / 24, 1).unit(), 3));
    }
}
print(total);
