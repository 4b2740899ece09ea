// Goes over a rectangle of a decoded band four samples at a time, which memory serves far faster.
// The band's rows are whole quads apart.

fn pair_at(index: u32) -> vec2<u32> {
    return vec2(arena[2u * index], arena[2u * index + 1u]);
}

fn quad_at(index: u32) -> vec4<u32> {
    if input_0.spare_bits == 0u {
        return vec4(pair_at(2u * index), pair_at(2u * index + 1u));
    }
    let sign = vec4(select(0u, 0x8000u, input_0.number == SIGNED));
    return (((pair_at(index).xxyy >> vec4(0u, 16u, 0u, 16u)) & vec4(0xFFFFu)) ^ sign) - sign;
}

fn take_decoded(task: Task, piece: Piece, rect: Rect, at: vec2<u32>, word: u32) {
    if at.x < rect.size.x {
        let key = Long(word ^ TOP_BIT, 0u);
        take(task, piece, rect.corner + vec2<i32>(at), Sample(key, keeps(input_0, key), Long(word, 0u)));
    }
}

fn walk(task: Task, piece: Piece, rect: Rect, lane: u32) {
    let first = address_of(task, input_0, rect.corner) / input_0.steps.x;
    let stride = input_0.steps.y / input_0.steps.x / 4u;
    let width = (first % 4u + rect.size.x + 3u) / 4u;
    let step = vec2(SCAN_LANES % width, SCAN_LANES / width);
    for (var at = vec2(lane % width, lane / width); at.y < rect.size.y; at = next_place(at, step, width)) {
        let words = quad_at(first / 4u + at.y * stride + at.x);
        let x = 4u * at.x - first % 4u; // wraps on the left of the rectangle
        take_decoded(task, piece, rect, vec2(x, at.y), words.x);
        take_decoded(task, piece, rect, vec2(x + 1u, at.y), words.y);
        take_decoded(task, piece, rect, vec2(x + 2u, at.y), words.z);
        take_decoded(task, piece, rect, vec2(x + 3u, at.y), words.w);
    }
}
