// Stores a strip's rows. Four lone words from each thread would cost four times the transactions.

@group(0) @binding(4) var<storage, read_write> arena: array<u32>;

// The row begins at column x of the level, and goes to address `at`.
fn store_strip_row(level: Level, x: i32, at: u32, words: vec4<u32>) {
    if (at & 3u) == 0u && x >= level.start.x && x + 3 < level.end.x {
        let quad = at / 4u;
        arena[4u * quad] = words.x;
        arena[4u * quad + 1u] = words.y;
        arena[4u * quad + 2u] = words.z;
        arena[4u * quad + 3u] = words.w;
        return;
    }
    if x >= level.start.x {
        arena[at] = words.x;
    }
    if x + 1 < level.end.x {
        arena[at + 1u] = words.y;
    }
    if x + 2 < level.end.x {
        arena[at + 2u] = words.z;
    }
    if x + 3 < level.end.x {
        arena[at + 3u] = words.w;
    }
}
