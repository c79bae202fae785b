//! How the shim calls Linux on each processor.
//!
//! It cannot go through the C library. A program can replace a function there with one that needs a
//! table, and an ifunc's resolver runs before the program's calls of such functions are relocated.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kernel {
    X86_64,
    I386,
    AArch64,
    Arm,
    RiscV64,
}

impl Kernel {
    /// Those of `mmap` (or `mmap2`), `mprotect`, `mremap` and `write`; then the size of a page, or 0
    /// where that varies.
    pub(super) fn numbers(self) -> [i32; 5] {
        match self {
            Self::X86_64 => [9, 10, 25, 1, 4096],
            Self::I386 | Self::Arm => [192, 125, 163, 4, 4096],
            Self::AArch64 | Self::RiscV64 => [222, 226, 216, 64, 0],
        }
    }

    /// A C function of five arguments and a call's number. The kernel's sixth argument is 0.
    pub(super) fn call(self) -> &'static str {
        match self {
            Self::X86_64 => "movq %rcx, %r10\nmovq %r9, %rax\nxorl %r9d, %r9d\nsyscall\nretq",
            Self::I386 => {
                "pushl %ebx\npushl %esi\npushl %edi\npushl %ebp\n\
                 movl 20(%esp), %ebx\nmovl 24(%esp), %ecx\nmovl 28(%esp), %edx\n\
                 movl 32(%esp), %esi\nmovl 36(%esp), %edi\nmovl 40(%esp), %eax\n\
                 xorl %ebp, %ebp\nint $0x80\npopl %ebp\npopl %edi\npopl %esi\npopl %ebx\nretl"
            }
            // The hint is `bti c`, for a linker's veneer.
            Self::AArch64 => "hint #34\nmov x8, x5\nmov x5, #0\nsvc #0\nret",
            Self::Arm => {
                "push {r4, r5, r7, lr}\nldr r4, [sp, #16]\nldr r7, [sp, #20]\nmovs r5, #0\nsvc #0\n\
                 pop {r4, r5, r7, pc}"
            }
            Self::RiscV64 => "mv a7, a5\nli a5, 0\necall\nret",
        }
    }
}
