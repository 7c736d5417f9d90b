// sums[z][i, j] += Σ_k a[k, i] · b[k, j], for the lines k of span z.
//
// Both operands lie line after line. A workgroup of THREADS × THREADS invocations owns a square tile of the
// result, and each invocation keeps PACKS × LANES cells a side in registers. Slabs of SLAB lines pass through
// workgroup memory in two halves: the next is fetched while this one is multiplied.
//
// With PICKED, line k of both operands is root · (line `row`), for (row, root) = picks[k].

struct Operand {
    // All in packs: where the wanted columns start and end, and the length of a line.
    first: u32,
    end: u32,
    stride: u32,
}

struct Span {
    first: u32,
    end: u32,
}

struct Plan {
    two: u32,
    // Whether to take only the tiles on and below the diagonal.
    triangle: u32,
    tiles_down: u32,
    // A result has `columns` columns of `stride` packs.
    columns: u32,
    stride: u32,
    a: Operand,
    b: Operand,
    spans: array<Span>,
}

@group(0) @binding(1) var<storage, read> plan: Plan;
@group(0) @binding(2) var<storage, read> a: array<pack>;
@group(0) @binding(3) var<storage, read> b: array<pack>;
@group(0) @binding(4) var<storage, read> picks: array<vec2<real>>;
@group(0) @binding(5) var<storage, read_write> sums: array<pack>;

// The packs along a side of the tile, and the invocations that fetch one line of a slab.
const SIDE = THREADS * PACKS;
const FETCHERS = THREADS * THREADS / SLAB;
const HALF = SLAB * SIDE;

var<workgroup> slab_a: array<pack, 2u * HALF>;
var<workgroup> slab_b: array<pack, 2u * HALF>;

var<private> sum_$i_$j_$c: pack;
var<private> next_a$f: pack;
var<private> next_b$f: pack;

fn pick(k: u32, end: u32) -> vec2<real> {
    if PICKED {
        return picks[min(k, end - 1u)];
    }
    return vec2<real>();
}

// Columns past the end repeat the last one, and reach only sums that are never stored.
fn fetch(line: u32, picked: vec2<real>, corner: vec2<u32>) {
    let row = select(line, u32(picked.x), PICKED);
    next_a$f = a[row * plan.a.stride + min(corner.x + $fu * FETCHERS, plan.a.end - 1u)];
    next_b$f = b[row * plan.b.stride + min(corner.y + $fu * FETCHERS, plan.b.end - 1u)];
}

fn stash(at: u32, root: real, inside: bool) {
    if PICKED {
        next_a$f *= root;
        next_b$f *= root;
    }
    slab_a[at + $fu * FETCHERS] = select(pack(), next_a$f, inside);
    slab_b[at + $fu * FETCHERS] = select(pack(), next_b$f, inside);
}

fn multiply(at: vec2<u32>) {
    let a$i = slab_a[at.x + $iu * THREADS];
    let b$j = slab_b[at.y + $ju * THREADS];
    sum_$i_$j_$c = fma(a$i, pack(b$j[$c]), sum_$i_$j_$c);
}

fn store(z: u32, down: u32, column: u32, sum: pack) {
    if down < plan.stride && column < plan.columns {
        sums[(z * plan.columns + column) * plan.stride + down] += sum;
    }
}

fn locate(index: u32) -> vec2<u32> {
    if plan.triangle == 0u {
        return vec2(index % plan.tiles_down, index / plan.tiles_down);
    }
    // index = i (i + 1) / 2 + j. The 2 keeps the root clear of a whole number, however it is rounded.
    let i = (u32(sqrt(f32(8u * index + 2u))) - 1u) / 2u;
    return vec2(i, index - i * (i + 1u) / 2u);
}

@compute @workgroup_size(THREADS * THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let span = plan.spans[group.z];
    if span.first >= span.end {
        return;
    }
    let tile = locate(group.x) * SIDE;
    let corner = vec2(plan.a.first, plan.b.first) + tile + lane % FETCHERS;
    let line = lane / FETCHERS;
    let home = line * SIDE + lane % FETCHERS;
    // 32 neighbouring invocations form a patch of 8 × 4, and so share most of what they read.
    let place = vec2(lane % 8u + lane / (8u * THREADS) * 8u, lane / 8u % THREADS);

    var picked = pick(span.first + line, span.end);
    var ahead = pick(span.first + line + SLAB, span.end);
    fetch(min(span.first + line, span.end - 1u), picked, corner);
    var half = 0u;
    for (var k = span.first; k < span.end; k += SLAB) {
        stash(half + home, picked.y, k + line < span.end);
        workgroupBarrier();
        picked = ahead;
        ahead = pick(k + line + 2u * SLAB, span.end);
        fetch(min(k + line + SLAB, span.end - 1u), picked, corner);
        multiply(place + half + $ku * SIDE);
        half = HALF - half;
    }

    let at = tile + place;
    store(group.z, at.x + $iu * THREADS, (at.y + $ju * THREADS) * LANES + $cu, sum_$i_$j_$c);
    check_loops(plan.two);
}
