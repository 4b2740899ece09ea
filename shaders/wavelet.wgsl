// What both inverse wavelets share (T.800 F.3). A thread makes a strip 4 samples wide and STRIP_ROWS
// high, in registers: it lifts each row as it reads it, and feeds the rows to a vertical lifting
// that slides down. Neighbours' reads overlap in the cache, and no thread waits for another.
//
//   read:    h | l h l h | l h      (5/3; 9/7 reads two more on each side)
//   made:        x x x x
//
// Positions count from an even corner at or just before the level's output.

// The subbands' index for position `i` of one axis, mirrored into the signal (F.3.7).
fn mirrored(i: i32, low: i32, length: i32) -> u32 {
    var m = abs(i - low);
    if m >= length {
        let period = max(2 * length - 2, 1);
        m = m % period;
        m = min(m, period - m);
    }
    return u32((low + m) >> 1u);
}

fn column_at(level: Level, x: i32) -> u32 {
    return mirrored(x, level.low.x, level.length.x);
}

// The corner of this thread's strip. It is below the output for a thread with nothing to do.
fn strip_corner(level: Level, task: Task, lane: u32) -> vec2<i32> {
    let across = u32(level.end.x + 3) / 4u;
    let thread = task.index * LANES + lane;
    return vec2<i32>(vec2(4u * (thread % across), STRIP_ROWS * (thread / across)));
}

// A signal of one sample has nothing to mirror. Taking the other parity as zero gives the
// standard's result: the sample itself at an even position, and half of it at an odd one.
fn present_bands(level: Level) -> vec4<u32> {
    if !THIN_LEVELS {
        return vec4(0xFFFFFFFFu);
    }
    let across = vec4(level.length.x > 1) | (vec4(0, 1, 0, 1) == vec4(level.low.x & 1));
    let down = vec4(level.length.y > 1) | (vec4(0, 0, 1, 1) == vec4(level.low.y & 1));
    return select(vec4(0u), vec4(0xFFFFFFFFu), across & down);
}

// Two rows of the output.
struct Pair {
    even: Row,
    odd: Row,
}

// Feeds rows y and y + 1 (y is even), and returns the pair that lies REACH rows higher.
fn lift_pair(state: ptr<function, Lifting>, level: Level, origin: u32, columns: Columns, y: i32) -> Pair {
    let rows = vec2(mirrored(y, level.low.y, level.length.y), mirrored(y + 1, level.low.y, level.length.y));
    let starts = origin + level.bases + rows.xxyy * level.strides;
    let present = present_bands(level);
    let high = lift_across(starts.zw, present.zw, columns);
    return lift_down(state, lift_across(starts.xy, present.xy, columns), lone_high(high, (present.x | present.y) == 0u));
}

fn gather(start: u32, columns: vec4<u32>, present: u32) -> Row {
    let at = start + columns;
    return bitcast<Row>(vec4(arena[at.x], arena[at.y], arena[at.z], arena[at.w]) & vec4(present));
}
