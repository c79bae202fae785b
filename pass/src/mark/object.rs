//! What tells one object's internal classes and symbols from those of every other.

use crate::llvm::{Ir, Linkage};
use relvt_abi::digest;
use relvt_abi::symbols::metadata::OBJECT;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Object {
    /// Under ThinLTO most edits leave it as it is, or they would change the plan and spoil the
    /// cache. Two objects with one id keep their internal classes standard.
    pub id: u64,
    /// It also covers all the text that was compiled.
    pub content_id: u64,
    /// Whether it defines a symbol that no other object of a link may define.
    pub is_unique: bool,
    pub thin: bool,
}

impl Object {
    /// `macros` and `files` are the front end's digests.
    pub fn new(ir: Ir, thin: bool, macros: u64, files: u64) -> Self {
        let strong = ir
            .globals()
            .filter(|it| it.is_defined() && it.linkage() == Linkage::LLVMExternalLinkage);
        let symbol = strong.map(|it| it.name()).min();
        let stable = digest([
            ir.source().as_bytes(),
            symbol.as_deref().unwrap_or("").as_bytes(),
            &macros.to_le_bytes(),
        ]);
        let whole = digest([&stable.to_le_bytes()[..], &files.to_le_bytes()]);
        let id = if thin && symbol.is_some() { stable } else { whole };
        Self { id, content_id: !whole, is_unique: symbol.is_some(), thin }
    }

    /// Keeps it in the module until the compilation ends.
    pub fn leave_in(&self, ir: Ir) {
        ir.add_named_metadata(
            OBJECT,
            ir.tuple(&[serde_json::to_string(self).expect("it is plain data")]),
        );
    }

    pub fn take(ir: Ir) -> Option<Self> {
        let text = ir.named_metadata(OBJECT).first()?.first_text()?;
        ir.erase_named_metadata(OBJECT);
        serde_json::from_str(text).ok()
    }
}
