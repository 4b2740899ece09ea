// The parallel half of the HT cleanup pass: MagSgn, a workgroup a block and a lane a quad (T.814 7.3.7
// and 7.3.8). Quad rows run in order, and a prefix sum gives each lane the place of its bits.
// With REFINES, it merges what ht_refine found. It stores dequantised coefficients.

@group(0) @binding(4) var<storage, read_write> arena: array<u32>;

// The stream with its stuffing removed, so that lanes can address bits. One step takes at most
// 32 x 4 x 31 bits and one refill adds at most 32 x 128, so both fit.
const RING_WORDS = 256u;
var<workgroup> ring: array<u32, RING_WORDS>;
var<workgroup> tails: array<u32, WARP>;

// Entry q+1 has the exponents of the lower two samples of quad q, a byte each. The low half is
// the latest row written there, and the high half the row before.
var<workgroup> exponents: array<u32, EXPONENT_WORDS>;

var<workgroup> damaged: atomic<u32>;

// What block.MaxBits leaves a magnitude of the cleanup pass. Damage can give it one bit more than its block has.
const CLEANUP_BITS = 30u - u32(REFINES);

// Sums over 1, 4 and 16 lanes. The zeros before lane 0 spare the lanes a test.
const LEAD = 16u;
var<workgroup> ones: array<u32, 48>;
var<workgroup> fours: array<u32, 48>;
var<workgroup> sixteens: array<u32, 48>;

// The sum of `value` over the lanes before this one, and over all of them.
fn prefix_sum(lane: u32, value: u32) -> vec2<u32> {
    let at = LEAD + lane;
    ones[at] = value;
    workgroupBarrier();
    let four = value + ones[at - 1u] + ones[at - 2u] + ones[at - 3u];
    fours[at] = four;
    workgroupBarrier();
    let sixteen = four + fours[at - 4u] + fours[at - 8u] + fours[at - 12u];
    sixteens[at] = sixteen;
    workgroupBarrier();
    return vec2(sixteen + sixteens[at - 16u] - value, sixteens[LEAD + 15u] + sixteens[LEAD + 31u]);
}

// The bits of the four bytes in `word`, of which `left` or fewer are the stream's: ones follow it.
fn unstuffed(word: u32, previous: u32, left: i32) -> Bits {
    let filler = select(0u, 0xFFFFFFFFu << (8u * u32(max(left, 0))), left < 4);
    let before = (word << 8u) | previous;
    let after_ff = before & ((before & 0x7F7F7F7Fu) + 0x01010101u) & 0x80808080u;
    return without_bits(Bits(word | filler, 32u), after_ff & ~filler);
}

// Appends to `word`, the unfinished ring word at `position`; returns both as they are afterwards.
fn ring_append(word: u32, position: u32, bits: Bits) -> vec2<u32> {
    let used = position & 31u;
    let joined = word | (bits.value << used);
    if used + bits.count < 32u {
        return vec2(joined, position + bits.count);
    }
    ring[(position / 32u) % RING_WORDS] = joined;
    return vec2((bits.value >> 1u) >> (31u - used), position + bits.count);
}

