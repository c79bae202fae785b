//! Prints one decision in a few lines, with nothing in them that depends on an address.
//!
//! | Request | Prints |
//! | --- | --- |
//! | `tables [CLASS...]` | the words of the converted tables: all, or those of these classes |
//! | `code FUNCTION` | the instructions of a `PROBE` function |
//! | `symbols PREFIX...` | the defined symbols that start so when mangled, with their sections |

use crate::{Sandbox, tables};
use itertools::Itertools;
use object::{Object, ObjectSection, ObjectSymbol};
use relvt_abi::verdict::Reason;

pub fn show(sandbox: &Sandbox, binary: &str, request: &str) -> String {
    let data = sandbox.read(binary);
    let file = object::File::parse(&*data).unwrap();
    let mangled = match request.split_whitespace().collect_vec()[..] {
        ["tables", ref classes @ ..] => tables::describe(&file, classes),
        ["code", function] => code(sandbox, binary, &file, function),
        ["symbols", ref prefixes @ ..] => symbols(&file, prefixes),
        _ => panic!("cannot show '{request}'"),
    };
    sandbox.write("mangled.txt", mangled);
    sandbox.ok("llvm-cxxfilt-22 < mangled.txt")
}

/// The name that the report gives a reason.
pub fn reason(reason: Reason) -> String {
    serde_json::json!(reason).as_str().unwrap().to_owned()
}

/// A line for each hierarchy in a report, and under it one for each cause.
pub fn verdicts(sandbox: &Sandbox, report: &str) -> String {
    let report = sandbox.report(report);
    let mut lines = report.open.iter().map(|why| format!("open: {why}")).collect_vec();
    // The report orders internal classes of one name by a digest, which covers the sandbox's path.
    for hierarchy in report.hierarchies.iter().sorted_by_key(|it| (&it.name, it.classes.len())) {
        let verdict = hierarchy.reason.map(|it| format!("kept ({})", reason(it)));
        let classes = hierarchy.classes.iter().map(|class| &class.name).join(", ");
        lines.push(format!("{}: {classes}", verdict.as_deref().unwrap_or("converted")));
        for cause in &hierarchy.causes {
            let file =
                cause.witness.file.as_deref().map(|it| format!(", in {}", short(sandbox, it)));
            let symbol = cause.witness.symbol.as_deref().map(|it| format!(", by {it}"));
            lines.push(format!(
                "  {}: {}{}{}",
                reason(cause.reason),
                hierarchy.classes[cause.class].name,
                file.unwrap_or_default(),
                symbol.unwrap_or_default()
            ));
        }
    }
    lines.into_iter().map(|line| line + "\n").collect()
}

/// A system's files lie in different places on different systems.
fn short(sandbox: &Sandbox, path: &str) -> String {
    let path = sandbox.relative(path);
    match path.rsplit_once('/').filter(|_| path.starts_with('/')) {
        Some((_, name)) => format!("<{name}>"),
        None => path,
    }
}

fn code(sandbox: &Sandbox, binary: &str, file: &object::File, function: &str) -> String {
    let listing = sandbox.ok(&format!(
        "llvm-objdump-22 --disassemble-symbols={function} -M intel \
         --no-leading-addr --no-show-raw-insn --no-print-imm-hex {binary}"
    ));
    let lines = listing.lines().skip_while(|line| !line.starts_with('<'));
    let lines = lines.map(|line| line.split_whitespace().join(" "));
    let lines = lines.filter(|line| !line.is_empty() && line != "int3" && !line.starts_with("nop"));
    let indent = |line: &str| if line.starts_with('<') { "" } else { "  " };
    lines.map(|line| format!("{}{}\n", indent(&line), without_address(file, &line))).collect()
}

/// `[rip + 12] # 0x1234` becomes `<relvt_vtables+8>`, and `jmp 0x1234 <f>` becomes `jmp <f>`.
fn without_address(file: &object::File, line: &str) -> String {
    let parts = || {
        let (instruction, address) = line.split_once(" # 0x")?;
        let (before, operand) = instruction.split_once("[rip ")?;
        let address = u64::from_str_radix(address.split(' ').next()?, 16).ok()?;
        Some((before, address, operand.split_once(']')?.1))
    };
    let Some((before, address, after)) = parts() else {
        return line.split(' ').filter(|word| !word.starts_with("0x")).join(" ");
    };
    let holds = |it: &object::Section| (it.address()..it.address() + it.size()).contains(&address);
    let section = file.sections().find(holds).expect("the address is in no section");
    format!("{before}<{}+{}>{after}", section.name().unwrap(), address - section.address())
}

fn symbols(file: &object::File, prefixes: &[&str]) -> String {
    let found = file.symbols().filter_map(|symbol| {
        let name =
            symbol.name().ok().filter(|name| prefixes.iter().any(|it| name.starts_with(it)))?;
        let section = file.section_by_index(symbol.section_index()?).ok()?;
        Some(format!("  {name} in {}\n", section.name().ok()?))
    });
    let found: String = found.sorted().collect();
    let heading = prefixes.iter().map(|prefix| format!("{prefix}*")).join(", ");
    format!("symbols {heading}:\n{}", if found.is_empty() { "  none\n" } else { &found })
}
