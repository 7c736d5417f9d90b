// The start of every kernel. The prelude before it defines `real`, and `pack`: LANES reals in 16 bytes.

@group(0) @binding(0) var<storage, read_write> alarm: atomic<u32>;

// Mesa's software driver allows a dispatch 65,535 passes through loops, and then silently runs each loop once.
// So a kernel ends with a loop whose count, 2, the compiler cannot know, and raises the alarm if it falls short.
fn check_loops(two: u32) {
    var trail = 0u;
    for (var count = 0u; count < two; count++) {
        trail = trail * 5u + 1u;
    }
    if trail != 6u {
        atomicStore(&alarm, 1u);
    }
}
