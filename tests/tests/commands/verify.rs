//! `relvt verify`, and the same check at the end of each link.

use crate::programs::{
    STOCK, assert_runs_converted, built_shapes, scripted_shapes, section, shapes,
};
use object::{Object, ObjectSection};
use relvt_abi::{slot_map, symbols::TABLES_SECTION};

#[test]
fn accepts_what_relvt_links() {
    let sandbox = built_shapes();
    sandbox.ok(&format!("{STOCK} main.cpp measure.cpp -o stock"));
    sandbox.ok(&format!("llvm-strip-22 -R {} shapes -o stripped", slot_map::SECTION));
    insta::assert_snapshot!(
        sandbox.ok("for it in shapes stripped stock; do relvt verify $it; done")
    );
}

/// What `relvt verify` says once `damage` has changed the file.
fn verify_damaged(damage: impl FnOnce(&mut [u8])) -> String {
    let sandbox = built_shapes();
    let mut binary = sandbox.read("shapes");
    damage(&mut binary);
    sandbox.write("shapes", binary);
    sandbox.fails("relvt verify shapes")
}

#[test]
fn catches_a_slot_that_leads_nowhere() {
    let message = verify_damaged(|binary| {
        let end = section(binary, TABLES_SECTION).unwrap().end;
        binary[end - 4..end].fill(0);
    });
    assert!(message.starts_with("relvt: error: shapes: the slot at 0x"), "{message}");
    assert!(message.ends_with(", which is not code\n"), "{message}");
}

#[test]
fn catches_a_relocation_within_the_tables() {
    let message = verify_damaged(|binary| {
        let file = object::File::parse(&*binary).unwrap();
        let address = file.section_by_name(TABLES_SECTION).unwrap().address();
        let first = section(binary, ".rela.dyn").unwrap().start;
        binary[first..first + 8].copy_from_slice(&address.to_le_bytes());
    });
    assert!(message.contains("a dynamic relocation is applied within relvt_vtables"), "{message}");
}

#[test]
fn catches_a_slot_map_that_overruns_the_tables() {
    let message = verify_damaged(|binary| {
        let last_count = section(binary, slot_map::SECTION).unwrap().end - 1;
        binary[last_count] += 1;
    });
    assert_eq!(message, "relvt: error: shapes: a slot lies past the end of relvt_vtables\n");
}

#[test]
fn catches_damage_to_tables_that_a_script_has_placed_and_to_their_trailer() {
    for lto in ["-flto=full", "-flto=thin"] {
        let sandbox = scripted_shapes(lto);
        let intact = sandbox.ok("llvm-strip-22 shapes; relvt verify shapes");
        assert!(intact.ends_with("all 3 slots lead into code\n"), "{intact}");

        let binary = sandbox.read("shapes");
        let (tables, map) = slot_map::find_trailer(&binary).unwrap();
        let flip = |at: usize| {
            let mut damaged = binary.clone();
            damaged[at] ^= 0x40;
            sandbox.write("damaged", damaged);
            sandbox.fails("relvt verify damaged")
        };
        assert!(flip(tables.end - 1).ends_with(", which is not code\n"));
        // These are the bytes after the magic: the sizes, the checksum and the map.
        for at in tables.end + 8..tables.end + 24 + map.len() {
            assert_eq!(flip(at), "relvt: error: damaged: the slot map in .rodata is damaged\n");
        }
    }
}

#[test]
fn a_constant_that_starts_like_a_trailer_is_not_one() {
    let source = r#"const char text[] = "\xffrelvt\x01\xff, and more text"; int main() {}"#;
    let sandbox = relvt_tests::Sandbox::with(&[("main.c", source)]);
    assert_eq!(sandbox.ok("clang-22 main.c; relvt verify a.out"), "a.out: no converted vtables\n");
}

#[test]
fn a_link_whose_tables_are_writable_fails() {
    let sandbox = shapes();
    let script = "#!/bin/sh -e
        ld.lld-22 \"$@\"
        [ ! -f shapes ] || llvm-objcopy-22 --set-section-flags relvt_vtables=alloc,data shapes\n";
    sandbox.write("faulty", script);
    assert_eq!(
        sandbox
            .fails("chmod +x faulty; RELVT_LLD=./faulty relvt c++ main.cpp measure.cpp -o shapes"),
        "relvt: error: shapes failed verification, and was removed: relvt_vtables is writable\n"
    );
    assert!(!sandbox.path("shapes").exists());
}

#[test]
fn a_link_passes_with_any_common_option() {
    let sandbox = shapes();
    sandbox.ok("relvt c++ -O2 -c main.cpp measure.cpp");
    let options = [
        "-s",
        "-no-pie",
        "-static-pie",
        "-Wl,--gc-sections,--icf=all",
        "-Wl,--no-rosegment",
        "-Wl,--lto-partitions=2",
        "-Wl,-z,pack-relative-relocs,-z,now",
    ];
    for option in options {
        sandbox.ok(&format!("relvt c++ -O2 main.o measure.o {option} -o shapes"));
        assert_runs_converted(&sandbox, "shapes");
    }
}

#[test]
fn a_link_that_cannot_be_verified_still_gives_its_program() {
    let sandbox = crate::programs::shapes();
    let told = sandbox.warns("relvt c++ main.cpp measure.cpp -o shapes -Wl,-z,nosectionheader");
    let warning = "shapes was linked with -z nosectionheader, and so is not verified";
    assert_eq!(told, format!("relvt: warning: {warning}\n"));
    crate::programs::assert_runs(&sandbox, "shapes");
}
