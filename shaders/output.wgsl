// A band's values from the components' samples: repeated or picked to size, then taken as they are,
// through a palette, or from YCC to RGB.

@group(0) @binding(4) var<storage, read_write> arena: array<u32>;

fn tap_sample(task: Task, tap: Tap, position: vec2<u32>) -> i32 {
    let picked = position << vec2(tap.pick);
    let at = vec2<u32>(clamp(vec2<i32>((picked + tap.phase) / tap.repeat) + tap.shift, vec2(0), tap.last));
    return bitcast<i32>(arena[task.arena + tap.base + at.y * tap.stride + at.x]);
}

fn output_value(task: Task, output: Output, position: vec2<u32>) -> i32 {
    let sample = tap_sample(task, output.first, position);
    if output.palette_length != 0u {
        let entry = u32(clamp(sample, 0, i32(output.palette_length) - 1));
        return bitcast<i32>(prepared[task.descriptor - output.palette + entry]);
    }
    if any(output.weights != vec2(0)) {
        let half = 1i << (output.depth - 1u);
        let chroma = vec2(tap_sample(task, output.cb, position), tap_sample(task, output.cr, position)) - half;
        return clamp(sample + ((dot(output.weights, chroma) + (1i << (YCC_SHIFT - 1u))) >> YCC_SHIFT), 0, 2 * half - 1);
    }
    return sample;
}