// Moves 16 bytes a lane into the ring, from `taken` bytes into the stream; returns the bits added.
fn refill(lane: u32, start: u32, length: u32, taken: u32, filled: u32) -> u32 {
    let offset = min(taken + 16u * lane, length);
    let left = i32(length - offset);
    let at = (start + offset) / 4u;
    let shift = 8u * ((start + offset) & 3u);
    let raw = vec4(prepared[at], prepared[at + 1u], prepared[at + 2u], prepared[at + 3u]);
    let words = (raw >> vec4(shift)) | ((vec4(raw.yzw, prepared[at + 4u]) << vec4(1u)) << vec4(31u - shift));
    let a = unstuffed(words.x, select(0u, byte_at(start + offset - 1u), offset != 0u), left);
    let b = unstuffed(words.y, words.x >> 24u, left - 4);
    let c = unstuffed(words.z, words.y >> 24u, left - 8);
    let d = unstuffed(words.w, words.z >> 24u, left - 12);

    // A lane finishes the word that the lane before it began, from that lane's last 32 bits.
    tails[lane] = (d.value << (32u - d.count)) | ((c.value >> 1u) >> (c.count + d.count - 33u));
    var begun = ring[(filled / 32u) % RING_WORDS] & ((1u << (filled & 31u)) - 1u);
    let sums = prefix_sum(lane, a.count + b.count + c.count + d.count);
    let position = filled + sums.x;
    if lane != 0u {
        begun = (tails[lane - 1u] >> 1u) >> (31u - (position & 31u));
    }
    var state = ring_append(begun, position, a);
    state = ring_append(state.x, state.y, b);
    state = ring_append(state.x, state.y, c);
    state = ring_append(state.x, state.y, d);
    if lane == WARP - 1u {
        ring[(state.y / 32u) % RING_WORDS] = state.x;
    }
    workgroupBarrier();
    return sums.y;
}

fn ring_bits(position: u32) -> u32 {
    let at = position / 32u;
    return funnel(ring[at % RING_WORDS], ring[(at + 1u) % RING_WORDS], position & 31u);
}

// Bits 0 to 3 of a pattern, each in a byte of its own, so that one operation serves a quad's four samples.
fn spread(pattern: u32) -> u32 {
    return ((pattern & 15u) * 0x204081u) & 0x01010101u;
}

fn bytes_of(word: u32) -> vec4<u32> {
    return (vec4(word) >> vec4(0u, 8u, 16u, 24u)) & vec4(0xFFu);
}

// The next bits of each sample of a quad, with others above them. `ends` has the running sums of their widths.
fn quad_bits(first: u32, ends: vec4<u32>, widest: u32) -> vec4<u32> {
    let left = ring_bits(first);
    let right = ring_bits(first + ends.y);
    if widest <= 16u {
        return vec4(left, left >> ends.x, right, right >> (ends.z - ends.y));
    }
    return vec4(left, ring_bits(first + ends.x), right, ring_bits(first + ends.z));
}

// U: the quad's u, plus kappa from the exponents of the four samples above it.
fn exponent_bound(record: u32, quad: u32, lane: u32) -> u32 {
    // In a block wider than the workgroup, the step before has moved lane 0's left neighbour on.
    let left = exponents[quad] >> select(8u, 24u, lane == 0u);
    let own = exponents[quad + 1u];
    let highest = max(max(left & 0xFFu, own & 0xFFu), max((own >> 8u) & 0xFFu, exponents[quad + 2u] & 0xFFu));
    let rho = quad_rho(record);
    return (record >> 8u) + select(1u, max(highest, 2u) - 1u, (rho & (rho - 1u)) != 0u);
}

// The word with a quad's record. For a quad outside the block it is any word, and is not used.
fn load_records(task: Task, block: Block, quad: vec2<u32>) -> u32 {
    return arena[task.arena + block.scratch + quad.y * ((block.width + 3u) / 4u) + quad.x / 2u];
}

fn coefficients(task: Task, block: Block, quad: vec2<u32>, rho: vec4<u32>, v: vec4<u32>) -> vec4<u32> {
    var mu = (v >> vec4(1u)) + rho;
    var signs = v & vec4(1u);
    if !REFINES && block.step == 0.0 && block.planes == block.skipped + 1u && block.roi_shift == 0u {
        return mu * (1u - 2u * signs); // lossless
    }
    var undecoded = vec4(block.planes - block.skipped - 1u);
    if REFINES {
        let at = task.arena + refinement_scratch(block) + 2u * ((quad.y / 2u) * ((block.width + 3u) / 4u) + quad.x / 2u);
        let places = vec4(1u, 2u, 7u, 8u) + 12u * (quad.x & 1u) + 2u * (quad.y & 1u);
        let in_plane = (rho ^ vec4(1u)) | vec4(u32(block.passes == 3u));
        mu = (mu << in_plane) | ((vec4(arena[at]) >> places) & vec4(1u));
        signs |= (vec4(arena[at + 1u]) >> places) & vec4(1u);
        undecoded -= in_plane;
    }
    return dequantize(block, mu, undecoded, signs);
}

