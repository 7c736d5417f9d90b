// Cyclic coordinate descent on ½ βᵀGβ − cᵀβ + penalty along a path of strengths, one workgroup per problem.
//
// A step takes BLOCK coefficients. One invocation holds each, and they move in turn, which needs only their corner
// of G. Then all invocations bring the gradient c − Gβ up to date. The first sweep of a strength, and every 64th,
// moves nothing and builds the gradient afresh, so that rounding errors do not pile up.
//
// All state is in buffers, so a dispatch can stop after any step. Every condition around a barrier comes from
// `plan` or from `workgroupUniformLoad`.

struct Problem {
    size: u32,
    // The vectors in a column of G, a whole number of blocks.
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
@group(0) @binding(2) var<storage, read> grams: array<vec4<real>>;
// Per problem: the tolerance; c, start, lasso, ridge, lower and upper, each padded like a column of G; and
// (l1, l2, reach) for each strength.
@group(0) @binding(3) var<storage, read> inputs: array<real>;
@group(0) @binding(4) var<storage, read_write> gradients: array<vec4<real>>;
@group(0) @binding(5) var<storage, read_write> paths: array<real>;
@group(0) @binding(6) var<storage, read_write> progress: array<Progress>;

const THREADS = 128u;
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
var<private> tolerance: real;

var<workgroup> resumed: Progress;
var<workgroup> corner: array<real, BLOCK * BLOCK>;
// The change that each coefficient of the block made in its turn.
var<workgroup> turns: array<real, BLOCK>;
// A bit for each coefficient of the block that wants to move.
var<workgroup> restless: atomic<u32>;
// The moves of this step: how many, each change, and where its column of G starts.
var<workgroup> count: u32;
var<workgroup> changes: array<real, BLOCK>;
var<workgroup> columns: array<u32, BLOCK>;

fn input(vector: u32, j: u32) -> real {
    return inputs[problem.inputs + 1u + vector * problem.stride * 4u + j];
}

fn rebuilding() -> bool {
    return now.sweep % 64u == 0u;
}

fn answer(strength: u32, j: u32) -> u32 {
    return problem.path + strength * problem.size + j;
}

// Where the column of G at this place in the block starts.
fn column(place: u32) -> u32 {
    return problem.gram + (min(now.column + place, problem.size - 1u) - plan.first) * problem.stride;
}

// Sets the gradient to c. A new strength starts on the line through the last two answers, stopping at zero and
// at the bounds.
fn begin(lane: u32) {
    for (var j = lane; j < problem.size && now.sweep == 0u; j += THREADS) {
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
        var linear: vec4<real>;
        linear[$m] = input(LINEAR, 4u * i + $mu);
        gradients[problem.gradient + i] = linear;
    }
}

// β ← clamp(soft(gradient + β, l1 · lasso) / (1 + l2 · ridge))
//
// A move within the tolerance or within rounding is not made, unless it lands on zero or a bound.
fn minimise(at: Coordinate) -> real {
    let aim = at.gradient + at.beta;
    let soft = aim - max(min(aim, at.threshold), -at.threshold);
    let next = min(max(soft * at.inverse, at.lower), at.upper);
    let far = abs(next - at.beta) * at.curvature > max(tolerance, real(4) * EPSILON * abs(aim));
    return select(at.beta, next, far || next == real() || next == at.lower || next == at.upper);
}

fn load_block(lane: u32) -> Coordinate {
    let j = min(now.column + lane, problem.size - 1u);
    var at: Coordinate;
    if lane < BLOCK {
        let curvature = real(1) + input(STRENGTHS, 3u * now.strength + 1u) * input(RIDGE, j);
        at = Coordinate(
            paths[answer(now.strength, j)],
            gradients[problem.gradient + j / 4u][j % 4u],
            input(STRENGTHS, 3u * now.strength) * input(LASSO, j),
            curvature,
            real(1) / curvature,
            input(LOWER, j),
            input(UPPER, j),
        );
    }
    for (var i = lane; i < 4u * BLOCK; i += THREADS) {
        let cells = grams[column(i / 4u) + now.column / 4u + i % 4u];
        corner[4u * i + $mu] = cells[$m];
    }
    if lane < BLOCK && now.column + lane < problem.size && select(minimise(at), real(), rebuilding()) != at.beta {
        atomicOr(&restless, 1u << lane);
    }
    return at;
}

// Gives each coefficient from `first` onwards its turn, and lists the moves. Those that stay put pad the list.
fn solve_block(lane: u32, start: Coordinate, first: u32) {
    var at = start;
    var moves = 0u;
    var change = real();
    var ahead = 0u;
    for (var place = first; place < min(BLOCK, problem.size - now.column); place++) {
        if lane == place {
            at.beta = select(minimise(at), at.beta, rebuilding());
            change = select(at.beta - start.beta, at.beta, rebuilding());
            turns[place] = change;
        }
        workgroupBarrier();
        if lane < BLOCK {
            let turn = turns[place];
            at.gradient = fma(corner[place * BLOCK + lane], -turn, at.gradient);
            ahead += u32(turn != real() && place < lane);
            moves += u32(turn != real());
        }
    }
    if lane < BLOCK {
        let slot = select(moves + lane - ahead, ahead, change != real());
        changes[slot] = change;
        columns[slot] = column(select(first, lane, change != real()));
        if change != real() {
            paths[answer(now.strength, now.column + lane)] = at.beta;
        }
    }
    if lane == 0u {
        count = moves;
        atomicStore(&restless, 0u);
    }
}

// Four moves at a time, so that their columns are fetched together.
fn apply_moves(lane: u32, moves: u32) {
    for (var i = lane; i < problem.stride; i += THREADS) {
        var gradient = gradients[problem.gradient + i];
        for (var m = 0u; m < moves; m += 4u) {
            let column$m = grams[columns[m + $mu] + i];
            gradient = fma(column$m, vec4(-changes[m + $mu]), gradient);
        }
        gradients[problem.gradient + i] = gradient;
    }
}

fn advance() {
    now.column += BLOCK;
    if now.column < problem.size {
        return;
    }
    if now.sweep >= problem.max_sweeps || (!rebuilding() && now.moved == 0u) {
        now = Progress(now.strength + 1u, 0u, 0u, 0u);
    } else {
        now = Progress(now.strength, now.sweep + 1u, 0u, 0u);
    }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    problem = plan.problems[group.x];
    tolerance = inputs[problem.inputs];
    if lane == 0u {
        resumed = progress[group.x];
        atomicStore(&restless, 0u);
    }
    now = workgroupUniformLoad(&resumed);
    for (var step = 0u; step < plan.steps; step++) {
        if now.strength >= problem.strengths || now.column < plan.first || now.column >= plan.end {
            break;
        }
        if rebuilding() && now.column == 0u {
            begin(lane);
            storageBarrier();
        }
        let at = load_block(lane);
        let first = countTrailingZeros(workgroupUniformLoad(&restless));
        if first < BLOCK {
            solve_block(lane, at, first);
            let moves = workgroupUniformLoad(&count);
            apply_moves(lane, moves);
            now.moved += moves;
            storageBarrier();
        }
        advance();
    }
    if lane == 0u {
        progress[group.x] = now;
    }
    check_loops(plan.two);
}
