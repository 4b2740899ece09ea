// Goes over a rectangle a pixel at a time, for any value.

fn walk(task: Task, piece: Piece, rect: Rect, lane: u32) {
    let width = rect.size.x;
    let step = vec2(SCAN_LANES % width, SCAN_LANES / width);
    for (var at = vec2(lane % width, lane / width); at.y < rect.size.y; at = next_place(at, step, width)) {
        let position = rect.corner + vec2<i32>(at);
        take(task, piece, position, measure(task, position));
    }
}