fn store_pair(pair: u32, words: vec2<u32>) {
    arena[2u * pair] = words.x;
    arena[2u * pair + 1u] = words.y;
}

fn store_quad(task: Task, block: Block, quad: vec2<u32>, values: vec4<u32>) {
    let at = task.arena + block.offset + 2u * (quad.y * block.stride + quad.x);
    let has_right = 2u * quad.x + 1u < block.width;
    if has_right && 2u * quad.y + 1u < block.height && ((at | block.stride) & 1u) == 0u {
        store_pair(at / 2u, values.xz);
        store_pair((at + block.stride) / 2u, values.yw);
        return;
    }
    arena[at] = values.x;
    if has_right {
        arena[at + 1u] = values.z;
    }
    if 2u * quad.y + 1u < block.height {
        arena[at + block.stride] = values.y;
        if has_right {
            arena[at + block.stride + 1u] = values.w;
        }
    }
}

@compute @workgroup_size(WARP)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let number = workgroup_number(id);
    if number >= params.count {
        return;
    }
    let task = tasks[params.first + number];
    let block = load_block(task.descriptor);
    let start = 4u * task.descriptor + block.payload;
    let length = block.cleanup - suffix_length(start, block.cleanup);
    let row_quads = (block.width + 1u) / 2u;

    // These are the same in every lane, so all lanes meet at each barrier.
    var taken = 0u; // bytes
    var filled = 0u; // bits
    var consumed = 0u;
    var step = vec2(0u); // lane 0's quad

    var highest_bound = 0u;
    var ahead = load_records(task, block, vec2(lane, 0u));
    while 2u * step.y < block.height {
        let quad = step + vec2(lane, 0u);
        let record = select(0u, (ahead >> (16u * (lane & 1u))) & 0xFFFFu, quad.x < row_quads);
        step = select(step + vec2(WARP, 0u), vec2(0u, step.y + 1u), step.x + WARP >= row_quads);
        ahead = load_records(task, block, step + vec2(lane, 0u));

        let bound = exponent_bound(record, quad.x, lane);
        highest_bound = max(highest_bound, bound);
        let significant = spread(quad_rho(record));
        let packed_widths = significant * min(bound, block.skipped + 2u) - spread(record);
        let ends = bytes_of(packed_widths * 0x01010101u);
        let sums = prefix_sum(lane, ends.w);
        while filled < consumed + sums.y {
            filled += refill(lane, start, length, taken, filled);
            taken += 16u * WARP;
        }
        let bits = quad_bits(consumed + sums.x, ends, block.skipped + 2u);
        consumed += sums.y;
        let top = vec4(1u) << bytes_of(packed_widths);
        let v = (bits & (top - 1u)) + bytes_of(spread(record & ~(record >> 4u))) * top;
        let rho = bytes_of(significant);
        if block.skipped + 1u == CLEANUP_BITS && any((v >> vec4(1u)) + rho >= vec4(1u << CLEANUP_BITS)) {
            highest_bound = 0xFFu;
        }

        let lower = (firstLeadingBit(v.yw | vec2(1u)) + 1u) * rho.yw;
        exponents[quad.x + 1u] = (exponents[quad.x + 1u] << 16u) | (lower.y << 8u) | lower.x;
        if quad.x < row_quads {
            store_quad(task, block, quad, coefficients(task, block, quad, rho, v));
        }
        workgroupBarrier();
    }

    if highest_bound > block.skipped + 2u {
        atomicStore(&damaged, 1u);
    }
    workgroupBarrier();
    if lane == 0u {
        advance_status(task, select(QUADS_DECODED, REFINED, REFINES), select(OK, BAD_EXPONENT, atomicLoad(&damaged) != 0u));
    }
}
