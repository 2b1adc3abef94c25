// Five bodies under gravity.
var rounds = 1;

function Body(x, y, z, vx, vy, vz, mass) {
    this.x = x; this.y = y; this.z = z;
    this.vx = vx; this.vy = vy; this.vz = vz;
    this.mass = mass;
}

Body.prototype.move = function (dt) {
    this.x += dt * this.vx;
    this.y += dt * this.vy;
    this.z += dt * this.vz;
};

function System() {
    this.bodies = [new Body(0, 0, 0, 0, 0, 0, 40)];
    for (var i = 1; i < 5; i++) {
        var radius = 4.5 * i, speed = Math.sqrt(40 / radius);
        this.bodies.push(new Body(radius * Math.cos(i), radius * Math.sin(i), 0.1 * i, -speed * Math.sin(i), speed * Math.cos(i), 0.01, 0.04 / i));
    }
}

System.prototype.advance = function (dt) {
    var bodies = this.bodies, i;
    for (i = 0; i < bodies.length; i++) {
        var a = bodies[i];
        for (var j = i + 1; j < bodies.length; j++) {
            var b = bodies[j], dx = a.x - b.x, dy = a.y - b.y, dz = a.z - b.z;
            var square = dx * dx + dy * dy + dz * dz, pull = dt / (square * Math.sqrt(square));
            a.vx -= dx * b.mass * pull; a.vy -= dy * b.mass * pull; a.vz -= dz * b.mass * pull;
            b.vx += dx * a.mass * pull; b.vy += dy * a.mass * pull; b.vz += dz * a.mass * pull;
        }
    }
    for (i = 0; i < bodies.length; i++) bodies[i].move(dt);
};

var system = new System();
for (var step = 0; step < rounds * 500; step++) system.advance(0.01);
print(system.bodies.reduce(function (sum, b) { return sum + b.mass * (b.vx * b.vx + b.vy * b.vy + b.vz * b.vz) / 2; }, 0));
