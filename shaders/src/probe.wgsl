// Nothing but multiply-adds, to compare the speed of the two precisions.

struct Plan {
    two: u32,
    rounds: u32,
}

@group(0) @binding(1) var<storage, read> plan: Plan;
@group(0) @binding(2) var<storage, read_write> results: array<vec4<real>>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let factor = vec4(real(1) / real(plan.two));
    var value = vec4<real>(id.xxxx + vec4(0u, 1u, 2u, 3u));
    for (var count = 0u; count < plan.rounds; count++) {
        value = fma(value, factor, vec4(real($m + 1)));
    }
    results[id.x] = value;
    check_loops(plan.two);
}
