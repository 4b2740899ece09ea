// What classic leaves in a block's scratch for classic_store. After the header come layers of a word a patch:
//
//   | coder and contexts: CLASSIC_HEADER | states | marks | a layer for each refinement pass |
//
// A patch is 4x4 samples. A mask of them has a byte for each column, so ascending bits are the scan order:
//
//   0   8  16  24
//   1   9  17  25
//   2  10  18  26
//   3  11  19  27
//
// A word holds two masks, the second four bits higher. A state is (significant, negative), marks are
// (coded in this bit-plane, refined before), and a refinement pass leaves (refined, the new bits).

const MARKS_LAYER = 1u;
const FIRST_REFINEMENT_LAYER = 2u;

const TOP_ROW = 0x01010101u;
const PATCH = 0x0F0F0F0Fu;

fn paired(first: u32, second: u32) -> u32 {
    return (first & PATCH) | ((second << 4u) & ~PATCH);
}

// In patches. A narrow block is padded, so that the patches above are stored by the time they are loaded.
fn grid_size(block: Block) -> vec2<u32> {
    return vec2(max((block.width + 3u) / 4u, LEAST_PATCHES_ACROSS), (block.height + 3u) / 4u);
}
