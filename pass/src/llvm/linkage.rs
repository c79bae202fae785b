//! Who can see a global, and who can replace it.

use super::{Value, bridge};
use llvm_sys::LLVMLinkage::*;
use llvm_sys::LLVMVisibility::{LLVMHiddenVisibility, LLVMProtectedVisibility};
use llvm_sys::core::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Linkage {
    External,
    /// A declaration whose address is null if nothing defines it.
    Optional,
    /// Only a copy, for the optimiser, of a definition elsewhere.
    Copy,
    /// Another file's definition may replace it, so the optimiser does not look inside. It goes if
    /// nothing uses it, unless it is `kept`.
    Replaceable {
        kept: bool,
    },
    /// Other files may have equal definitions.
    Repeatable {
        kept: bool,
    },
    Internal,
    /// Internal, and with no symbol.
    Private,
}

impl Value<'_> {
    pub fn linkage(self) -> Linkage {
        match ffi!(LLVMGetLinkage(self.0)) {
            LLVMExternalWeakLinkage => Linkage::Optional,
            LLVMAvailableExternallyLinkage => Linkage::Copy,
            LLVMLinkOnceAnyLinkage => Linkage::Replaceable { kept: false },
            LLVMWeakAnyLinkage | LLVMCommonLinkage => Linkage::Replaceable { kept: true },
            LLVMLinkOnceODRLinkage => Linkage::Repeatable { kept: false },
            LLVMWeakODRLinkage => Linkage::Repeatable { kept: true },
            LLVMInternalLinkage => Linkage::Internal,
            LLVMPrivateLinkage => Linkage::Private,
            _ => Linkage::External,
        }
    }

    pub fn set_linkage(self, linkage: Linkage) {
        let raw = match linkage {
            Linkage::External => LLVMExternalLinkage,
            Linkage::Optional => LLVMExternalWeakLinkage,
            Linkage::Copy => LLVMAvailableExternallyLinkage,
            Linkage::Replaceable { kept: false } => LLVMLinkOnceAnyLinkage,
            Linkage::Replaceable { kept: true } => LLVMWeakAnyLinkage,
            Linkage::Repeatable { kept: false } => LLVMLinkOnceODRLinkage,
            Linkage::Repeatable { kept: true } => LLVMWeakODRLinkage,
            Linkage::Internal => LLVMInternalLinkage,
            Linkage::Private => LLVMPrivateLinkage,
        };
        ffi!(LLVMSetLinkage(self.0, raw));
    }

    /// Gives it a linkage that the link's other files see, and no other program does.
    pub fn share(self, linkage: Linkage) {
        self.set_linkage(linkage);
        ffi!(LLVMSetVisibility(self.0, LLVMHiddenVisibility));
    }

    /// Gives it a linkage that other programs see, and can interpose.
    pub fn export(self, linkage: Linkage) {
        self.set_linkage(linkage);
        ffi!(bridge::relvt_clear_dso_local(self.0));
    }

    /// Says that nothing compares its address.
    pub fn allow_merging(self) {
        ffi!(LLVMSetUnnamedAddress(self.0, llvm_sys::LLVMUnnamedAddr::LLVMGlobalUnnamedAddr));
    }

    /// Makes references bind within the output, though the symbol may be exported.
    pub fn protect(self) {
        ffi!(LLVMSetVisibility(self.0, LLVMProtectedVisibility));
    }

    pub fn is_copy(self) -> bool {
        self.linkage() == Linkage::Copy
    }

    pub fn is_local(self) -> bool {
        matches!(self.linkage(), Linkage::Internal | Linkage::Private)
    }

    pub fn is_hidden(self) -> bool {
        ffi!(LLVMGetVisibility(self.0)) == LLVMHiddenVisibility
    }

    pub fn binds_locally(self) -> bool {
        ffi!(bridge::relvt_is_dso_local(self.0))
    }

    pub fn leave_comdat(self) {
        if self.is_function() || self.is_variable() {
            ffi!(llvm_sys::comdat::LLVMSetComdat(self.0, std::ptr::null_mut()));
        }
    }
}
