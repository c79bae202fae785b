//! What differs from one processor to another in a stub, and in the other code that relvt adds.

use super::Stub;
use crate::plan::WordIndex;
use itertools::Itertools;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Processor {
    X86,
    AArch64,
    /// ARMv7 and later, in ARM or Thumb-2 code.
    Arm,
    RiscV64,
}

impl Processor {
    /// Any other processor keeps all its calls inline.
    pub fn of(triple: &str) -> Option<Self> {
        let name = triple.split('-').next()?;
        let version = name.strip_prefix("armv").or(name.strip_prefix("thumbv"));
        match name {
            "x86_64" | "i386" | "i486" | "i586" | "i686" => Some(Self::X86),
            "aarch64" => Some(Self::AArch64),
            "riscv64" => Some(Self::RiscV64),
            _ => version
                .filter(|it| it.starts_with(['7', '8', '9']) && !it.contains("m.base"))
                .map(|_| Self::Arm),
        }
    }

    /// Linux has pages of up to 64 KiB on AArch64, and on some of the processors that relvt does not
    /// know.
    pub fn largest_page(triple: &str) -> u32 {
        match Self::of(triple) {
            Some(Self::X86 | Self::Arm | Self::RiscV64) => 1 << 12,
            Some(Self::AArch64) | None => 1 << 16,
        }
    }

    /// Whether the address for a returned struct takes the place that `this` otherwise has.
    pub fn passes_result_first(self) -> bool {
        self != Self::AArch64
    }

    /// Whether the stub's load can encode the slot's displacement.
    pub fn reaches(self, index: WordIndex) -> bool {
        match self {
            Self::X86 | Self::AArch64 => true,
            Self::Arm => index.byte_offset() < 4096,
            Self::RiscV64 => index.byte_offset() < 2048,
        }
    }

    /// `None` where a stub can be IR, because a variadic tail call forwards every argument register.
    pub fn stub_assembly(self, stub: Stub) -> Option<String> {
        let (offset, this) = (stub.index.byte_offset(), u8::from(stub.after_result));
        match self {
            Self::X86 | Self::AArch64 => None,
            Self::Arm => Some(format!(
                "push {{r4}}\nldr ip, [r{this}]\nldr r4, [ip, #{offset}]\nadd ip, r4\npop {{r4}}\nbx ip"
            )),
            Self::RiscV64 => {
                Some(format!("ld t1, 0(a{this})\nlw t3, {offset}(t1)\nadd t1, t1, t3\njr t1"))
            }
        }
    }

    /// Whether LLVM has a convention here in which the callee saves the integer registers.
    pub fn has_preserve_most(triple: &str) -> bool {
        triple.starts_with("x86_64") || Self::of(triple) == Some(Self::AArch64)
    }

    /// Here an LLVM before 21 emits the distance to an `unnamed_addr` function as a 31-bit
    /// relocation, which loses the sign.
    pub fn needs_named_addresses(triple: &str, llvm_version: u32) -> bool {
        llvm_version < 21 && ["arm", "thumb"].iter().any(|it| triple.starts_with(it))
    }

    /// False where LLVM can give the distance to a function's PLT entry.
    pub fn needs_forwarders(triple: &str) -> bool {
        Self::of(triple).is_some() && !triple.starts_with("x86_64")
    }

    /// A function that jumps to `target` through the PLT or the GOT, with every argument untouched.
    pub fn forwarder_assembly(self, target: &str, binds_locally: bool) -> String {
        match self {
            Self::X86 if binds_locally => format!("jmp {target}"),
            // The PLT needs the GOT's address in `ebx`, and some convention uses each other register.
            Self::X86 => format!(
                "pushl %eax\npushl %eax\ncalll 1f\n1: popl %eax\n2: addl $_GLOBAL_OFFSET_TABLE_+(2b-1b), %eax\n\
             movl {target}@GOT(%eax), %eax\nmovl %eax, 4(%esp)\npopl %eax\nretl"
            ),
            // The hint is `bti c`.
            Self::AArch64 => format!("hint #34\nb {target}"),
            Self::Arm => format!("b {target}"),
            Self::RiscV64 => format!("tail {target}"),
        }
    }
}

/// The features for code that stands in for that of several functions, from their `target-features`.
/// It uses an instruction only if they all may, and is hardened if any of them is.
pub fn common_features(lists: impl Iterator<Item = String>) -> Option<String> {
    let lists = lists.unique().collect_vec();
    let hardens = |feature: &str| {
        ["+retpoline", "+lvi-", "+harden-sls"].iter().any(|it| feature.starts_with(it))
    };
    let is_in_all = |feature: &str| lists.iter().all(|list| list.split(',').contains(&feature));
    let mut wanted = lists
        .iter()
        .flat_map(|it| it.split(','))
        .unique()
        .filter(|it| hardens(it) || is_in_all(it));
    (!lists.is_empty()).then(|| wanted.join(","))
}
