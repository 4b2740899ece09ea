// Magnitudes to coefficients, for both block coders (T.800 E.1.1 and H.1): i32 or f32, as bits.
// `undecoded` counts the bit-planes below each magnitude; a value lands midway through them.
fn dequantize(block: Block, magnitudes: vec4<u32>, undecoded: vec4<u32>, signs: vec4<u32>) -> vec4<u32> {
    if block.roi_shift == 0u {
        return select(scaled(block, magnitudes, undecoded, signs), vec4(0u), magnitudes == vec4(0u));
    }
    let in_region = 32u - countLeadingZeros(magnitudes) + undecoded > vec4(block.roi_shift);
    let shift = select(vec4(0u), vec4(block.roi_shift), in_region);
    let absorbed = min(undecoded, shift);
    let values = scaled(block, magnitudes >> (shift - absorbed), undecoded - absorbed, signs);
    return select(values, vec4(0u), magnitudes == vec4(0u));
}

fn scaled(block: Block, mu: vec4<u32>, planes: vec4<u32>, signs: vec4<u32>) -> vec4<u32> {
    if block.step == 0.0 {
        let size = (mu << planes) | ((vec4(1u) << planes) >> vec4(1u));
        return (size ^ (vec4(0u) - signs)) + signs;
    }
    // Counted in halves, a magnitude beyond 24 bits is rounded once, as on the CPU.
    let half_step = bitcast<vec4<f32>>((min(planes, vec4(128u)) + 126u) << vec4(23u)) * block.step;
    return bitcast<vec4<u32>>(vec4<f32>(2u * mu + 1u) * half_step) | (signs << vec4(31u));
}
