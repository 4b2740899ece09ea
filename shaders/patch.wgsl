// HT's refinement passes keep a patch of 4x4 samples as a bit mask, with room for the rows
// above and below it and for the column to its right. Ascending bits are the scan order.
//
//   above    0   6  12  18 | 24
//          ----------------+
//            1   7  13  19 | 25
//            2   8  14  20 | 26
//            3   9  15  21 | 27
//            4  10  16  22 | 28
//          ----------------+
//   below    5  11  17  23   29

const PATCH_ROW = 0x41041u;

// The neighbours that come after a sample in the scan, once shifted to its bit.
const LATER_NEIGHBOURS = 0xE2u;

// The samples of the patch at `place` that lie in a block of `size`.
fn patch_inside(size: vec2<u32>, place: vec2<u32>) -> u32 {
    let extent = min(size - 4u * place, vec2(4u));
    return (PATCH_ROW * ((2u << extent.y) - 2u)) & ((1u << (6u * extent.x)) - 1u);
}

// A patch with the nearest rows of the patches above and below it.
fn patch_framed(own: u32, above: u32, below: u32) -> u32 {
    return own | ((above >> 4u) & PATCH_ROW) | ((below << 4u) & (PATCH_ROW << 5u));
}

// The samples with a set bit among their eight neighbours. `left` is the column before the patch.
fn patch_near(framed: u32, left: u32) -> u32 {
    let vertical = (framed << 1u) | (framed >> 1u);
    let columns = framed | vertical;
    return vertical | (columns << 6u) | (columns >> 6u) | left | (left << 1u) | (left >> 1u);
}
