// Cyclic coordinate descent on ½ βᵀGβ − cᵀβ + penalty along a path of strengths, one workgroup per problem.
//
// A step takes BLOCK coefficients: one invocation minimises over them in turn, which needs only their corner of
// G, and then all invocations bring the gradient c − Gβ up to date. Each strength opens with a sweep 0 that
// moves nothing and builds the gradient afresh, so rounding errors do not pile up along the path.
//
// All state is in buffers, so a dispatch can stop after any step. Every condition around a barrier comes from
// `plan` or from `workgroupUniformLoad`.

struct Problem {
    size: u32,
    // The packs in a column of G, a whole number of blocks.
    stride: u32,
    strengths: u32,
    max_sweeps: u32,
    // Where this problem's share of each buffer starts.
    gram: u32,
    inputs: u32,
    gradient: u32,
    path: u32,
}

struct Plan {
    two: u32,
    steps: u32,
    // The columns of G that are bound: all of them, unless G outgrows a binding.
    first: u32,
    end: u32,
    problems: array<Problem>,
}

struct Progress {
    strength: u32,
    sweep: u32,
    column: u32,
    // How many coefficients this sweep has moved.
    moved: u32,
}

@group(0) @binding(1) var<storage, read> plan: Plan;
@group(0) @binding(2) var<storage, read> grams: array<pack>;
// Per problem: the tolerance; c, start, lasso, ridge, lower and upper, each padded like a column of G; and
// (l1, l2, reach) for each strength.
@group(0) @binding(3) var<storage, read> inputs: array<real>;
@group(0) @binding(4) var<storage, read_write> gradients: array<pack>;
@group(0) @binding(5) var<storage, read_write> paths: array<real>;
@group(0) @binding(6) var<storage, read_write> progress: array<Progress>;

const THREADS = 128u;
const BLOCK_PACKS = BLOCK / LANES;
const LINEAR = 0u;
const START = 1u;
const LASSO = 2u;
const RIDGE = 3u;
const LOWER = 4u;
const UPPER = 5u;
const STRENGTHS = 6u;

struct Coordinate {
    beta: real,
    gradient: real,
    threshold: real,
    // 1 + l2 · ridge, and its inverse.
    curvature: real,
    inverse: real,
    lower: real,
    upper: real,
}

var<private> problem: Problem;
var<private> now: Progress;

var<workgroup> resumed: Progress;
var<workgroup> block: array<Coordinate, BLOCK>;
var<workgroup> corner: array<pack, BLOCK * BLOCK_PACKS>;
var<workgroup> restless: atomic<u32>;
// The moves of this step: `count` changes, and the place of each in the block.
var<workgroup> count: u32;
var<workgroup> changes: array<real, BLOCK + 3u>;
var<workgroup> places: array<u32, BLOCK + 3u>;

fn input(vector: u32, j: u32) -> real {
    return inputs[problem.inputs + 1u + vector * problem.stride * LANES + j];
}

fn answer(strength: u32, j: u32) -> u32 {
    return problem.path + strength * problem.size + j;
}

// Where the column of G at this place in the block starts.
fn column(place: u32) -> u32 {
    return problem.gram + (min(now.column + place, problem.size - 1u) - plan.first) * problem.stride;
}

// Starts a strength on the line through the last two answers, stopping at zero and at the bounds.
fn begin(lane: u32) {
    for (var j = lane; j < problem.size; j += THREADS) {
        var beta = input(START, j);
        if now.strength > 0u {
            let last = paths[answer(now.strength - 1u, j)];
            let before = paths[answer(max(now.strength, 2u) - 2u, j)];
            beta = last + input(STRENGTHS, 3u * now.strength + 2u) * (last - before);
            beta = min(max(select(real(), beta, beta * last > real()), input(LOWER, j)), input(UPPER, j));
        }
        paths[answer(now.strength, j)] = beta;
    }
    for (var i = lane; i < problem.stride; i += THREADS) {
        var linear: pack;
        linear[$c] = input(LINEAR, i * LANES + $cu);
        gradients[problem.gradient + i] = linear;
    }
}

