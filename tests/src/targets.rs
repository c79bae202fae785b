//! The processors and modes that relvt supports, besides plain x86-64.

pub struct Target {
    pub flags: &'static str,
    /// The command that runs its programs here; empty for the host.
    pub emulator: &'static str,
}

const AARCH64: &str = "qemu-aarch64 -L /usr/aarch64-linux-gnu";
const ARM: &str = "qemu-arm -L /usr/arm-linux-gnueabihf";
const RISCV: &str = "qemu-riscv64 -L /usr/riscv64-linux-gnu";
/// Without the path, it mixes the host's libraries with the sysroot's, and threads hang.
const I686: &str = "qemu-i386 -L /usr/i686-linux-gnu -E LD_LIBRARY_PATH=/usr/i686-linux-gnu/lib";

pub const TARGETS: [Target; 14] = [
    Target { flags: "-flto=thin -fcf-protection -mretpoline", emulator: "" },
    Target { flags: "-flto=thin --target=riscv64-linux-gnu", emulator: RISCV },
    Target { flags: "-flto=thin --target=i686-linux-gnu", emulator: I686 },
    Target { flags: "-flto=thin --target=aarch64-linux-gnu", emulator: AARCH64 },
    Target { flags: "-flto=thin --target=arm-linux-gnueabihf -mthumb", emulator: ARM },
    Target { flags: "-fcf-protection -mretpoline", emulator: "" },
    Target { flags: "-mcmodel=medium", emulator: "" },
    Target { flags: "-mcmodel=large", emulator: "" },
    Target { flags: "--target=aarch64-linux-gnu", emulator: AARCH64 },
    Target { flags: "--target=aarch64-linux-gnu -mbranch-protection=standard", emulator: AARCH64 },
    Target { flags: "--target=arm-linux-gnueabihf -mthumb", emulator: ARM },
    Target { flags: "--target=arm-linux-gnueabihf -marm", emulator: ARM },
    Target { flags: "--target=riscv64-linux-gnu", emulator: RISCV },
    Target { flags: "--target=i686-linux-gnu", emulator: I686 },
];
