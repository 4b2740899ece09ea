// SigProp and MagRef, a thread a block (T.814 7.4 and 7.5). They need only the cleanup's
// significance, so they run before ht_magsgn, which merges their bits as it stores each sample.

@group(0) @binding(4) var<storage, read_write> arena: array<u32>;

struct Forward {
    next: u32,
    end: u32,
    bits: u32,
    count: u32,
    previous: u32,
}

var<private> sigprop: Forward;

fn sigprop_bit() -> u32 {
    if sigprop.count == 0u {
        sigprop.count = select(8u, 7u, sigprop.previous == 0xFFu);
        sigprop.previous = 0u;
        if sigprop.next < sigprop.end {
            sigprop.previous = byte_at(sigprop.next);
            sigprop.next++;
        }
        sigprop.bits = sigprop.previous;
    }
    let bit = sigprop.bits & 1u;
    sigprop.bits >>= 1u;
    sigprop.count--;
    return bit;
}

struct Scratch {
    quads: u32,
    refinement: u32,
    columns: u32, // of patches, and so of quad pairs
    quad_rows: u32,
}

// The significance of a pair of quads, as the top two rows of a patch.
fn pair_significance(scratch: Scratch, column: u32, quad_row: u32) -> u32 {
    if column >= scratch.columns || quad_row >= scratch.quad_rows {
        return 0u;
    }
    let records = arena[scratch.quads + quad_row * scratch.columns + column];
    let rho = quad_rho(records) | (quad_rho(records >> 16u) << 12u);
    return ((rho & 0x3003u) << 1u) | ((rho & 0xC00Cu) << 5u);
}

// All that is significant in and round a patch before the scan reaches it.
fn known_significance(scratch: Scratch, place: vec2<u32>, causal: bool) -> u32 {
    let row = 2u * place.y;
    let own = pair_significance(scratch, place.x, row) | (pair_significance(scratch, place.x, row + 1u) << 2u);
    var above = 0u;
    if place.y != 0u && place.x < scratch.columns {
        above = pair_significance(scratch, place.x, row - 1u) << 2u;
        above |= arena[scratch.refinement + 2u * ((place.y - 1u) * scratch.columns + place.x)];
    }
    return patch_framed(own, above, select(pair_significance(scratch, place.x, row + 2u), 0u, causal));
}

// The samples that become significant, and their signs.
fn propagate(known: u32, left: u32, inside: u32) -> vec2<u32> {
    var found = vec2(0u);
    let open = inside & ~known;
    var todo = patch_near(known, left) & open;
    while todo != 0u {
        let at = firstTrailingBit(todo);
        let bit = sigprop_bit();
        found.x |= bit << at;
        todo = (todo & (todo - 1u)) | (((bit * LATER_NEIGHBOURS) << at) & open);
    }
    for (todo = found.x; todo != 0u; todo &= todo - 1u) {
        found.y |= sigprop_bit() << firstTrailingBit(todo);
    }
    return found;
}

fn refine_magnitudes(stream: ptr<function, Backward>, significant: u32) -> u32 {
    backward_fill(stream);
    var unread = (*stream).low;
    var bits = 0u;
    for (var todo = significant; todo != 0u; todo &= todo - 1u) {
        bits |= (unread & 1u) << firstTrailingBit(todo);
        unread >>= 1u;
    }
    backward_skip(stream, countOneBits(significant));
    return bits;
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let number = workgroup_number(id) * LANES + lane;
    if number >= params.count {
        return;
    }
    let task = tasks[params.first + number];
    let block = load_block(task.descriptor);
    let size = vec2(block.width, block.height);
    let causal = (block.style & CAUSAL) != 0u;
    let scratch = Scratch(task.arena + block.scratch, task.arena + refinement_scratch(block), (size.x + 3u) / 4u, (size.y + 1u) / 2u);
    let start = 4u * task.descriptor + block.payload + block.cleanup;
    sigprop = Forward(start, start + block.refinement, 0u, 0u, 0u);
    var magref = backward(start, start + block.refinement, Bits(0u, 0u), 0xFFu);

    var place = vec2(0u);
    var left = 0u;
    var known = 0u;
    for (var i = 0u; i < scratch.columns * ((size.y + 3u) / 4u); i++) {
        if place.x == 0u {
            left = 0u;
            known = known_significance(scratch, place, causal);
        }
        let next = known_significance(scratch, place + vec2(1u, 0u), causal);
        let inside = patch_inside(size, place);
        let found = propagate(known | ((next & 63u) << 24u), left, inside);
        var bits = found.x;
        if block.passes == 3u {
            bits |= refine_magnitudes(&magref, known & inside);
        }
        arena[scratch.refinement + 2u * i] = bits;
        arena[scratch.refinement + 2u * i + 1u] = found.y;
        left = (known | found.x) >> 18u;
        known = next;
        place = select(place + vec2(1u, 0u), vec2(0u, place.y + 1u), place.x + 1u == scratch.columns);
    }
    advance_status(task, QUADS_DECODED, REFINED);
}