// β ← clamp(soft(gradient + β, l1 · lasso) / (1 + l2 · ridge))
//
// A move within the tolerance or within rounding is not made, which saves reading its column, unless it lands on
// zero or a bound.
fn minimise(at: Coordinate, gradient: real, tolerance: real) -> real {
    let aim = gradient + at.beta;
    let soft = aim - max(min(aim, at.threshold), -at.threshold);
    let next = min(max(soft * at.inverse, at.lower), at.upper);
    let far = abs(next - at.beta) * at.curvature > max(tolerance, real(4) * EPSILON * abs(aim));
    return select(at.beta, next, far || next == real() || next == at.lower || next == at.upper);
}

fn load_block(lane: u32, tolerance: real) {
    for (var i = lane; i < BLOCK * BLOCK_PACKS; i += THREADS) {
        corner[i] = grams[column(i / BLOCK_PACKS) + now.column / LANES + i % BLOCK_PACKS];
    }
    let j = now.column + lane;
    if lane < BLOCK && j < problem.size {
        let curvature = real(1) + input(STRENGTHS, 3u * now.strength + 1u) * input(RIDGE, j);
        let at = Coordinate(
            paths[answer(now.strength, j)],
            gradients[problem.gradient + j / LANES][j % LANES],
            input(STRENGTHS, 3u * now.strength) * input(LASSO, j),
            curvature,
            real(1) / curvature,
            input(LOWER, j),
            input(UPPER, j),
        );
        block[lane] = at;
        if select(minimise(at, at.gradient, tolerance), real(), now.sweep == 0u) != at.beta {
            atomicOr(&restless, 1u << lane);
        }
    }
}

// Minimises over the block in turn, from the first coefficient that wants to move, and lists the moves.
fn solve_block(tolerance: real) {
    var moves = 0u;
    var drift$b = pack();
    let end = min(BLOCK, problem.size - now.column);
    for (var place = countTrailingZeros(atomicExchange(&restless, 0u)); place < end; place++) {
        let at = block[place];
        var change = at.beta;
        if now.sweep > 0u {
            var drift = pack();
            drift = select(drift, drift$b, place / LANES == $bu);
            var gradient = at.gradient;
            gradient -= select(real(), drift[$c], place % LANES == $cu);
            let next = minimise(at, gradient, tolerance);
            paths[answer(now.strength, now.column + place)] = next;
            change = next - at.beta;
        }
        if change != real() {
            drift$b = fma(corner[place * BLOCK_PACKS + $bu], pack(change), drift$b);
            changes[moves] = change;
            places[moves] = place;
            moves++;
        }
    }
    // The moves are applied four at a time, so the list ends in three that do nothing.
    for (var spare = moves; spare < moves + 3u; spare++) {
        changes[spare] = real();
        places[spare] = places[0] % BLOCK;
    }
    count = moves;
}

fn apply_moves(lane: u32, moves: u32) {
    for (var i = lane; i < problem.stride && moves > 0u; i += THREADS) {
        var gradient = gradients[problem.gradient + i];
        for (var m = 0u; m < moves; m += 4u) {
            let column$m = grams[column(places[m + $mu]) + i];
            gradient = fma(column$m, pack(-changes[m + $mu]), gradient);
        }
        gradients[problem.gradient + i] = gradient;
    }
}

fn advance(moves: u32) {
    now.moved += moves;
    now.column += BLOCK;
    if now.column >= problem.size {
        if now.sweep >= problem.max_sweeps || (now.sweep > 0u && now.moved == 0u) {
            now = Progress(now.strength + 1u, 0u, 0u, 0u);
        } else {
            now = Progress(now.strength, now.sweep + 1u, 0u, 0u);
        }
    }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    problem = plan.problems[group.x];
    let tolerance = inputs[problem.inputs];
    if lane == 0u {
        resumed = progress[group.x];
        atomicStore(&restless, 0u);
    }
    now = workgroupUniformLoad(&resumed);
    for (var step = 0u; step < plan.steps; step++) {
        if now.strength >= problem.strengths || now.column < plan.first || now.column >= plan.end {
            break;
        }
        if now.sweep == 0u && now.column == 0u {
            begin(lane);
        }
        storageBarrier();
        load_block(lane, tolerance);
        storageBarrier();
        workgroupBarrier();
        if lane == 0u {
            solve_block(tolerance);
        }
        let moves = workgroupUniformLoad(&count);
        apply_moves(lane, moves);
        advance(moves);
        storageBarrier();
    }
    if lane == 0u {
        progress[group.x] = now;
    }
    check_loops(plan.two);
}
