//! The programs that these tests build, and what they ask of a linked file.

use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol};
use relvt_tests::Sandbox;
use std::ops::Range;

pub const STOCK: &str = "clang++-22 -flto -fuse-ld=lld-22";

/// A linker script that places the constants, and so puts the tables inside `.rodata`.
pub const SCRIPT: &str = "SECTIONS { .rodata : { *(.rodata .rodata.*) } } INSERT BEFORE .text;";

const SHAPE_H: &str = r#"
struct Shape {
  virtual int side() { return 1; }
  virtual int area() { return 2; }
};
extern "C" int measure(Shape *shape);
"#;

const MAIN: &str = r#"
#include "shape.h"
struct Square : Shape {
  int area() override { return 4; }
};
struct Cube : Square {
  int area() override { return 24; }
};
extern "C" int printf(const char *, ...);
int main() {
  Shape *volatile shapes[] = {new Shape, new Square, new Cube};
  printf("%d %d %d\n", measure(shapes[0]), measure(shapes[1]), measure(shapes[2]));
}
"#;

/// Compiled without relvt, it breaks if Shape converts, and no symbol of it names Shape.
const MEASURE: &str = r#"
#include "shape.h"
int measure(Shape *shape) { return shape->area(); }
"#;

/// `main.cpp` and `measure.cpp` make a program with one hierarchy.
pub fn shapes() -> Sandbox {
    Sandbox::with(&[("shape.h", SHAPE_H), ("main.cpp", MAIN), ("measure.cpp", MEASURE)])
}

/// Also builds the program as `shapes`, with the report `report.json`.
pub fn built_shapes() -> Sandbox {
    let sandbox = shapes();
    sandbox.ok("relvt c++ -O2 main.cpp measure.cpp -o shapes -Wl,--relvt-report=report.json");
    sandbox
}

/// Also builds the program as `shapes`, with [`SCRIPT`] as `script.ld`.
pub fn scripted_shapes(flags: &str) -> Sandbox {
    let sandbox = shapes();
    sandbox.write("script.ld", SCRIPT);
    sandbox.ok(&format!("relvt c++ -O2 {flags} main.cpp measure.cpp -T script.ld -o shapes"));
    assert_runs(&sandbox, "shapes");
    assert_eq!(section(&sandbox.read("shapes"), relvt_abi::symbols::TABLES_SECTION), None);
    sandbox
}

#[track_caller]
pub fn assert_runs(sandbox: &Sandbox, program: &str) {
    assert_eq!(sandbox.ok(&format!("./{program}")), "2 4 24\n");
}

#[track_caller]
pub fn assert_runs_converted(sandbox: &Sandbox, program: &str) {
    assert_runs(sandbox, program);
    assert!(section(&sandbox.read(program), relvt_abi::symbols::TABLES_SECTION).is_some());
}

#[track_caller]
pub fn assert_runs_standard(sandbox: &Sandbox, program: &str) {
    assert_runs(sandbox, program);
    assert_eq!(section(&sandbox.read(program), relvt_abi::symbols::TABLES_SECTION), None);
}

/// Where a section lies in the file.
pub fn section(binary: &[u8], name: &str) -> Option<Range<usize>> {
    let file = object::File::parse(binary).unwrap();
    let (start, size) = file.section_by_name(name)?.file_range()?;
    Some(usize::try_from(start).unwrap()..usize::try_from(start + size).unwrap())
}

/// The address of the first symbol whose name starts with `prefix`.
pub fn symbol(binary: &[u8], prefix: &str) -> u64 {
    let file = object::File::parse(binary).unwrap();
    let symbol = file.symbols().find(|it| it.name().unwrap().starts_with(prefix));
    symbol.unwrap_or_else(|| panic!("no symbol starts with {prefix}")).address()
}

/// The 32-bit word that a little-endian file has for an address, and where it lies in the file.
pub fn word(binary: &[u8], address: u64) -> (i32, usize) {
    let file = object::File::parse(binary).unwrap();
    let offset = file.segments().find_map(|it| {
        let (start, size) = it.file_range();
        address.checked_sub(it.address()).filter(|&within| within < size).map(|it| start + it)
    });
    let offset = usize::try_from(offset.expect("the address is not in the file")).unwrap();
    (i32::from_le_bytes(*binary[offset..].first_chunk().unwrap()), offset)
}

/// A copy of a file, with `amount` added to the word at an address.
pub fn damaged(binary: &[u8], address: u64, amount: i32) -> Vec<u8> {
    let ((value, offset), mut copy) = (word(binary, address), binary.to_vec());
    copy[offset..][..4].copy_from_slice(&value.wrapping_add(amount).to_le_bytes());
    copy
}

/// `many.cpp` has `count` hierarchies of two classes, `BaseN` and `DerivedN`.
pub fn many_hierarchies(count: usize) -> Sandbox {
    let each = |text: &str| (0..count).map(|it| text.replace('N', &it.to_string())).collect();
    let classes: String = each(
        "struct BaseN { virtual int get() { return N; } virtual int unused() { return 0; } };
         struct DerivedN : BaseN { int get() override { return N + 1; } };\n",
    );
    let calls: String = each("sum += call<BaseN>(new BaseN) + call<BaseN>(new DerivedN);\n");
    let call =
        "template <class T> int call(T *it) { T *volatile hidden = it; return hidden->get(); }";
    let main = format!("int main() {{ int sum = 0;\n{calls} return sum != {count} * {count}; }}");
    Sandbox::with(&[("many.cpp", &format!("{classes}{call}\n{main}\n"))])
}

/// The label and the figures of each line of a table.
pub fn rows<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<(String, Vec<i64>)> {
    let rows = lines.take_while(|line| !line.is_empty()).map(|line| {
        let mut cells = line.split("  ").map(str::trim);
        let label = cells.next().unwrap().to_owned();
        (label, cells.filter_map(|cell| cell.replace(',', "").parse().ok()).collect())
    });
    rows.collect()
}

#[track_caller]
pub fn assert_last_row_is_the_sum(rows: &[(String, Vec<i64>)]) {
    let ((label, total), rest) = rows.split_last().unwrap();
    assert!(label.starts_with("total") && total.iter().any(|&it| it != 0), "{rows:?}");
    let sums = (0..total.len()).map(|column| rest.iter().map(|row| row.1[column]).sum::<i64>());
    assert_eq!(&sums.collect::<Vec<_>>(), total, "{rows:?}");
}
