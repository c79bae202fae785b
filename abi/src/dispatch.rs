//! The cost model that chooses between a call that reads its slot itself and a shared stub.
//!
//! ```text
//!   standard   load vptr; call through slot
//!   relative   load vptr; load distance; add; call
//!   stub       call stub        stub:  load vptr; load distance; add; jump
//! ```

use serde::{Deserialize, Serialize};

/// In bytes, as the link's own code generator emits each sequence for an early slot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sizes {
    pub standard_site: u64,
    pub relative_site: u64,
    pub stub_site: u64,
    pub stub: u64,
    /// How far a real site or stub may be from these, for its displacement and its registers.
    pub slop: u64,
}

impl Sizes {
    /// `far_site` is the relative sequence for a slot whose displacement takes the long form.
    /// Some registers take longer to encode than others, by up to a quarter of a sequence.
    pub fn with_slop(self, far_site: u64) -> Self {
        Self { slop: far_site.saturating_sub(self.relative_site) + self.relative_site / 4, ..self }
    }

    /// Whether `sites` calls get smaller by sharing a stub, even if it comes out at its largest.
    pub fn stub_pays(&self, sites: u64) -> bool {
        sites * self.relative_site > sites * self.stub_site + self.stub + self.slop
    }
}
